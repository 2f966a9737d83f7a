# Settings read from the scripts and argument defaults of xiaowangbc/WDformer
repository: xiaowangbc/WDformer
introduces: [wdformer_inverted]
models:
  wdformer_inverted:
    covers:
      - {features: M, dataset: [electricity, etth1, etth2, ettm1, ettm2, exchange, traffic, weather], horizon: [96, 192, 336, 720]}
    defaults:
      trainer: paper
      lookback: 96
      model.d_model: 128
      model.heads: 8
      model.encoder_layers: 2
      model.dropout: 0.1
      model.levels: 4
      model.freeze_embedding: true
      dataset.calendar: hour
      trainer.lr: 0.0003
      trainer.batch_size: 32
      trainer.max_epochs: 10
      trainer.patience: 3
    exceptions:
      - {dataset: [electricity], set: {model.d_model: 512, model.encoder_layers: 3, trainer.lr: 0.0005, trainer.batch_size: 16}}
      - {dataset: [etth1, etth2], set: {model.d_model: 256}}
      - {dataset: [ettm1, weather], set: {trainer.lr: 0.0001}}
      - {dataset: [ettm2], set: {model.d_model: 256, trainer.lr: 0.0002}}
      - {dataset: [exchange], set: {trainer.lr: 0.0004}}
      - {dataset: [traffic], set: {model.d_model: 512, model.encoder_layers: 4, trainer.lr: 0.001, trainer.batch_size: 16}}
      - {dataset: [etth1], horizon: [336, 720], set: {model.d_model: 512}}
      - {dataset: [exchange], horizon: [336], set: {trainer.max_epochs: 1}}
