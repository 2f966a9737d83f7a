# Settings read from the scripts and argument defaults of thuml/Autoformer
repository: thuml/Autoformer
introduces: [autoformer]
models:
  autoformer:
    covers:
      - {features: M, dataset: [electricity, exchange, traffic, weather], horizon: [96, 192, 336, 720]}
      - {features: M, dataset: [etth1, etth2], horizon: [24, 48, 168, 336, 720]}
      - {features: M, dataset: [ettm1, ettm2], horizon: [24, 48, 96, 288, 672]}
      - {features: M, dataset: [ili], horizon: [24, 36, 48, 60]}
      - {features: S, dataset: [ettm2, exchange], horizon: [96, 192, 336, 720]}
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
      dataset.calendar: hour
      trainer.lr: 0.0001
      trainer.batch_size: 32
      trainer.max_epochs: 10
      trainer.patience: 3
    exceptions:
      - {dataset: [ettm1], set: {dataset.calendar: minute}}
      - {dataset: [ettm2], set: {attention.factor: 1, dataset.calendar: minute}}
      - {dataset: [ili], set: {lookback: 36}}
      - {dataset: [traffic], set: {trainer.max_epochs: 3}}
      - {dataset: [ettm2], features: [S], set: {model.label_len: 96, attention.factor: 3}}
      - {dataset: [ettm2], features: [S], horizon: [192], set: {trainer.max_epochs: 1}}
      - {dataset: [exchange], features: [M], horizon: [192, 336], set: {trainer.max_epochs: 1}}
      - {dataset: [exchange], features: [S], set: {attention.factor: 1}}
      - {dataset: [exchange], features: [S], horizon: [336, 720], set: {attention.factor: 3}}
      - {dataset: [weather], horizon: [96], set: {trainer.max_epochs: 2}}
  informer:
    covers:
      - {features: S, dataset: [electricity], horizon: [96, 192, 336, 720]}
      - {features: M, dataset: [ettm1, exchange, traffic, weather], horizon: [96, 192, 336, 720]}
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
      dataset.calendar: hour
      trainer.lr: 0.0001
      trainer.batch_size: 32
      trainer.max_epochs: 10
      trainer.patience: 3
    exceptions:
      - {dataset: [ettm1], set: {attention.factor: 5, dataset.calendar: minute}}
      - {dataset: [ili], set: {lookback: 36}}
      - {dataset: [traffic], set: {trainer.max_epochs: 3}}
      - {dataset: [exchange], horizon: [336], set: {trainer.max_epochs: 1}}
      - {dataset: [weather], horizon: [96], set: {trainer.max_epochs: 3}}
  transformer:
    covers:
      - {features: S, dataset: [electricity], horizon: [96, 192, 336, 720]}
      - {features: M, dataset: [ettm1, exchange, traffic, weather], horizon: [96, 192, 336, 720]}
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
      dataset.calendar: hour
      trainer.lr: 0.0001
      trainer.batch_size: 32
      trainer.max_epochs: 10
      trainer.patience: 3
    exceptions:
      - {dataset: [ettm1], set: {dataset.calendar: minute}}
      - {dataset: [ili], set: {lookback: 36}}
      - {dataset: [traffic], set: {trainer.max_epochs: 3}}
      - {dataset: [exchange], horizon: [336], set: {trainer.max_epochs: 1}}
      - {dataset: [weather], horizon: [96], set: {trainer.max_epochs: 3}}
