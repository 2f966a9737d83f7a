"""Forecasts that repeat the past."""

import torch
from torch import Tensor

from tsbench.kinds import Positive
from tsbench.models.contract import Batch, Forecaster, Shape


class Naive(Forecaster):
    mixes_channels = reads_features = False

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.horizon = shape.horizon

    def forward(self, batch: Batch) -> Tensor:
        return batch.history[:, -1:].expand(-1, self.horizon, -1)


class SeasonalNaive(Forecaster):
    mixes_channels = reads_features = False
    sources: Tensor

    def __init__(self, shape: Shape, *, period: Positive | None) -> None:
        super().__init__()
        period = period or shape.period
        sources = shape.lookback - period + torch.arange(shape.horizon) % period
        self.register_buffer("sources", sources.where(sources >= 0, shape.lookback - 1), persistent=False)
        if period > shape.lookback:
            self.notes = (
                f"The season ({period} steps) is longer than the lookback; steps that would need an older "
                f"value repeat the last one. lookback={period} covers a whole season.",
            )

    def forward(self, batch: Batch) -> Tensor:
        series = batch.history.mT
        return series.gather(2, self.sources.expand(*series.shape[:2], -1)).mT
