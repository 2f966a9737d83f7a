"""Informer (Zhou et al., AAAI 2021): a Transformer whose encoder halves its rows after each layer."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tsbench.attention.contract import AttentionFactory, Site
from tsbench.kernels.linear import Linear
from tsbench.kinds import Activation, Count, Positive, Rate, Weight
from tsbench.layers.blocks import DecoderLayer, EncoderLayer, FeedForward, RowBatchNorm, Stack, last_rows
from tsbench.layers.embedding import CircularConv, Embedding
from tsbench.models.contract import Batch, Forecaster, Shape
from tsbench.models.decoder_input import DecoderInput


class Distil(nn.Module):
    """N rows become ⌈N/2⌉, by max-pooling or by the convolution's own stride."""

    def __init__(self, width: int, pool: bool) -> None:
        super().__init__()
        self.pool = pool
        self.conv = CircularConv(width, width, bias=True, stride=1 if pool else 2)
        self.norm = RowBatchNorm(width)

    def forward(self, z: Tensor, keep: None = None) -> Tensor:
        z = self.norm(self.conv(z))
        if self.pool:
            image = z[:, :, None].permute(0, 3, 1, 2)
            z = F.max_pool2d(image, (3, 1), (2, 1), (1, 0)).permute(0, 2, 3, 1).squeeze(2)
        return F.elu(z)  # ELU is increasing, so it can follow the pooling and do half the work


class Informer(Forecaster):
    def __init__(
        self,
        shape: Shape,
        attention: AttentionFactory,
        *,
        d_model: Positive,
        d_ff: Positive,
        heads: Positive,
        encoder_layers: Positive,
        decoder_layers: Positive,
        dropout: Rate,
        label_len: Count | None,
        activation: Activation,
        position_scale: Weight,
        distil: bool,
        distil_by: Literal["pool", "conv"],
        mix: bool,
        learned_start: bool,
        decoder_skip: bool,
    ) -> None:
        super().__init__()
        self.start, self.decoder_skip = DecoderInput(shape, label_len), decoder_skip
        self.start_tokens = (
            nn.Parameter(torch.zeros(self.start.label_len, shape.channels)) if learned_start else None
        )
        self.enc_embed, self.dec_embed = (
            Embedding(rows, shape.channels, shape.features, d_model, dropout, position_scale, bias=True)
            for rows in (shape.lookback, self.start.rows)
        )
        encoder, decoder = list[nn.Module](), list[nn.Module]()
        rows, queries = shape.lookback, self.start.rows
        for i in range(encoder_layers):
            if distil and i:
                encoder.append(Distil(d_model, pool=distil_by == "pool"))
                rows = (rows + 1) // 2
            own = attention(Site(d_model, heads, rows, rows, "self", dropout, i))
            encoder.append(EncoderLayer(own, FeedForward(d_model, d_ff, dropout, activation), dropout))
        for i in range(decoder_layers):
            own = attention(Site(d_model, heads, queries, queries, "causal", dropout, i, mix_heads=mix))
            cross = attention(Site(d_model, heads, queries, rows, "cross", dropout, i, takes_delta=False))
            decoder.append(DecoderLayer(own, cross, FeedForward(d_model, d_ff, dropout, activation), dropout))
        self.encoder = Stack(encoder, nn.LayerNorm(d_model))
        self.decoder = Stack(decoder, nn.LayerNorm(d_model))
        self.head = Linear(d_model, shape.channels)

    def forward(self, batch: Batch) -> Tensor:
        memory = self.encoder(self.enc_embed(batch.history, batch.past_features))
        label = self.start.label(batch.history)
        if self.start_tokens is not None:
            label = self.start_tokens.expand_as(label)
        tokens = self.dec_embed(self.start.with_zeros(label), self.start.features(batch))
        decoded = self.decoder(tokens, memory, keep=self.start.horizon)
        if self.decoder_skip:
            decoded = decoded + last_rows(tokens, self.start.horizon)
        return self.head(decoded)
