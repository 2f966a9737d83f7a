"""The table of results that every report is made from: one line a run, and from it one line a cell.

Both have the column `table`, a column of text for each level of the layout, and
    status    of `STATUSES`
    task      what was scored; `inputs`, the known inputs and scored quantiles, sets a place's tasks apart
    key       the `Method`; `position` is its place in its table
    record    the run's, or that of a cell's lowest seed
    mean:mse  and so for each metric; also the fields of `Cost` and `NAIVE_ERRORS`
Cells add `seeds`, `folders`, `average`, and `std:`, `rank:` and `gain:` for each metric.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from tsbench.conf import BUILT_IN, read_yaml
from tsbench.core.metrics import BUILT_IN_METRICS, OF_QUANTILES, Metric
from tsbench.core.result import Cost, Failure, Result, Runs
from tsbench.core.spec import RunSpec
from tsbench.core.task import SPLIT_NAMES, Split
from tsbench.reporting.methods import with_methods
from tsbench.reporting.numbers import natural, setting_text
from tsbench.reporting.options import METHOD, Layout, Options
from tsbench.reporting.selection import shown_value
from tsbench.reporting.tasks import FIELDS, describe, fields_set_by, values_of
from tsbench.reporting.versions import Versions, lineage_of

# A cell has the first of these that any of its runs has. Only an average is "incomplete".
STATUSES = pd.CategoricalDtype(
    ["ok", "failed", "val only", "missing", "incomplete", "reference", "published"], ordered=True
)
AVERAGE = "average"  # a value of the level "horizon"
BASELINES = {"naive": "naive_mse", "seasonal naive": "seasonal_naive_mse"}  # their MSE
SEASONAL_NAIVE = {name: f"seasonal_naive_{name}" for name in ("mse", "mase", "original_mae")}  # by metric
NAIVE_ERRORS = ["naive_mse", *SEASONAL_NAIVE.values()]
COSTS = [field.name for field in fields(Cost)]
Cell = dict[Any, Any]  # a line of `Results.cells`


@dataclass(frozen=True)
class Results:
    """The runs and the cells of one or more tables, and how they are to be shown."""

    options: Options
    layout: Layout
    split: Split
    metrics: list[Metric]
    runs: pd.DataFrame
    cells: pd.DataFrame
    notes: dict[str, list[str]]  # by table: what was left out, merged or added on the way here

    @property
    def errors(self) -> str:
        """For titles. Runs that failed, or that have score_test=false, must not pass for tested ones."""
        return f"{SPLIT_NAMES[self.split]} errors" if (self.runs["status"] == "ok").any() else "errors"

    @property
    def yardsticks(self) -> tuple[Metric, dict[str, str]]:
        """The metric in which a cell may lose to the naive forecasts, and the columns of their errors."""
        first, scored = self.metrics[0], self.runs[self.runs["status"] == "ok"]
        column = None if first.standardised else SEASONAL_NAIVE.get(first.name)
        if column and scored[column].notna().all():
            return first, {"seasonal naive": column}
        return BUILT_IN_METRICS["mse"], BASELINES

    def tables(self) -> Iterator[tuple[str, "Results"]]:
        """Each table's heading and its part of the results, with the cells in reading order."""
        cells = dict(iter(self.in_order(self.cells, self.layout.levels).groupby("table", sort=False)))
        for heading, runs in self.runs.groupby("table", sort=False):
            names = shown_metrics(runs["record"], self.options)
            metrics = [metric for metric in self.metrics if metric.name in names]
            yield str(heading), replace(self, metrics=metrics, runs=runs, cells=cells[heading])

    def in_order(self, cells: pd.DataFrame, levels: Sequence[str]) -> pd.DataFrame:
        def position(values: pd.Series) -> pd.Series:
            if values.name == "position":
                return values
            ordered = sorted(values.unique(), key=lambda text: (_asked(self.options, text), natural(text)))
            return values.map({text: index for index, text in enumerate(ordered)})

        by = ["position" if level == METHOD else level for level in levels]
        return cells.sort_values(by, key=position, kind="stable")

    def shown_cells(self) -> pd.DataFrame:
        return self.cells[self.cells["average"]] if self.layout.averages_only else self.cells

    def by_horizon(self) -> "Results":
        """Without the averages, for what holds only of single tasks."""
        layout = replace(self.layout, averages_only=False)
        return replace(self, layout=layout, cells=self.cells[~self.cells["average"]])

    def heading(self, level: str, value: str) -> str:
        """A value with its setting's name, unless it speaks for itself."""
        if f"{level}={value}" in self.options.names:
            return self.options.names[f"{level}={value}"]
        plain = level == METHOD or (level == "dataset" and self.layout.is_nested)
        return (
            self.options.name(value)
            if plain or value in (AVERAGE, "")
            else f"{self.options.name(level)} {self.options.name(value)}"
        )

    def texts(self, lines: pd.DataFrame, levels: Sequence[str]) -> list[str]:
        """What each line is called, going by these levels."""
        values = lines[list(levels)].to_numpy()
        return [", ".join(filter(None, map(self.heading, levels, line))) for line in values]


