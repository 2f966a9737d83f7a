"""The job that continues a run's training on newer rows."""

from dataclasses import replace

import numpy as np

from tsbench.data.series import Series
from tsbench.data.splits import parse_shares
from tsbench.data.task import observed_rows
from tsbench.errors import UserError
from tsbench.progress import say
from tsbench.runner.job import Job
from tsbench.runner.saved import Run
from tsbench.store.records import Settings

_MIN_HORIZONS = {"val": 3, "test": 2}


def continuation(parent: Run, series: Series, overrides: Settings) -> Job:
    """The new rows are split like the parent's data; all that the parent never trained on precedes them."""
    config, task, stored = parent.config(overrides), parent.task_on(series), parent.recent(None)
    rows = observed_rows(series, task.channels)
    steps = task.ordinals()[:rows]
    last_seen = stored.ordinals()[observed_rows(stored.series, stored.channels) - 1]
    if not (new := int((steps > last_seen).sum())):
        raise UserError(f"{series.label} has no row after the end of the run's own data. Give a newer file.")
    _, val_share, test_share = parse_shares(config.data.split or "7:1:2")
    val = max(int(new * val_share), _MIN_HORIZONS["val"] * config.horizon)
    test = max(int(new * test_share), _MIN_HORIZONS["test"] * config.horizon)
    trained = int(np.searchsorted(steps, parent.bundle.trained_until, side="right"))
    end = rows - val - test
    if (short := max(trained + 1, config.lookback + config.horizon) - end) > 0:
        raise UserError(
            f"{series.label} needs {short:,} more rows: the last {val + test:,} validate and test "
            "the update, "
            "and nothing new is left to train on. For a forecast from fresh rows, tsbench predict is enough."
        )
    say(
        f"{new:,} new rows. Training on {end - trained:,} rows that the run has not learned from "
        f"({max(0, new - val - test):,} of them new); the last {val:,} + {test:,} validate and test."
    )
    task = replace(task, borders=(end, rows - test, rows), trained_rows=trained)
    return Job(config, task, parent.folder)
