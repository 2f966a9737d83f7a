"""TSB (Teunter, Syntetos and Babai, 2011), for demand that is zero in most steps."""

import torch
from torch import Tensor

from tsbench.core.batch import Batch
from tsbench.core.ranges import Rate
from tsbench.layers.series import TINY, Series, forecast_each
from tsbench.models.contract import Forecaster, Shape

_AT_ONCE = 16384


class TSB(Forecaster):
    """The smoothed probability of a demand times its smoothed size, which is the expected demand.

    In a series that may be negative, every step counts as a demand.
    """

    mixes_channels = reads_features = False

    def __init__(self, shape: Shape, *, probability_rate: Rate, size_rate: Rate) -> None:
        super().__init__()
        self.horizon, self.probability_rate, self.size_rate = shape.horizon, probability_rate, size_rate

    def forward(self, batch: Batch) -> Tensor:
        return forecast_each(batch, self._forecast, _AT_ONCE)  # [batch, horizon, channels]

    def _forecast(self, series: Series) -> Tensor:
        demanded = ((series.values > TINY) | ~series.floored) * series.real  # [series, steps]
        probability = _smoothed(demanded, series.real, self.probability_rate)
        size = _smoothed(series.values, demanded, self.size_rate)
        return (probability * size).expand(-1, self.horizon)  # [series, horizon]


def _smoothed(values: Tensor, counted: Tensor, rate: float) -> Tensor:
    """[series, 1]: simple exponential smoothing of the steps where `counted` is 1, started at their mean."""
    count = counted.sum(1, keepdim=True)
    start = (values * counted).sum(1, keepdim=True) / count.clamp(min=1)
    age = count - counted.cumsum(1)
    weights = rate * torch.pow(1 - rate, age) * counted
    return start + (weights * (values - start)).sum(1, keepdim=True)
