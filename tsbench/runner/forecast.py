"""The horizon after the last observed row, in original units and with its timestamps."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import torch

from tsbench.data.task import Task, observed_rows
from tsbench.data.windows import Windows
from tsbench.errors import UserError
from tsbench.evaluation.intervals import LEVELS

if TYPE_CHECKING:
    from tsbench.runner.saved import Run


def forecast(run: Run, recent: Task, level: int | None) -> pd.DataFrame:
    if level is not None and level not in LEVELS:
        raise UserError(f"level={level}: intervals are calibrated at {', '.join(map(str, LEVELS))} per cent.")
    lookback, horizon = run.result.lookback, run.result.horizon
    origin = observed_rows(recent.series, recent.channels)
    if origin < lookback:
        raise UserError(f"{recent.series.label} has {origin} rows, and the run looks back {lookback}.")
    task = _with_horizon(recent, origin, horizon)
    experiment = run.experiment(task)
    windows = Windows(experiment.series, range(origin, origin + 1), lookback, horizon, 1)
    batch, _ = next(iter(windows))
    with torch.inference_mode():
        standardised = windows.scored(experiment.model(batch))[0].cpu().numpy()
    if not np.isfinite(standardised).all():
        raise UserError(
            "The forecast is not finite. Check that the new rows are in the units that the run saw."
        )
    times, scaler = task.series.times, task.target_scaler
    parts = [
        pd.DataFrame({"time": task.ordinals()[origin:] if times is None else times[origin:]}),
        pd.DataFrame(scaler.undo(standardised), columns=task.targets),
    ]
    if level is not None:
        half_width = run.bundle.half_widths[LEVELS.index(level)].numpy().T
        bounds = np.stack([scaler.undo(standardised + sign * half_width) for sign in (-1, 1)], axis=2)
        names = [f"{name}_{side}{level}" for name in task.targets for side in ("lo", "hi")]
        parts.append(pd.DataFrame(bounds.reshape(horizon, -1), columns=names))
    return pd.concat(parts, axis=1)


def _with_horizon(task: Task, origin: int, horizon: int) -> Task:
    """Ends exactly one horizon after `origin`. Later rows that the data holds bring their known columns."""
    series = task.series
    values = series.values[: origin + horizon]
    absent = origin + horizon - len(values)
    values = np.pad(values, ((0, absent), (0, 0)), constant_values=np.nan)
    for name in task.known:
        if lacking := int(np.isnan(values[origin:, series.columns.index(name)]).sum()):
            raise UserError(
                f"'{name}' is known in advance, but {lacking} of the next {horizon} steps "
                "have no value for it. "
                "Give dataset.path=FILE, with future rows in which only the known columns are filled."
            )
    times = series.times
    if times is not None:
        times = pd.DatetimeIndex(times[: origin + horizon].append(series.step.after(times, absent)))
    return replace(task, series=replace(series, values=values, times=times))


def past_of(task: Task, count: int) -> pd.DataFrame:
    """The targets' last observed rows, indexed like a forecast's `time`."""
    end = observed_rows(task.series, task.channels)
    rows = slice(max(0, end - count), end)
    index = task.ordinals() if task.series.times is None else task.series.times
    return pd.DataFrame(task.original_targets(rows), index=index[rows], columns=task.targets)
