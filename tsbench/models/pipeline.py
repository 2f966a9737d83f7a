"""A model with its preprocessing: the transform, the seasonal profile, the known inputs' effect, the norm."""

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
from tsbench.layers.norms import Affine, Damped, Reversal
from tsbench.layers.profile import SeasonalProfile
from tsbench.layers.transforms import TRANSFORMS
from tsbench.models.contract import Examples, Forecaster, Shape
from tsbench.models.covariates import Effect
from tsbench.models.examples import consecutive_rows, windows_of
from tsbench.models.spread import Spread


class Pipeline(nn.Module):
    """Transform, remove the seasonal profile and the effect, normalise, forecast, and undo them all."""

    def __init__(
        self,
        model: nn.Module,
        shape: Shape,
        norm: nn.Module | None,
        profile_period: int,
        name: str = "",
        transform: str = "none",
        effect: Effect | None = None,
    ) -> None:
        super().__init__()
        self.model, self.shape, self.norm, self.name = model, shape, norm, name
        self.transform, self.effect = TRANSFORMS[transform], effect
        if effect is not None:
            effect.requires_grad_(self.declares("differentiable") and _is_trained(model))
        self.profile = SeasonalProfile(profile_period, shape.channels) if profile_period else None
        if norm is not None and any(True for _ in norm.parameters()) and not self.declares("differentiable"):
            raise UserError(f"No gradient passes through {name}, so a norm cannot learn. Use norm=instance.")
        layers = _destationary_layers(model)
        self.projectors = Projectors(shape.lookback, shape.channels, layers) if layers else None
        self.factors = Factors()
        self.spread: Spread | None = None  # gives quantiles around the point forecast
        self.keeps_quantiles = False  # whether a forecast holds the model's own, in place of those
        for layer in layers:
            layer.current = self.factors

    def declares(self, capability: str) -> Any:
        if capability == "reads_features" and self.effect is not None:
            return True
        return getattr(self.model, capability, getattr(Forecaster, capability))

    def forward(self, batch: Batch) -> Tensor:
        return self.forecast(batch).point

    def forecast(self, batch: Batch) -> Forecast:
        """The model's forecast on the scale of `batch`."""
        adjusted, offset = self._adjust(batch.last(self.shape.lookback))
        seen, reversal = self._normalise(adjusted)
        unnormalised = [adjusted.history] if self.declares("reads_unnormalised") else []
        output = self.model(seen, *unnormalised)
        self.factors.clear()
        point, loss_terms, quantiles = output if isinstance(output, Forecast) else Forecast(output)
        expected = (len(batch.history), self.shape.horizon, self.shape.channels)
        if point.shape != expected:
            raise UserError(
                f"{type(self.model).__name__} returned the shape {tuple(point.shape)}; "
                f"a forecast is [batch, horizon, channels], here {expected}."
            )

        def restored(values: Tensor) -> Tensor:
            values = values.float() if reversal is None else reversal.undo(values.float())
            values = self.transform.undo(values if offset is None else values + offset, batch.floor)
            if batch.floor is None or self.training:  # training needs the gradient below it too
                return values
            return torch.maximum(values, batch.floor)

        kept = {level: restored(each) for level, each in quantiles.items() if self.keeps_quantiles}
        return Forecast(restored(point), loss_terms, kept)

    def fit_profile(self, values: Tensor, ordinals: Tensor, floor: Tensor | None = None) -> None:
        """From training rows [channels, rows], NaN where missing, and their floor, which broadcasts."""
        if self.profile is not None:
            self.profile.fit(self.transform.apply(values, floor), ordinals)

    def fit(self, train: Examples, val: Examples) -> None:
        """Fit the effect, unless one was loaded, then a model that needs no gradients."""
        if self.effect is not None and not self.effect.is_fitted:
            self.effect.fit(_ForEffect(self, train), _ForEffect(self, val))
        if callable(fit := getattr(self.model, "fit", None)):
            fit(_Prepared(self, train), _Prepared(self, val))
            self.factors.clear()

    def refit(self, train: Examples, val: Examples) -> None:
        """On more rows, which include those of `val`. A model that can keeps what validation chose."""
        if self.effect is not None and self.effect.is_fitted and not _is_trained(self.effect):
            self.effect.fit(_ForEffect(self, train), None)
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

    def _adjust(self, batch: Batch, with_effect: bool = True) -> tuple[Batch, Tensor | None]:
        """All that is done row by row: the batch after it, and the offset to add to the forecast."""
        lookback, horizon = batch.history.shape[1], self.shape.horizon
        history, offset = self.transform.apply(batch.history, batch.floor), None
        if self.profile is not None:
            history = history - self.profile(batch.origin - lookback, lookback)
            offset = self.profile(batch.origin, horizon)  # [batch, horizon, channels]
        if self.effect is not None and with_effect:
            effect = self.effect(torch.cat([batch.past_features, batch.future_features], dim=1))
            history = history - effect[:, :lookback]
            offset = effect[:, lookback:] if offset is None else offset + effect[:, lookback:]
        floor = None  # an offset moves it from step to step, so the model is told of none
        if batch.floor is not None and offset is None:
            floor = self.transform.apply(batch.floor, batch.floor).where(batch.floor.isfinite(), -torch.inf)
        return batch._replace(history=history, floor=floor), offset

    def _normalise(self, batch: Batch) -> tuple[Batch, Reversal | None]:
        """All that is done window by window: the batch as the model sees it, and how to undo the norm."""
        if self.projectors is not None:
            self.factors.tau, self.factors.delta = self.projectors(batch.history)
        if self.norm is None:
            return batch, None
        with without_autocast(batch.history):
            history, reversal = self.norm(batch.history)
        has_floor = batch.floor is not None and isinstance(reversal, Affine | Damped)
        floor = reversal.apply(batch.floor) if has_floor else None
        return batch._replace(history=history, floor=floor), reversal

    def _adjusted(self, examples: Examples, with_effect: bool) -> Iterator[tuple[Batch, Tensor]]:
        for batch, target in examples:
            adjusted, offset = self._adjust(batch.last(self.shape.lookback), with_effect)
            target = self.transform.apply(target, batch.floor)
            yield adjusted, target if offset is None else target - offset


