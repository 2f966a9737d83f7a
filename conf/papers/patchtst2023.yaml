# Settings read from the scripts and argument defaults of yuqinie98/PatchTST
repository: yuqinie98/PatchTST
introduces: [patchtst]
models:
  patchtst:
    covers:
      - {features: M, dataset: [electricity, etth1, etth2, ettm1, ettm2, traffic, weather], horizon: [96, 192, 336, 720]}
      - {features: M, dataset: [ili], horizon: [24, 36, 48, 60]}
      - {features: S, dataset: [etth1, etth2, ettm1, ettm2], horizon: [96, 192, 336, 720]}
    defaults:
      trainer: paper
      lookback: 336
      model.d_model: 128
      model.heads: 16
      model.encoder_layers: 3
      model.d_ff: 256
      model.dropout: 0.2
      model.patch_len: 16
      model.stride: 8
      trainer.lr: 0.0001
      trainer.batch_size: 128
      trainer.max_epochs: 100
      trainer.patience: 100
      trainer.schedule: one_cycle
      trainer.beta1: 0.95
      trainer.warmup_epochs: 1
      trainer.warmup_from: 0.04
      trainer.warmup_shape: flat
      trainer.peak_at: 0.3
    exceptions:
      - {dataset: [electricity], set: {trainer.batch_size: 32, trainer.patience: 10, trainer.peak_at: 0.2}}
      - {dataset: [etth1, etth2], set: {model.d_model: 16, model.heads: 4, model.d_ff: 128, model.dropout: 0.3, trainer.schedule: exponential}}
      - {dataset: [ettm1, ettm2], set: {trainer.patience: 20, trainer.peak_at: 0.4}}
      - {dataset: [ili], set: {lookback: 104, model.d_model: 16, model.heads: 4, model.d_ff: 128, model.dropout: 0.3, model.patch_len: 24, model.stride: 2, trainer.lr: 0.0025, trainer.batch_size: 16, trainer.schedule: constant}}
      - {dataset: [traffic], set: {trainer.batch_size: 24, trainer.patience: 10, trainer.peak_at: 0.2}}
      - {dataset: [weather], set: {trainer.patience: 20, trainer.schedule: exponential}}
