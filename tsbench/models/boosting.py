"""LightGBM, shared by all channels, in two forms.

With a row for each step, one set of trees sees each step's own lags and known inputs. Otherwise there is a
set of trees for each principal component of the horizon, which forecasts a long horizon in few calls.
"""

import sys
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tsbench.core.batch import Batch
from tsbench.core.ranges import Positive, PositiveFloat
from tsbench.errors import import_extra
from tsbench.kernels.precision import without_autocast
from tsbench.models.contract import Examples, Forecaster, Shape, random_batch
from tsbench.models.examples import draw
from tsbench.models.step_table import StepTable

_RECENT_STEPS = 3
_PATIENCE = 10  # trees
_MAX_BINS = 63
# One set of trees stands for those of all components, so it gets these multiples of the settings.
_STEP_TREES, _STEP_LEAVES, _STEP_ROWS, _STEP_PATIENCE = 3, 2, 4, 5
_USUAL_INPUTS = 64  # a wider table gets fewer rows, for the same cost
_STEP_SETTINGS = {"feature_fraction": 0.4, "min_data_in_leaf": 40, "lambda_l2": 1.0}
_OBJECTIVES: dict[str, dict[str, Any]] = {
    "robust": {"objective": "huber", "alpha": 0.3},
    "absolute": {"objective": "l1"},
    "squared": {"objective": "l2"},
}


class Table(NamedTuple):
    """What LightGBM learns from."""

    inputs: np.ndarray  # [rows, inputs]
    labels: np.ndarray  # [sets of trees, rows]
    weights: np.ndarray | None = None


