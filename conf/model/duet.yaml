# Routed linear experts over time, then masked attention across channels
_target_: tsbench.models.duet.DUET
_encoder_only_: true
d_model: 512
d_ff: 2048
heads: 8
encoder_layers: 2
dropout: 0.2
head_dropout: 0.2
activation: gelu # or relu
moving_avg: 25 # the trend's window in each expert
experts: 4
top_k: 1 # experts for each series
router_width: 256
_presets_:
  attention: full
  norm: revin
  trainer.loss: mae
_compact_:
  model.d_model: 128
  model.d_ff: 64
  model.heads: 2
  model.encoder_layers: 1
  model.router_width: 32
  model.experts: 2
