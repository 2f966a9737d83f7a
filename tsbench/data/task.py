"""A series prepared for forecasting: which columns play which part, the split, and the scale."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tsbench.data.calendar import calendar_features, holiday_flags
from tsbench.data.options import DataOptions, Features
from tsbench.data.scaling import Scaler
from tsbench.data.series import Series
from tsbench.data.splits import Borders, find_borders
from tsbench.errors import UserError, did_you_mean
from tsbench.store.records import DataSummary

_COLUMNS_AT_ONCE = 64  # bounds the float64 temporaries on wide data


@dataclass(frozen=True, eq=False)
class Task:
    series: Series
    options: DataOptions
    channels: list[str]  # what a model reads and forecasts
    targets: list[str]  # the channels that are scored
    known: list[str]  # columns that join the calendar features
    borders: Borders
    scaler: Scaler  # for the channels, then the known columns
    first_row: int = 0  # without timestamps: how many rows of the data precede this series
    trained_rows: int = 0  # rows that a parent run has already learned from

    @classmethod
    def of(cls, series: Series, options: DataOptions, features: Features) -> "Task":
        known = named_columns(series, options.known, "dataset.known")
        others = [name for name in series.columns if name not in known]
        named = (
            others[-1:] if options.target is None else named_columns(series, options.target, "dataset.target")
        )
        if not named or set(named) & set(known):
            raise UserError("dataset.known must leave out the target: a known column needs no forecast.")
        channels, targets = named if features == "S" else others, others if features == "M" else named
        borders = find_borders(observed_rows(series, others), series.borders, options.split)
        training_rows = series.values[: borders[0], positions(series, channels + known)]
        for name, empty in zip(channels + known, np.isnan(training_rows).all(axis=0), strict=True):
            if empty:
                raise UserError(
                    f"Column '{name}' has no value in the {borders[0]:,} training rows. "
                    "Leave it out, change dataset.split, or use more rows."
                )
        return cls(series, options, channels, targets, known, borders, Scaler.fit(training_rows))

    @property
    def target_positions(self) -> list[int]:
        """Among the channels."""
        by_name = {name: position for position, name in enumerate(self.channels)}
        return [by_name[name] for name in self.targets]

    @property
    def target_scaler(self) -> Scaler:
        return self.scaler.select(self.target_positions)

    def original_targets(self, rows: slice) -> np.ndarray:
        return self.series.values[rows][:, positions(self.series, self.targets)]

    def has_targets(self, rows: slice) -> bool:
        return any(
            not np.isnan(self.series.values[rows, i]).all() for i in positions(self.series, self.targets)
        )

    def standardised(self) -> np.ndarray:
        """[channels + known, rows] in float32, NaN where missing."""
        columns = positions(self.series, self.channels + self.known)
        result = np.empty((len(columns), len(self.series.values)), np.float32)
        for first in range(0, len(columns), _COLUMNS_AT_ONCE):
            block = list(range(first, min(first + _COLUMNS_AT_ONCE, len(columns))))
            result[block] = (
                self.scaler.select(block).apply(self.series.values[:, [columns[i] for i in block]]).T
            )
        return result

    @cached_property
    def calendar(self) -> np.ndarray:
        """[rows, features], holidays included."""
        times, options = self.series.times, self.options
        if times is None:
            if options.holidays:
                raise UserError("dataset.holidays needs dates, and this data has no time column.")
            return np.empty((len(self.series.values), 0), np.float32)
        parts = [
            calendar_features(
                times, self.series.step.unit if options.calendar == "auto" else options.calendar
            )
        ]
        if options.holidays:
            parts.append(holiday_flags(times, options.holidays))
        return np.hstack(parts)

    @property
    def feature_count(self) -> int:
        return self.calendar.shape[1] + len(self.known)

    def ordinals(self) -> np.ndarray:
        if self.series.times is None:
            return self.first_row + np.arange(len(self.series.values))
        return self.series.step.ordinals(self.series.times)

    @cached_property
    def summary(self) -> DataSummary:
        return DataSummary(
            label=self.series.label,
            fingerprint=self.series.fingerprint,
            columns=self.channels + self.known,
            targets=self.targets,
            borders=list(self.borders),
            step=str(self.series.step),
            period=self.series.step.period,
        )


def positions(series: Series, names: list[str]) -> list[int]:
    by_name = {name: position for position, name in enumerate(series.columns)}
    return [by_name[name] for name in names]


def observed_rows(series: Series, channels: list[str]) -> int:
    """The rows up to the last observation. Any later ones hold only what is known in advance."""
    missing = np.isnan(series.values)[:, positions(series, channels)].all(axis=1)
    return len(missing) - int(missing[::-1].argmin())


def named_columns(series: Series, names: str | int | list[str | int], setting: str) -> list[str]:
    wanted = [str(name) for name in (names if isinstance(names, list) else [names])]
    for name in wanted:
        if name not in series.columns:
            raise UserError(
                f"{setting}: {series.label} has no column '{name}'. {did_you_mean(name, series.columns)}"
            )
    return list(dict.fromkeys(wanted))
