"""Ridge regression from the centred window, shared by all channels and solved in closed form."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from tsbench.core.batch import Batch
from tsbench.core.ranges import PositiveFloat
from tsbench.data.calendar import FEATURES
from tsbench.kernels.linear import linear
from tsbench.kernels.precision import without_autocast
from tsbench.models.contract import Examples, Forecaster, Shape, random_batch
from tsbench.models.examples import consecutive_rows
from tsbench.models.least_squares import Moments, sliding_gram

_PENALTIES = torch.logspace(-5, 2, 15).double()
_MAX_GRAM_VALUES = 2**25  # in the Gram matrices of all steps; past it, gaps are filled in over several passes
_PASSES_WITH_GAPS = 8
_WINDOWS_AT_ONCE = 4096
_MAX_EXOGENOUS = 768  # inputs; past it, neighbouring steps are averaged


class Ridge(Forecaster):
    """Ridge regression whose penalty, unless given, is chosen on validation."""

    fitted_penalty: Tensor  # NaN before a fit, and in runs of format 1

    mixes_channels = False  # unless it is given past inputs

    def __init__(self, shape: Shape, *, penalty: PositiveFloat | None, exogenous: bool) -> None:
        super().__init__()
        self.shape, self.penalty, self.exogenous = shape, penalty, exogenous
        self.past_inputs = [c for c in range(shape.channels) if shape.targets and c not in shape.targets]
        self.reads_features, self.mixes_channels = exogenous, exogenous and bool(self.past_inputs)
        inputs = self._inputs(random_batch(shape, 1))[0].shape[2]
        self.weight = torch.nn.Parameter(torch.zeros(inputs, shape.horizon), requires_grad=False)
        self.register_buffer("fitted_penalty", torch.tensor(torch.nan))
        self.register_load_state_dict_pre_hook(_allow_format1)

    def fit(self, train: Examples, val: Examples) -> None:
        self._fit(train, val if self.penalty is None else None)
        if self.penalty is None:
            self.notes = (f"Validation chose the penalty {self.fitted_penalty.item():.2g}.",)

    def refit(self, train: Examples) -> None:
        self._fit(train, None)

    def forward(self, batch: Batch) -> Tensor:
        with without_autocast(batch.history):
            inputs, level = self._inputs(batch)  # [batch, channels, inputs]
            return (linear(inputs, self.weight.T) + level).mT  # [batch, horizon, channels]

    def _fit(self, train: Examples, val: Examples | None) -> None:
        for _ in range(_PASSES_WITH_GAPS):
            training = self._moments(train)
            validation = None if val is None else self._moments(val)
            if validation is not None:
                penalty = training.best_penalty(validation, _PENALTIES)
            else:
                penalty = self.penalty or self._earlier_penalty(training)
            self.weight.copy_(training.solve(penalty))
            self.fitted_penalty.fill_(penalty)
            if not (training.has_guesses or (validation and validation.has_guesses)):
                break

    def _earlier_penalty(self, training: Moments) -> float:
        """Where it was not stored, the one that comes nearest to the stored weights."""
        if not self.fitted_penalty.isnan():
            return self.fitted_penalty.item()
        return min(_PENALTIES.tolist(), key=lambda p: training.solve(p).dist(self.weight.cpu()).item())

    def _moments(self, examples: Examples) -> Moments:
        moments = Moments(*self.weight.shape)
        scored = list(self.shape.targets) or slice(None)
        if not self.exogenous and (rows := consecutive_rows(examples)):
            self._add_consecutive(moments, rows[0].history[0].T[scored], rows[1][0].T[scored])
            return moments
        for batch, target in examples:
            x, level = self._inputs(batch)
            self._add(moments, x[:, scored].flatten(0, 1), (target.mT - level)[:, scored].flatten(0, 1))
        return moments

    def _add(self, moments: Moments, x: Tensor, y: Tensor) -> None:
        if self.weight.numel() * len(self.weight) > _MAX_GRAM_VALUES and y.sum().isnan():
            # A missing target takes the current forecast, so repeating converges to the fit that ignores it.
            has_truth = ~y.isnan().all(1)
            x, y = x[has_truth], y[has_truth]
            moments.has_guesses |= bool(y.isnan().any())
            y = torch.where(y.isnan(), x @ self.weight, y)
        moments.add(x, y)

    def _add_consecutive(self, moments: Moments, series: Tensor, truth: Tensor) -> None:
        """All windows of `series` [channels, rows], without forming them."""
        lookback, horizon = self.shape.lookback, self.shape.horizon
        gram = sliding_gram(series.cpu().double(), lookback + horizon)
        for side in (gram, gram.T):  # centring is linear, so it can be done to the sums
            side[:-1] -= side[:lookback].mean(0)
        inputs = gram[[*range(lookback), -1]]
        moments.gram += inputs[:, [*range(lookback), -1]]
        moments.cross += inputs[:, lookback:-1]
        moments.count += int(gram[-1, -1])
        # Those sums took filled values for truth. The windows that hold any are taken out and added again.
        filled = F.pad((truth != series)[:, lookback:].cumsum(1), (1, 0))
        has_filled = filled[:, horizon:] > filled[:, :-horizon]  # [channels, windows]
        for places in has_filled.nonzero().split(_WINDOWS_AT_ONCE):
            windows, targets = (p.unfold(1, lookback + horizon, 1)[places.unbind(1)] for p in (series, truth))
            x, level = _centred(windows[:, :lookback])
            moments.add(x, windows[:, lookback:] - level, sign=-1)
            self._add(moments, x, targets[:, lookback:] - level)

    def _inputs(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """[batch, channels, inputs], and the level that was removed."""
        inputs, level = _centred(batch.history.mT)
        if self.exogenous:
            others = self._exogenous(batch)[:, None].expand(-1, self.shape.channels, -1)
            inputs = torch.cat([inputs, others], dim=2)
        return inputs, level

    def _exogenous(self, batch: Batch) -> Tensor:
        """[batch, inputs]: known inputs, past inputs and the weekday, as in LEAR (Lago et al., 2021)."""
        shape, calendar = self.shape, FEATURES[self.shape.calendar]
        recent = batch.last(min(shape.lookback, max(shape.period, shape.horizon)))
        known = torch.cat([recent.past_features, recent.future_features], dim=1)[..., len(calendar) :]
        levels = batch.history[..., self.past_inputs].mean(
            1, keepdim=True
        )  # they may drift, as the target does
        past = recent.history[..., self.past_inputs] - levels
        blocks = [block.mT for block in (known, past) if block.shape[2]]
        pool = -(-sum(block.shape[1] * block.shape[2] for block in blocks) // _MAX_EXOGENOUS)
        parts = [F.avg_pool1d(block, pool, ceil_mode=True).flatten(1) for block in blocks]
        if "weekday" in calendar:
            weekday = 6 * (batch.future_features[:, 0, calendar.index("weekday"), None] + 0.5)
            parts.append((weekday.round() == torch.arange(7, device=weekday.device)).float())
        return torch.cat([batch.history[:, :0, 0], *parts], dim=1)


def _centred(windows: Tensor) -> tuple[Tensor, Tensor]:
    """Windows [..., lookback] less their means and with a constant 1 appended, and those means."""
    level = windows.mean(-1, keepdim=True)
    return F.pad(windows - level, (0, 1), value=1.0), level


def _allow_format1(module: Ridge, state: dict[str, Any], prefix: str, *_: object) -> None:
    state.setdefault(f"{prefix}fitted_penalty", torch.tensor(torch.nan))
