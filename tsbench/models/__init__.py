"""The model contract, then one file a model."""
