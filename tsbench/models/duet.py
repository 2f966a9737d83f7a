"""DUET (Qiu et al., KDD 2025): routed linear experts over time, then masked attention across channels."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from tsbench.attention.contract import AttentionFactory, Site
from tsbench.errors import UserError
from tsbench.kernels.dropout import Dropout
from tsbench.kernels.linear import Linear, linear
from tsbench.kernels.precision import without_autocast
from tsbench.kinds import Activation, Positive, Rate
from tsbench.layers.blocks import EncoderLayer, FeedForward, Stack
from tsbench.layers.routing import ChannelMask, Router
from tsbench.models.contract import Batch, Forecaster, Shape
from tsbench.models.dlinear import DLinear


class DUET(Forecaster):
    reads_features = False

    def __init__(
        self,
        shape: Shape,
        attention: AttentionFactory,
        *,
        d_model: Positive,
        d_ff: Positive,
        heads: Positive,
        encoder_layers: Positive,
        dropout: Rate,
        head_dropout: Rate,
        activation: Activation,
        moving_avg: Positive,
        experts: Positive,
        top_k: Positive,
        router_width: Positive,
    ) -> None:
        super().__init__()
        if top_k > experts:
            raise UserError(f"model.top_k={top_k} is more than model.experts={experts}. Lower it.")
        self.context, channels = attention.context, shape.channels
        self.router = Router(shape.lookback, router_width, experts, top_k)
        # Side by side, the experts are one wide DLinear.
        wide = replace(shape, horizon=experts * d_model)
        self.experts = DLinear(wide, moving_avg=moving_avg, start_at_mean=True)
        layers = [
            EncoderLayer(
                attention(Site(d_model, heads, channels, channels, dropout=dropout, layer=i)),
                FeedForward(d_model, d_ff, dropout, activation),
                dropout,
            )
            for i in range(encoder_layers if channels > 1 else 0)
        ]
        self.encoder = Stack(layers, nn.LayerNorm(d_model)) if layers else nn.Identity()
        self.mask = ChannelMask(shape.lookback) if layers and layers[0].attn.takes_gate else None
        if layers and self.mask is None:
            self.notes = ("This attention takes no mask, so duet lets every channel attend to every other.",)
        self.head, self.drop = Linear(d_model, shape.horizon), Dropout(head_dropout)
        self._imbalance: Tensor | None = None

    def forward(self, batch: Batch) -> Tensor:
        raw = batch.history if self.context.unnormalised is None else self.context.unnormalised
        with without_autocast(raw):
            shares, self._imbalance = self.router(raw.mT.flatten(0, 1))
            self.context.gate = None if self.mask is None else self.mask(raw.mT)[:, None]
        opinions = linear(batch.history.mT.flatten(0, 1), *self.experts.folded())
        tokens = torch.sum(opinions.unflatten(1, (shares.shape[1], -1)) * shares[..., None], dim=1)
        return self.drop(self.head(self.encoder(tokens.unflatten(0, (len(raw), -1))))).mT

    def loss_terms(self, error: Tensor) -> dict[str, Tensor]:
        return {} if self._imbalance is None else {"expert_imbalance": self._imbalance}
