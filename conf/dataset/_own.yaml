# The defaults for your own data, which is any with dataset.benchmark=false
groups:
  model: auto
  recipe: general
presets:
  lookback: null
  metrics: [mase, original_mae]
  trainer.monitor: mae
  model.per_step: true
