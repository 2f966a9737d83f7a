# Instance norm with a learned scale and shift
_target_: tsbench.layers.norms.RevIN
