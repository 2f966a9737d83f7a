# The Theta method on each window: seasonal adjustment, exponential smoothing and half the linear trend
_target_: tsbench.models.theta.Theta
_trained_: false
