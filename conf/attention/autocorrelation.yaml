# Sums the values at the most strongly correlated lags
defaults: [_factors, _self_]
_target_: tsbench.attention.autocorrelation.AutoCorrelation
factor: 1 # ⌊factor·ln N⌋ lags
