"""A data set as every source delivers it."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from tsbench.core.step import Step
from tsbench.core.task import Borders
from tsbench.errors import UserError, did_you_mean


@dataclass(frozen=True, eq=False)
class Series:
    """Where each series of a panel lies. Its rows are consecutive steps, after those of the one before."""

    ids: tuple[str, ...]
    starts: np.ndarray  # the step of the panel's grid at which each begins; 0 for all without dates
    lengths: np.ndarray
    starts_in_block: np.ndarray | None = None  # where a time column without dates lines the series up
    is_implied: bool = False  # the file's id column holds one name, which a block's columns leave out
    named_by: tuple[str, ...] = ()  # the columns of a long file that hold the ids

    @cached_property
    def offsets(self) -> np.ndarray:
        """[series + 1]: each one's first row among the values, then the number of all rows."""
        return np.cumulative_sum(self.lengths, include_initial=True)

    @property
    def ends(self) -> np.ndarray:
        return self.starts + self.lengths

    def steps(self) -> np.ndarray:
        """Each row's step of the grid."""
        return np.arange(self.offsets[-1]) + np.repeat(self.starts - self.offsets[:-1], self.lengths)


@dataclass(frozen=True, eq=False)
class IntegerTime:
    """A time column of whole numbers."""

    first: np.ndarray  # of each series; a block has one. Counted back from the last where times are skipped
    stride: int


@dataclass(frozen=True, eq=False)
class Panel:
    """Values on one regular time grid: a block with a row for each step, or series one after another."""

    values: np.ndarray  # [rows, columns] float64 in original units, oldest first; NaN where not observed
    columns: tuple[str, ...]
    times: pd.DatetimeIndex | None  # of each step of the grid; None without dates
    step: Step
    label: str  # the benchmark's name, or the file's
    borders: Borders | None = None  # a benchmark's fixed ends of training, validation and test
    notes: tuple[str, ...] = ()  # what the reader understood, left out or suspects
    series: Series | None = None  # None for a block
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # such a column holds positions
    integer_time: IntegerTime | None = None

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same data, however the file was saved."""
        digest = hashlib.sha256(json.dumps(self.columns).encode())
        digest.update(np.ascontiguousarray(self.values).data)
        if self.times is not None:
            digest.update(self.times.as_unit("us").to_numpy("int64").tobytes())
        if self.series is not None:
            digest.update(json.dumps([self.series.ids, self.series.starts.tolist()]).encode())
            digest.update(self.series.lengths.astype(np.int64).tobytes())
        if self.categories:
            digest.update(json.dumps(dict(self.categories), sort_keys=True).encode())
        return digest.hexdigest()[:16]

    def block(self) -> "Panel":
        """With a column for each series, or `SERIES/COLUMN` for each of its columns that has a value."""
        if (series := self.series) is None:
            return self
        if series.starts_in_block is not None:
            series = replace(series, starts=series.starts_in_block)
        rows = int(series.ends.max()) if self.times is None else len(self.times)
        values = np.full((rows, len(series.ids), len(self.columns)), np.nan)
        values[series.steps(), np.repeat(np.arange(len(series.ids)), series.lengths)] = self.values
        wide, names = values.reshape(rows, -1), self.names_in_block(self.columns)
        labels = zip(names, self.columns * len(series.ids), strict=True)
        categories = {name: self.categories[column] for name, column in labels if column in self.categories}
        if not (observed := ~np.isnan(wide).all(axis=0)).all():
            wide, names = wide.compress(observed, axis=1), tuple(compress(names, observed))
        if counted := self.integer_time:
            last = (counted.first + (series.lengths - 1) * counted.stride).max(keepdims=True)
            counted = replace(counted, first=last - (rows - 1) * counted.stride)
        return replace(
            self, values=wide, columns=names, series=None, categories=categories, integer_time=counted
        )

    def names_in_block(self, columns: Sequence[str]) -> tuple[str, ...]:
        if self.series is None or self.series.is_implied:
            return tuple(columns)
        if len(columns) == 1:
            return self.series.ids
        return tuple(f"{name}/{column}" for name in self.series.ids for column in columns)

    def later_times(self, count: int) -> pd.DatetimeIndex:
        """The steps that follow the grid."""
        assert self.times is not None
        return self.step.after(self.times, count)

    @property
    def zone(self) -> str:
        return "" if self.times is None or self.times.tz is None else str(self.times.tz)

    def positions(self, names: list[str]) -> list[int]:
        by_name = {name: position for position, name in enumerate(self.columns)}
        return [by_name[name] for name in names]

    def columns_named(self, names: str | int | list[str | int], setting: str) -> list[str]:
        """The columns that the value of `setting` names."""
        wanted = [str(name) for name in (names if isinstance(names, list) else [names])]
        for name in wanted:
            if name not in self.columns:
                hint = did_you_mean(name, self.columns)
                raise UserError(f"{setting}: {self.label} has no column '{name}'. {hint}")
        return list(dict.fromkeys(wanted))
