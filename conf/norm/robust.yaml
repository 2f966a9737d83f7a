# Each window loses its median and its mean distance from it, and asinh damps its spikes
_target_: tsbench.layers.norms.RobustNorm
