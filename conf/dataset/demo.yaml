# Synthetic hourly series with daily and weekly seasons; needs no download
_target_: tsbench.data.demo.generate
seed: 0 # of the data, apart from the seed of the training
rows: 3000 # hours
channels: 5 # the last one, "load", follows the others
