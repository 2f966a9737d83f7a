"""A model inside everything that can be put around any model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from tsbench.attention.contract import Context
from tsbench.attention.destationary import Projectors
from tsbench.errors import UserError
from tsbench.kernels.precision import without_autocast
from tsbench.layers.norms import Reversal
from tsbench.layers.profile import SeasonalProfile
from tsbench.models.contract import Batch, Examples, Forecaster, Shape


class Pipeline(nn.Module):
    """Remove the seasonal profile, normalise, forecast, and undo both."""

    def __init__(
        self,
        model: nn.Module,
        shape: Shape,
        norm: nn.Module | None,
        context: Context,
        profile_period: int,
        name: str = "",
    ) -> None:
        super().__init__()
        self.model, self.shape, self.norm, self.context = model, shape, norm, context
        self.name = name
        self.profile = SeasonalProfile(profile_period, shape.channels) if profile_period else None
        if norm is not None and any(True for _ in norm.parameters()) and not self.declares("differentiable"):
            raise UserError(f"No gradient passes through {name}, so a norm cannot learn. Use norm=instance.")
        self.projectors = None
        if hidden := context.projector_hidden:
            self.projectors = Projectors(shape.lookback, shape.channels, hidden, context.delta_length)

    def declares(self, capability: str) -> Any:
        return getattr(self.model, capability, getattr(Forecaster, capability))

    def forward(self, batch: Batch) -> Tensor:
        batch, reversal = self._prepare(batch)
        forecast = self.model(batch).float()
        self.context.clear()
        expected = (len(batch.history), self.shape.horizon, self.shape.channels)
        if forecast.shape != expected:
            raise UserError(
                f"{type(self.model).__name__} returned the shape {tuple(forecast.shape)}; "
                f"a forecast is [batch, horizon, channels], here {expected}."
            )
        if reversal is not None:
            forecast = reversal.undo(forecast)
        if self.profile is not None:
            forecast = forecast + self.profile(batch.origin, self.shape.horizon)
        return forecast

    def fit(self, train: Examples, val: Examples) -> None:
        """Let a model that needs no gradients fit itself, on the scale that it will see."""
        if callable(fit := getattr(self.model, "fit", None)):
            fit(_Prepared(self, train), _Prepared(self, val))
            self.context.clear()

    def loss_terms(self, error: Tensor) -> dict[str, Tensor]:
        terms = getattr(self.model, "loss_terms", None)
        return terms(error) if terms else {}

    def diagnostics(self) -> dict[str, float]:
        """Learned numbers worth following over training, from every part that offers some."""
        return {
            f"{key}/{name}": value.item()
            for name, part in self.model.named_modules()
            if callable(offer := getattr(part, "diagnostics", None))
            for key, value in offer().items()
        }

    def _prepare(self, batch: Batch) -> tuple[Batch, Reversal | None]:
        history, reversal = batch.history, None
        if self.profile is not None:
            history = history - self.profile(batch.origin - self.shape.lookback, self.shape.lookback)
        self.context.unnormalised = history
        if self.projectors is not None:
            self.context.tau, self.context.delta = self.projectors(history)
        if self.norm is not None:
            with without_autocast(history):
                history, reversal = self.norm(history)
        return Batch(history, batch.past_features, batch.future_features, batch.origin), reversal


@dataclass
class _Prepared:
    pipeline: Pipeline
    examples: Examples

    def __iter__(self) -> Iterator[tuple[Batch, Tensor]]:
        for batch, target in self.examples:
            if self.pipeline.profile is not None:
                target = target - self.pipeline.profile(batch.origin, self.pipeline.shape.horizon)
            batch, reversal = self.pipeline._prepare(batch)
            yield batch, target if reversal is None else reversal.apply(target)
