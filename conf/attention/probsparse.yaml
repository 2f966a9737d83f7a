# Only the least uniform queries attend; cross-attention stays full unless set apart
defaults: [_factors, _self_]
_target_: tsbench.attention.probsparse.ProbSparseAttention
_cross_: full
factor: 5 # factor·⌈ln N⌉ keys are sampled, and as many queries attend
