"""From a config to its data."""

from pathlib import Path
from typing import Any

import pandas as pd

from tsbench.config.schema import RunConfig
from tsbench.core.panel import Panel
from tsbench.data.prepared import PreparedData
from tsbench.errors import UserError
from tsbench.progress import say
from tsbench.runs.code import Fingerprints
from tsbench.runs.components import create

Frame = pd.DataFrame | pd.Series


def read_panel(config: RunConfig, frame: Frame | None = None) -> Panel:
    return _read_panel(config, frame).block()


def _read_panel(config: RunConfig, frame: Frame | None) -> Panel:
    """`frame` stands in for the file, and is read with the same options."""
    dataset = config.dataset
    if frame is not None:
        options = dict(dataset.options)
        return _as_panel(frame, "data=", label=options.pop("path"), **options)
    if not str(dataset.target).startswith("tsbench."):
        Fingerprints().of([dataset])  # so that a file edited since this process imported it is imported again
    loaded = create(dataset, data_dir=Path(config.data_dir).expanduser())
    if isinstance(loaded, Panel):
        return loaded
    return _as_panel(loaded, f"What {dataset.target} returns", label=dataset.name)


def _as_panel(data: object, origin: str, **options: Any) -> Panel:
    from tsbench.data.reading import from_frame  # benchmarks do without the reader

    if isinstance(data, pd.Series):
        data = data.to_frame("value" if data.name is None else data.name)
    if not isinstance(data, pd.DataFrame):
        raise UserError(f"{origin} must be a pandas DataFrame or Series, not {type(data).__name__}.")
    return from_frame(data, **options)


class Datasets:
    """Reads and prepares each dataset once, however many runs use it."""

    def __init__(self, frame: Frame | None = None) -> None:
        self._frame = frame
        self._panels: dict[str, Panel] = {}
        self._prepared: dict[str, PreparedData] = {}

    def panel(self, config: RunConfig) -> Panel:
        key = repr((config.dataset, config.data_dir))
        if key not in self._panels:
            self._panels[key] = read_panel(config, self._frame)
            for note in self._panels[key].notes:
                say(note)
        return self._panels[key]

    def prepared(self, config: RunConfig) -> PreparedData:
        key = repr((config.dataset, config.data_dir, config.data, config.features))
        if key not in self._prepared:
            self._prepared[key] = PreparedData.of(self.panel(config), config.data, config.features)
        return self._prepared[key]
