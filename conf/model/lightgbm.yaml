# Boosted trees for the principal components of the horizon, or for each step (needs the lightgbm extra)
_target_: tsbench.models.boosting.LightGBM
# true: a row for each step, with its own lags and known inputs. That one set of trees takes three times
# `trees`, twice `leaves` and four times `max_rows`.
per_step: false
loss: robust # with per_step: robust (Huber's), absolute for the median, or squared for the mean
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
