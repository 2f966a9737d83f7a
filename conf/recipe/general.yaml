# The compact models with a training that suits a file of any length; the default for your own data
_target_: tsbench.config.recipes.general
_shared_:
  transform: auto
  profile: auto
  trainer.loss: mae
  trainer.monitor: mae
  trainer.ema: 0.98
  trainer.batch_size: 64
  trainer.lr: 3.0e-3
  trainer.epoch_steps: 100
  trainer.warmup_epochs: 0.5
  trainer.max_epochs: 15
  trainer.patience: 4
