# A recurrent network that runs on over the horizon
_target_: tsbench.models.lstm.LSTM
d_model: 128
encoder_layers: 2
dropout: 0.1
_presets_:
  norm: instance
  trainer.lr: 1.0e-3
_compact_:
  model.d_model: 32
  model.encoder_layers: 1
  trainer.batch_size: 32
  trainer.max_steps: 500
