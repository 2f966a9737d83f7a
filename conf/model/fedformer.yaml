# Autoformer's decomposition with Fourier blocks, as released; attention.equations=paper follows the text
defaults: [autoformer, _self_]
moving_avg: 24
_presets_:
  attention: fourier
  attention.equations: released
  attention.shared_blocks: true
