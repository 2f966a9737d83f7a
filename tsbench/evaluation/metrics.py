"""Errors over every window of a split, accumulated batch by batch in float64."""

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tsbench.core.batch import Batch, Forecast
from tsbench.core.result import OriginalUnits, Scores
from tsbench.data.windows import Windows
from tsbench.evaluation.intervals import Coverage, Intervals, KeptErrors, quantiles
from tsbench.evaluation.own_metrics import OwnMetric, OwnSums
from tsbench.evaluation.sums import ErrorSums
from tsbench.models.pipeline import Pipeline
from tsbench.models.spread import Spread

Model = Callable[[Batch], Tensor]
# Forecasts [batch, gap + horizon, channels] of the windows with these indices, which may choose the weights.
Forecasts = Callable[[Tensor, Batch], Forecast]
_ALL = slice(None)


def by(model: Model) -> Forecasts:
    if isinstance(model, Pipeline):
        return lambda indices, batch: model.forecast(batch)
    return lambda indices, batch: Forecast(model(batch))


def mean_errors(
    model: Model, windows: Windows, call: Callable[..., Tensor] = operator.call, share: slice = _ALL
) -> Tensor:
    """The parts of the MSE and the MAE that this share of the batches makes up, in float64.

    Each batch is computed as `call(function, indices)`, which may replay a recording.
    """

    @torch.inference_mode()
    def errors(indices: Tensor) -> Tensor:
        batch, target = windows.gather(indices)
        error, weights = windows.error(model(batch), target), windows.standardised_weights(indices)
        error = error if weights is None else error * weights
        absolute = error.abs_().sum()
        return torch.stack([error.square_().sum(), absolute])

    sums = torch.zeros(math.ceil(len(windows) / windows.batch_size), 2, device=windows.device)
    for row, indices in enumerate(itertools.islice(windows.batches(), share.start, share.stop, share.step)):
        sums[row] = call(errors, indices)
    return sums.cpu().double().sum(0) / int(windows.counts.sum())


@torch.inference_mode()
def original_errors(model: Model, windows: Windows) -> OriginalUnits:
    sums = ErrorSums(windows, levels=())
    for indices in windows.batches():
        batch, target = windows.gather(indices)
        sums.add(indices, windows.error(model(batch), target), windows.scored(target))
    return sums.original_units()


@dataclass
class Evaluation:
    """All that one pass over a split gives."""

    scores: Scores
    arrays: dict[str, np.ndarray]  # see core.result.SCORES
    intervals: Intervals


@torch.inference_mode()
def evaluate(
    forecasts: Forecasts,
    windows: Windows,
    intervals: Intervals | None = None,
    own_metrics: Sequence[OwnMetric] = (),
    levels: Sequence[float] = (),
) -> Evaluation:
    """One pass. It measures the coverage of `intervals`, or without them calibrates some of one width."""
    sums = ErrorSums(windows, levels if isinstance(intervals, Spread) else ())
    own_sums = {own.metric.name: OwnSums(own, windows) for own in own_metrics}
    kept = KeptErrors(windows) if intervals is None else None
    coverage = None if intervals is None else Coverage(intervals, windows)
    for number, indices in enumerate(windows.batches()):
        batch, target = windows.gather(indices)
        output, truth = forecasts(indices, batch), windows.scored(target)
        forecast = output.point
        sums.add(indices, windows.error(forecast, target), truth)
        for each in own_sums.values():
            each.add(indices, forecast)
        if kept:
            kept.add(number * windows.batch_size, (windows.scored(forecast) - truth).abs_().mT)
        if coverage:
            coverage.add(batch, forecast, truth)
        if levels and isinstance(intervals, Spread):
            sums.add_quantiles(indices, quantiles(intervals, windows, batch, output, levels), truth)
    mse, mae, rse = sums.standardised()
    scores = Scores(
        mse=mse,
        mae=mae,
        rmse=math.sqrt(mse),
        rse=rse,
        windows=len(windows.origins),
        original=sums.original_units(),
        naive_mse=math.nan,  # the same for every model, so left to the caller
        seasonal_naive_mse=math.nan,
        intervals=coverage.scores() if coverage else {},
        own={name: each.score() for name, each in own_sums.items()},
    )
    intervals = kept.half_widths() if kept else intervals
    assert intervals is not None
    return Evaluation(scores, sums.arrays() | examples(forecasts, windows), intervals)


@torch.no_grad()
def all_forecasts(model: Model, windows: Windows) -> Tensor:
    """[windows, gap + horizon, channels]"""
    return torch.cat([model(batch) for batch, _ in windows])


def examples(forecasts: Forecasts, windows: Windows) -> dict[str, np.ndarray]:
    """The last target at the first, middle and last origin, in original units; NaN without a window there."""
    (series, positions), count = windows.locate_all(), len(windows.origins)
    is_last = series == len(windows.data.series.ids) - 1
    matches = is_last & (positions == np.c_[[0, count // 2, count - 1]])  # [3, windows]
    indices = torch.from_numpy(matches.argmax(axis=1)).to(windows.device)
    batch, target = windows.gather(indices)
    parts = {
        "history": windows.of_targets(batch.history),
        "truth": windows.scored(target),
        "forecast": windows.scored(forecasts(indices, batch).point),
    }
    scaler, exists = windows.scaler(indices), matches.any(axis=1, keepdims=True)
    return {
        f"example_{name}": np.where(exists, scaler.undo(part.cpu().numpy())[..., -1], np.nan)
        for name, part in parts.items()
    }
