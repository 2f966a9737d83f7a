# One linear map for the trend and one for the rest
_target_: tsbench.models.dlinear.DLinear
moving_avg: 25 # the trend's window
start_at_mean: false # start every weight at 1/lookback, as Time-Series-Library does
_presets_:
  trainer.lr: 1.0e-3
_compact_:
  norm: instance
  trainer.batch_size: 128
  trainer.lr: 1.0e-2
