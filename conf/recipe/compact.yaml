# Our small settings, chosen on validation; a model's file adds its own under _compact_
_target_: tsbench.config.recipes.compact
# For every model but those with `_trained_: false`. A budget in steps suits short and long files alike.
_shared_:
  profile: auto
  trainer.loss: mae
  trainer.frequency_loss: 0.5
  trainer.ema: 0.98
  trainer.batch_size: 64
  trainer.lr: 3.0e-3
  trainer.warmup_epochs: 0.2
  trainer.max_epochs: 60
  trainer.max_steps: 1200
  trainer.patience: 2
