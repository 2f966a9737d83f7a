"""A panel prepared for forecasting."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tsbench.core.panel import Panel, Series
from tsbench.core.step import Unit
from tsbench.core.task import SPLIT_NAMES, Task
from tsbench.data import layout
from tsbench.data.calendar import calendar_features, holiday_flags
from tsbench.data.options import Backtest, Calendar, DataOptions, Features
from tsbench.data.roles import Roles, is_one_block
from tsbench.data.scaling import Scaler
from tsbench.data.splits import Extent, Splits
from tsbench.data.traits import Traits, never_negative
from tsbench.errors import UserError, listed

_COLUMNS_AT_ONCE = 64  # bounds the float64 temporaries on wide data
_SHORT = 2000  # rows; shorter files gain from the windows at their edges


@dataclass(frozen=True, eq=False)
class PreparedData:
    """A panel with a part for each column, its splits and its scale."""

    panel: Panel
    options: DataOptions
    roles: Roles
    splits: Splits
    scaler: Scaler  # for the channels, then the known columns
    traits: Traits
    fingerprint: str = ""  # of the data as it was read
    first_row: int = 0  # without timestamps: how many rows of the data precede this panel
    scale: str = ""  # see Task.scale

    @classmethod
    def of(
        cls,
        panel: Panel,
        options: DataOptions,
        features: Features,
        backtest: Backtest,
        horizon: int,
        test_stride: int = 1,
    ) -> "PreparedData":
        """Only a backtest depends on `horizon`. Series are padded, and so is a short block of the user's."""
        panel = panel.block() if is_one_block(panel, options, features) else panel
        fingerprint, roles = panel.fingerprint, Roles.of(panel, options, features)
        panel = layout.ending_together(panel, roles.targets)
        ends = layout.observed_ends(panel, roles.targets)
        end = rows = int(ends.max())
        if panel.series and panel.times is None:
            rows = int(np.median(end - panel.series.starts))
        padded = panel.series is not None or (rows < _SHORT and not options.benchmark)
        extent = Extent(end, rows, ends.size, options.season or panel.step.period, panel.times is not None)
        splits = Splits.of(extent, panel.borders, options, backtest, horizon, padded)
        splits = replace(splits, test_stride=test_stride)
        if panel.series is None and (late := _without_training_rows(panel, roles, splits.borders[0])):
            if roles.channels != roles.targets or late[-1] in roles.known or options.benchmark:
                raise UserError(
                    f"Column '{late[-1]}' has no value in the {splits.borders[0]:,} training rows. "
                    "Leave it out, change dataset.split, or use more rows."
                )
            panel = layout.as_series(panel, roles.channels, roles.known)
            roles, splits = Roles([layout.VALUE], [layout.VALUE], roles.known), replace(splits, padded=True)
        traits = Traits.of(panel, options, roles.targets, roles.known, splits.borders[0])
        scaler = fit_scaler(panel, roles, traits, splits.borders[0])
        return cls(panel, options, roles, splits, scaler, traits, fingerprint)

    def side_by_side(self, model: str) -> "PreparedData":
        """For a model that mixes channels: series of one column each, as the columns of a block."""
        if self.panel.series is None or len(self.panel.columns) > 1:
            return self
        remedy = "Choose a model that treats each channel alone, such as auto, ridge or patchtst."
        if self.panel.times is None and np.ptp(self.series.starts):
            raise UserError(f"{model} mixes channels, and no dates line these series up. {remedy}")
        series, border = self.series, self.splits.borders[0]
        if series.starts.max() >= min(border, series.ends.min()):
            late, early = series.ids[series.starts.argmax()], series.ids[series.ends.argmin()]
            reason = "the training rows" if series.starts.max() >= border else f"'{early}' has ended"
            raise UserError(f"{model} mixes channels, and '{late}' starts only after {reason}. {remedy}")
        names = list(series.ids)
        traits = replace(self.traits, never_negative=series.ids if self.traits.never_negative else ())
        block, roles = self.panel.block(), Roles(names, names, [])
        return replace(self, panel=block, roles=roles, scaler=self.scaler[None, :, 0], traits=traits)

    def until(self, row: int) -> "PreparedData":
        """For a fit on the steps before `row`, with the channels scaled by those steps."""
        channels = np.s_[:, : len(self.channels)]
        scaler = self.scaler.updated(channels, fit_scaler(self.panel, self.roles, self.traits, row)[channels])
        positive = never_negative(self.panel, list(self.traits.never_negative), row)
        return replace(self, scaler=scaler, traits=replace(self.traits, never_negative=positive))

    def task(self, dataset: str, features: str, lookback: int, horizon: int) -> Task:
        panel, options = self.panel, self.options
        if self.splits.padded and panel.series is None and lookback > self.end:
            raise UserError(f"The data has {self.end:,} rows, fewer than lookback={lookback}.")
        return Task(
            dataset=dataset,
            label=panel.label,
            fingerprint=self.fingerprint,
            zone=panel.zone,
            step=str(panel.step),
            period=self.traits.period,
            features=features,
            targets=panel.names_in_block(self.targets),
            past_inputs=tuple(sorted(set(self.channels) - set(self.targets))),
            known=tuple(sorted(self.roles.known)),
            holidays=options.holidays or "",
            columns=tuple(self.roles.columns),
            lookback=lookback,
            horizon=horizon,
            borders=self.splits.borders,
            folds=self.splits.folds(lookback, horizon),
            scale=self.scale,
            train_fraction=options.train_fraction,
            noise=options.noise,
            mask=options.mask,
            noise_seed=options.noise_seed if options.noise or options.mask else 0,
            backtest=str(self.splits.backtest),
            test_stride=self.splits.test_stride,
        )

    @property
    def channels(self) -> list[str]:
        return self.roles.channels

    @property
    def targets(self) -> list[str]:
        return self.roles.targets

    @cached_property
    def series(self) -> Series:
        return layout.series_of(self.panel)

    @cached_property
    def ends(self) -> np.ndarray:
        """[series, targets]: the step after the last observation."""
        return layout.observed_ends(self.panel, self.targets)

    @property
    def end(self) -> int:
        """The step after the last observation of any target. Later rows hold what is known in advance."""
        return int(self.ends.max())

    @property
    def typical_rows(self) -> int:
        """How many training rows the median series has."""
        rows = np.minimum(self.series.ends, self.splits.borders[0]) - self.series.starts
        return int(np.median(rows[rows > 0])) if (rows > 0).any() else 0

    @cached_property
    def target_positions(self) -> list[int]:
        """Among the channels."""
        by_name = {name: position for position, name in enumerate(self.channels)}
        return [by_name[name] for name in self.targets]

    @cached_property
    def target_scaler(self) -> Scaler:
        return self.scaler[:, self.target_positions]

    def check_truth(self, lookback: int) -> None:
        borders, series = self.splits.borders, list(layout.pieces(self.panel, self.targets))
        firsts = (1 if self.splits.padded else lookback, *borders)
        for name, first, stop in zip(SPLIT_NAMES.values(), firsts, borders, strict=False):
            parts = (values[max(1, first - start) : max(0, stop - start)] for values, start in series)
            if first < stop and all(np.isnan(part).all() for part in parts):
                raise UserError(f"The {name} split has no true value to score. Change dataset.split.")

    def notes(self) -> list[str]:
        """What a reader of the scores should know of the data."""
        notes, flat = [], self.target_scaler.is_flat.ravel()
        if self.traits.period > 1 and self.panel.step.period == 1 and not self.options.season:
            notes.append(
                f"The training rows show a season of {self.traits.period} steps; dataset.season sets it."
            )
        if flat.any():
            names = np.array(self.panel.names_in_block(self.targets))[flat]
            effect = "have no scale for" if flat.all() else "leave out"
            notes.append(f"Standardised scores {effect} {listed(names)}, absent or constant in training.")
        return notes

    def standardised(self, names: list[str], centred: bool = True) -> np.ndarray:
        """[columns, rows] in float32, NaN where missing."""
        by_name = {name: position for position, name in enumerate(self.roles.columns)}
        result = np.empty((len(names), len(self.panel.values)), np.float32)
        for first in range(0, len(names), _COLUMNS_AT_ONCE):
            some = names[first : first + _COLUMNS_AT_ONCE]
            scaler = self.scaler[:, [by_name[name] for name in some]]
            means = scaler.mean if centred else np.zeros_like(scaler.mean)
            parts = zip(layout.pieces(self.panel, some), self.series.offsets, means, scaler.std, strict=False)
            for (values, _), row, mean, std in parts:
                result[first : first + len(some), row : row + len(values)] = ((values - mean) / std).T
        return result

    def known_features(self) -> np.ndarray:
        """[features, rows]: each known column, or a flag for each of its categories. NaN where missing."""
        parts = [np.empty((0, len(self.panel.values)), np.float32)]
        for name in self.roles.known:
            if name not in self.traits.categories:
                parts.append(self.standardised([name]))
                continue
            column, labels = self.panel.values[:, self.panel.columns.index(name)], self.panel.categories[name]
            positions = [
                labels.index(each) if each in labels else -1 for each in self.traits.categories[name]
            ]
            parts.append(np.where(np.isnan(column), np.nan, column == np.c_[positions]).astype(np.float32))
        return np.vstack(parts)

    @cached_property
    def calendar(self) -> np.ndarray:
        """[steps, features], holidays included."""
        times, options = self.panel.times, self.options
        if times is None:
            if options.holidays:
                raise UserError("dataset.holidays needs dates, and this data has no time column.")
            return np.empty((int(self.series.ends.max()), 0), np.float32)
        parts = [calendar_features(times, self.calendar_unit(options.calendar))]
        if options.holidays:
            parts.append(holiday_flags(times, options.holidays))
        return np.hstack(parts)

    def calendar_unit(self, setting: Calendar) -> Unit:
        """What a value of dataset.calendar means on this data."""
        if self.panel.times is None:
            return "none"
        return self.panel.step.unit if setting == "auto" else setting

    @property
    def known_count(self) -> int:
        """How many features the known columns make."""
        return sum(len(self.traits.categories.get(name, [name])) for name in self.roles.known)

    def ordinals(self) -> np.ndarray:
        """Each step's number since a fixed date."""
        if self.panel.times is None:
            return self.first_row + np.arange(self.series.ends.max())
        return self.panel.step.ordinals(self.panel.times)

    def counts_at(self, series: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The times of data without dates: the file's whole numbers, or else each series' count of rows."""
        rows, time = steps - self.series.starts[series], self.panel.integer_time
        return self.first_row + rows if time is None else time.first[series] + rows * time.stride

    def ordinal_shifts(self) -> np.ndarray:
        """What each series adds to the ordinals. Without dates, each counts its own rows."""
        if self.panel.series is None or self.panel.times is not None:
            return np.zeros(len(self.series.ids), np.int64)
        time = self.panel.integer_time
        return (0 if time is None else time.first // time.stride) - self.series.starts


def fit_scaler(panel: Panel, roles: Roles, traits: Traits, rows: int) -> Scaler:
    """From the first `rows` steps. Static attributes tell series apart, so those share one scale."""
    series = [(values, max(0, rows - start)) for values, start in layout.pieces(panel, roles.columns)]
    scaler = Scaler.fit(series)
    if static := [roles.columns.index(name) for name in traits.static]:
        attributes = scaler.mean[[count > 0 for _, count in series]][:, static]
        scaler = scaler.updated(np.s_[:, static], Scaler.fit([(attributes, len(attributes))]))
    return scaler


def _without_training_rows(block: Panel, roles: Roles, rows: int) -> list[str]:
    is_empty = np.isnan(block.values[: max(0, rows)]).all(axis=0)[block.positions(roles.columns)]
    return [name for name, empty in zip(roles.columns, is_empty, strict=True) if empty and rows > 0]
