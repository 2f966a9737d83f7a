# A learned adaptive shift, scale and gate
_target_: tsbench.layers.norms.DAIN
