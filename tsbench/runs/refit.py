"""Fitting a validated model again on more rows: before a backtest's origins, and at last on all rows."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from tsbench.config.schema import RunConfig
from tsbench.core.batch import Batch, Forecast
from tsbench.data.prepared import PreparedData
from tsbench.evaluation.metrics import Forecasts, by
from tsbench.models.ensemble import Auto, WeightedMean
from tsbench.models.pipeline import Pipeline
from tsbench.progress import progress_bar
from tsbench.runs.fit import Learner

_LEAST_WARM_RATE = 0.1  # of the learning rate, where training goes on from weights that know other rows


def refitted(validated: Learner, until: int, epochs: list[int], new_share: float | None = None) -> Learner:
    """On all steps before `until`. `epochs` are the best on validation: the model's, or each member's.

    With `new_share`, the new rows over those that the weights know, the scale stays, and gradient models go
    on from their weights for that share of their epochs and their rate.
    """
    data = validated.data.until(until) if new_share is None else validated.data
    config, model = validated.config, validated.model
    if not isinstance(model.model, WeightedMean):
        return _fitted_like(model, config, data, until, epochs[0], new_share)
    learner = Learner(config, data, until=until)
    learner.model.load_state_dict(model.state_dict())
    for index, member in enumerate(config.members):
        old, new = (each.get_submodule(f"model.members.{index}") for each in (model, learner.model))
        assert isinstance(old, Pipeline)
        if model.model.weights[index] or config.searches:
            count = epochs[index] if epochs else member.trainer.max_epochs  # format 1 did not record them
            new.load_state_dict(_fitted_like(old, member, data, until, count, new_share).model.state_dict())
    set_phase(learner)
    return learner


def set_phase(learner: Learner) -> None:
    if isinstance(auto := learner.model.model, Auto):
        auto.phase.fill_(phase_of(learner))


def phase_of(learner: Learner) -> int:
    """Where in the season the forecasts that the learner was fitted for are issued."""
    return int(learner.data.ordinals()[learner.issued_at - 1] + 1) % learner.data.traits.period


def tested_forecasts(validated: Learner, epochs: list[int]) -> Forecasts:
    """In a backtest, each fold's come from a fit on all rows before it, put back on the task's scale."""
    config, data = validated.config, validated.data
    if not (folds := validated.splits.folds(config.lookback, config.horizon)[1:]):
        return by(validated.model.eval())
    windows = validated.windows("test")
    everything = torch.arange(len(windows), device=windows.device)
    (series, positions), channels = windows.locate(everything), len(data.channels)
    origins = windows.origins.start + positions * windows.origins.step
    stored: dict[float | None, Tensor] = {}  # by level, and the point forecasts under None
    with progress_bar(len(folds), 0, "fit") as bar:
        for tested in (fold.origins("test") for fold in folds):
            learner = refitted(validated, tested.start, epochs)
            own_windows = learner.windows("test")
            for indices in everything[(tested.start <= origins) & (origins < tested.stop)].split(
                windows.batch_size
            ):
                if not len(indices):  # every series has ended, or none has begun
                    continue
                with torch.no_grad():
                    found = learner.model.eval().forecast(own_windows.gather(indices)[0])
                own, ours = (
                    each.scaler[series[indices].cpu().numpy(), None, :channels]
                    for each in (learner.data, data)
                )
                for level, values in [(None, found.point), *found.quantiles.items()]:
                    if level not in stored:
                        stored[level] = values.new_empty(len(windows), windows.reach, channels)
                    rescaled = ours.apply(own.undo(values.cpu().numpy()))
                    stored[level][indices] = torch.from_numpy(rescaled).float().to(values)
            bar.update()

    def forecasts(indices: Tensor, batch: Batch) -> Forecast:
        quantiles = {level: values[indices] for level, values in stored.items() if level is not None}
        return Forecast(stored[None][indices], quantiles=quantiles)

    return forecasts


def _fitted_like(
    validated: Pipeline,
    config: RunConfig,
    data: PreparedData,
    until: int,
    epochs: int,
    new_share: float | None,
) -> Learner:
    if new_share is not None:
        count = min(config.trainer.max_epochs, math.ceil(new_share * epochs))
        rate = max(new_share, _LEAST_WARM_RATE) * config.trainer.lr
        config = replace(config, trainer=replace(config.trainer, lr=rate, max_epochs=count))
    learner = Learner(config, data, until=until)
    is_trained = any(parameter.requires_grad for parameter in learner.model.model.parameters())
    learner.fit_like(
        validated, epochs if is_trained and config.trainer.max_epochs else 0, new_share is not None
    )
    return learner
