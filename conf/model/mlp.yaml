# A small residual network that corrects the seasonal naive forecast; it scales each window itself
_target_: tsbench.models.mlp.ResidualMLP
d_model: 128
encoder_layers: 3 # residual blocks
dropout: 0.0
_presets_:
  trainer.loss: mae
  trainer.lr: 2.0e-3
_compact_:
  norm: none
  profile: false
  trainer.loss: mae
  trainer.frequency_loss: 0.0
  trainer.batch_size: 256
  trainer.lr: 2.0e-3
  trainer.max_steps: 1500
_search_:
  model.d_model: 64,128,256
  model.dropout: 0.0,0.1,0.3
