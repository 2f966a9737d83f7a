"""Classical decomposition and exponential smoothing of many series, with many parameter sets at once."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from tsbench.layers.series import TINY, Series


class Season(NamedTuple):
    """Seasonal indices. The first belongs to the window's first step."""

    indices: Tensor  # [series, period]
    multiplicative: bool

    def over(self, start: int, steps: int) -> Tensor:
        phases = torch.arange(start, start + steps, device=self.indices.device) % self.indices.shape[1]
        return self.indices[:, phases]  # [series, steps]

    def remove(self, values: Tensor) -> Tensor:
        indices = self.over(0, values.shape[1])
        return values / indices if self.multiplicative else values - indices

    def restore(self, values: Tensor, start: int) -> Tensor:
        indices = self.over(start, values.shape[1])
        return values * indices if self.multiplicative else values + indices


def decompose(series: Series, period: int, multiplicative: bool) -> Season:
    """Each phase's mean ratio to, or difference from, a centred moving average.

    The window must hold two periods. A series that does not, or has no ratios, gets neutral indices.
    """
    values, half = series.values, period // 2
    usable = series.length >= 2 * period
    if multiplicative:
        usable = usable & series.positive
        values = torch.where(usable, values, 1)
    trend = F.avg_pool1d(values, period, stride=1)
    if period % 2 == 0:
        trend = (trend[:, 1:] + trend[:, :-1]) / 2  # [series, steps - 2 * half]
    middle = values[:, half : half + trend.shape[1]]
    detrended = middle / trend if multiplicative else middle - trend
    real = series.real[:, : trend.shape[1]]  # an average is real if its first step is

    def by_phase(terms: Tensor) -> Tensor:
        whole_periods = F.pad(terms, (half, -(half + terms.shape[1]) % period))
        return whole_periods.unflatten(1, (-1, period)).sum(1)

    indices = by_phase(detrended * real) / by_phase(real).clamp(min=1)  # [series, period]
    indices = torch.where(usable, indices, float(multiplicative))
    centre = indices.mean(1, keepdim=True)
    return Season(indices / centre if multiplicative else indices - centre, multiplicative)


def shrink(season: Season, series: Series) -> Season:
    """Draws the indices towards neutral by the share of their variance that noise explains (James-Stein)."""
    period = season.indices.shape[1]
    adjusted = season.remove(series.values)
    first = adjusted.gather(1, adjusted.shape[1] - series.length.long())
    adjusted = torch.where(series.real > 0, adjusted, first)
    extended = F.pad(adjusted, (period // 2, (period - 1) // 2), mode="replicate")
    trend = F.avg_pool1d(extended, period, stride=1)
    rest = (adjusted - trend) / trend.clamp(min=TINY) if season.multiplicative else adjusted - trend
    freedom = (series.length / period - 2).clamp(min=0.5)  # the trend and the index each cost a period
    noise = series.mean(rest * rest) / freedom  # [series, 1]: the variance of an index
    neutral = float(season.multiplicative)
    effects = season.indices - neutral
    kept = 1 - noise / effects.square().mean(1, keepdim=True).clamp(min=TINY**2)
    return season._replace(indices=neutral + kept.clamp(min=0) * effects)


class Rates(NamedTuple):
    """Parameter sets, each field [sets, 1], as in the state-space form of Hyndman et al. (2008)."""

    alpha: Tensor  # the share of an error that goes to the level
    beta: Tensor  # to the trend
    gamma: Tensor  # to the season
    phi: Tensor  # the share of the trend that a step keeps: 1 is a plain trend and 0 none


class Smoothed(NamedTuple):
    """The states after the last step, and the sum of squared one-step errors. Each is [sets, series]."""

    level: Tensor
    trend: Tensor
    seasonal: list[Tensor]  # for the next steps, one period of them; empty without a season
    multiplicative: bool
    squares: Tensor

    def forecast(self, phi: Tensor, horizon: int) -> Tensor:
        steps = torch.arange(horizon, device=phi.device)
        growth = (phi ** (steps + 1)).cumsum(1)  # [sets, horizon]
        path = self.level[..., None] + self.trend[..., None] * growth[:, None]  # [sets, series, horizon]
        if not self.seasonal:
            return path
        indices = torch.stack(self.seasonal[:horizon], dim=2)[..., steps % len(self.seasonal)]
        return path * indices if self.multiplicative else path + indices


def smooth(
    values: Tensor, real: Tensor, rates: Rates, level: Tensor, trend: Tensor, season: Season | None = None
) -> Smoothed:
    """Filters `values` [series, steps] from the given states. Steps that are not real change nothing."""
    multiplicative = season is not None and season.multiplicative
    seasonal = [] if season is None else list(season.indices.T.contiguous())
    squares, lost = torch.zeros_like(level), rates.phi - 1
    for value, is_real in zip(values.T.contiguous(), real.T.contiguous(), strict=True):
        growth = trend * is_real
        trend = torch.addcmul(trend, lost, growth)
        level = torch.addcmul(level, rates.phi, growth)
        if multiplicative:
            error = torch.addcmul(value, level, seasonal[0], value=-1) * is_real
        else:
            error = ((value - seasonal[0] if seasonal else value) - level) * is_real
        adjusted = error / seasonal[0] if multiplicative else error
        level = torch.addcmul(level, rates.alpha, adjusted)
        trend = torch.addcmul(trend, rates.beta, adjusted)
        if seasonal:
            relative = error / level.clamp(min=TINY) if multiplicative else error
            seasonal.append(torch.addcmul(seasonal.pop(0), rates.gamma, relative))
        squares = torch.addcmul(squares, error, error)
    return Smoothed(level, trend, seasonal, multiplicative, squares)


def backcast(series: Series, rates: Rates) -> tuple[Tensor, Tensor]:
    """The level and trend [sets, series] before the first real step, found by smoothing backwards."""
    slope = series.slope(series.values) * (rates.phi.T > 0)  # [series, sets]
    last = series.mean(series.values) + slope * (series.length + 1) / 2
    first = smooth(
        series.values.flip(1), series.real.flip(1), rates, last.T.contiguous(), -slope.T.contiguous()
    )
    return first.level + rates.phi * first.trend, -first.trend


def smooth_level(series: Series, alpha: Tensor) -> Smoothed:
    """Simple exponential smoothing with each of `alpha` [sets, 1]."""
    zero = torch.zeros_like(alpha)
    rates = Rates(alpha, zero, zero, zero)
    return smooth(series.values, series.real, rates, *backcast(series, rates))


def log_likelihood(squares: Tensor, series: Series) -> Tensor:
    """[sets, series]: for Gaussian errors of unknown variance, up to a term that all sets share."""
    length = series.length.T
    return -length / 2 * (squares / length + TINY**2).log()
