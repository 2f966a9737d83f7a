# Exponential smoothing; each window weights the forms of trend and season by its own fit (needs the stats extra)
_target_: tsbench.models.ets.ETS
windows: 32 # training windows on which statsmodels estimates each form
sets: 8 # the estimates kept for each form, spread from the slowest level to the fastest
_search_:
  model.sets: 4,8,16
  trainer.lr: null
  trainer.loss: null
_compact_:
  profile: false
