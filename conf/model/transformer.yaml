# Encoder-decoder Transformer that forecasts in one pass
defaults: [_encoder_decoder, _self_]
_target_: tsbench.models.transformer.Transformer
_presets_:
  attention: full
_compact_:
  model.d_model: 32
  model.heads: 1
  model.label_len: 0
