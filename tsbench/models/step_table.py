"""A table for trees with one row for each window, channel and step of the horizon."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from tsbench.core.batch import Batch
from tsbench.data.calendar import FEATURES
from tsbench.models.contract import Shape
from tsbench.models.examples import padding_as_nan

_RECENT_STEPS = 3
_SHORT_LAGS, _LONG_LAGS = 7, 4  # cycles of the shortest season, and of each longer one
_SMALLEST_SCALE = 0.01


class Rows(NamedTuple):
    """Rows of the table. The trees forecast (value - base) / scale."""

    inputs: Tensor  # [rows, inputs], NaN where unknown
    base: Tensor  # [rows]
    scale: Tensor  # [rows]


class StepTable:
    """Describes a step by its seasonal lags, the recent past, and the known inputs at and around it."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.seasons = [s for s in shape.seasons or (shape.period,) if s <= shape.lookback] or [1]
        self.targets = list(shape.targets or range(shape.channels))
        self.past_inputs = [c for c in range(shape.channels) if c not in self.targets]
        self.calendar = len(FEATURES[shape.calendar])
        self.recent = min(shape.lookback, max(self.seasons[0], 4))

    def rows(self, batch: Batch, window: Tensor, step: Tensor, channel: Tensor) -> Rows:
        """For the places that three index tensors give."""
        channels = self.shape.channels
        windows, window = window.unique(return_inverse=True)
        batch = batch.map(lambda part: part[windows])
        history = padding_as_nan(batch.history, batch.padding)
        pairs, series = (window * channels + channel).unique(return_inverse=True)
        past = history[pairs // channels, :, pairs % channels]  # [series, lookback]
        level, scale, persistence = self._statistics(past)  # [series, 1]
        # The standardised level is left out: on a short series it gives away the training rows that follow.
        floor = torch.nan if batch.floor is None else batch.floor[pairs // channels, :, pairs % channels]
        height, past = (level - floor) / scale, (past - level) / scale
        shared = torch.cat([height, self._summary(past)], dim=1)
        # The trees start from the last season, as far as seasons repeat in this window.
        start = persistence[series, 0] * past[series, self._lag(step, self.seasons[0])].nan_to_num()
        columns = [step[:, None], channel[:, None], start[:, None], shared[series]]
        columns.append(self._lags(past, series, step, start[:, None]))
        columns.append(self._features(batch, window, step))
        if self.past_inputs:
            others = history[..., self.past_inputs]
            mean = others[:, -self.recent :].nanmean(1)
            columns += [others[window, -1], mean[window], others[window, self._lag(step, self.seasons[0])]]
        level, scale = level[series, 0], scale[series, 0]
        return Rows(torch.cat(columns, dim=1), level + scale * start, scale)

    def _statistics(self, past: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The recent mean, the seasonal naive error, and how far seasons repeat (0 to 1)."""
        season = self.seasons[0]
        level = past[:, -self.recent :].nanmean(1, keepdim=True).nan_to_num()
        spread = _spread(past).nan_to_num()[:, None]
        change = (past[:, season:] - past[:, :-season]).abs().nanmean(1, keepdim=True)
        persistence = (1 - (change / spread).square() / 2).nan_to_num().clamp(min=0)
        return level, change.where(~change.isnan(), spread) + _SMALLEST_SCALE * (1 + 2 * spread), persistence

    def _lag(self, step: Tensor, season: int) -> Tensor:
        """The last row of the history that has each step's phase."""
        return self.shape.lookback - season + step % season

    def _lags(self, past: Tensor, series: Tensor, step: Tensor, start: Tensor) -> Tensor:
        """The values at the step's phase of each season, less `start`, and against the values around them."""
        columns: list[Tensor] = []
        for season in self.seasons:
            count = min(self.shape.lookback // season, _SHORT_LAGS if not columns else _LONG_LAGS)
            rows = self._lag(step, season)[:, None] - season * torch.arange(count, device=step.device)
            lags = past[series[:, None], rows] - start  # [rows, count], newest first
            # How the series moved on from the origin's phase: from the level there, and from the last value.
            before = self.shape.lookback - season * (1 + torch.arange(count, device=step.device))
            levels = [past[:, max(0, stop - self.recent) : stop].nanmean(1) for stop in before.tolist()]
            moves = lags - torch.stack(levels, dim=1)[series]
            jumps = lags - past[:, (before - 1).clamp(min=0)][series] + past[series, -1:]
            cycles = past[:, -count * season :].unflatten(1, (count, season)).nanmean(2).flip(1)
            shapes = lags - cycles[series]
            columns += [lags[:, :3], lags[:, max(3, count - 1) :], moves[:, :1], jumps[:, :1]]
            columns += [part.nanmean(1, keepdim=True) for part in (lags, moves, jumps, shapes)]
            columns.append(lags.nanmedian(1, keepdim=True).values)
        newest = self._lag(step, self.seasons[0])[:, None] + torch.tensor([-1, 1], device=step.device)
        columns.append(past[series[:, None], newest.clamp(0, self.shape.lookback - 1)] - start)
        return torch.cat(columns, dim=1)

    def _summary(self, past: Tensor) -> Tensor:
        """What all steps of a series share: its last values, and its levels and changes over a few spans."""
        recent = past[:, -self.recent :]
        spans = {max(1, self.recent // 4), max(1, self.recent // 2), 2 * self.recent, self.seasons[-1]}
        columns = [past[:, -span:].nanmean(1) for span in sorted(spans | {self.shape.lookback})]
        columns += [recent.amin(1), recent.amax(1), recent.abs().nanmean(1), past.diff().abs().nanmean(1)]
        columns += [_spread(past), (past.diff() == 0).float().mean(1), past.isnan().sum(1)]
        for season in self.seasons:
            changes = past[:, season:] - past[:, :-season]
            columns += [changes[:, -span:].nanmean(1) for span in (1, self.recent)]
            columns.append(changes.abs().nanmean(1))
        return torch.cat([past[:, -_RECENT_STEPS:], torch.stack(columns, dim=1)], dim=1)

    def _features(self, batch: Batch, window: Tensor, step: Tensor) -> Tensor:
        """The step's calendar, and its known inputs: as they are, smoothed, and against earlier ones."""
        lookback, names = self.shape.lookback, FEATURES[self.shape.calendar]
        kept = [position for position, name in enumerate(names) if name != "day of month"]
        columns = [batch.future_features[window, step][:, kept]]
        if self.shape.features == self.calendar:
            return columns[0]
        known = torch.cat(
            [part[..., self.calendar :] for part in (batch.past_features, batch.future_features)], dim=1
        )
        running, row = F.pad(known.cumsum(1), (0, 0, 1, 0)), lookback + step

        def mean(start: Tensor, stop: Tensor) -> Tensor:
            start, stop = start.clamp(min=0), stop.clamp(max=known.shape[1])
            return (running[window, stop] - running[window, start]) / (stop - start)[:, None]

        now, near = known[window, row], max(1, self.recent // 8)
        before = known[:, lookback - self.recent : lookback].mean(1)[window]
        ahead = known[:, lookback:].mean(1)[window]
        columns += [now, now - before, now - ahead, ahead, ahead - before, now - known[window, lookback - 1]]
        columns += [mean(row - near, row), mean(row - self.recent, row), mean(row, row + near + 1) - now]
        columns += [now - known[window, self._lag(step, season)] for season in self.seasons]
        return torch.cat(columns, dim=1)


def _spread(past: Tensor) -> Tensor:
    return (past - past.nanmean(1, keepdim=True)).abs().nanmean(1)
