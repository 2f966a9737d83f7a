"""Fitting and scoring one model in memory."""

import functools
import io
import math
import sys
import time
import weakref
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch

from tsbench import process
from tsbench.config.schema import RunConfig
from tsbench.core.metrics import BUILT_IN_METRICS, Metric
from tsbench.core.result import Epoch
from tsbench.core.task import Split
from tsbench.data.prepared import PreparedData
from tsbench.data.splits import Splits
from tsbench.data.tensors import DataTensors
from tsbench.data.windows import ScoredOnly, Windows
from tsbench.errors import UserError
from tsbench.evaluation import calibration
from tsbench.evaluation.intervals import Intervals
from tsbench.evaluation.metrics import (
    Evaluation,
    Forecasts,
    all_forecasts,
    by,
    evaluate,
    mean_errors,
    original_errors,
)
from tsbench.models.conformance import depends_on_batch, is_random
from tsbench.models.naive import Naive, SeasonalNaive
from tsbench.models.pipeline import Pipeline
from tsbench.models.spread import Spread
from tsbench.runs.build import build_metrics, build_model, shape_of
from tsbench.runs.components import create_function
from tsbench.runs.start import load_start
from tsbench.training.checkpoint import Checkpoints, serialise
from tsbench.training.device import Hardware, own_random_state
from tsbench.training.graphs import Graphs
from tsbench.training.loop import Diverged, Progress, Trainer, Validation
from tsbench.training.ranks import TEAM, Ranks
from tsbench.training.step import TrainingStep

_MSE, _MAE = BUILT_IN_METRICS["mse"], BUILT_IN_METRICS["mae"]
_PROBED_WINDOWS = 4
_on_device = functools.lru_cache(maxsize=2)(DataTensors)  # a run's, and that of its fit on more rows
# The same for every model and seed of a sweep.
_naive_errors = weakref.WeakKeyDictionary[PreparedData, dict[object, dict[str, Any]]]()


class Order(NamedTuple):
    """All that another process needs to take part in a training."""

    config: RunConfig
    data: PreparedData
    metrics: Sequence[Metric]
    weights: bytes
    import_paths: list[str]  # where the user's own components are


