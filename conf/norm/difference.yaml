# First differences, summed back
_target_: tsbench.layers.norms.Difference
