# The papers' protocol: 10 epochs, the rate halved after each from the second on, patience 3
defaults: [default, _self_]
max_epochs: 10
patience: 3
drop_last: true
clip: null
warmup_epochs: 0.0
schedule: halving
