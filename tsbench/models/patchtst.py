"""PatchTST (Nie et al., ICLR 2023): each channel is a sequence of patches, and all share one encoder."""

import torch
from torch import Tensor, nn

from tsbench.attention.contract import AttentionFactory, Site
from tsbench.kernels.dropout import Dropout
from tsbench.kernels.linear import Linear
from tsbench.kinds import Activation, Positive, Rate
from tsbench.layers.blocks import EncoderLayer, FeedForward, RowBatchNorm
from tsbench.layers.embedding import count_patches
from tsbench.models.contract import Batch, Forecaster, Shape


class PatchTST(Forecaster):
    mixes_channels = reads_features = False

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
        stride: Positive,
    ) -> None:
        super().__init__()
        self.patch_len, self.stride = patch_len, stride
        patches = count_patches(shape.lookback, patch_len, stride) + 1  # the window is padded by one stride
        self.embed = Linear(patch_len, d_model)
        self.position = nn.Parameter(torch.empty(patches, d_model).uniform_(-0.02, 0.02))
        self.drop = Dropout(dropout)
        # The authors drop the attention's output twice in a row, which is one dropout at this rate.
        twice = 1 - (1 - dropout) ** 2
        self.encoder = nn.ModuleList(
            EncoderLayer(
                attention(Site(d_model, heads, patches, patches, layer=i, carry_scores=True)),
                FeedForward(d_model, d_ff, dropout, activation),
                twice,
                RowBatchNorm,
            )
            for i in range(encoder_layers)
        )
        self.head = Linear(d_model * patches, shape.horizon)

    def forward(self, batch: Batch) -> Tensor:
        series = batch.history.mT.flatten(0, 1)
        padded = torch.cat([series, series[:, -1:].expand(-1, self.stride)], dim=1)
        z = self.drop(self.embed(padded.unfold(1, self.patch_len, self.stride)) + self.position)
        for layer in self.encoder:
            z = layer(z)
        return self.head(z.flatten(1)).unflatten(0, (len(batch.history), -1)).mT
