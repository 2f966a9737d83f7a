d_model: 512
d_ff: 2048
heads: 8
encoder_layers: 2
decoder_layers: 1
dropout: 0.05
label_len: null # known rows that start the decoder; null is half the lookback
activation: gelu # or relu
position_scale: 1.0 # the strength of the sinusoidal position encoding

_compact_:
  norm: instance
  model.d_model: 16
  model.d_ff: 32
  model.heads: 2
  model.encoder_layers: 1
  model.dropout: 0.0
  trainer.batch_size: 32
  trainer.lr: 1.0e-2
  trainer.max_steps: 400
