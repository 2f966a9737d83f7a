"""What every model is given and what it must return."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Shape:
    lookback: int
    horizon: int
    channels: int
    features: int  # calendar features, holidays and columns known in advance
    period: int = 1  # steps in the data's main season


class Batch(NamedTuple):
    """Everything known when a forecast is made. It holds no target."""

    history: Tensor  # [batch, lookback, channels], standardised
    past_features: Tensor  # [batch, lookback, features]
    future_features: Tensor  # [batch, horizon, features]
    origin: Tensor  # [batch]: the first forecast step, counted in steps from a fixed date


def random_batch(shape: Shape, size: int, device: torch.device | str = "cpu", seed: int = 0) -> Batch:
    """For checks and timings."""
    generator = torch.Generator().manual_seed(seed)
    history = torch.randn(size, shape.channels, shape.lookback, generator=generator).mT
    features = torch.rand(size, shape.lookback + shape.horizon, shape.features, generator=generator) - 0.5
    parts = history, *features.split([shape.lookback, shape.horizon], dim=1), torch.arange(size)
    return Batch(*(part.to(device) for part in parts))


# Windows in time order, with targets [batch, horizon, channels] that are NaN where missing or not scored.
Examples = Iterable[tuple[Batch, Tensor]]


class Forecaster(nn.Module):
    """`forward(batch)` returns [batch, horizon, channels].

    The constructor takes `shape`, then `attention` (an `AttentionFactory`) if the model has any, then its
    settings as typed keywords. Any `nn.Module` that does the same will serve. Two methods are optional:

    - `fit(train: Examples, val: Examples)`, for fitting without gradients;
    - `loss_terms(error) -> dict[str, Tensor]`, whose sum times `loss_weight` is added to the loss.
    """

    mixes_channels = True  # False if a channel's forecast reads that channel alone
    reads_features = True
    pretrained = False
    differentiable = True  # False if no gradient passes from the forecast to the history
    loss_weight = 1.0
    notes: tuple[str, ...] = ()  # shown to the user and stored with the result