class LightGBM(Forecaster):
    """Gradient-boosted trees for each step, or for each principal component of the horizon."""

    mixes_channels = differentiable = False
    past_basis: Tensor  # [lookback, components]
    future_basis: Tensor  # [horizon, components]

    def __init__(
        self,
        shape: Shape,
        seed: int,
        *,
        per_step: bool,
        loss: Literal["robust", "absolute", "squared"],
        components: Positive,
        trees: Positive,
        leaves: Positive,
        lr: PositiveFloat,
        max_rows: Positive,
    ) -> None:
        super().__init__()
        import_extra("lightgbm", "lightgbm")
        self.seed, self.trees, self.max_rows, self.patience = seed, trees, max_rows, _PATIENCE
        self.settings: dict[str, Any] = {
            "num_leaves": max(2, leaves),
            "learning_rate": lr,
            "seed": seed % 2**31,
            "objective": "l2",
            "max_bin": _MAX_BINS,
            "feature_fraction": 0.7,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        self.boosters: list[Any] = []
        self.steps = StepTable(shape) if per_step else None
        if self.steps is None:
            self.register_buffer("past_basis", torch.zeros(shape.lookback, min(components, shape.lookback)))
            self.register_buffer("future_basis", torch.zeros(shape.horizon, min(components, shape.horizon)))
        else:
            self.mixes_channels = bool(self.steps.past_inputs)
            self.settings |= _STEP_SETTINGS | _OBJECTIVES[loss] | {"num_leaves": _STEP_LEAVES * leaves}
            self.trees, self.max_rows = _STEP_TREES * trees, _STEP_ROWS * max_rows
            self.patience = _STEP_PATIENCE * _PATIENCE

    def fit(self, train: Examples, val: Examples) -> None:
        if self.steps is not None:
            training = self._step_table(self.steps, train, self.max_rows)
            validation = self._step_table(self.steps, val, max(1, self.max_rows // 4))
        else:
            samples = self._sample(train), self._sample(val)
            for basis, rows in zip((self.past_basis, self.future_basis), samples[0][::2], strict=True):
                basis.copy_(torch.linalg.eigh(rows.T @ rows).eigenvectors.flip(1)[:, : basis.shape[1]])
            training, validation = (self._component_table(*sample) for sample in samples)
        self._boost(training, validation, [self.trees] * len(training.labels))

    def refit(self, train: Examples) -> None:
        """With the components and the numbers of trees that `fit` arrived at."""
        if self.steps is not None:
            training = self._step_table(self.steps, train, self.max_rows)
        else:
            training = self._component_table(*self._sample(train))
        self._boost(training, None, [booster.num_trees() for booster in self.boosters])

    def forward(self, batch: Batch) -> Tensor:
        with without_autocast(batch.history):
            if self.steps is not None:
                return self._forecast_steps(self.steps, batch)
            past, other, level = _series(batch)  # one row for each of batch * channels
            scores = self._predict(self._features(past, other))  # [rows, components]
            forecast = scores.to(self.future_basis) @ self.future_basis.T + level
        return forecast.unflatten(0, (len(batch.history), -1)).mT  # [batch, horizon, channels]

    def get_extra_state(self) -> list[str]:
        return [booster.model_to_string() for booster in self.boosters]

    def set_extra_state(self, state: list[str]) -> None:
        import lightgbm

        self.boosters = [lightgbm.Booster(model_str=text) for text in state]

    def _boost(self, training: Table, validation: Table | None, trees: list[int]) -> None:
        """A set of trees for each row of labels. With `validation`, each stops early."""
        import lightgbm

        settings = self.settings | {"num_threads": _threads()}
        rows = lightgbm.Dataset(training.inputs, weight=training.weights, params=settings)
        if validation is not None:
            held_out = lightgbm.Dataset(validation.inputs, None, rows, validation.weights, params=settings)
        self.boosters = []
        for index, count in enumerate(trees):
            stopping: dict[str, Any] = {}
            if validation is not None:
                stopping["valid_sets"] = [held_out.set_label(validation.labels[index])]
                stopping["callbacks"] = [lightgbm.early_stopping(self.patience, verbose=False)]
            rows.set_label(training.labels[index])
            self.boosters.append(lightgbm.train(settings, rows, count, **stopping))

    def _predict(self, inputs: np.ndarray) -> Tensor:
        scores = [booster.predict(inputs, num_threads=_threads()) for booster in self.boosters]
        return torch.from_numpy(np.stack(scores, 1))  # [rows, sets of trees]

    def _forecast_steps(self, steps: StepTable, batch: Batch) -> Tensor:
        """Past inputs are not forecast: they keep their last value."""
        forecast = batch.history[:, -1:].repeat(1, steps.shape.horizon, 1)  # [batch, horizon, channels]
        is_scored = torch.zeros_like(forecast, dtype=torch.bool)
        is_scored[..., steps.targets] = True
        for places in is_scored.nonzero().split(self.max_rows):
            rows = steps.rows(batch, *places.T)
            scores = self._predict(rows.inputs.cpu().numpy())[:, 0].to(forecast)
            forecast[places.unbind(1)] = rows.base + rows.scale * scores
        return forecast

    def _step_table(self, steps: StepTable, examples: Examples, max_rows: int) -> Table:
        """About `max_rows` of the steps that have a truth."""
        first = torch.zeros(1, dtype=torch.long)
        inputs = steps.rows(random_batch(steps.shape, 1), first, first, first).inputs.shape[1]
        total = sum(target.numel() - int(target.isnan().sum()) for _, target in examples)
        share = max_rows * min(1, _USUAL_INPUTS / inputs) / max(1, total)
        generator, parts = torch.Generator().manual_seed(self.seed), []
        for batch, target in examples:
            drawn = draw(target.numel(), share, generator).to(target.device)
            places = torch.stack(torch.unravel_index(drawn, target.shape))  # window, step and channel
            places = places[:, ~target[places.unbind()].isnan()]
            if places.numel():
                rows = steps.rows(batch, *places)
                labels = (target[places.unbind()] - rows.base) / rows.scale
                parts.append((rows.inputs.cpu(), labels.cpu(), rows.scale.cpu()))
        table, truth, scale = (torch.cat(part).numpy() for part in zip(*parts, strict=True))
        # The robust loss counts errors against each window's own, as MASE does. The others count them on the
        # data's scale, which keeps the squared loss unbiased in total.
        is_robust = self.settings["objective"] == "huber"
        return Table(table, truth[None], None if is_robust else scale / scale.mean())

    def _component_table(self, past: Tensor, other: Tensor, future: Tensor) -> Table:
        return Table(self._features(past, other), (future @ self.future_basis.cpu()).T.contiguous().numpy())

    def _features(self, past: Tensor, other: Tensor) -> np.ndarray:
        return torch.cat([past @ self.past_basis.to(past.device), other], dim=1).cpu().numpy()

    def _sample(self, examples: Examples) -> tuple[Tensor, Tensor, Tensor]:
        """About `max_rows` series that have some truth: their centred past, other inputs, and future."""
        total = sum(int((~target.isnan().all(1)).sum()) for _, target in examples)
        generator, parts = torch.Generator().manual_seed(self.seed), []
        for batch, target in examples:
            past, other, level = _series(batch)
            future = target.mT.flatten(0, 1) - level
            drawn = torch.rand(len(past), generator=generator).to(past.device) < self.max_rows / total
            kept = drawn & ~future.isnan().all(1)
            future = future[kept]
            future = torch.where(future.isnan(), future.nanmean(1, keepdim=True), future)
            parts.append((past[kept].cpu(), other[kept].cpu(), future.cpu()))
        past, other, future = map(torch.cat, zip(*parts, strict=True))
        return past, other, future


def _threads() -> int:
    """On macOS LightGBM and torch each bring an OpenMP runtime, and a second pool of threads crashes."""
    return 1 if sys.platform == "darwin" else torch.get_num_threads()


def _series(batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """One row for each window and channel: the centred past, further inputs, and the level removed."""
    batch_size, _, channels = batch.history.shape
    past = batch.history.mT.flatten(0, 1)
    level = past.mean(1, keepdim=True)
    past = past - level
    channel = torch.arange(channels, device=past.device).repeat(batch_size)[:, None]
    calendar = torch.cat([batch.future_features[:, 0], batch.future_features.mean(1)], dim=1)
    spread = past.square().mean(1, keepdim=True).sqrt()
    other = [past[:, -_RECENT_STEPS:], spread, channel, calendar.repeat_interleave(channels, 0)]
    return past, torch.cat(other, dim=1), level
