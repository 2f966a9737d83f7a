"""Fixed, increasing maps of each standardised value, for use around any model.

Each leaves the training mean at zero with a slope of one, so the result is still about standardised.
`floor` is the standardised zero of a channel that is never negative; see `Batch`.
"""

from typing import Protocol

import torch
from torch import Tensor

_MAX_EXPONENT = 10.0  # keeps the forecast of an untrained model finite
_LOG_OFFSET = 0.1  # this share of the mean is added first, so that zero has a logarithm


class Transform(Protocol):
    """A pointwise map and its inverse."""

    def apply(self, values: Tensor, floor: Tensor | None) -> Tensor:
        """From the data's scale to the model's."""

    def undo(self, values: Tensor, floor: Tensor | None) -> Tensor:
        """The other way."""


class Identity:
    """Changes nothing."""

    def apply(self, values: Tensor, floor: Tensor | None) -> Tensor:
        return values

    undo = apply


class Asinh:
    """Damps spikes of either sign."""

    def apply(self, values: Tensor, floor: Tensor | None) -> Tensor:
        return values.asinh()

    def undo(self, values: Tensor, floor: Tensor | None) -> Tensor:
        return values.clamp(-_MAX_EXPONENT, _MAX_EXPONENT).sinh()


class Log:
    """The logarithm of the height above the floor. It turns factors into sums."""

    def apply(self, values: Tensor, floor: Tensor | None) -> Tensor:
        mean = _mean_above(floor, values)
        unit = (1 + _LOG_OFFSET) * mean
        return unit * (values.maximum(-mean) / unit).log1p()

    def undo(self, values: Tensor, floor: Tensor | None) -> Tensor:
        unit = (1 + _LOG_OFFSET) * _mean_above(floor, values)
        return unit * (values / unit).clamp(max=_MAX_EXPONENT).expm1()


class Sqrt:
    """The square root of the height above the floor. It evens out the variance of counts."""

    def apply(self, values: Tensor, floor: Tensor | None) -> Tensor:
        mean = _mean_above(floor, values)
        values = values.maximum(-mean)
        return 2 * values / (1 + (1 + values / mean).clamp(min=1e-12).sqrt())

    def undo(self, values: Tensor, floor: Tensor | None) -> Tensor:
        mean = _mean_above(floor, values)
        values = values.maximum(-2 * mean)
        return values + values.square() / (4 * mean)


def _mean_above(floor: Tensor | None, values: Tensor) -> Tensor:
    """In deviations. A channel without a floor gets one so distant that the map is a straight line."""
    height = values.new_full((), torch.inf) if floor is None else -floor
    return height.clamp(1e-3, 1e12)


TRANSFORMS: dict[str, Transform] = {"none": Identity(), "asinh": Asinh(), "log": Log(), "sqrt": Sqrt()}
