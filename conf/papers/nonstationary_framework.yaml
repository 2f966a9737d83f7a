# Settings read from the scripts and argument defaults of thuml/Nonstationary_Transformers, for its framework variants
repository: thuml/Nonstationary_Transformers
introduces: []
models:
  autoformer:
    covers:
      - {features: M, dataset: [electricity, etth2, exchange, traffic, weather], horizon: [96, 192, 336, 720]}
      - {features: M, dataset: [ili], horizon: [24, 36, 48, 60]}
    defaults:
      trainer: paper
      lookback: 96
      model.label_len: null
      model.d_model: 512
      model.heads: 8
      model.encoder_layers: 2
      model.decoder_layers: 1
      model.d_ff: 2048
      model.dropout: 0.05
      attention.factor: 3
      model.moving_avg: 25
      attention.projector_hidden: [128, 128]
      dataset.calendar: hour
      trainer.lr: 0.0001
      trainer.batch_size: 32
      trainer.max_epochs: 10
      trainer.patience: 3
    exceptions:
      - {dataset: [electricity], set: {attention.projector_hidden: [256, 256]}}
      - {dataset: [etth2], set: {attention.factor: 1, attention.projector_hidden: [256, 256]}}
      - {dataset: [exchange], set: {attention.projector_hidden: [16, 16]}}
      - {dataset: [ili], set: {lookback: 36, attention.projector_hidden: [32, 32]}}
      - {dataset: [electricity], horizon: [336, 720], set: {attention.projector_hidden: [128, 128]}}
      - {dataset: [etth2], horizon: [192], set: {attention.projector_hidden: [64, 64]}}
      - {dataset: [exchange], horizon: [336], set: {attention.projector_hidden: [64]}}
      - {dataset: [exchange], horizon: [720], set: {attention.projector_hidden: [64, 64]}}
      - {dataset: [ili], horizon: [48], set: {attention.projector_hidden: [16, 16]}}
      - {dataset: [ili], horizon: [60], set: {attention.projector_hidden: [8, 8]}}
      - {dataset: [traffic], horizon: [336], set: {attention.projector_hidden: [256, 256]}}
      - {dataset: [weather], horizon: [96], set: {attention.projector_hidden: [256, 256]}}
  informer:
    covers:
      - {features: M, dataset: [electricity, etth2, exchange, traffic, weather], horizon: [96, 192, 336, 720]}
      - {features: M, dataset: [ili], horizon: [24, 36, 48, 60]}
    defaults:
      trainer: paper
      lookback: 96
      model.label_len: null
      model.d_model: 512
      model.heads: 8
      model.encoder_layers: 2
      model.decoder_layers: 1
      model.d_ff: 2048
      model.dropout: 0.05
      attention.factor: 3
      attention.projector_hidden: [128, 128]
      dataset.calendar: hour
      trainer.lr: 0.0001
      trainer.batch_size: 32
      trainer.max_epochs: 10
      trainer.patience: 3
    exceptions:
      - {dataset: [electricity], set: {attention.projector_hidden: [256, 256]}}
      - {dataset: [etth2], set: {attention.factor: 1, attention.projector_hidden: [256, 256]}}
      - {dataset: [exchange], set: {attention.projector_hidden: [16, 16]}}
      - {dataset: [ili], set: {lookback: 36, attention.projector_hidden: [32, 32]}}
      - {dataset: [electricity], horizon: [336, 720], set: {attention.projector_hidden: [128, 128]}}
      - {dataset: [etth2], horizon: [192], set: {attention.projector_hidden: [64, 64]}}
      - {dataset: [exchange], horizon: [336], set: {attention.projector_hidden: [64]}}
      - {dataset: [exchange], horizon: [720], set: {attention.projector_hidden: [64, 64]}}
      - {dataset: [ili], horizon: [48], set: {attention.projector_hidden: [16, 16]}}
      - {dataset: [ili], horizon: [60], set: {attention.projector_hidden: [8, 8]}}
      - {dataset: [traffic], horizon: [336], set: {attention.projector_hidden: [256, 256]}}
      - {dataset: [weather], horizon: [96], set: {attention.projector_hidden: [256, 256]}}
