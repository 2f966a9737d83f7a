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
  model.d_model: 32
  model.d_ff: 64
  model.heads: 4
  model.encoder_layers: 1
  trainer.lr: 2.0e-3
  trainer.max_epochs: 3
  trainer.warmup_epochs: 0.2
  trainer.loss: mae
  trainer.frequency_loss: 0.5
