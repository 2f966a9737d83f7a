"""Each channel of each window as a series of its own, for models that tie nothing to a channel."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from tsbench.core.batch import Batch
from tsbench.kernels.precision import without_autocast

TINY = 1e-5  # standardised values that are closer than this differ only by rounding
_LOWEST_FLOOR = -1e3  # float32 would lose the variation of values that are measured from further below


class Series(NamedTuple):
    """Windows of single series. Where `floored`, values are proportional to the original ones."""

    values: Tensor  # [series, steps]
    real: Tensor  # [series, steps]: 0 on the padding before the series starts, then 1
    floored: Tensor  # [series, 1]: whether the series is never negative and is measured from its zero
    offset: Tensor  # [series, 1]: what was subtracted from the standardised values

    @classmethod
    def of(cls, batch: Batch) -> "Series":
        size, lookback, channels = batch.history.shape
        values = batch.history.mT.flatten(0, 1).float()
        real = torch.ones_like(values)
        if batch.padding is not None:
            padding = batch.padding.repeat_interleave(channels).clamp(max=lookback - 1)
            real = (torch.arange(lookback, device=values.device) >= padding[:, None]).float()
        floor = torch.full_like(values[:, :1], -torch.inf)
        if batch.floor is not None:
            floor = batch.floor.expand(size, 1, channels).reshape(-1, 1).float()
        floored = (floor > _LOWEST_FLOOR) & (values >= floor - TINY).all(1, keepdim=True)
        offset = torch.where(floored, floor, 0)
        return cls(values - offset, real, floored, offset)

    @property
    def length(self) -> Tensor:
        """[series, 1]: the number of real steps."""
        return self.real.sum(1, keepdim=True)

    @property
    def positive(self) -> Tensor:
        """[series, 1]: whether ratios of its values make sense."""
        return self.floored & (self.values > TINY).all(1, keepdim=True)

    def take(self, rows: slice | Tensor) -> "Series":
        return Series(*(part[rows] for part in self))

    def mean(self, values: Tensor) -> Tensor:
        """[series, 1]: the mean of `values` [series, steps] over the real steps."""
        return (values * self.real).sum(1, keepdim=True) / self.length

    def slope(self, values: Tensor) -> Tensor:
        """[series, 1]: that of the least-squares line through `values` on the real steps."""
        time = torch.arange(values.shape[1], device=values.device).expand_as(values)
        time = time - self.mean(time)
        return self.mean(time * (values - self.mean(values))) / self.mean(time * time).clamp(min=TINY)


def forecast_each(batch: Batch, forecast: Callable[[Series], Tensor], at_once: int) -> Tensor:
    """Applies `forecast`, which returns [series, horizon], to `at_once` series at a time in float32."""
    with without_autocast(batch.history):
        series = Series.of(batch)
        starts = range(0, len(series.values), at_once)
        parts = [forecast(series.take(slice(start, start + at_once))) for start in starts]
        forecasts = torch.cat(parts) + series.offset  # [batch * channels, horizon]
        return forecasts.unflatten(0, (len(batch.history), -1)).mT  # [batch, horizon, channels]


def sample_series(batches: Iterable[Batch], count: int) -> Series:
    """At most `count` windows on the CPU, by reservoir sampling. Those with little padding are preferred."""
    generator = torch.Generator().manual_seed(0)
    kept: list[Series] = []
    keys = torch.empty(0)
    for batch in batches:
        size, lookback, channels = batch.history.shape
        drawn = torch.rand(size, channels, generator=generator).log()
        if batch.padding is not None:
            drawn /= (1 - batch.padding.cpu()[:, None] / lookback) ** 2
        keys, order = torch.cat([keys, drawn.flatten()]).topk(min(count, len(keys) + drawn.numel()))
        old = len(kept[0].values) if kept else 0
        if (order >= old).any():  # ever more rarely, so that most batches are never read
            kept.append(Series.of(batch.map(Tensor.cpu)))
        kept = [Series(*map(torch.cat, zip(*kept, strict=True))).take(order)]
    return kept[0]
