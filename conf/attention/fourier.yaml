# Learned mixing on a random set of Fourier modes
defaults: [_spectral, _self_]
_target_: tsbench.attention.fourier.FourierAttention
