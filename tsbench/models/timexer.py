"""TimeXer (Wang et al., NeurIPS 2024): a channel's patches meet the other columns through a global token."""

import torch
from torch import Tensor, nn

from tsbench.attention.contract import Attention, AttentionFactory, Site
from tsbench.kernels.dropout import Dropout
from tsbench.kernels.linear import Linear
from tsbench.kinds import Activation, Positive, Rate
from tsbench.layers.blocks import FeedForward, attend
from tsbench.layers.embedding import count_patches, sinusoids, variate_tokens
from tsbench.models.contract import Batch, Forecaster, Shape


class Layer(nn.Module):
    def __init__(self, self_attn: Attention, cross_attn: Attention, ff: FeedForward, dropout: float) -> None:
        super().__init__()
        self.self_attn, self.cross_attn, self.ff, self.drop = self_attn, cross_attn, ff, Dropout(dropout)
        self.norm1, self.norm2, self.norm3 = (nn.LayerNorm(self_attn.site.width) for _ in range(3))

    def forward(self, z: Tensor, columns: Tensor) -> Tensor:
        """z is [batch·channels, patches + 1, width], with the global token last."""
        z = self.norm1(attend(self.self_attn, self.drop, z, z))
        summaries = z[:, -1].unflatten(0, (len(columns), -1))
        summaries = self.norm2(attend(self.cross_attn, self.drop, summaries, columns))
        return self.norm3(self.ff(torch.cat([z[:, :-1], summaries.flatten(0, 1)[:, None]], dim=1)))


class TimeXer(Forecaster):
    position: Tensor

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
        activation: Activation,
        patch_len: Positive,
    ) -> None:
        super().__init__()
        patches, columns = (
            count_patches(shape.lookback, patch_len, patch_len),
            shape.channels + shape.features,
        )
        self.patching = (patches, patch_len)
        self.embed_patch, self.embed_column = (
            Linear(patch_len, d_model, False),
            Linear(shape.lookback, d_model),
        )
        self.global_tokens = nn.Parameter(torch.randn(shape.channels, 1, d_model))
        self.register_buffer("position", sinusoids(patches, d_model), persistent=False)
        self.drop = Dropout(dropout)

        def layer(i: int) -> Layer:
            own = attention(Site(d_model, heads, patches + 1, patches + 1, "self", dropout, i))
            cross = attention(
                Site(d_model, heads, shape.channels, columns, "cross", dropout, i, takes_delta=False)
            )
            return Layer(own, cross, FeedForward(d_model, d_ff, dropout, activation), dropout)

        self.layers = nn.ModuleList(map(layer, range(encoder_layers)))
        self.norm, self.head = nn.LayerNorm(d_model), Linear((patches + 1) * d_model, shape.horizon)

    def forward(self, batch: Batch) -> Tensor:
        windows = len(batch.history)
        newest = batch.history.mT[..., -self.patching[0] * self.patching[1] :]
        patches = self.embed_patch(newest.unflatten(2, self.patching)) + self.position
        z = torch.cat([patches, self.global_tokens.expand(windows, -1, -1, -1)], dim=2)
        z = self.drop(z).flatten(0, 1)
        columns = self.drop(self.embed_column(variate_tokens(batch.history, batch.past_features)))
        for layer in self.layers:
            z = layer(z, columns)
        return self.drop(self.head(self.norm(z).flatten(1))).unflatten(0, (windows, -1)).mT
