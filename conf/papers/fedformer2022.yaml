# Settings read from the scripts and argument defaults of MAZiqing/FEDformer
repository: MAZiqing/FEDformer
introduces: [fedformer]
models:
  autoformer:
    covers:
      - {features: M, dataset: [electricity, etth1, etth2, ettm1, ettm2, exchange, traffic, weather], horizon: [96, 192, 336, 720]}
      - {features: M, dataset: [ili], horizon: [24, 36, 48, 60]}
      - {features: S, dataset: [electricity, etth1, etth2, ettm1, ettm2, exchange, traffic, weather], horizon: [96, 192, 336, 720]}
      - {features: S, dataset: [ili], horizon: [24, 36, 48, 60]}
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
      model.moving_avg: 24
      dataset.calendar: hour
      trainer.lr: 0.0001
      trainer.batch_size: 32
      trainer.max_epochs: 10
      trainer.patience: 3
    exceptions:
      - {dataset: [ili], set: {lookback: 36}}
      - {dataset: [traffic], set: {trainer.max_epochs: 3}}
  fedformer:
    covers:
      - {features: M, dataset: [electricity, etth1, etth2, ettm1, ettm2, exchange, traffic, weather], horizon: [96, 192, 336, 720]}
      - {features: M, dataset: [ili], horizon: [24, 36, 48, 60]}
      - {features: S, dataset: [electricity, etth1, etth2, ettm1, ettm2, exchange, traffic, weather], horizon: [96, 192, 336, 720]}
      - {features: S, dataset: [ili], horizon: [24, 36, 48, 60]}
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
      model.moving_avg: 24
      attention.modes: 64
      dataset.calendar: hour
      trainer.lr: 0.0001
      trainer.batch_size: 32
      trainer.max_epochs: 10
      trainer.patience: 3
    exceptions:
      - {dataset: [ili], set: {lookback: 36}}
      - {dataset: [traffic], set: {trainer.max_epochs: 3}}
  informer:
    covers:
      - {features: M, dataset: [electricity, etth1, etth2, ettm1, ettm2, exchange, traffic, weather], horizon: [96, 192, 336, 720]}
      - {features: M, dataset: [ili], horizon: [24, 36, 48, 60]}
      - {features: S, dataset: [electricity, etth1, etth2, ettm1, ettm2, exchange, traffic, weather], horizon: [96, 192, 336, 720]}
      - {features: S, dataset: [ili], horizon: [24, 36, 48, 60]}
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
      - {dataset: [ili], set: {lookback: 36}}
      - {dataset: [traffic], set: {trainer.max_epochs: 3}}
  transformer:
    covers:
      - {features: M, dataset: [electricity, etth1, etth2, ettm1, ettm2, exchange, traffic, weather], horizon: [96, 192, 336, 720]}
      - {features: M, dataset: [ili], horizon: [24, 36, 48, 60]}
      - {features: S, dataset: [electricity, etth1, etth2, ettm1, ettm2, exchange, traffic, weather], horizon: [96, 192, 336, 720]}
      - {features: S, dataset: [ili], horizon: [24, 36, 48, 60]}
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
      - {dataset: [ili], set: {lookback: 36}}
      - {dataset: [traffic], set: {trainer.max_epochs: 3}}
