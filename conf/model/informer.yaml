# ProbSparse attention and an encoder that halves its rows
defaults: [_encoder_decoder, _self_]
_target_: tsbench.models.informer.Informer
distil: true # halve the rows between encoder layers
distil_by: pool # or conv: a stride-2 convolution instead of max-pooling
mix: true # the released decoder's re-reading of its heads
learned_start: false # learned start tokens instead of the last known rows
decoder_skip: false # a skip connection across the decoder
_presets_:
  attention: probsparse
_compact_:
  model.d_model: 32
  model.heads: 1
  model.encoder_layers: 2
