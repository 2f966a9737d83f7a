"""The Theta method (Assimakopoulos and Nikolopoulos, 2000), in the form of Hyndman and Billah (2003)."""

from typing import Literal

import torch
from torch import Tensor

from tsbench.core.batch import Batch
from tsbench.layers.series import TINY, Series, forecast_each
from tsbench.layers.smoothing import Season, decompose, log_likelihood, shrink, smooth_level
from tsbench.models.contract import Forecaster, Shape

_CHI_SQUARED_90 = 2.7055  # one degree of freedom
_AT_ONCE = 2048


class Theta(Forecaster):
    """Simple exponential smoothing plus half the linear trend, on each seasonally adjusted window."""

    mixes_channels = reads_features = False
    alpha: Tensor  # [sets, 1]

    def __init__(self, shape: Shape, *, season: Literal["shrink", "test"]) -> None:
        super().__init__()
        self.lookback, self.horizon, self.season = shape.lookback, shape.horizon, season
        self.period = shape.period if 2 * shape.period <= shape.lookback else 1
        self.register_buffer("alpha", torch.linspace(0.05, 1, 20)[:, None], persistent=False)

    def forward(self, batch: Batch) -> Tensor:
        return forecast_each(batch, self._forecast, _AT_ONCE)  # [batch, horizon, channels]

    def _forecast(self, series: Series) -> Tensor:
        if self.period == 1:
            return self._extrapolate(series)
        ratios, differences = self._season(series, True), self._season(series, False)
        adjusted = differences.remove(ratios.remove(series.values))
        forecast = self._extrapolate(series._replace(values=adjusted))  # [series, horizon]
        return ratios.restore(differences.restore(forecast, self.lookback), self.lookback)

    def _season(self, series: Series, multiplicative: bool) -> Season:
        """Multiplicative for positive series and additive for the others. The other kind is neutral."""
        season = decompose(series, self.period, multiplicative)
        applies = series.positive == multiplicative  # [series, 1]
        if self.season == "shrink":
            season = shrink(season, series)
        else:
            applies = applies & is_seasonal(series, self.period)
        return season._replace(indices=torch.where(applies, season.indices, float(multiplicative)))

    def _extrapolate(self, series: Series) -> Tensor:
        smoothed = smooth_level(series, self.alpha)
        weights = log_likelihood(smoothed.squares, series).softmax(0)  # [sets, series]
        lag = (1 - (1 - self.alpha) ** series.length.T) / self.alpha  # of the level, behind the next step
        level, lag = (weights * smoothed.level).sum(0), (weights * lag).sum(0)  # [series]
        steps = lag[:, None] + torch.arange(self.horizon, device=lag.device)
        return level[:, None] + series.slope(series.values) / 2 * steps  # [series, horizon]


def is_seasonal(series: Series, period: int) -> Tensor:
    """[series, 1]: whether the autocorrelation at `period` differs from zero at the 10% level."""
    centred = (series.values - series.mean(series.values)) * series.real
    size = 2 * centred.shape[1]
    covariance = torch.fft.irfft(torch.fft.rfft(centred.detach(), size).abs().square(), size)
    squared = (covariance[:, 1 : period + 1] / covariance[:, :1].clamp(min=TINY**2)).square()
    variance = (1 + 2 * squared[:, :-1].sum(1, keepdim=True)) / series.length  # Bartlett's formula
    return squared[:, -1:] > _CHI_SQUARED_90 * variance
