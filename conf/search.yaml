# What `tsbench tune` searches, in Hydra's sweep grammar, for every model that has the setting.
# A model's file changes this under _search_, where null takes a setting out.
lookback: 96,192,336
trainer.lr: tag(log,interval(5e-5,5e-3))
trainer.loss: mse,mae
model.d_model: 32,64,128
model.d_ff: 64,128,256
model.encoder_layers: 1,2
model.dropout: interval(0,0.4)
