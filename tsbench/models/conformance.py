"""The checks that every model must pass, built in or not."""

import io
from collections.abc import Callable

import torch
from torch import Tensor

from tsbench.core.batch import Batch
from tsbench.models.contract import random_batch
from tsbench.models.pipeline import Pipeline

_WINDOWS = 5


class ContractError(AssertionError):
    """A model failed one of the checks."""


def check_conformance(build: Callable[[int], Pipeline]) -> None:
    """`build` makes the model from a seed. `Pipeline` itself checks the shape of each forecast."""
    model = build(0)
    batch = random_batch(model.shape, _WINDOWS)
    untouched = batch.map(torch.clone)
    with torch.no_grad():
        examples = [(random_batch(model.shape, 64, seed=seed), _target(model, 64)) for seed in (1, 2)]
        model.fit(examples[:1], examples[1:])
    _check_gradients(model, batch)
    with torch.no_grad():
        forecast = model.eval()(batch)
        _require(bool(forecast.isfinite().all()), "The forecast is not finite.")
        pairs = zip(batch, untouched, strict=True)
        is_untouched = all(now is None or (before is not None and now.equal(before)) for now, before in pairs)
        _require(is_untouched, "The model changes its batch in place.")
        _require(not is_random(model, batch), "Two evaluations of one batch differ.")
        alone = model(batch.map(lambda part: part[2:3]))
        _require(_close(alone, forecast[2:3]), "In evaluation, a forecast depends on the rest of the batch.")
        flat = model(batch._replace(history=torch.ones_like(batch.history)))
        _require(bool(flat.isfinite().all()), "The forecast of a flat window is not finite.")
        _require(
            _close(_reloaded(model, build(1))(batch), forecast),
            "Saved and loaded under another seed, the model forecasts differently. "
            "Register random draws and fitted values as buffers.",
        )


def is_random(model: Pipeline, batch: Batch) -> bool:
    """Whether two forecasts of one batch differ."""
    return not _close(model(batch), model(batch), tolerance=1e-6)


def depends_on_batch(model: Pipeline, batch: Batch) -> bool:
    """Whether the first window's forecast changes when the other windows do."""
    wave = torch.arange(batch.history.shape[1], device=batch.history.device).mul(2.1).sin()
    history = torch.randn_like(batch.history) + 5 * wave[:, None]  # a period that real data rarely has
    others = history, batch.past_features.flip(1), batch.future_features.flip(1), batch.origin + 1
    changed = batch.map(torch.clone)
    for part, other in zip(changed[: len(others)], others, strict=True):
        part[1:] = other[1:]  # type: ignore[index]
    forecasts = []
    for each in (batch, changed):
        torch.manual_seed(0)  # the same draws for both
        forecasts.append(model(each)[0])
    return not _close(*forecasts)


def _check_gradients(model: Pipeline, batch: Batch) -> None:
    trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
    if not trained:
        return
    forecast = model.train().forecast(batch)
    loss = (forecast.point - _target(model, _WINDOWS)).square().mean()
    (loss + sum(forecast.loss_terms.values())).backward()
    unreached = [name for name, p in trained.items() if p.grad is None or not p.grad.isfinite().all()]
    _require(not unreached, f"No finite gradient reaches: {', '.join(unreached)}.")


def _reloaded(model: Pipeline, fresh: Pipeline) -> Pipeline:
    file = io.BytesIO()
    torch.save(model.state_dict(), file)
    fresh.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    return fresh.eval()


def _target(model: Pipeline, windows: int) -> Tensor:
    return torch.randn(windows, model.shape.horizon, model.shape.channels)


def _close(a: Tensor, b: Tensor, tolerance: float = 1e-4) -> bool:
    return torch.allclose(a, b, atol=tolerance, rtol=10 * tolerance, equal_nan=True)


def _require(condition: bool, complaint: str) -> None:
    if not condition:
        raise ContractError(complaint)
