"""Reversible normalisations of a window, for use around any model.

Each maps a history [batch, lookback, channels] to the normalised history and a `Reversal`.
"""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn

from tsbench.layers.transforms import Asinh

_EPSILON = 1e-5
_SMALLEST_DISTANCE = 0.02  # so that a flat window does not magnify what follows it


class Reversal(Protocol):
    """What a norm did to one batch, so that it can be undone."""

    def undo(self, forecast: Tensor) -> Tensor:
        """From the model's scale to the data's."""

    def apply(self, target: Tensor) -> Tensor:
        """The other way, for models that fit without gradients."""


class Affine(NamedTuple):
    """The reversal of a scale and a shift."""

    scale: Tensor
    shift: Tensor

    def undo(self, forecast: Tensor) -> Tensor:
        return forecast * self.scale + self.shift

    def apply(self, target: Tensor) -> Tensor:
        return (target - self.shift) / self.scale


class RunningSum(NamedTuple):
    """The reversal of differencing."""

    last: Tensor

    def undo(self, forecast: Tensor) -> Tensor:
        return self.last + forecast.cumsum(1)

    def apply(self, target: Tensor) -> Tensor:
        return target.diff(dim=1, prepend=self.last)


class Damped(NamedTuple):
    """The reversal of a scale, a shift and the inverse hyperbolic sine."""

    affine: Affine

    def undo(self, forecast: Tensor) -> Tensor:
        return self.affine.undo(Asinh().undo(forecast, None))

    def apply(self, target: Tensor) -> Tensor:
        return self.affine.apply(target).asinh()


def _spread(centred: Tensor) -> Tensor:
    return (centred.square().mean(1, keepdim=True) + _EPSILON).sqrt()


class InstanceNorm(nn.Module):
    """Removes each window's own mean and standard deviation."""

    def forward(self, history: Tensor) -> tuple[Tensor, Affine]:
        mean = history.mean(1, keepdim=True)  # [batch, 1, channels]
        centred = history - mean
        spread = _spread(centred)
        return centred / spread, Affine(spread, mean)


class RobustNorm(nn.Module):
    """Removes each window's median and its mean distance from it, then damps spikes by asinh."""

    def forward(self, history: Tensor) -> tuple[Tensor, Damped]:
        median = history.median(1, keepdim=True).values  # [batch, 1, channels]
        distance = (history - median).abs().mean(1, keepdim=True)
        reversal = Damped(Affine(distance + _SMALLEST_DISTANCE, median))
        return reversal.apply(history), reversal


class RevIN(InstanceNorm):
    """Instance norm with a learned scale and shift a channel (Kim et al., ICLR 2022)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(channels)), nn.Parameter(torch.zeros(channels))

    def forward(self, history: Tensor) -> tuple[Tensor, Affine]:
        normalised, instance = super().forward(history)
        scale = instance.scale / (self.weight + _EPSILON**2)  # [batch, 1, channels]
        return normalised * self.weight + self.bias, Affine(scale, instance.shift - self.bias * scale)


class DAIN(nn.Module):
    """A learned shift, scale and gate (Passalis et al., 2019). The gate is not undone."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.shift, self.scale = nn.Parameter(torch.eye(channels)), nn.Parameter(torch.eye(channels))
        self.gate = nn.Linear(channels, channels)

    def forward(self, history: Tensor) -> tuple[Tensor, Affine]:
        shift = history.mean(1, keepdim=True) @ self.shift  # [batch, 1, channels]
        centred = history - shift
        # Mixing logarithms keeps the scale positive whatever is learned.
        scale = (_spread(centred).log() @ self.scale).exp()
        scaled = centred / scale
        return scaled * self.gate(scaled.mean(1, keepdim=True)).sigmoid(), Affine(scale, shift)


class Difference(nn.Module):
    """First differences; the forecast is summed back onto the last value."""

    def forward(self, history: Tensor) -> tuple[Tensor, RunningSum]:
        return history.diff(dim=1, prepend=history[:, :1]), RunningSum(history[:, -1:])
