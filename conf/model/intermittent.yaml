# TSB, for demand that is mostly zero: the probability of a demand times its size
_target_: tsbench.models.intermittent.TSB
probability_rate: 0.1 # the weight of the newest step
size_rate: 0.3 # the weight of the newest demand
_search_:
  model.probability_rate: 0.02,0.05,0.1,0.2
  model.size_rate: 0.05,0.1,0.3
  trainer.lr: null
  trainer.loss: null
_compact_:
  profile: false
