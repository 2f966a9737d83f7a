# A Transformer over whole columns
_target_: tsbench.models.itransformer.ITransformer
_encoder_only_: true
d_model: 256
d_ff: 256
heads: 8
encoder_layers: 2
dropout: 0.1
activation: gelu # or relu
_presets_:
  attention: full
  norm: instance
_compact_:
  norm: revin
  model.d_model: 128
  model.d_ff: 128
  model.heads: 4
  model.encoder_layers: 1
