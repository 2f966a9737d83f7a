# The official settings for the model, dataset and horizon
_target_: tsbench.config.recipes.paper
table: null # prefer the settings behind this published table to the model's own paper
