# Softmax attention over all keys
defaults: [_factors, _self_]
_target_: tsbench.attention.full.FullAttention
