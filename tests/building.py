"""Builds models the way a run does, at sizes that suit a test."""

import torch

from tsbench.config.models import build_model
from tsbench.config.resolve import resolve
from tsbench.config.tree import ConfigTree
from tsbench.models.contract import Batch, Shape

TREE = ConfigTree()
SHAPE = Shape(lookback=32, horizon=12, channels=3, features=2, period=4)
TINY = {
    "model.d_model": 8,
    "model.d_ff": 8,
    "model.heads": 2,
    "attention.order": 2,
    "attention.self_groups": 2,
    "attention.cross_groups": 2,
    "attention.projector_hidden": [8],
}


def config(**overrides):
    """Keywords spell a dot as two underscores."""
    return resolve(TREE, {key.replace("__", "."): value for key, value in overrides.items()})


def tiny_config(**overrides):
    has = config(**overrides).all_settings
    return config(
        **{key: value for key, value in TINY.items() if key in has}
        | {k.replace("__", "."): v for k, v in overrides.items()}
    )


def tiny(shape=SHAPE, **overrides):
    return build_model(tiny_config(**overrides), shape)


def random_batch(shape=SHAPE, size=4):
    generator = torch.Generator().manual_seed(1)
    return Batch(
        torch.randn(size, shape.lookback, shape.channels, generator=generator),
        torch.rand(size, shape.lookback, shape.features, generator=generator) - 0.5,
        torch.rand(size, shape.horizon, shape.features, generator=generator) - 0.5,
        torch.arange(size) * 5,
    )
