"""A model with its preprocessing: the seasonal profile, the norm and the de-stationary factors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from tsbench.attention.contract import Attention
from tsbench.attention.destationary import FactorAttention, Factors, Projectors
from tsbench.core.batch import Batch, Forecast
from tsbench.errors import UserError
from tsbench.kernels.precision import without_autocast
from tsbench.layers.norms import Reversal
from tsbench.layers.profile import SeasonalProfile
from tsbench.models.contract import Examples, Forecaster, Shape


class Pipeline(nn.Module):
    """Remove the seasonal profile, normalise, forecast, and undo both."""

    def __init__(
        self, model: nn.Module, shape: Shape, norm: nn.Module | None, profile_period: int, name: str = ""
    ) -> None:
        super().__init__()
        self.model, self.shape, self.norm, self.name = model, shape, norm, name
        self.profile = SeasonalProfile(profile_period, shape.channels) if profile_period else None
        if norm is not None and any(True for _ in norm.parameters()) and not self.declares("differentiable"):
            raise UserError(f"No gradient passes through {name}, so a norm cannot learn. Use norm=instance.")
        layers = _destationary_layers(model)
        self.projectors = Projectors(shape.lookback, shape.channels, layers) if layers else None
        self.factors = Factors()
        self.spread: nn.Module | None = None  # gives quantiles around the point forecast
        for layer in layers:
            layer.current = self.factors

    def declares(self, capability: str) -> Any:
        return getattr(self.model, capability, getattr(Forecaster, capability))

    def forward(self, batch: Batch) -> Tensor:
        return self.forecast(batch).point

    def forecast(self, batch: Batch) -> Forecast:
        """The point forecast on the scale of `batch`, with the loss terms that the model returned."""
        batch, unnormalised, reversal = self._prepare(batch.last(self.shape.lookback))
        output = self.model(batch, unnormalised) if self.declares("reads_unnormalised") else self.model(batch)
        self.factors.clear()
        point, loss_terms = output if isinstance(output, Forecast) else (output, {})
        point = point.float()  # [batch, horizon, channels]
        expected = (len(batch.history), self.shape.horizon, self.shape.channels)
        if point.shape != expected:
            raise UserError(
                f"{type(self.model).__name__} returned the shape {tuple(point.shape)}; "
                f"a forecast is [batch, horizon, channels], here {expected}."
            )
        if reversal is not None:
            point = reversal.undo(point)
        if self.profile is not None:
            point = point + self.profile(batch.origin, self.shape.horizon)
        if batch.floor is not None and not self.training:  # training needs the gradient below it too
            point = torch.maximum(point, batch.floor)
        return Forecast(point, loss_terms)

    def fit(self, train: Examples, val: Examples) -> None:
        """Let a model that needs no gradients fit itself, on the scale that it will see."""
        if callable(fit := getattr(self.model, "fit", None)):
            fit(_Prepared(self, train), _Prepared(self, val))
            self.factors.clear()

    def refit(self, train: Examples, val: Examples) -> None:
        """On more rows, which include those of `val`. A model that can keeps what validation chose."""
        if callable(refit := getattr(self.model, "refit", None)):
            refit(_Prepared(self, train))
        else:
            self.fit(train, val)

    def loss_terms(self, forecast: Tensor, truth: Tensor) -> dict[str, Tensor]:
        """The model's loss terms that need the error; `forecast` gives the others."""
        terms = getattr(self.model, "loss_terms", None)
        return terms(forecast - truth) if terms else {}

    def lambdas(self) -> list[nn.Parameter]:
        """The trainable λ parameters of all attention layers."""
        layers = [part for part in self.model.modules() if isinstance(part, Attention)]
        return [p for layer in layers for p in layer.lambda_parameters() if p.requires_grad]

    def diagnostics(self) -> dict[str, float]:
        """Learned numbers worth following over training, from every part that offers some."""
        return {
            f"{key}/{name}": value.item()
            for name, part in self.model.named_modules()
            if callable(offer := getattr(part, "diagnostics", None))
            for key, value in offer().items()
        }

    def _prepare(self, batch: Batch) -> tuple[Batch, Tensor, Reversal | None]:
        """The batch as the model sees it, its history before the norm, and how to undo the norm."""
        history, reversal = batch.history, None
        if self.profile is not None:
            history = history - self.profile(batch.origin - self.shape.lookback, self.shape.lookback)
        unnormalised = history
        if self.projectors is not None:
            self.factors.tau, self.factors.delta = self.projectors(history)
        if self.norm is not None:
            with without_autocast(history):
                history, reversal = self.norm(history)
        return batch._replace(history=history), unnormalised, reversal


def _destationary_layers(model: nn.Module) -> list[FactorAttention]:
    # A nested pipeline, such as an ensemble's member, computes its own τ and Δ.
    nested = {part for inner in model.modules() if isinstance(inner, Pipeline) for part in inner.modules()}
    own = [part for part in model.modules() if part not in nested]
    return [part for part in own if isinstance(part, FactorAttention) and part.destationary]


@dataclass
class _Prepared:
    pipeline: Pipeline
    examples: Examples

    def __iter__(self) -> Iterator[tuple[Batch, Tensor]]:
        for batch, target in self.examples:
            if self.pipeline.profile is not None:
                target = target - self.pipeline.profile(batch.origin, self.pipeline.shape.horizon)
            batch, _, reversal = self.pipeline._prepare(batch)
            yield batch, target if reversal is None else reversal.apply(target)
