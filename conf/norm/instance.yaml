# Each window loses its own mean and standard deviation, which the forecast gets back
_target_: tsbench.layers.norms.InstanceNorm
