# FEDformer with Legendre multiwavelet blocks (about 200 million parameters at its defaults)
defaults: [fedformer, _self_]
_presets_:
  attention: multiwavelet
  attention.self_groups: 128
  attention.cross_groups: 64
_compact_:
  attention.order: 4
  attention.self_groups: 4
  attention.cross_groups: 4
  attention.modes: 16
