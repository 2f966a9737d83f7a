"""A model, an attention and a dataset of your own. docs/extending.md explains them."""

import numpy as np
import pandas as pd
from torch import Tensor, nn

from tsbench.attention.contract import Attention, Site
from tsbench.models.contract import Batch, Shape


class Perceptron(nn.Module):
    mixes_channels = False

    def __init__(self, shape: Shape, *, hidden: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(shape.lookback, hidden), nn.GELU(), nn.Linear(hidden, shape.horizon)
        )

    def forward(self, batch: Batch) -> Tensor:
        return self.layers(batch.history.mT).mT


class MeanAttention(Attention):
    """Every row receives the mean of the source rows."""

    def __init__(self, site: Site, *, bias: bool) -> None:
        super().__init__(site)
        self.out = nn.Linear(site.width, site.width, bias)

    def forward(self, rows: Tensor, source: Tensor) -> Tensor:
        return self.out(source.mean(1, keepdim=True)).expand_as(rows)


def tides(*, days: int) -> pd.DataFrame:
    hours = np.arange(24 * days)
    level = np.sin(2 * np.pi * hours / 12.42) + 0.4 * np.sin(2 * np.pi * hours / 12)
    return pd.DataFrame({"level": level}, index=pd.date_range("2026-01-01", periods=len(hours), freq="h"))