class Learner:
    """A newly built model and its data, on the device that the config chooses."""

    def __init__(
        self,
        config: RunConfig,
        data: PreparedData,
        metrics: Sequence[Metric] = (),
        splits: Splits | None = None,
        until: int | None = None,
    ) -> None:
        """`metrics` are the config's, as planned. With `until`, all steps before that one train."""
        process.keep_freed_memory()
        self.config, self.data, self.metrics = config, data, metrics
        self.splits, self.until = splits or data.splits, until
        self.hardware = Hardware.choose(config.trainer.device, config.trainer.precision)
        self.model = build_model(config, shape_of(config, data), self.hardware.device)
        self.own_metrics = build_metrics(config, metrics)
        self.monitor = (BUILT_IN_METRICS | {each.name: each for each in metrics}).get(
            config.trainer.monitor, _MSE
        )

    @property
    def training_rows(self) -> int:
        return self.until or self.splits.training_rows(self.config.lookback)

    @property
    def issued_at(self) -> int:
        """The origin of the forecasts that this fit is for."""
        return self.until or self.splits.borders[1]

    def windows(self, split: Split, clean: bool = False) -> Windows:
        """Unless `clean`, with the noise, the mask and the stride that the task is scored under."""
        config, splits, period = self.config, self.splits, self.data.traits.period
        tensors, least = _on_device(self.data, self.hardware.device), 1
        if split == "train":
            limit = self.training_rows
            origins = range(*splits.training_span(limit, config.lookback, config.horizon))
            origins = (
                origins[(self.issued_at - origins.start) % period :: period] if config.align else origins
            )
            least = max(1, min(config.lookback, max(period, 3), self.data.typical_rows // 8))
        else:
            splits = replace(splits, test_stride=1) if clean else splits
            spans = [fold.origins(split) for fold in splits.folds(config.lookback, config.horizon)]
            first, *_, last = [span for span in spans if span] * 2
            origins = range(first.start, last.stop, first.step)
            if split == "val" and not clean and self.model.declares("pretrained"):
                origins = splits.affordable(origins, len(self.data.series.ids), period)
            limit = splits.borders[2 if split == "test" or splits.is_update else 1]
            tensors = tensors if clean else tensors.corrupted()
        size, enlarge = config.trainer.batch_size, not self.model.declares("takes_training_batches")
        return Windows(tensors, origins, config.lookback, config.horizon, size, enlarge, limit, least)

    def fit(
        self, checkpoints: Checkpoints | None = None, on_epoch: Callable[[Epoch], None] = lambda _: None
    ) -> Progress:
        """First all that needs no gradient, then whatever parameters the model trains.

        Only a training with `checkpoints`, a run's main one, is shared among processes.
        """
        model, started = self.model, time.perf_counter()
        self._begin()
        seconds = time.perf_counter() - started
        if not any(parameter.requires_grad for parameter in model.parameters()):
            return Progress(seconds=seconds)
        if checkpoints and TEAM.has_followers:
            weights = serialise({"weights": model.state_dict()})
            order = Order(self.config, self.data, self.metrics, weights, sys.path)
            with TEAM.leading(order, self.hardware.device) as ranks:
                progress = self._trainer(checkpoints, ranks).fit(on_epoch)
        else:
            progress = self._trainer(checkpoints or Checkpoints(), Ranks()).fit(on_epoch)
        progress.seconds += seconds
        return progress

    def fit_like(self, validated: Pipeline, epochs: int, keep_weights: bool = False) -> None:
        """Without validation, as `validated` was fitted. That took `epochs`, or 0 without gradients."""
        if keep_weights or not epochs:
            self.model.load_state_dict(validated.state_dict())
        if not epochs:
            self._fit_without_gradients(self.model.refit)
            return
        if not keep_weights:
            self._begin()
        trainer = self._trainer(Checkpoints(), Ranks())
        trainer.validate = lambda graphs: Validation(0.0, None, 0.0)  # so the last epoch is the best
        trainer.fit(lambda _: None, epochs)

    def follow(self, order: Order, ranks: Ranks) -> None:
        """Take this process's share of the training that the leader has begun in `fit`."""
        self.model.load_state_dict(torch.load(io.BytesIO(order.weights), map_location="cpu")["weights"])
        self._trainer(Checkpoints(), ranks).fit(lambda epoch: None)

    def fit_profiles(self) -> list[str]:
        """Those of an ensemble's members too. Returns the names of their tensors."""
        parts = self.model.named_modules()
        pipelines = {name: part for name, part in parts if isinstance(part, Pipeline) and part.profile}
        for pipeline in pipelines.values():
            self._fit_profile(pipeline)
        return [f"{name}.profile.means".lstrip(".") for name in pipelines]

    def badness(self, value: float | None) -> float:
        """Of a value of the monitored metric."""
        if value is None:
            raise UserError(
                f"trainer.monitor={self.monitor.name} has no finite value on the validation split."
            )
        return self.monitor.badness(value)

    def calibrate(self) -> Intervals | None:
        """From validation errors. None stands for the widths that scoring that split gives anyway."""
        config, model, windows = self.config, self.model.eval(), self.windows("val")
        holding_out = getattr(model.model, "holding_out", None)
        with holding_out() if holding_out else nullcontext():
            if config.data.benchmark and not config.quantiles and config.backtest.origins is None:
                return evaluate(by(model), windows).intervals if holding_out else None
            windows = calibration.thinned(windows)
            with own_random_state():
                torch.manual_seed(config.seed)
                forecasts = all_forecasts(model, windows)
        if not forecasts.isfinite().all():
            raise Diverged("on the val split")
        start = model.spread or Spread(model.shape).to(windows.device)
        return calibration.calibrate(start, [(windows, forecasts)], self.data.traits.intermittent)

    def evaluate(
        self, split: Split, intervals: Intervals | None = None, forecasts: Forecasts | None = None
    ) -> Evaluation:
        """`forecasts` stand in for those of the model."""
        windows, forecasts = self.windows(split), forecasts or by(self.model.eval())
        with own_random_state():
            torch.manual_seed(self.config.seed)  # for a model that draws in evaluation
            evaluation = evaluate(forecasts, windows, intervals, self.own_metrics, self.config.quantiles)
        if not evaluation.scores.mse < float("inf"):
            raise Diverged(f"on the {split} split")
        return replace(evaluation, scores=replace(evaluation.scores, **self._naive_errors(windows)))

    def notes(self) -> list[str]:
        """What the model says of itself, and which of the given inputs it does not read."""
        name, data, declares = self.model.name, self.data, self.model.declares
        notes = list(declares("notes"))
        if self.config.quantiles and declares("pretrained") and not declares("gives_quantiles"):
            notes.append(f"The quantiles of {name} are calibrated on validation, not a pretrained network's.")
        if data.targets != data.channels and not declares("mixes_channels"):
            notes.append(
                f"{name} forecasts each column from its own past: it does not read the other columns."
            )
        if (data.roles.known or data.options.holidays) and not declares("reads_features"):
            notes.append(
                f"{name} takes no calendar features, so it reads neither holidays nor known columns."
            )
        return notes

    @torch.inference_mode()
    def caveats(self) -> list[str]:
        """What makes the trained model's scores less certain than they look."""
        model, windows, caveats = self.model.eval(), self.windows("val"), self.data.notes()
        count = min(_PROBED_WINDOWS, windows.batch_size, len(windows))
        batch, _ = windows.gather(torch.arange(count, device=windows.device))
        with own_random_state():
            if is_random(model, batch):
                caveats.append(f"{model.name} is random in evaluation: its scores are those of one draw.")
            if depends_on_batch(model, batch):
                caveats.append(
                    f"A forecast of {model.name} depends on the rest of its batch, which holds later "
                    f"windows. It is scored in batches of {windows.batch_size}, and predict uses one window."
                )
        return caveats

    def _begin(self) -> None:
        """All that precedes the first gradient step."""
        self._fit_without_gradients(self.model.fit)
        if self.config.start_from:
            load_start(self.model, Path(self.config.start_from), self.data.roles.columns)

    @torch.no_grad()
    def _fit_without_gradients(self, fit: Callable[[ScoredOnly, ScoredOnly], None]) -> None:
        if self.model.eval().profile is not None:
            self._fit_profile(self.model)
        fit(ScoredOnly(self.windows("train")), ScoredOnly(self.windows("val", clean=True)))

    def _fit_profile(self, pipeline: Pipeline) -> None:
        tensors = _on_device(self.data, self.hardware.device)
        pipeline.fit_profile(*tensors.rows_before(self.training_rows))

    def _trainer(self, checkpoints: Checkpoints, ranks: Ranks) -> Trainer:
        config, options, val = self.config, self.config.trainer, self.windows("val", clean=True)
        loss = create_function(config.loss)
        step = TrainingStep(self.model, loss, self.windows("train"), options, self.hardware, ranks)
        if options.epoch_steps:  # validation must not outweigh a short epoch
            val = val.thinned(options.epoch_steps * options.batch_size)
        return Trainer(step, functools.partial(self._validate, val, ranks), config.seed, checkpoints)

    def _validate(self, windows: Windows, ranks: Ranks, graphs: Graphs) -> Validation:
        if self.monitor in (_MSE, _MAE):
            mse, mae = ranks.sum(mean_errors(self.model.eval(), windows, graphs, ranks.share)).tolist()
            return Validation(mse, None, mse) if self.monitor == _MSE else Validation(mse, mae, mae)
        # Other metrics are not sums over windows, so one process takes them all.
        return ranks.from_leader(self._monitored(windows) if ranks.rank == 0 else Validation(0.0, None, 0.0))

    def _monitored(self, windows: Windows) -> Validation:
        watched = [own for own in self.own_metrics if own.metric == self.monitor]
        scores = evaluate(by(self.model.eval()), windows, own_metrics=watched).scores
        value = self.monitor.value(scores) if math.isfinite(scores.mse) else math.nan
        return Validation(scores.mse, value, self.badness(value))

    def _naive_errors(self, windows: Windows) -> dict[str, Any]:
        """Those of the naive and the seasonal naive forecast, as fields of `Scores`."""
        shape, known = self.model.shape, _naive_errors.setdefault(self.data, {})
        key = (windows.origins, windows.batch_size, shape)
        if key not in known:
            seasonal = SeasonalNaive(shape, period=None).to(windows.device)
            errors: dict[str, Any] = {"naive_mse": mean_errors(Naive(shape), windows)[0].item()}
            errors["seasonal_naive_mse"], errors["seasonal_naive_mae"] = mean_errors(
                seasonal, windows
            ).tolist()
            if not self.config.data.benchmark:
                original = original_errors(seasonal, windows)
                errors |= {"seasonal_naive_mase": original.mase, "seasonal_naive_original_mae": original.mae}
            known[key] = errors
        return known[key]
