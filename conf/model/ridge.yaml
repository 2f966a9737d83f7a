# A linear map from the centred window, solved in closed form
_target_: tsbench.models.ridge.Ridge
penalty: null # on the squared weights, beside the mean squared error; null chooses it on validation
exogenous: false # also regress on the known inputs, the past inputs and the weekday
_compact_:
  profile: true
_search_:
  profile: false,true
  norm: none,instance
  trainer.lr: null
  trainer.loss: null
