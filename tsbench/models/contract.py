"""What every model is given and what it must return."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from tsbench.core.batch import Batch
from tsbench.core.step import Unit


@dataclass(frozen=True)
class Shape:
    """The sizes of a forecasting task."""

    lookback: int
    horizon: int
    channels: int
    features: int  # calendar features, holidays and columns known in advance
    period: int = 1  # steps in the data's main season
    targets: tuple[int, ...] = ()  # the positions of the scored channels; empty if all are scored
    calendar: Unit = "none"  # the finest of the calendar features, which come first
    seasons: tuple[int, ...] = ()  # in steps, shortest first, as the step and the training rows show them
    known: int = 0  # how many of the features, the last ones, are holidays and known columns


def random_batch(shape: Shape, size: int, device: torch.device | str = "cpu", seed: int = 0) -> Batch:
    """For checks and timings."""
    generator = torch.Generator().manual_seed(seed)
    history = torch.randn(size, shape.channels, shape.lookback, generator=generator).mT
    features = torch.rand(size, shape.lookback + shape.horizon, shape.features, generator=generator) - 0.5
    parts = history, *features.split([shape.lookback, shape.horizon], dim=1), torch.arange(size)
    return Batch(*(part.to(device) for part in parts))


# Windows, a series at a time and in time order, with targets [batch, horizon, channels].
# Those are NaN where missing or not scored.
Examples = Iterable[tuple[Batch, Tensor]]


class Forecaster(nn.Module):
    """The base class of the built-in models, with the default of each declared capability.

    `forward(batch)` returns [batch, horizon, channels], alone or as the point of a `Forecast`.
    The constructor takes `shape`, then `attention` (an `AttentionFactory`) if the model has any, then its
    settings as typed keywords. Any `nn.Module` that does the same will serve. Three methods are optional:

    - `fit(train: Examples, val: Examples)`, for fitting without gradients;
    - `refit(train: Examples)`, for fitting again on more rows, with what validation chose in `fit`;
    - `loss_terms(error) -> dict[str, Tensor]`, for loss terms that need the error.
    """

    mixes_channels = True  # False if a channel's forecast reads that channel alone
    reads_features = True
    reads_unnormalised = False  # True: `forward` is also given the history as it was before the norm
    takes_training_batches = False  # True: scored in batches of trainer.batch_size, not larger ones
    pretrained = False
    gives_quantiles = False  # True: with `quantiles=`, those of its `Forecast` are trained and scored
    differentiable = True  # False if no gradient passes from the forecast to the history
    loss_weight = 1.0  # multiplies the sum of all loss terms
    notes: tuple[str, ...] = ()  # shown to the user and stored with the result
