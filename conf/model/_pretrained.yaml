# What the pretrained models share
_trained_: false # so recipes and covariates, which are made for training from scratch, leave it alone
_context_: 2048 # the lookback where none is given, as far as the rows allow
finetune: none # head trains the output layers, and all every weight
_presets_:
  lookback: null
  trainer.loss: mae
  trainer.monitor: mae
  trainer.lr: 1.0e-5
  trainer.batch_size: 8
  trainer.epoch_steps: 50
  trainer.warmup_epochs: 0.5
  trainer.max_epochs: 10
  trainer.patience: 3
_finetune_head_: # further presets with finetune=head
  trainer.lr: 1.0e-4
_search_:
  trainer.lr: null
  trainer.loss: null
