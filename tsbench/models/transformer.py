"""The encoder-decoder Transformer (Vaswani et al., NeurIPS 2017), forecasting in one pass.

Inside instance norm and with de-stationary attention, it is the Non-stationary Transformer.
"""

from dataclasses import replace

from torch import Tensor, nn

from tsbench.attention.contract import AttentionFactory, Site
from tsbench.kernels.linear import Linear
from tsbench.kinds import Activation, Count, Positive, Rate, Weight
from tsbench.layers.blocks import DecoderLayer, EncoderLayer, FeedForward, Stack
from tsbench.layers.embedding import Embedding
from tsbench.models.contract import Batch, Forecaster, Shape
from tsbench.models.decoder_input import DecoderInput


class Transformer(Forecaster):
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
    ) -> None:
        super().__init__()
        self.start = DecoderInput(shape, label_len)
        self.enc_embed, self.dec_embed = (
            Embedding(rows, shape.channels, shape.features, d_model, dropout, position_scale)
            for rows in (shape.lookback, self.start.rows)
        )
        encoding = Site(d_model, heads, shape.lookback, shape.lookback, dropout=dropout)
        crossing = replace(encoding, queries=self.start.rows, role="cross")
        decoding = replace(crossing, keys=self.start.rows, role="causal")

        def feed_forward() -> FeedForward:
            return FeedForward(d_model, d_ff, dropout, activation)

        def decoder_layer(i: int) -> DecoderLayer:
            own, cross = (attention(replace(site, layer=i)) for site in (decoding, crossing))
            return DecoderLayer(own, cross, feed_forward(), dropout)

        layers = [
            EncoderLayer(attention(replace(encoding, layer=i)), feed_forward(), dropout)
            for i in range(encoder_layers)
        ]
        self.encoder = Stack(layers, nn.LayerNorm(d_model))
        self.decoder = Stack(map(decoder_layer, range(decoder_layers)), nn.LayerNorm(d_model))
        self.head = Linear(d_model, shape.channels)

    def forward(self, batch: Batch) -> Tensor:
        memory = self.encoder(self.enc_embed(batch.history, batch.past_features))
        values = self.start.with_zeros(self.start.label(batch.history))
        tokens = self.dec_embed(values, self.start.features(batch))
        return self.head(self.decoder(tokens, memory, keep=self.start.horizon))
