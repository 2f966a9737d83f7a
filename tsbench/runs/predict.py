"""The horizon after the last observed row."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tsbench.data import layout
from tsbench.data.prepared import PreparedData
from tsbench.data.tensors import DataTensors
from tsbench.data.windows import Windows
from tsbench.errors import UserError, listed
from tsbench.evaluation.intervals import LEVELS, Intervals, bounds, quantiles
from tsbench.models.pipeline import Pipeline
from tsbench.models.spread import Spread
from tsbench.progress import say
from tsbench.reporting.forecasts import Prediction
from tsbench.training.device import own_random_state

_BATCH_SIZE = 64
_NAMED = 50  # of the series that are left out
_FAR = 30  # standard deviations; a level this far from the training rows suggests other units
_LATE_STEPS = 3  # by which a series may lag behind the others; with steps up to a day, by a season


@torch.inference_mode()
def forecast_past_the_end(model: Pipeline, data: PreparedData, device: torch.device) -> Tensor:
    """[horizon, targets] of the first series, standardised."""
    windows = _last_windows(model, data, device, data.ends.max(axis=1) == data.end)
    batch, _ = windows.gather(torch.zeros(1, dtype=torch.long, device=device))
    with own_random_state():
        torch.manual_seed(0)  # for a model that draws in evaluation
        return windows.scored(model.eval()(batch))[0].cpu()


@torch.inference_mode()
def predict(
    model: Pipeline,
    data: PreparedData,
    device: torch.device,
    intervals: Intervals,
    level: int | None,
    levels: Sequence[float],
) -> Prediction:
    """In original units, with timestamps and with the rows that came before."""
    if level is not None and level not in LEVELS:
        raise UserError(f"level={level}: intervals are calibrated at {', '.join(map(str, LEVELS))} per cent.")
    if levels and not isinstance(intervals, Spread):
        raise UserError("This run has intervals only. For quantiles, train it with quantiles=[...].")
    wanted = forecastable(data, model.shape.lookback, model.shape.horizon)
    windows, parts = _last_windows(model, data, device, wanted.any(axis=1)), []
    with own_random_state():
        torch.manual_seed(0)  # for a model that draws in evaluation
        for indices in windows.batches():
            batch, _ = windows.gather(indices)
            forecast = model.eval().forecast(batch)
            found = [windows.scored(forecast.point)[None]]
            found += [bounds(intervals, windows, batch, forecast.point, level)] if level else []
            if levels and isinstance(intervals, Spread):
                found.append(quantiles(intervals, windows, batch, forecast, levels))
            parts.append(windows.original(indices, torch.cat(found)))
    values = np.concatenate(parts, axis=1).transpose(0, 2, 1, 3)  # [parts, horizon, series, targets]
    values = values[:, :, wanted[wanted.any(axis=1)]]  # [parts, horizon, names]
    if not np.isfinite(values[0]).all():
        raise UserError(
            "The forecast is not finite. Check that the new rows are in the units that the run saw."
        )
    names = np.array(data.panel.names_in_block(data.targets))[wanted.ravel()]
    if (blank := np.isnan(values).any(axis=(0, 1))).any():
        say(f"Bounds of {listed(names[blank])} are blank: validation held no value to calibrate them on.")
    _point_out_other_units(windows, wanted, names)
    _point_out_new_categories(windows.data)
    suffixes = [*([f"lo{level}", f"hi{level}"] if level else []), *(f"q{each:g}" for each in levels)]
    times, past = _timeline(windows, wanted)
    extras = dict(zip(suffixes, values[1:], strict=True))
    return Prediction(
        names.tolist(), times[len(past) + windows.gap :], values[0], extras, level, times[: len(past)], past
    )


def forecastable(data: PreparedData, lookback: int, reach: int) -> np.ndarray:
    """[series, targets]: which are current and have their known inputs. Says why the others are left out."""
    panel, end, late = data.panel, data.end, _late(data, lookback)
    names = np.array(panel.names_in_block(data.targets)).reshape(data.ends.shape)
    wanted = check_ends(data, lookback)
    if not wanted.all():
        say(f"Left out, with no value in the last {late + 1:,} steps: {listed(names[~wanted], _NAMED)}.")
    if inputs := [name for name in data.channels if name not in data.targets]:
        ends = layout.observed_ends(panel, inputs)[wanted.any(axis=1)]
        if (dead := (end - ends > late).any(axis=0)).any():
            say(f"Inputs that repeat an old value, for lack of new ones: {listed(np.array(inputs)[dead])}.")
    is_complete = check_known_inputs(data, reach)[:, None]
    if (incomplete := wanted & ~is_complete).any():
        say(
            f"Left out, without known inputs for the next {reach} steps: {listed(names[incomplete], _NAMED)}."
        )
    return wanted & is_complete


def check_ends(data: PreparedData, lookback: int) -> np.ndarray:
    """[series, targets]: which are current. A few that run on past the end of most others are a mistake."""
    late, ends = _late(data, lookback), data.ends
    current = (data.end - ends <= late) & (ends > data.series.starts[:, None])
    usual = int(np.median(ends))
    if 10 * current.sum() < (np.abs(ends - usual) <= late).sum() > ends.size / 2:
        names = np.array(data.panel.names_in_block(data.targets))[current.ravel()]
        when = f"row {usual:,}" if data.panel.times is None else data.panel.times[usual - 1]
        raise UserError(
            f"Most series end at {when}, but {listed(names)} goes on, and a forecast starts after the last "
            "value of all. Remove those later rows."
        )
    return current


def _late(data: PreparedData, lookback: int) -> int:
    step = data.panel.step
    season = data.traits.period if step.is_sub_daily or step.unit == "day" else 1
    return min(max(_LATE_STEPS, season), lookback // 2)


def check_known_inputs(data: PreparedData, reach: int) -> np.ndarray:
    """Which series have all of theirs for the forecast. At least one of the current series must."""
    if not (known := [name for name in data.roles.known if name not in data.traits.static]):
        return np.ones(len(data.ends), bool)
    end, pieces = data.end, layout.pieces(data.panel, known)
    future = (values[max(0, end - start) : max(0, end + reach - start)] for values, start in pieces)
    lacking = np.stack([reach - (~np.isnan(values)).sum(axis=0) for values in future])  # [series, known]
    if (current := lacking[data.ends.max(axis=1) == end]).any(axis=1).all():
        raise UserError(
            f"'{known[current[0].argmax()]}' is known in advance, but {current[0].max()} of the next {reach} "
            "steps have no value for it. End the file of dataset.path with future rows, "
            "in which only the known columns are filled."
        )
    return ~lacking.any(axis=1)


def _last_windows(model: Pipeline, data: PreparedData, device: torch.device, wanted: np.ndarray) -> Windows:
    """One for each of the `wanted` series, in data that is cut to what they and a picture of them need."""
    lookback, reach, end = model.shape.lookback, model.shape.horizon, data.end
    if end < lookback and data.panel.series is None and not data.splits.padded:
        raise UserError(f"{data.panel.label} has {end} rows, and the run looks back {lookback}.")
    firsts = np.maximum(data.series.starts, end - 2 * max(lookback, reach))
    panel = layout.cut(data.panel, data.roles.columns, firsts, np.where(wanted, end + reach, 0))
    dropped = 0 if panel.series else int(firsts[0])
    data = replace(data, panel=panel, scaler=data.scaler[wanted], first_row=data.first_row + dropped)
    origins, horizon = range(end - dropped, end - dropped + 1), reach - data.splits.backtest.gap
    return Windows(DataTensors(data, device), origins, lookback, horizon, _BATCH_SIZE)


def _timeline(windows: Windows, wanted: np.ndarray) -> tuple[pd.Index | np.ndarray, np.ndarray]:
    """The times of the recent rows and the forecast, and the recent values [rows, names].

    Series without dates each have their own times, [rows, names].
    """
    data, wanted = windows.data, wanted[wanted.any(axis=1)]
    first, end, panel = int(data.series.starts.min()), windows.origins.start, data.panel
    past = np.full((end - first, *wanted.shape), np.nan)
    for index, (values, start) in enumerate(layout.pieces(panel, data.targets)):
        past[start - first :, index] = values[: end - start]
    steps = np.arange(first, end + windows.reach)
    if panel.times is not None:
        return panel.times[steps], past[:, wanted]
    times = data.counts_at(np.arange(len(wanted)), steps[:, None])  # [rows, series]
    times = np.repeat(times[..., None], wanted.shape[1], axis=2)[:, wanted]
    return times if np.ptp(times[0]) else pd.Index(times[:, 0]), past[:, wanted]


def _point_out_other_units(windows: Windows, wanted: np.ndarray, names: np.ndarray) -> None:
    sizes = (
        torch.cat([windows.of_targets(batch.history).median(1).values for batch, _ in windows]).cpu().numpy()
    )
    scaler = windows.data.target_scaler
    ratio = np.abs(scaler.undo(sizes)) / (np.abs(scaler.mean) + scaler.std)
    is_far = (ratio > _FAR) | ((ratio > 0) & (ratio < 1 / _FAR**1.5) & (np.abs(scaler.mean) > 2 * scaler.std))
    if (is_far := (is_far & ~scaler.is_flat)[wanted[wanted.any(axis=1)]]).any():
        say(f"Check the units of {listed(names[is_far])}: training saw values of another size.")


def _point_out_new_categories(data: PreparedData) -> None:
    for name, trained in data.traits.categories.items():
        positions = np.unique(data.panel.values[:, data.panel.columns.index(name)])
        labels = [data.panel.categories[name][int(each)] for each in positions[~np.isnan(positions)]]
        if new := [label for label in labels if label not in trained]:
            say(f"'{name}' has categories that the model has not learned, and takes as none: {listed(new)}.")
