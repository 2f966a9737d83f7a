# Progressive decomposition with Auto-Correlation
defaults: [_encoder_decoder, _self_]
_target_: tsbench.models.autoformer.Autoformer
position_scale: 0.0
moving_avg: 25 # the trend's window; a list gives a learned mixture of trends
_presets_:
  attention: autocorrelation
_compact_:
  model.moving_avg: 97
  attention.factor: 3
