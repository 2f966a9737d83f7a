# Settings read from the scripts and argument defaults of zhouhaoyi/Informer2020
repository: zhouhaoyi/Informer2020
introduces: [informer]
models:
  informer:
    covers:
      - {features: M, dataset: [etth1, etth2], horizon: [24, 48, 168, 336, 720]}
      - {features: M, dataset: [ettm1], horizon: [24, 48, 96, 288, 672]}
      - {features: S, dataset: [etth1, etth2], horizon: [24, 48, 168, 336, 720]}
      - {features: S, dataset: [ettm1], horizon: [24, 48, 96, 288, 672]}
    defaults:
      trainer: paper
      lookback: 96
      model.label_len: 336
      model.d_model: 512
      model.heads: 8
      model.encoder_layers: 2
      model.decoder_layers: 1
      model.d_ff: 2048
      model.dropout: 0.05
      attention.factor: 5
      dataset.calendar: hour
      trainer.lr: 0.0001
      trainer.batch_size: 32
      trainer.max_epochs: 6
      trainer.patience: 3
    exceptions:
      - {dataset: [etth1], set: {lookback: 720, model.label_len: 168}}
      - {dataset: [etth2], set: {lookback: 336}}
      - {dataset: [ettm1], set: {lookback: 384, model.label_len: 384}}
      - {dataset: [etth1], features: [M], set: {lookback: 168}}
      - {dataset: [etth1], features: [M], horizon: [24], set: {lookback: 48, model.label_len: 48, attention.factor: 3}}
      - {dataset: [etth1], features: [M], horizon: [48], set: {lookback: 96, model.label_len: null}}
      - {dataset: [etth1], features: [M], horizon: [720], set: {lookback: 336, model.label_len: 336}}
      - {dataset: [etth1], features: [S], set: {model.label_len: 336}}
      - {dataset: [etth1], features: [S], horizon: [24, 48], set: {model.label_len: 168}}
      - {dataset: [etth2], features: [M], set: {model.encoder_layers: 3, model.decoder_layers: 2}}
      - {dataset: [etth2], features: [M], horizon: [24], set: {lookback: 48, model.label_len: 48, model.encoder_layers: 2, model.decoder_layers: 1}}
      - {dataset: [etth2], features: [M], horizon: [48], set: {lookback: 96, model.label_len: 96, model.encoder_layers: 2, model.decoder_layers: 1}}
      - {dataset: [etth2], features: [M], horizon: [336], set: {model.label_len: null}}
      - {dataset: [etth2], features: [M], horizon: [720], set: {lookback: 720}}
      - {dataset: [etth2], features: [S], horizon: [24], set: {lookback: 48, model.label_len: 48, attention.factor: 3}}
      - {dataset: [etth2], features: [S], horizon: [48], set: {lookback: 96, model.label_len: 96}}
      - {dataset: [etth2], features: [S], horizon: [336], set: {model.label_len: null, model.encoder_layers: 3, model.decoder_layers: 2}}
      - {dataset: [etth2], features: [S], horizon: [720], set: {model.encoder_layers: 3, model.decoder_layers: 2}}
      - {dataset: [ettm1], features: [M], set: {lookback: 672}}
      - {dataset: [ettm1], features: [M], horizon: [24], set: {model.label_len: 96}}
      - {dataset: [ettm1], features: [M], horizon: [48], set: {lookback: 96, model.label_len: null}}
      - {dataset: [ettm1], features: [M], horizon: [96], set: {lookback: 384}}
      - {dataset: [ettm1], features: [M], horizon: [288], set: {model.label_len: 288}}
      - {dataset: [ettm1], features: [S], horizon: [24, 48], set: {lookback: 96, model.label_len: null}}
