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


class Tasks:
    """Reads each dataset once, however many cells use it."""

    def __init__(self, given: Series | None = None) -> None:
        self._given = given
        self._series: dict[str, Series] = {}
        self._tasks: dict[str, Task] = {}

    def __call__(self, config: RunConfig) -> Task:
        source = repr((config.dataset, config.data_dir))
        if source not in self._series:
            self._series[source] = self._given or read_series(config.dataset, config.data_dir)
            for note in self._series[source].notes:
                say(note)
        key = repr((source, config.data, config.features))
        if key not in self._tasks:
            self._tasks[key] = Task.of(self._series[source], config.data, config.features)
        return self._tasks[key]
