# A small residual network that corrects a seasonal forecast; it scales each window itself
_target_: tsbench.models.mlp.ResidualMLP
d_model: 128
encoder_layers: 2 # residual blocks
dropout: 0.0
_presets_:
  trainer.loss: mae
  trainer.lr: 2.0e-3
_compact_:
  profile: false
  trainer.frequency_loss: 0.0
  trainer.optimizer: adamw
  trainer.weight_decay: 0.5
  trainer.batch_size: 256
  trainer.lr: 2.0e-3
  trainer.monitor: mae
_search_:
  model.d_model: 64,128,256
  model.encoder_layers: 1,2,3
