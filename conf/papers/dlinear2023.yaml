# Settings read from the scripts and argument defaults of cure-lab/LTSF-Linear
repository: cure-lab/LTSF-Linear
introduces: [dlinear]
models:
  dlinear:
    covers:
      - {features: M, dataset: [electricity, etth1, etth2, ettm1, ettm2, exchange, traffic, weather], horizon: [96, 192, 336, 720]}
      - {features: M, dataset: [ili], horizon: [24, 36, 48, 60]}
      - {features: S, dataset: [etth1, etth2], horizon: [24, 48, 96, 192, 336, 720]}
      - {features: S, dataset: [ettm1, ettm2], horizon: [96, 192, 336, 720]}
    defaults:
      trainer: paper
      lookback: 336
      model.moving_avg: 25
      trainer.lr: 0.005
      trainer.batch_size: 32
      trainer.max_epochs: 10
      trainer.patience: 3
    exceptions:
      - {dataset: [electricity], set: {trainer.lr: 0.001, trainer.batch_size: 16}}
      - {dataset: [ettm1], set: {trainer.lr: 0.0001, trainer.batch_size: 8}}
      - {dataset: [ettm2], set: {trainer.lr: 0.001}}
      - {dataset: [exchange], set: {trainer.lr: 0.0005, trainer.batch_size: 8}}
      - {dataset: [ili], set: {lookback: 104, trainer.lr: 0.01}}
      - {dataset: [traffic], set: {trainer.lr: 0.05, trainer.batch_size: 16}}
      - {dataset: [weather], set: {trainer.lr: 0.0001, trainer.batch_size: 16}}
      - {dataset: [etth2], features: [M], set: {trainer.lr: 0.05}}
      - {dataset: [ettm2], features: [M], horizon: [336, 720], set: {trainer.lr: 0.01}}
      - {dataset: [ettm2], features: [S], horizon: [336, 720], set: {trainer.lr: 0.01}}
      - {dataset: [exchange], horizon: [336, 720], set: {trainer.batch_size: 32}}
