"""Exponential smoothing, estimated by statsmodels on a sample of windows and applied to any series.

Each window is filtered with every form and parameter set. Their forecasts are combined with Akaike weights
from that window's own errors (Kolassa, 2011).
"""

import warnings
from typing import NamedTuple

import torch
from torch import Tensor

from tsbench.core.batch import Batch
from tsbench.core.ranges import Positive
from tsbench.errors import import_extra
from tsbench.layers.series import Series, forecast_each, sample_series
from tsbench.layers.smoothing import Rates, Season, backcast, decompose, log_likelihood, smooth
from tsbench.models.contract import Examples, Forecaster, Shape

# For each kind of trend, the rates that stand in where no window is long enough for an estimate.
_TRENDS = {"none": (0.3, 0.0, 0.1, 0.0), "damped": (0.3, 0.03, 0.1, 0.9), "plain": (0.3, 0.01, 0.1, 1.0)}
_FEWEST_STEPS = 10
_AT_ONCE = 1024


class Form(NamedTuple):
    """A kind of season. The period 1 means none."""

    period: int
    multiplicative: bool

    def suits(self, series: Series) -> Tensor:
        long_enough = (series.length >= 2 * self.period) | (self.period == 1)
        return long_enough & series.positive if self.multiplicative else long_enough  # [series, 1]

    def season(self, series: Series) -> Season | None:
        return decompose(series, self.period, self.multiplicative) if self.period > 1 else None


class ETS(Forecaster):
    """A level, with or without a damped or plain trend and an additive or multiplicative season."""

    mixes_channels = reads_features = False
    rates: Tensor  # [forms, trends, sets, 4], in the order of `Rates`

    def __init__(self, shape: Shape, *, windows: Positive, sets: Positive) -> None:
        super().__init__()
        import_extra("statsmodels", "stats")
        self.horizon, self.windows = shape.horizon, windows
        periods = sorted(p for p in {shape.period, *shape.seasons} if 1 < p <= shape.lookback / 2)
        self.forms = [Form(1, False), *(Form(p, kind) for p in periods for kind in (False, True))]
        defaults = torch.tensor(list(_TRENDS.values()))[:, None]
        self.register_buffer("rates", defaults.repeat(len(self.forms), 1, sets, 1))

    def fit(self, train: Examples, val: Examples) -> None:
        sample = sample_series((batch for batch, _ in train), self.windows)
        for form, by_trend in zip(self.forms, self.rates, strict=True):
            suited = sample.take((form.suits(sample) & (sample.length >= _FEWEST_STEPS))[:, 0])
            if not (count := len(suited.values)):
                continue
            for trend, rates in zip(_TRENDS, by_trend, strict=True):
                found = [estimate(suited.take(slice(i, i + 1)), form, trend) for i in range(count)]
                spread = ((torch.arange(len(rates)) + 0.5) * count / len(rates)).long()
                rates.copy_(torch.tensor(sorted(found))[spread])

    def forward(self, batch: Batch) -> Tensor:
        return forecast_each(batch, self._forecast, _AT_ONCE)  # [batch, horizon, channels]

    def _forecast(self, series: Series) -> Tensor:
        forecasts, scores = [], []
        for form, by_trend in zip(self.forms, self.rates, strict=True):
            rates, season = Rates(*by_trend.flatten(0, 1).T[..., None]), form.season(series)
            level, trend = backcast(_adjusted(series, season), rates)
            smoothed = smooth(series.values, series.real, rates, level, trend, season)
            forecast = smoothed.forecast(rates.phi, self.horizon)  # [sets, series, horizon]
            parameters = (form.period - 1) + 2 * (rates.phi > 0)
            score = log_likelihood(smoothed.squares, series) - parameters  # [sets, series]
            usable = form.suits(series).T & score.isfinite() & forecast.sum(2).isfinite()
            forecasts.append(torch.where(usable[..., None], forecast, 0))
            scores.append(torch.where(usable, score, -torch.inf))
        weights = torch.cat(scores).softmax(0)
        return (weights[..., None] * torch.cat(forecasts)).sum(0)  # [series, horizon]


def estimate(series: Series, form: Form, trend: str) -> tuple[float, ...]:
    """The most likely rates for one series."""
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    season = form.season(series)
    level, slope = backcast(_adjusted(series, season), Rates(*torch.tensor(_TRENDS[trend])[:, None, None]))
    start = series.values.shape[1] - int(series.length)
    model = ETSModel(
        series.values[0, start:].double().numpy(),
        trend=None if trend == "none" else "add",
        damped_trend=trend == "damped",
        seasonal=None if season is None else "mul" if form.multiplicative else "add",
        seasonal_periods=form.period,
        initialization_method="known",
        initial_level=level.item(),
        initial_trend=None if trend == "none" else slope.item(),
        initial_seasonal=None if season is None else season.over(start, form.period)[0].double().numpy(),
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about convergence, once a window
        found = dict(zip(model.param_names, model.fit(disp=False, return_params=True), strict=True))
    smoothing = (found.get(f"smoothing_{state}", 0.0) for state in ("level", "trend", "seasonal"))
    return *smoothing, found.get("damping_trend", float(trend == "plain"))


def _adjusted(series: Series, season: Season | None) -> Series:
    return series if season is None else series._replace(values=season.remove(series.values))
