"""From a config to its data."""

from pathlib import Path

import pandas as pd

from tsbench.config.registry import bind
from tsbench.config.schema import Component, RunConfig
from tsbench.data.reading import from_frame
from tsbench.data.series import Series
from tsbench.data.task import Task
from tsbench.errors import UserError
from tsbench.progress import say


def read_series(dataset: Component, data_dir: str) -> Series:
    loaded = bind(dataset, data_dir=Path(data_dir).expanduser())()
    if isinstance(loaded, pd.DataFrame):
        return from_frame(loaded, label=dataset.name)
    if not isinstance(loaded, Series):
        raise UserError(f"{dataset.target} must return a pandas DataFrame, not {type(loaded).__name__}.")
    return loaded


def read_frame(frame: pd.DataFrame, file: Component) -> Series:
    """With the reading options of `dataset=file`."""
    options = dict(file.options)
    return from_frame(frame, label=options.pop("path"), **options)


class Tasks:
    """Reads each dataset once, however many cells use it."""

    def __init__(self, frame: pd.DataFrame | None = None) -> None:
        self._frame = frame  # stands in for the file
        self._series: dict[str, Series] = {}
        self._tasks: dict[str, Task] = {}

    def series(self, config: RunConfig) -> Series:
        key = repr((config.dataset, config.data_dir))
        if key not in self._series:
            if self._frame is None:
                self._series[key] = read_series(config.dataset, config.data_dir)
            else:
                self._series[key] = read_frame(self._frame, config.dataset)
            for note in self._series[key].notes:
                say(note)
        return self._series[key]

    def __call__(self, config: RunConfig) -> Task:
        key = repr((config.dataset, config.data_dir, config.data, config.features))
        if key not in self._tasks:
            self._tasks[key] = Task.of(self.series(config), config.data, config.features)
        return self._tasks[key]
