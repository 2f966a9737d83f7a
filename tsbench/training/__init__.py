"""The training loop and its parts. It knows the model contract and no model."""
