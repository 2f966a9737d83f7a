# Show the models, datasets, attentions, norms, trainers and recipes that are available
