"""What a model is told of the data besides its values. It comes from the step and the training rows."""

from dataclasses import dataclass, field

import numpy as np

from tsbench.core.panel import Panel
from tsbench.core.step import Step
from tsbench.data.layout import pieces
from tsbench.data.options import DataOptions
from tsbench.data.summary import main_periods

_MAX_CATEGORIES = 32  # the most frequent ones; the others are told from these, but not from each other
_SAMPLED_SERIES = 100
_SMALLEST_SHARE = 0.03  # of the variance, for a period to count as a season
_INTERMITTENT = 0.25  # share of zeros; Syntetos and Boylan's interval of 1.32 steps between demands
_LONGEST_LOOKBACK = 720


@dataclass(frozen=True)
class Traits:
    """Seasons, signs and categories. They are stored with a model, and hold for newer rows too."""

    period: int  # steps in the main season; 1 without one
    seasons: tuple[int, ...] = ()  # shortest first
    never_negative: tuple[str, ...] = ()
    intermittent: bool = False  # whether targets are often zero, and never negative
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of known columns of text
    static: tuple[str, ...] = ()  # known columns that keep one value in each series

    @classmethod
    def of(
        cls, panel: Panel, options: DataOptions, targets: list[str], known: list[str], rows: int
    ) -> "Traits":
        """`rows` are the first steps, which train."""

        def training(columns: list[str]) -> list[np.ndarray]:
            return [values[: rows - start] for values, start in pieces(panel, columns) if start < rows]

        series = training(targets)
        period = options.season or panel.step.period
        if period == 1 and not (options.season or options.benchmark):
            period = _found_season(series)
        typical = np.median([len(values) for values in series] or [0])
        longer = [
            season for season in _longer_seasons(panel.step) if season > period and 3 * season <= typical
        ]
        seasons = (period,) * (period > 1) + (() if options.season else tuple(longer))
        categories = {
            name: _most_frequent(np.concatenate(training([name])), panel.categories[name])
            for name in known
            if name in panel.categories
        }
        static = [name for name in known if panel.series and _is_static(panel, name)]
        positive = () if options.benchmark else never_negative(panel, targets, rows)
        zeros = sum(int((values == 0).sum()) for values in series) if len(positive) == len(targets) else 0
        intermittent = zeros > 0 and zeros > _INTERMITTENT * sum((~np.isnan(each)).sum() for each in series)
        return cls(period, seasons, positive, bool(intermittent), categories, tuple(static))

    def lookback(self, horizon: int, rows: int) -> int:
        """For a named model: the longest season, three of the shortest, and two horizons."""
        seasons = [season for season in self.seasons if season <= _LONGEST_LOOKBACK] or [self.period]
        wanted = min(max(seasons[-1], 3 * self.period, 2 * horizon, 16), max(_LONGEST_LOOKBACK, self.period))
        return self._in_whole_seasons(min(wanted, max(rows // 3, min(self.period, 3 * rows // 4))))

    def longest_lookback(self, horizon: int, rows: int) -> int:
        """The most that validation may choose."""
        longest = max(self.seasons, default=1)
        wanted = max(4 * longest, 12 * self.period, 8 * horizon, 64)
        return self._in_whole_seasons(min(wanted, max(_LONGEST_LOOKBACK, self.period), rows))

    def _in_whole_seasons(self, steps: int) -> int:
        return steps - steps % self.period if steps >= self.period else max(1, steps)


def never_negative(panel: Panel, columns: list[str], rows: int) -> tuple[str, ...]:
    """Those of `columns` without a negative value in the first `rows` steps of any series."""
    lowest = np.zeros(len(columns))
    for values, start in pieces(panel, columns):
        lowest = np.fmin(lowest, np.fmin.reduce(values[: max(0, rows - start)], initial=0.0))
    return tuple(name for name, value in zip(columns, lowest, strict=True) if value >= 0)


def _longer_seasons(step: Step) -> list[int]:
    if step.is_sub_daily:
        return [7 * step.period] if step.period > 1 else []
    return [364] if (step.measure, step.count) == ("day", 1) else []  # a year of whole weeks


def _found_season(series: list[np.ndarray]) -> int:
    """The strongest period in the spectrum, or the longer one that it is a harmonic of."""
    columns = [column for values in series for column in values.T if not np.isnan(column).any()]
    if not columns:
        return 1
    length = int(np.median([len(column) for column in columns]))
    columns = [column[-length:] for column in columns if len(column) >= length]
    sample = np.stack(columns[:: max(1, len(columns) // _SAMPLED_SERIES)])
    if not (
        periods := [each.steps for each in main_periods(sample, length) if each.share >= _SMALLEST_SHARE]
    ):
        return 1
    multiples = [steps for steps in periods if abs(steps / periods[0] - round(steps / periods[0])) < 0.1]
    rough = max(steps for steps in multiples if steps < 4.5 * periods[0])
    blur = max(1.0, rough**2 / length / 2)  # half a bin of the spectrum
    scaled = sample / (sample.std(axis=1, keepdims=True) + 1e-300)
    lags = range(max(2, round(rough - blur)), round(rough + blur) + 1)
    return min(lags, key=lambda lag: (scaled[:, lag:] - scaled[:, :-lag]).std(axis=1).mean())


def _most_frequent(positions: np.ndarray, labels: tuple[str, ...]) -> tuple[str, ...]:
    counts = np.bincount(positions[~np.isnan(positions)].astype(int), minlength=len(labels))
    frequent = np.argsort(-counts, kind="stable")[:_MAX_CATEGORIES]
    return tuple(sorted(labels[position] for position in frequent if counts[position]))


def _is_static(panel: Panel, name: str) -> bool:
    """Judged on all rows, since known inputs are known in advance."""
    columns = (values[:, 0] for values, _ in pieces(panel, [name]))
    return not any(np.fmax.reduce(column) > np.fmin.reduce(column) for column in columns)
