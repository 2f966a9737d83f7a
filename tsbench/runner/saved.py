"""A finished run, opened from its folder alone."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from tsbench.config.checks import unknown_setting
from tsbench.config.datasets import Tasks, read_frame
from tsbench.config.resolve import restore
from tsbench.config.schema import RunConfig
from tsbench.config.tree import ConfigTree
from tsbench.data.series import Series
from tsbench.data.splits import Borders
from tsbench.data.task import Task
from tsbench.errors import UserError, did_you_mean
from tsbench.progress import say
from tsbench.runner.bundle import Bundle
from tsbench.runner.experiment import Experiment
from tsbench.runner.forecast import forecast
from tsbench.runner.job import Job
from tsbench.store.code import is_outdated
from tsbench.store.folders import locate_run
from tsbench.store.records import Settings, read_result


class Run:
    """`result` is its record; `predict` forecasts with it."""

    def __init__(self, folder: str | Path, tree: ConfigTree | None = None) -> None:
        self.folder = locate_run(folder)
        self.result = read_result(self.folder)
        self.tree = tree or ConfigTree()

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def predict(self, data: pd.DataFrame | Series | None = None, level: int | None = 90) -> pd.DataFrame:
        """The horizon after the end of `data`, or of the data that the run was trained on."""
        return forecast(self, self.recent(data), level)

    def recent(self, data: pd.DataFrame | Series | None) -> Task:
        """The rows that a forecast starts from."""
        if data is None:
            return replace(self.task_on(self.bundle.recent), first_row=self.bundle.rows_before)
        if isinstance(data, pd.DataFrame):
            data = read_frame(data, self.config({"dataset.path": "DataFrame"}).dataset)
        return self.task_on(data)

    @cached_property
    def bundle(self) -> Bundle:
        if is_outdated(self.result.code):
            say(f"{self.folder} was made by older model code; its weights are used with today's.")
        return Bundle.read(self.folder)

    def config(self, overrides: Settings | None = None) -> RunConfig:
        """The run's own settings. Naming a path makes its dataset that file, read like the first one."""
        result, overrides = self.result, overrides or {}
        stored = (
            result.settings
            | result.source
            | {"trainer.device": "auto", "score_test": result.test is not None}
        )
        if "dataset.path" in overrides and "dataset.path" not in result.source:
            stored = {key: value for key, value in stored.items() if key not in result.source} | {
                "dataset": "file"
            }
        config = restore(self.tree, stored | overrides)
        for key in overrides.keys() - restore(self.tree, stored).all_settings.keys():
            raise unknown_setting(key, config.all_settings.keys() - {key})
        changed = {k: v for k, v in overrides.items() if k.startswith("trainer.") and k in config.settings}
        return replace(config, variant=result.variant | changed)

    def read(self, overrides: Settings) -> Series:
        return Tasks().series(self.config(overrides))

    def task_on(self, series: Series, borders: Borders = (0, 0, 0)) -> Task:
        """The run's columns, matched by name, on the run's own scale."""
        data, trained = self.result.data, self.bundle.recent
        for name in data.columns:
            if name not in series.columns:
                others = [column for column in series.columns if column not in data.columns]
                hint = did_you_mean(name, others) if others else ""
                raise UserError(
                    f"The run reads the column '{name}', which {series.label} lacks. {hint}".strip()
                )
        if str(series.step) != str(trained.step):
            raise UserError(
                f"The run's rows are {trained.step} apart, and those of {series.label} {series.step}."
            )
        if series.times is not None and trained.times is not None:
            if (series.times.tz is None) != (trained.times.tz is None):
                raise UserError(
                    f"Of the run's data and {series.label}, only one has a time zone. "
                    "Save both alike, or name the zone with dataset.timezone."
                )
            if trained.times.tz is not None:
                series = replace(series, times=series.times.tz_convert(trained.times.tz))
        options = self.config().data
        count = len(data.columns) - len(set(map(str, np.atleast_1d(options.known))))
        channels, known = data.columns[:count], data.columns[count:]
        return Task(series, options, channels, data.targets, known, borders, self.bundle.scaler)

    def experiment(self, task: Task, overrides: Settings | None = None) -> Experiment:
        """The trained model, ready to run on `task`."""
        experiment = Experiment(Job(self.config({"trainer.precision": "fp32"} | (overrides or {})), task))
        self.bundle.load_into(experiment.model.eval())
        return experiment
