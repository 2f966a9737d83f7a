"""Exponential smoothing, estimated by statsmodels on a sample of windows and applied to any series.

Each window is filtered with every form and parameter set. Their forecasts are combined with Akaike weights
from that window's own errors (Kolassa, 2011).
"""

import warnings
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tsbench.core.batch import Batch
from tsbench.core.ranges import Positive
from tsbench.errors import import_extra
from tsbench.layers.series import TINY, Series, forecast_each, sample_series
from tsbench.layers.smoothing import Rates, Season, backcast, decompose, log_likelihood, smooth
from tsbench.models.contract import Examples, Forecaster, Shape

# For each kind of trend, the rates that stand in where no window is long enough for an estimate.
_TRENDS = {"none": (0.3, 0.0, 0.1, 0.0), "damped": (0.3, 0.01, 0.1, 0.9), "plain": (0.3, 0.01, 0.1, 1.0)}
# Bounds on beta / alpha and gamma / (1 - alpha). One-step errors favour a restless trend and a frozen
# season, and both forecast worse over a whole horizon.
_MOST_TREND_SHARE, _LEAST_SEASON_SHARE = 0.05, 0.15
_TREND_COST = 3  # in parameters: its state, its rate and its damping
_FEWEST_STEPS = 10  # that statsmodels needs beyond one period
_MOST_STEPS = 240  # for one estimate, unless three periods are more
_NO_WEIGHT = -1e30  # not -inf, of which a softmax cannot take a whole row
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
            if not (windows := _estimable(sample, form)):
                continue
            for trend, rates in zip(_TRENDS, by_trend, strict=True):
                found = sorted(estimate(window, form, trend) for window in windows)
                quantiles = (torch.arange(len(rates)) + 0.5) / len(rates)
                rates.copy_(torch.tensor(found)[(quantiles * len(found)).long()])

    def forward(self, batch: Batch) -> Tensor:
        return forecast_each(batch, self._forecast, _AT_ONCE)  # [batch, horizon, channels]

    def _forecast(self, series: Series) -> Tensor:
        by_form = [self._forecast_form(series, *pair) for pair in zip(self.forms, self.rates, strict=True)]
        forecasts, scores = map(torch.stack, zip(*by_form, strict=True))
        return (scores.softmax(0)[..., None] * forecasts).sum(0)  # [series, horizon]

    def _forecast_form(self, series: Series, form: Form, by_trend: Tensor) -> tuple[Tensor, Tensor]:
        """The weighted forecast [series, horizon] of one form's sets, and the log of their total weight."""
        rates, season = Rates(*by_trend.flatten(0, 1).T[..., None]), form.season(series)
        adjusted = series if season is None else series._replace(values=season.remove(series.values))
        smoothed = smooth(series.values, series.real, rates, *backcast(adjusted, rates), season)
        forecasts = smoothed.forecast(rates.phi, self.horizon)  # [sets, series, horizon]
        parameters = (form.period - 1) + _TREND_COST * (rates.phi > 0)
        scores = log_likelihood(smoothed.squares, series) - parameters  # [sets, series]: minus half the AIC
        usable = form.suits(series).T & scores.isfinite() & forecasts.sum(2).isfinite()
        forecasts, scores = forecasts.where(usable[..., None], 0), scores.where(usable, _NO_WEIGHT)
        return (scores.softmax(0)[..., None] * forecasts).sum(0), scores.logsumexp(0)


def _estimable(sample: Series, form: Form) -> list[np.ndarray]:
    """The newest real steps of each window that varies and is long enough for `form`."""
    suited = sample.take((form.suits(sample) & (sample.length >= form.period + _FEWEST_STEPS))[:, 0])
    steps = suited.length.clamp(max=max(_MOST_STEPS, 3 * form.period))
    windows = [values[-int(count) :] for values, count in zip(suited.values, steps, strict=True)]
    return [window.double().numpy() for window in windows if window.std() > TINY]


def estimate(values: np.ndarray, form: Form, trend: str) -> tuple[float, ...]:
    """The most likely rates for one series, in the order of `Rates`, cut to the bounds above."""
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about convergence, once a window
        model = ETSModel(
            values,
            trend=None if trend == "none" else "add",
            damped_trend=trend == "damped",
            seasonal=None if form.period == 1 else "mul" if form.multiplicative else "add",
            seasonal_periods=form.period,
            initialization_method="heuristic",
        )
        found = dict(zip(model.param_names, model.fit(disp=False, return_params=True), strict=True))
    alpha = found["smoothing_level"]
    beta = min(found.get("smoothing_trend", 0.0), _MOST_TREND_SHARE * alpha)
    gamma = max(found.get("smoothing_seasonal", 0.0), _LEAST_SEASON_SHARE * (1 - alpha))
    return alpha, beta, gamma, found.get("damping_trend", float(trend == "plain"))
