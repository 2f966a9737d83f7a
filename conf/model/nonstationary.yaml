# Non-stationary Transformer: instance norm, with its statistics returned to the attention as τ and Δ
defaults: [transformer, _self_]
_presets_:
  attention: destationary
  attention.destationary: true
  norm: instance
_compact_:
  attention.projector_hidden: [16]