def shown_metrics(runs: Iterable[RunSpec], options: Options) -> list[str]:
    """Unless they are named: those for the user's own data, then those of benchmarks and published values."""
    if not options.chooses_metrics:
        return list(dict.fromkeys(options.metrics))
    is_own = [not (options.published or run.settings.get("dataset.benchmark", True)) for run in runs]
    own = read_yaml(BUILT_IN / "dataset/_own.yaml")["presets"]["metrics"] if any(is_own) else []
    return own if all(is_own) else [*own, "mse", "mae"]


def run_table(
    runs: Runs, options: Options, layout: Layout, split: Split, metrics: Sequence[Metric], versions: Versions
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """One line for each run that counts, and each table's notes."""
    frame = pd.DataFrame([_line(*item, split, metrics, versions) for item in runs.records.items()])
    frame["status"] = frame["status"].astype(STATUSES)
    numbers = [*(f"mean:{metric.name}" for metric in metrics), *COSTS, *NAIVE_ERRORS]
    frame[numbers] = frame.reindex(columns=numbers).astype(float)
    for level in set(layout.levels) - {METHOD}:
        frame[level] = [setting_text(shown_value(record, level)) for record in frame["record"]]

    free = {name for level in layout.levels for name in fields_set_by(level)}
    free |= {"lookback", "features"} if layout.across_datasets else set()  # ILI has a lookback of its own
    fixed = [name for name in FIELDS if name not in free]
    tasks = sorted(set(frame["task"]), key=lambda task: (_asked(options, task.label), values_of(task, fixed)))
    with_set_lookback = {run.task for run in frame["record"] if not run.chooses_lookback}
    headings = describe(tasks, fixed, choosing=set(tasks) - with_set_lookback)
    frame["table"] = frame["task"].map(headings)

    tables, notes = [], {}
    for heading in dict.fromkeys(headings.values()):
        own = _with_details(frame[frame["table"] == heading], layout, free - {"horizon"})
        own, notes[heading] = with_methods(own, layout, options)
        tables.append(_with_positions(own, options))
    return pd.concat(tables, ignore_index=True), notes


def _line(
    folder: Path, record: Result | Failure, split: Split, metrics: Sequence[Metric], versions: Versions
) -> dict[str, Any]:
    version = versions.of(record)
    levels = any(metric.name in OF_QUANTILES for metric in metrics) and record.settings.get("quantiles", [])
    line: dict[str, Any] = {
        "folder": folder,
        "record": record,
        "task": record.task,
        "inputs": f"{record.task.known} {record.task.holidays} {levels}",
        "run_seed": record.seed,
        "age": -record.last_run,
        "lineage": lineage_of(record),
        "code": version.label,
        "last_run": version.last_run,  # of its version
        "outdated": False,
    }
    if isinstance(record, Failure):
        return line | {"status": "failed"}
    if (scores := record.scores(split)) is None:
        return line | {"status": "val only"}
    line |= {f"mean:{metric.name}": metric.value(scores) for metric in metrics}
    line |= {name: getattr(scores, name) for name in NAIVE_ERRORS}
    return line | vars(record.cost) | {"status": "ok", "outdated": record.outdated}


def _with_details(runs: pd.DataFrame, layout: Layout, free: set[str]) -> pd.DataFrame:
    """Tasks that would stand in one place, as two files of one name would, are told apart in words."""
    levels = [level for level in layout.task_levels if level != "horizon"]
    named = next((level for level in levels if {"fingerprint", "backtest"} & set(fields_set_by(level))), None)
    if named:
        for _, namesakes in runs.groupby(levels)["task"]:
            details = describe(list(dict.fromkeys(namesakes)), sorted(free), briefly=True)
            runs.loc[namesakes.index, named] += [details[task] and f", {details[task]}" for task in namesakes]
    return runs


def _with_positions(runs: pd.DataFrame, options: Options) -> pd.DataFrame:
    keys = {
        name: (min(_asked(options, name), _asked(options, key.model)), key.sort_key(), -last_run)
        for name, key, last_run in runs[[METHOD, "key", "last_run"]].to_numpy()
    }
    positions = {name: index for index, name in enumerate(sorted(keys, key=keys.__getitem__))}
    return runs.assign(position=runs[METHOD].map(positions)).sort_values(["position", "status", "run_seed"])


def _asked(options: Options, text: str) -> int:
    """Its place in `order`, under its own name or its display name; after all of those if it has none."""
    name = text.partition(", ")[0]
    spellings = (text, name, options.names.get(name))
    places = (index for index, each in enumerate(options.order) if setting_text(each) in spellings)
    return next(places, len(options.order))
