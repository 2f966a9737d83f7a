# Cosine with warm restarts (T_0 10, T_mult 2), clipping at 0.1, patience 5
defaults: [default, _self_]
max_epochs: 70
schedule: restarts
warmup_epochs: 0.0
clip: 0.1
