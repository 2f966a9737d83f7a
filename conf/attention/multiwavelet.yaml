# Fourier mixing on each level of a Legendre multiwavelet transform
defaults: [_spectral, _self_]
_target_: tsbench.attention.multiwavelet.MultiwaveletAttention
order: 8 # Legendre polynomials
self_groups: null # groups of `order` features; null is d_model / order
cross_groups: null
self_modes: 16
skip_levels: 3 # the coarsest levels that self-attention leaves unsplit
