# WDformer as released: an iTransformer on Haar coefficients with differential attention
_target_: tsbench.models.wdformer_inverted.InvertedWDformer
_encoder_only_: true
d_model: 256
heads: 8
encoder_layers: 2
dropout: 0.1
levels: 4 # of the Haar transform
freeze_embedding: false # true leaves the band embeddings untrained, as the released code does
_presets_:
  attention: differential
  attention.lambda_form: free
  attention.rms_norm: output
  attention.drop_weights: false
  attention.norm_inputs: true
  attention.wide_values: true
  norm: instance
_compact_:
  norm: revin
  model.d_model: 64
  model.heads: 4
  model.encoder_layers: 1
  model.levels: 2
