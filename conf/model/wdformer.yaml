# One differential-attention encoder for each wavelet band
_target_: tsbench.models.wdformer.WDformer
_encoder_only_: true
# d_model, d_ff, encoder_layers and patch_len also take a list, from the trend to the finest band.
d_model: 64
d_ff: 128
heads: 4
encoder_layers: 3
dropout: 0.1
activation: gelu # or relu
wavelet: db4 # any orthogonal PyWavelets wavelet
levels: 3
tokens: 6 # patches in each band, unless patch_len is set
patch_len: null
channel_mixing: true
mixing_rank: 8 # the width of the mixing's bottleneck
gate: true # the trend modulates the details in the last two layers
band_loss: 0.1 # the weight of the bands' own mean squared errors
_presets_:
  attention: differential
  norm: instance
  trainer: wdformer
_compact_:
  norm: revin
  model.d_model: 16
  model.d_ff: 32
  model.heads: 2
  model.encoder_layers: 1
  model.levels: 2
  model.tokens: 3
