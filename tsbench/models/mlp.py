"""A small residual network for all series, in the manner of N-BEATS (Oreshkin et al., ICLR 2020)."""

import torch
from torch import Tensor, nn

from tsbench.core.batch import Batch
from tsbench.core.ranges import Positive, Rate
from tsbench.kernels.dropout import Dropout
from tsbench.kernels.linear import Linear
from tsbench.layers.mlp import MLP
from tsbench.layers.series import Series
from tsbench.models.contract import Forecaster, Shape

_SMALLEST_SCALE = 1e-3
_SUMMARIES = 4


class ResidualMLP(Forecaster):
    """Corrects the seasonal naive forecast, in units of that forecast's mean error within the window."""

    mixes_channels = reads_features = False

    def __init__(self, shape: Shape, *, d_model: Positive, encoder_layers: Positive, dropout: Rate) -> None:
        super().__init__()
        self.horizon = shape.horizon
        self.period = shape.period if shape.period < shape.lookback else 1
        self.embed = Linear(2 * shape.lookback - self.period + _SUMMARIES, d_model)
        self.blocks = nn.ModuleList(MLP(d_model, d_model, d_model, "relu") for _ in range(encoder_layers))
        self.drop, self.head = Dropout(dropout), Linear(d_model, shape.horizon)

    def forward(self, batch: Batch) -> Tensor:
        series = Series.of(batch)
        inputs, scale = self._inputs(series)  # [batch * channels, inputs], [batch * channels, 1]
        z = self.embed(inputs)  # [batch * channels, d_model]
        for block in self.blocks:
            z = self.drop.residual(z, block(z.relu()))
        phases = torch.arange(self.horizon, device=z.device) % self.period
        naive = series.values[:, -self.period :][:, phases] + series.offset
        forecast = naive + scale * self.head(z)  # [batch * channels, horizon]
        return forecast.unflatten(0, (len(batch.history), -1)).mT  # [batch, horizon, channels]

    def _inputs(self, series: Series) -> tuple[Tensor, Tensor]:
        """What the network reads, which has no unit and is zero on the padding, and its output's unit."""
        values, period = series.values, self.period
        level = values[:, -period:].mean(1, keepdim=True)
        centred = (values - level) * series.real
        spread = series.mean(centred.abs()) + _SMALLEST_SCALE
        paired = series.real[:, :-period]
        changes = (values[:, period:] - values[:, :-period]) * paired
        scale = (
            changes.abs().sum(1, keepdim=True) / paired.sum(1, keepdim=True).clamp(min=1) + _SMALLEST_SCALE
        )
        summaries = (
            series.length / values.shape[1],
            series.floored.float(),
            (level / spread).asinh() * series.floored / 2,
            (scale / spread).log() / 2,
        )
        return torch.cat([(centred / spread).asinh(), (changes / scale).asinh(), *summaries], dim=1), scale
