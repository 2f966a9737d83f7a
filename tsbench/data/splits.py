"""Which rows train, validate and test: three consecutive splits, or a backtest on the last origins."""

import math
from dataclasses import dataclass, replace

from tsbench.core.task import SPLIT_NAMES, Borders, Fold, Span, find_borders, training_rows
from tsbench.data.options import Backtest, DataOptions
from tsbench.errors import UserError

_VALIDATION_SHARE = 8  # a backtest validates on one in this many of the rows before it
_MAX_VALIDATION_VALUES = 2**20  # of a backtest; beyond that its validation origins lie further apart
_COSTLY_WINDOWS = 64  # that a costly model validates on in a backtest, unless the test has more
_SEASONS_TO_ALIGN = 240  # with fewer, origins that are whole seasons apart are too few to learn from


@dataclass(frozen=True)
class Extent:
    """What the splits need to know of the data."""

    end: int  # the step after the last observation
    rows: int  # of a typical series: `end`, unless series without dates differ in length
    series: int  # that are scored
    period: int
    has_dates: bool


@dataclass(frozen=True)
class Splits:
    """The borders on the grid of time steps, and the origins between them."""

    borders: Borders
    backtest: Backtest
    train_fraction: float = 1.0
    padded: bool = False  # whether training windows may reach before a series' start and past the border
    val_stride: int = 1
    aligned: bool = False  # whether every validation and test origin lies at one phase of the season
    test_stride: int = 1  # of three consecutive splits: the steps between the origins that are scored

    @classmethod
    def of(
        cls,
        extent: Extent,
        fixed: Borders | None,
        options: DataOptions,
        backtest: Backtest,
        horizon: int,
        padded: bool,
    ) -> "Splits":
        before = extent.end - extent.rows
        if backtest.origins is None:
            train, val, test = (before + row for row in find_borders(extent.rows, fixed, options.split))
            if train == val:
                raise UserError("The validation split has no rows. Change dataset.split, or use more rows.")
            return cls((train, val, test), backtest, options.train_fraction, padded)
        reach, stride = backtest.gap + horizon, backtest.stride or horizon
        first = extent.end - reach - (backtest.origins - 1) * stride if backtest.origins else extent.end
        if (rows := first - before) < 3:
            tested = f"backtest.origins={backtest.origins} takes {extent.end - first:,}, and " * bool(
                backtest.origins
            )
            raise UserError(f"The data has {extent.rows:,} rows; {tested}training and validation need 3.")
        if reach > extent.rows:
            raise UserError(
                f"horizon={horizon} is longer than the data's {extent.rows:,} rows. Give a shorter one."
            )
        size = max(reach, rows // _VALIDATION_SHARE)
        size = min(size, rows // 3) if padded else size
        period = extent.period
        aligned = extent.has_dates and period > 1 and stride % period == 0
        aligned &= rows >= _SEASONS_TO_ALIGN * period
        apart = math.ceil(max(1, size - reach) * extent.series * horizon / _MAX_VALIDATION_VALUES)
        if aligned:
            apart = period * math.ceil(apart / period)
            size = period * math.ceil(size / period)
        else:
            apart = coprime_with(period, apart)
        borders = first - size, first, extent.end
        return cls(borders, replace(backtest, stride=stride), options.train_fraction, padded, apart, aligned)

    @property
    def is_update(self) -> bool:
        """An update scores its parent's weights on the new rows, which stand for both later splits."""
        return self.borders[0] == self.borders[1]

    def training_rows(self, lookback: int) -> int:
        return training_rows(self.borders, min(lookback, self.borders[0]), self.train_fraction)

    def folds(self, lookback: int, horizon: int) -> tuple[Fold, ...]:
        """Inputs may reach back over a border; targets never do."""
        (train, val, test), backtest = self.borders, self.backtest
        reach = backtest.gap + horizon
        if self.is_update:
            new = train, max(train + 1, test - reach + 1), self.val_stride
            return (Fold(self.training_span(train, lookback, horizon), new, new),)
        self._check(lookback, horizon)
        training = self.training_span(self.training_rows(lookback), lookback, horizon)
        validation: Span = train, max(train + 1, val - reach + 1)
        validation += (self.val_stride,) * (self.val_stride > 1)
        if backtest.origins is None:
            stride = (self.test_stride,) * (self.test_stride > 1)
            return (Fold(training, validation[:2] + stride, (val, test - reach + 1, *stride)),)
        origins = range(val, test - reach + 1, backtest.stride or horizon) if backtest.origins else range(0)
        size = backtest.refit_every or len(origins) or 1
        groups = [origins[first : first + size] for first in range(0, len(origins), size)]
        tests = [
            Fold(self.training_span(each[0], lookback, horizon), test=(each[0], each[-1] + 1, each.step))
            for each in groups
        ]
        return Fold(training, validation), *tests

    def training_span(self, rows: int, lookback: int, horizon: int) -> Span:
        """The origins of the windows that learn from the first `rows` steps."""
        gap = self.backtest.gap
        return (1, rows - gap) if self.padded else (lookback, rows - gap - horizon + 1)

    def affordable(self, origins: range, series: int, period: int) -> range:
        """The validation origins for a costly model. Those of a backtest would far outnumber its test's."""
        if self.backtest.origins is None:
            return origins
        wanted = max(self.backtest.origins, math.ceil(_COSTLY_WINDOWS / series))
        return origins[:: coprime_with(period, math.ceil(len(origins) / wanted))]

    def earlier(self, blocks: int) -> "Splits":
        """With a validation block of the same size that many blocks earlier, and no test."""
        train, val, _ = self.borders
        shift, backtest = blocks * (val - train), replace(self.backtest, origins=0)
        return replace(self, borders=(train - shift, val - shift, val - shift), backtest=backtest)

    def _check(self, lookback: int, horizon: int) -> None:
        gap, is_backtest = self.backtest.gap, self.backtest.origins is not None
        window = f"lookback {lookback} + {f'gap {gap} + ' * bool(gap)}horizon {horizon}"
        needs = [gap + 2, gap + 1] if self.padded else [lookback + gap + horizon, gap + horizon]
        needs += [0 if self.backtest.origins == 0 else gap + horizon]
        sizes = [end - start for start, end in zip((0, *self.borders), self.borders, strict=False)]
        for name, size, need in zip(SPLIT_NAMES.values(), sizes, needs, strict=True):
            if size < need:
                shown = f"{window} = {need}" if name == "training" and not self.padded else need
                other = "lower backtest.origins" if is_backtest else "change dataset.split"
                raise UserError(
                    f"The {name} split has {max(0, size):,} rows and needs {shown} for one window. "
                    f"Lower horizon or lookback, {other}, or use more rows."
                )
        if (rows := self.training_rows(lookback)) < needs[0]:
            raise UserError(
                f"dataset.train_fraction={self.train_fraction} leaves {rows:,} training rows, and "
                f"one window needs {needs[0]:,}. Raise it, or lower horizon."
            )


def coprime_with(period: int, stride: int) -> int:
    """The least stride from `stride` on that meets every phase of the season."""
    while math.gcd(stride, period) > 1:
        stride += 1
    return stride
