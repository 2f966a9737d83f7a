# Encoder-decoder Transformer that forecasts in one pass
defaults: [_encoder_decoder, _self_]
_target_: tsbench.models.transformer.Transformer
_presets_:
  attention: full
