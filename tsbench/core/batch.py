"""What goes into a model, and what comes out."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from torch import Tensor


class Batch(NamedTuple):
    """Everything known when a forecast is made. It holds no target."""

    history: Tensor  # [batch, lookback, channels], standardised
    past_features: Tensor  # [batch, lookback, features]
    future_features: Tensor  # [batch, horizon, features]
    origin: Tensor  # [batch]: the first forecast step, counted in steps from a fixed date
    # [batch, 1, channels]: the standardised zero of channels that are never negative, and -inf for others.
    floor: Tensor | None = None
    padding: Tensor | None = None  # [batch]: how many first rows lie before the start of the series

    def map(self, function: Callable[[Tensor], Tensor]) -> "Batch":
        parts: list[Any] = [None if part is None else function(part) for part in self]
        return Batch(*parts)

    def last(self, lookback: int) -> "Batch":
        """With only the last `lookback` rows of the past."""
        if not (cut := self.history.shape[1] - lookback):
            return self
        padding = None if self.padding is None else (self.padding - cut).clamp(min=0)
        history, features = self.history[:, cut:], self.past_features[:, cut:]
        return self._replace(history=history, past_features=features, padding=padding)


class Forecast(NamedTuple):
    """A model's output. One without losses or quantiles of its own may return the point forecast alone."""

    point: Tensor  # [batch, horizon, channels]
    loss_terms: Mapping[str, Tensor] = MappingProxyType({})  # scalars that are added to the training loss
    quantiles: Mapping[float, Tensor] = MappingProxyType({})  # by level, each of the point forecast's shape
