"""Prediction intervals: their coverage, and split-conformal ones of one width a step and column."""

import bisect
import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from tsbench.core.batch import Batch, Forecast
from tsbench.core.result import IntervalScore
from tsbench.data.windows import Windows
from tsbench.models.spread import Spread

# Half-widths [levels, targets, horizon] on the standardised scale, or widths that follow the window.
Intervals = Tensor | Spread

LEVELS = (80, 90, 95)
_MAX_KEPT_ERRORS = 2**23
_MIN_KEPT_WINDOWS = 128


def bounds_of(level: int) -> tuple[float, float]:
    """The quantiles that enclose `level` per cent."""
    return (100 - level) / 200, (100 + level) / 200


def bounds(intervals: Intervals, windows: Windows, batch: Batch, forecast: Tensor, level: int) -> Tensor:
    """[2, batch, horizon, targets] around a forecast of all channels; NaN where there is no calibration."""
    if isinstance(intervals, Spread):
        return quantiles(intervals, windows, batch, Forecast(forecast), bounds_of(level))
    point, half_width = windows.scored(forecast), intervals[LEVELS.index(level)].T.to(forecast.device)
    return torch.stack([point - half_width, point + half_width])


def quantiles(
    spread: Spread, windows: Windows, batch: Batch, forecast: Forecast, levels: Sequence[float]
) -> Tensor:
    """[levels, batch, horizon, targets]: from the forecast's own quantiles, or else from the spread."""
    if forecast.quantiles:
        found = interpolated(forecast.quantiles, levels)
        found = found if batch.floor is None else torch.maximum(found, batch.floor)
    else:
        found = spread(batch, forecast.point, levels)
    return torch.stack([windows.scored(each) for each in found])


def interpolated(given: Mapping[float, Tensor], levels: Sequence[float]) -> Tensor:
    """[levels, ...] from two or more given ones: linear between them, with logistic tails beyond them."""
    known = sorted(given)
    values = torch.stack([given[level] for level in known])
    # Where quantiles cross, the one nearer to the median holds.
    middle = min(bisect.bisect_left(known, 0.5), len(known) - 1)
    lower, upper = values[: middle + 1].flip(0).cummin(0).values, values[middle:].cummax(0).values
    values = torch.cat([lower[1:].flip(0), upper])

    def at(level: float) -> Tensor:
        right = min(max(bisect.bisect_left(known, level), 1), len(known) - 1)
        places = known[right - 1], level, known[right]
        is_between = known[0] <= level <= known[-1]
        low, wanted, high = (each if is_between else math.log(each / (1 - each)) for each in places)
        return torch.lerp(values[right - 1], values[right], (wanted - low) / (high - low))

    return torch.stack([at(level) for level in levels])


class Coverage:
    """How often intervals hold the truth, and how wide they are. Very many values are sampled by batch."""

    def __init__(self, intervals: Intervals, windows: Windows) -> None:
        self.intervals, self.windows, self.batches = intervals.to(windows.device), windows, 0
        self.counts = torch.zeros(len(windows.data.targets), windows.horizon, device=windows.device)
        values = len(windows) * windows.horizon * len(windows.data.targets)
        self.stride = math.ceil(values / _MAX_KEPT_ERRORS) if isinstance(intervals, Spread) else 1
        home = torch.device("cpu") if windows.device.type == "mps" else windows.device  # MPS has no float64
        self.totals = torch.zeros(len(LEVELS), 3, dtype=torch.float64, device=home)  # hits, widths, values

    def add(self, batch: Batch, forecast: Tensor, truth: Tensor) -> None:
        self.batches += 1
        if (self.batches - 1) % self.stride:
            return
        if isinstance(self.intervals, Spread):
            self._add_quantiles(self.intervals, batch, forecast, truth)
            return
        absolute = (self.windows.scored(forecast) - truth).abs_().mT  # [batch, targets, horizon]
        self.counts += (~absolute.isnan()).sum(0) if self.windows.has_missing else len(absolute)
        is_hit = torch.empty_like(absolute)
        hits = [torch.le(absolute, limit, out=is_hit).sum() for limit in self.intervals]
        self.totals[:, 0] += torch.stack(hits).to(self.totals)

    def scores(self) -> dict[str, IntervalScore]:
        totals = self.totals.cpu()
        if isinstance(self.intervals, Tensor):  # NaN where validation saw no value
            widths, counts = 2 * self.intervals.cpu(), self.counts.cpu()
            totals[:, 1] = (widths * counts).nansum((1, 2), dtype=torch.float64)
            totals[:, 2] = (widths.isfinite() * counts).sum((1, 2), dtype=torch.float64)
        return {
            str(level): IntervalScore(coverage=hits / count, width=widths / count)
            for level, (hits, widths, count) in zip(LEVELS, totals.tolist(), strict=True)
            if count
        }

    def _add_quantiles(self, spread: Spread, batch: Batch, forecast: Tensor, truth: Tensor) -> None:
        levels = [each for level in LEVELS for each in bounds_of(level)]
        found = quantiles(spread, self.windows, batch, Forecast(forecast), levels)
        low, high, observed = found[::2], found[1::2], ~truth.isnan()
        parts = (low <= truth) & (truth <= high), (high - low) * observed, observed.expand_as(low)
        self.totals += torch.stack([part.sum((1, 2, 3)).to(self.totals) for part in parts], dim=1)


class KeptErrors:
    """Keeps absolute errors: of every window, or on large data of evenly spaced ones."""

    def __init__(self, windows: Windows) -> None:
        horizon, targets = windows.horizon, len(windows.data.targets)
        self.stride = math.ceil(
            len(windows) / max(_MIN_KEPT_WINDOWS, _MAX_KEPT_ERRORS // (horizon * targets))
        )
        kept = math.ceil(len(windows) / self.stride)
        self.errors = torch.empty(kept, targets, horizon, device=windows.device)

    def add(self, first: int, absolute: Tensor) -> None:
        """`absolute` is [batch, targets, horizon], NaN where the truth is missing, from window `first` on."""
        kept, start = absolute[-first % self.stride :: self.stride], math.ceil(first / self.stride)
        self.errors[start : start + len(kept)] = kept

    def half_widths(self) -> Tensor:
        """[levels, targets, horizon] on the standardised scale; NaN where nothing was observed."""
        return torch.from_numpy(
            np.stack([_quantiles(column.numpy()) for column in self.errors.cpu().unbind(1)], axis=1)
        )


def _quantiles(errors: np.ndarray) -> np.ndarray:
    ordered = np.ascontiguousarray(errors.T)
    ordered.sort(axis=1)  # NaN sorts last
    counts = (~np.isnan(ordered)).sum(axis=1)
    ranks = -(-(counts + 1) * np.array(LEVELS)[:, None] // 100)
    return ordered[np.arange(len(ordered)), np.minimum(ranks, counts) - 1]
