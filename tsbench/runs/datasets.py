"""From a config to its data."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from tsbench.config.schema import RunConfig
from tsbench.core.panel import Panel
from tsbench.core.spec import AUTO, model_name
from tsbench.data.prepared import PreparedData
from tsbench.errors import UserError
from tsbench.progress import say
from tsbench.runs.code import Fingerprints
from tsbench.runs.components import create, load

Frame = pd.DataFrame | pd.Series | Panel
_MANY_SEASONS = 100


def read_panel(config: RunConfig, frame: Frame | None = None, is_newer: bool = False) -> Panel:
    """`frame` stands in for the file. It `is_newer` if it is read for a stored run."""
    dataset, data = config.dataset, config.data
    asked: dict[str, Any] = {"used": data.named_columns, "known": replace(data, target=None).named_columns}
    asked["is_newer"] = is_newer
    as_written = {"outliers": "keep", "absent": "missing"} if data.benchmark else {}  # as papers read a file
    unset = {key: value for key, value in as_written.items() if dataset.options.get(key, "") is None}
    dataset = replace(dataset, options=dataset.options | unset)
    if frame is not None:
        options = dataset.options | asked
        return _as_panel(frame, "data=", label=options.pop("path"), **options)
    if not str(dataset.target).startswith("tsbench."):
        Fingerprints().of([dataset])  # so that a file edited since this process imported it is imported again
    loaded = create(dataset, data_dir=Path(config.data_dir).expanduser(), **asked)
    return _as_panel(loaded, f"What {dataset.target} returns", label=dataset.name, **asked, **as_written)


def _as_panel(data: object, origin: str, **options: Any) -> Panel:
    if isinstance(data, Panel):
        return data
    if isinstance(data, pd.Series):
        data = data.to_frame("value" if data.name is None else data.name)
    if not isinstance(data, pd.DataFrame):
        raise UserError(f"{origin} must be a pandas DataFrame or Series, not {type(data).__name__}.")
    from tsbench.data.reading import from_frame  # benchmarks do without the reader

    return from_frame(data, **options)


class Datasets:
    """Reads and prepares each dataset once, however many runs use it."""

    def __init__(self, frame: Frame | None = None) -> None:
        self._frame = frame
        self._panels: dict[str, Panel] = {}
        self._prepared: dict[str, PreparedData] = {}

    def panel(self, config: RunConfig) -> Panel:
        key = repr((config.dataset, config.data_dir, config.data.target, config.data.known))
        if key not in self._panels:
            self._panels[key] = read_panel(config, self._frame)
            for note in self._panels[key].notes:
                say(note)
        return self._panels[key]

    def prepared(self, config: RunConfig) -> tuple[RunConfig, PreparedData]:
        """With the config's lookback filled in, where that follows from the data."""
        options, backtest = config.data, config.backtest
        horizon = 1 if backtest.origins is None else config.horizon
        how = options, config.features, backtest, horizon, config.test_stride
        key = repr((config.dataset, config.data_dir, how))
        if key not in self._prepared:
            panel = self.panel(config)
            _check_local_days(config, panel)
            self._prepared[key] = PreparedData.of(panel, *how)
        data = self._prepared[key]
        if data.panel.series and getattr(load(config.model), "mixes_channels", True):
            if f"{key} side by side" not in self._prepared:
                self._prepared[f"{key} side by side"] = data.side_by_side(model_name(config.settings))
            data = self._prepared[f"{key} side by side"]
        return _with_lookback(_with_profile(config, data), self._prepared[key]), data


def _with_profile(config: RunConfig, data: PreparedData) -> RunConfig:
    """On a benchmark of many seasons the profile is exact enough to keep without a second training."""
    is_long = config.data.benchmark and data.typical_rows >= _MANY_SEASONS * data.traits.period
    return config.with_values(profile=True) if config.profile == AUTO and is_long else config


def _with_lookback(config: RunConfig, data: PreparedData) -> RunConfig:
    """With null or auto, the task allows the longest, so that models which take less are ranked together."""
    if config.lookback:
        return config
    rows, reach = data.typical_rows, config.backtest.gap + config.horizon
    if config.all_settings["lookback"] is None and (context := config.declarations.get("model._context_")):
        # Without padding, the training rows must hold a whole window, and many for fine-tuning.
        share = 1 if config.all_settings.get("model.finetune", "none") == "none" else 2
        most = data.end if data.splits.padded else (rows - reach) // share
        return config.with_values(lookback=max(1, min(context, most)))
    longest = data.traits.longest_lookback(reach, rows if data.splits.padded else (rows - reach) // 3)
    by_rule = config.all_settings["lookback"] is None and not (config.searches or config.members_setting)
    lookback = min(longest, data.traits.lookback(reach, rows)) if by_rule else longest
    return replace(config, lookback=lookback, longest_lookback=longest)


def _check_local_days(config: RunConfig, panel: Panel) -> None:
    is_utc_by_default = panel.zone == "UTC" and not config.dataset.options.get("timezone")
    if config.data.holidays and is_utc_by_default and panel.step.is_sub_daily:
        raise UserError(
            f"The times of {panel.label} are in UTC, and holidays are local days. "
            "Name the zone, as in dataset.timezone=Australia/Melbourne; UTC is one too."
        )
