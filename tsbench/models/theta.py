"""The Theta method (Assimakopoulos and Nikolopoulos, 2000), in the form of Hyndman and Billah (2003)."""

import torch
from torch import Tensor

from tsbench.core.batch import Batch
from tsbench.layers.series import TINY, Series, forecast_each
from tsbench.layers.smoothing import decompose, log_likelihood, smooth_level
from tsbench.models.contract import Forecaster, Shape

_CHI_SQUARED_90 = 2.7055  # one degree of freedom
_AT_ONCE = 2048


class Theta(Forecaster):
    """Simple exponential smoothing plus half the linear trend, on each seasonally adjusted window."""

    mixes_channels = reads_features = False
    alpha: Tensor  # [sets, 1]

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.lookback, self.horizon = shape.lookback, shape.horizon
        self.period = shape.period if 2 * shape.period <= shape.lookback else 1
        self.register_buffer("alpha", torch.linspace(0.05, 1, 20)[:, None], persistent=False)

    def forward(self, batch: Batch) -> Tensor:
        return forecast_each(batch, self._forecast, _AT_ONCE)  # [batch, horizon, channels]

    def _forecast(self, series: Series) -> Tensor:
        if self.period == 1:
            return self._extrapolate(series)
        seasonal = is_seasonal(series, self.period)  # [series, 1]
        ratios, differences = decompose(series, self.period, True), decompose(series, self.period, False)
        ratios = ratios._replace(indices=torch.where(seasonal, ratios.indices, 1))
        differences = differences._replace(indices=differences.indices * (seasonal & ~series.positive))
        adjusted = differences.remove(ratios.remove(series.values))
        forecast = self._extrapolate(series._replace(values=adjusted))  # [series, horizon]
        return ratios.restore(differences.restore(forecast, self.lookback), self.lookback)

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
