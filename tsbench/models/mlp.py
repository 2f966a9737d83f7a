"""A small residual network for all series, in the manner of N-BEATS (Oreshkin et al., ICLR 2020)."""

import torch
from torch import Tensor, nn

from tsbench.core.batch import Batch
from tsbench.core.ranges import Positive, Rate
from tsbench.kernels.dropout import Dropout
from tsbench.kernels.linear import Linear
from tsbench.layers.mlp import MLP
from tsbench.layers.series import TINY, Series
from tsbench.models.contract import Forecaster, Shape

_SMALLEST_SCALE = 1e-3
_SEASON_DECAY = 0.8
_SUMMARIES = 4


class ResidualMLP(Forecaster):
    """Mixes a window's last season with its usual one, and adds a correction for each step.

    The correction's unit is the window's mean change from one season to the next.
    """

    mixes_channels = reads_features = False

    def __init__(self, shape: Shape, *, d_model: Positive, encoder_layers: Positive, dropout: Rate) -> None:
        super().__init__()
        self.horizon = shape.horizon
        self.period = shape.period if shape.period < shape.lookback else 1
        self.embed = Linear(2 * shape.lookback - self.period + _SUMMARIES, d_model)
        self.blocks = nn.ModuleList(MLP(d_model, d_model, d_model, "relu") for _ in range(encoder_layers))
        self.drop = Dropout(dropout)
        self.mix, self.head = Linear(d_model, 2), Linear(d_model, shape.horizon)
        for parameter in (*self.mix.parameters(), *self.head.parameters()):
            parameter.data *= 0.01  # training starts from an even mix without a correction

    def forward(self, batch: Batch) -> Tensor:
        series = Series.of(batch)
        inputs, scale = self._inputs(series)  # [batch * channels, inputs], [batch * channels, 1]
        z = self.embed(inputs)  # [batch * channels, d_model]
        for block in self.blocks:
            z = self.drop.residual(z, block(z.relu()))
        last = series.values[:, -self.period :]  # [batch * channels, period]
        level = last.mean(1, keepdim=True)
        shares = 0.5 + self.mix(z)
        season = shares[:, :1] * (last - level) + shares[:, 1:] * self._usual_season(series)
        phases = torch.arange(self.horizon, device=z.device) % self.period
        forecast = level + season[:, phases] + scale * self.head(z)  # [batch * channels, horizon]
        # Cutting at zero in training too lets the absolute error settle on a median of exactly zero.
        forecast = torch.where(series.floored, forecast.relu(), forecast) + series.offset
        return forecast.unflatten(0, (len(batch.history), -1)).mT  # [batch, horizon, channels]

    def _usual_season(self, series: Series) -> Tensor:
        """[series, period]: each phase's mean, with less weight on older seasons, centred on zero."""
        start = series.values.shape[1] % self.period
        values = series.values[:, start:].unflatten(1, (-1, self.period))  # [series, seasons, period]
        age = torch.arange(values.shape[1], device=values.device).flip(0)
        weights = series.real[:, start:].reshape(values.shape) * _SEASON_DECAY ** age[:, None]
        known = weights.sum(1)
        means = torch.where(known > 0, (values * weights).sum(1) / known.clamp(min=TINY), values[:, -1])
        return means - means.mean(1, keepdim=True)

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
