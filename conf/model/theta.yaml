# The Theta method on each window: seasonal adjustment, exponential smoothing and half the linear trend
_target_: tsbench.models.theta.Theta
season: shrink # shrink the seasonal indices by their noise; or test, which keeps all or none as published
_compact_:
  profile: false
_search_:
  model.season: shrink,test
  trainer.lr: null
  trainer.loss: null
