# One hidden layer
_target_: my_parts.Perceptron
hidden: 64
_presets_:
  norm: instance
  trainer.lr: 1.0e-3
