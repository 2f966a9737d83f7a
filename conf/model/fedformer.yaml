# Autoformer's decomposition with Fourier blocks, as released; attention.equations=paper follows the text
defaults: [autoformer, _self_]
moving_avg: 24
_presets_:
  attention: fourier
  attention.equations: released
  attention.shared_blocks: true
_compact_:
  attention.equations: paper
  attention.modes: 96
  model.d_model: 32
  model.heads: 4
  model.moving_avg: 301
  model.label_len: ${lookback}
  model.position_scale: 4.0
