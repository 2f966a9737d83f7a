"""Builds models the way a run does, at sizes that suit a test."""

from tsbench.config.resolve import resolve
from tsbench.config.tree import ConfigTree
from tsbench.models.contract import Shape
from tsbench.runs.build import build_model

TREE = ConfigTree()
SHAPE = Shape(lookback=32, horizon=12, channels=3, features=2, period=4)
TINY = {
    "model.d_model": 8,
    "model.d_ff": 8,
    "model.heads": 2,
    "model.windows": 2,
    "attention.order": 2,
    "attention.self_groups": 2,
    "attention.cross_groups": 2,
    "attention.projector_hidden": [8],
}


def take_step(step, indices):
    step(indices, 1, 1e-3, 0.9)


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


# These need a search, a download, stored runs or a file, and have tests of their own.
MODELS = [
    model
    for model in TREE.options("model")
    if model not in ("auto", "chronos", "timesfm", "ensemble", "tslib")
]
ATTENTIVE = [model for model in MODELS if config(model=model).attention]
