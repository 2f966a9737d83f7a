# A recurrent network that runs on over the horizon
_target_: tsbench.models.lstm.LSTM
d_model: 128
encoder_layers: 2
dropout: 0.1
_presets_:
  norm: instance
  trainer.lr: 1.0e-3
