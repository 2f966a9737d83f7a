# Warm-up, cosine decay, gradient clipping and patience 5
max_epochs: 20 # 0 scores the untrained model
max_steps: null # caps the whole run, in optimiser steps
epoch_steps: null # makes an epoch this many steps, however many windows there are
monitor: mse # the validation metric that early stopping and tune watch
patience: 5 # epochs without a better value before stopping
batch_size: 32
accumulate: 1 # batches in one optimiser step
drop_last: false # skip each epoch's short last training batch

optimizer: adam # or adamw
lr: 1.0e-4
beta1: 0.9
weight_decay: 0.0
clip: 1.0 # the gradient's largest norm, or null
lambda_clip: null # the same for each λ of differential attention on its own
ema: null # validate and keep a moving average of the weights, with this decay a step

warmup_epochs: 1.0 # at most half of the run
warmup_from: 0.01 # as a fraction of lr
warmup_shape: linear # or flat, which stays at warmup_from
schedule: cosine # cosine, cosine_by_epoch, restarts, halving, exponential, one_cycle or constant
restart_epochs: 10 # restarts: the first cycle (T_0)
restart_growth: 2 # restarts: each cycle over the one before (T_mult)
hold_epochs: 4 # exponential: epochs before the decay begins
decay: 0.9 # exponential: the factor an epoch
peak_at: 0.3 # one_cycle: the fraction of the run spent rising

loss: mse # mse, mae, huber, or a file of yours in loss/
frequency_loss: 0.0 # the share given to an L1 loss on the error's Fourier coefficients
horizon_decay: 0.0 # weights step h by h to the power of minus this

device: auto # auto, cpu, mps, cuda, or cuda:N counted among the visible devices
precision: auto # fp32, tf32, bf16 or fp16; auto is mixed precision on CUDA and fp32 elsewhere
execution: eager # or compiled, or captured as CUDA graphs
checkpoint_seconds: 60 # the most work that a kill can cost
tensorboard: false # write training curves into the run's folder
mlflow: false # log curves and scores to MLFLOW_TRACKING_URI, or else to mlflow.db in output_dir
wandb: false # log them to Weights & Biases
