# A Transformer over patches of each channel on its own
_target_: tsbench.models.patchtst.PatchTST
_encoder_only_: true
d_model: 128
d_ff: 256
heads: 16
encoder_layers: 3
dropout: 0.2
activation: gelu # or relu
patch_len: 16
stride: 8
_presets_:
  attention: full
  norm: instance
_compact_:
  norm: revin
  model.d_model: 16
  model.d_ff: 32
  model.heads: 2
  model.encoder_layers: 1
