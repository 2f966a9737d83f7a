# WDformer's preset: AdamW, five epochs from 1e-5 to 1e-4, each λ clipped on its own
defaults: [default, _self_]
optimizer: adamw
weight_decay: 0.01
warmup_epochs: 5.0
warmup_from: 0.1
lambda_clip: 1.0
