# Boosted trees on the principal components of the window and the horizon (needs the lightgbm extra)
_target_: tsbench.models.boosting.LightGBM
per_step: false # true: one set of trees, with a row for each step and its own lags and known inputs
loss: absolute # with per_step; absolute forecasts the median, and squared the mean
components: 24
trees: 200 # at most, for each component; validation stops them earlier
leaves: 15
lr: 0.1
max_rows: 30000 # series (windows x channels) drawn for fitting
_compact_:
  profile: true
_search_:
  profile: false,true
  model.leaves: 7,15,31
  model.components: 12,24,48
  trainer.lr: null
  trainer.loss: null