def _is_trained(part: nn.Module) -> bool:
    return any(parameter.requires_grad for parameter in part.parameters())


def _destationary_layers(model: nn.Module) -> list[FactorAttention]:
    # A nested pipeline, such as an ensemble's member, computes its own τ and Δ.
    nested = {part for inner in model.modules() if isinstance(inner, Pipeline) for part in inner.modules()}
    own = [part for part in model.modules() if part not in nested]
    return [part for part in own if isinstance(part, FactorAttention) and part.destationary]


@dataclass
class _ForEffect:
    """Examples on the scale of the effect."""

    pipeline: Pipeline
    examples: Examples

    def __iter__(self) -> Iterator[tuple[Batch, Tensor]]:
        return self.pipeline._adjusted(self.examples, with_effect=False)


@dataclass
class _Prepared:
    """Examples as the model sees them."""

    pipeline: Pipeline
    examples: Examples

    def __iter__(self) -> Iterator[tuple[Batch, Tensor]]:
        pipeline = self.pipeline
        # The effect is costly, so where windows overlap it is computed once for each row.
        if pipeline.effect is not None and (rows := self._adjusted_rows()):
            adjusted = windows_of(*rows, pipeline.shape)
        else:
            adjusted = pipeline._adjusted(self.examples, with_effect=True)
        for batch, target in adjusted:
            batch, reversal = pipeline._normalise(batch)
            yield batch, target if reversal is None else reversal.apply(target)

    def rows(self) -> tuple[Batch, Tensor] | None:
        """A norm treats a row differently in each window, so it leaves no one series of rows."""
        return self._adjusted_rows() if self.pipeline.norm is None else None

    def _adjusted_rows(self) -> tuple[Batch, Tensor] | None:
        if (rows := consecutive_rows(self.examples)) is None:
            return None
        batch, truth = rows
        future = batch.past_features.new_zeros(1, self.pipeline.shape.horizon, batch.past_features.shape[2])
        batch = batch._replace(future_features=future)
        return self.pipeline._adjust(batch)[0], self.pipeline._adjust(batch._replace(history=truth))[
            0
        ].history
