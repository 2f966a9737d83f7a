# One ARIMA(p, d, q) a channel, around the seasonal profile (needs the arima extra)
_target_: tsbench.models.arima.ARIMA
p: 2
d: 1 # 0 or 1
q: 1
max_rows: 4000 # the newest training rows that the estimate uses
_presets_:
  profile: true
_compact_:
  model.p: 3
  model.q: 2
_search_:
  model.p: 1,2,3
  model.d: 0,1
  model.q: 0,1,2
  trainer.lr: null
  trainer.loss: null
