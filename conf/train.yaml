# Train and evaluate; with -m, every combination of comma-separated values
defaults:
  - _self_
  - trainer: default
  - attention: null
  - attention@cross_attention: null
  - norm: none
  - dataset: demo
  - model: dlinear
  - recipe: none

lookback: 96 # steps that a model sees (ILI: 36); auto chooses on validation, null by the seasons and rows
horizon: 96 # steps that it forecasts (ILI: 24)
seed: 0
features: M # M: all columns from all; S: the target from itself; MS: the target from all
profile: false # remove the training rows' seasonal profile: true, a period in steps, or auto
transform: none # of each value, around any model: asinh, log or sqrt for series that are never negative, or auto
covariates: false # learn what the calendar and the known inputs add to each step, around any trained model
align: false # train only on windows at the forecast's own phase of the season, as of a daily forecast at noon
quantiles: [] # levels to forecast and score, such as [0.1,0.5,0.9]
start_from: null # a stored run of the same model, whose weights training begins with
refit: null # after scoring, also fit on all rows, for predict; null does so when your own data is scored on test
test_stride: 1 # score every n-th window of the validation and test splits, as a task of its own
score_test: true # false stops at validation; use it for all work that chooses settings
metrics: [mse, mae] # to show in the table, your own included; `tsbench list` has the choices
rerun: false # true trains again even where a result exists
tag: [] # labels to find runs by, as in tag=ablation; a finished run gains them without training
output_dir: outputs
data_dir: ${oc.env:TSBENCH_DATA,data}
tuned: null # the search's budget, in configs written by tune

dataset:
  target: null # a column or a list, by default the last; naming one makes features MS
  split: null # train:validation:test, such as 7:2:1; by default the benchmark's own, else 7:1:2
  calendar: auto # the finest calendar feature: second, minute, hour, day, week, month or none
  holidays: null # a country such as DE or US-CA
  season: null # steps in the main season, where the time step does not give it
  benchmark: true # false, as for a file, takes the defaults for your own data (model=auto and others)
  known: [] # columns whose future values are known when a forecast is made
  train_fraction: 1.0 # learn from this first part of the training rows; scaler, validation and test stay
  noise: 0.0 # score with Gaussian noise of this deviation on the standardised inputs
  mask: 0.0 # score with this share of the inputs missing
  noise_seed: 0 # for both; every model meets the same draws

backtest:
  origins: null # test on this many last forecasts, in place of the test split; 0 only validates, on the last rows
  stride: null # steps between them; by default the horizon
  gap: 0 # steps between the last row that a forecast sees and the first that it covers
  refit_every: null # fit anew before every n-th origin; by default only before the first
