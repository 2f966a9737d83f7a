"""The run that scores another's weights on newer rows, and then fits its model on all rows."""

from dataclasses import replace

import numpy as np

from tsbench.core.spec import Settings, digest
from tsbench.data.options import Backtest
from tsbench.data.prepared import PreparedData
from tsbench.data.splits import Splits
from tsbench.errors import UserError, listed
from tsbench.progress import say
from tsbench.runs.datasets import Frame
from tsbench.runs.load import Run
from tsbench.runs.plan import Planner
from tsbench.runs.spec import PlannedRun


def continuation(parent: Run, overrides: Settings, frame: Frame | None = None) -> PlannedRun | None:
    """None if the data has no new row. The run goes beside its parent, unless `output_dir` is given."""
    if parent.is_edited():
        raise parent.edit_refusal()
    beside = {"output_dir": str(parent.folder.parent), "score_test": True}
    config = parent.config(beside | overrides | {"dataset.train_fraction": 1.0, "refit": True})
    saved, panel, task = parent.newest, parent.read(overrides, frame), parent.result.task
    data, stored = (saved.data.prepare(each, config.data, config.backtest) for each in (panel, None))
    if (new := _new_steps(data, stored)) <= 0:
        say(f"{panel.label} has no row after the end of {parent.folder}, so that run is up to date.")
        if data.fingerprint != task.fingerprint:
            say("Some of its values have changed: tsbench predict reads them if it is given dataset.path.")
        return None
    _check_series(data, stored)
    first, last = saved.learned
    is_short = int(data.ordinals()[0]) > (first + last) / 2
    say(
        f"{new:,} new row{'s' * (new > 1)}."
        + is_short * f" {panel.label} lacks most rows that the run learned from."
    )
    gap, period = config.backtest.gap, data.traits.period
    start = max(1, data.end - new - gap)
    stride = period if task.folds[0].origins("val").step % period == 0 else 1
    is_padded = task.folds[0].train[0] < task.lookback or data.end < 2 * (config.lookback + config.horizon)
    splits = Splits((start, start, data.end), Backtest(gap=gap), padded=is_padded, val_stride=stride)
    data = replace(data, splits=splits, scale=task.scale or digest([task.fingerprint, task.borders[0]]))
    name = parent.folder.resolve().name
    run = Planner(parent.tree).run(config, data, parent.folder, parent=name, root=parent.result.root or name)
    return replace(run, learned_from=first if is_short else None)


def _check_series(data: PreparedData, stored: PreparedData) -> None:
    """The update learns from this file alone, and forecasts only its series."""
    current = np.array(stored.series.ids)[stored.ends.max(axis=1) == stored.end]
    absent = current[~np.isin(current, data.series.ids)]
    if 2 * len(absent) > len(current):
        raise UserError(
            f"{data.panel.label} lacks most of the run's series ({listed(absent)}), which an update would "
            "forget. Give the whole file; tsbench predict takes a part of it."
        )
    if len(absent):
        say(f"No longer forecast, since {data.panel.label} lacks them: {listed(absent)}.")


def _new_steps(data: PreparedData, stored: PreparedData) -> int:
    """Without dates, as many as the typical series has gained."""
    if data.panel.series is None or data.panel.times is not None:
        return int((data.ordinals()[: data.end] > stored.ordinals()[stored.end - 1]).sum())
    before, now = (
        dict(zip(each.series.ids, each.end + each.ordinal_shifts(), strict=True)) for each in (stored, data)
    )
    gains = [now[name] - before[name] for name in now if name in before]
    return int(np.median(gains)) if gains else 1
