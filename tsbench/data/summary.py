"""Figures that say what kind of series this is.

Periods and stationarity guide the choice of a model, so they are measured on the training rows alone.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from tsbench.core.panel import Panel
from tsbench.data.reading import fill_from_past

ADF_CRITICAL = -2.86  # 5% level, with a constant, for long series (MacKinnon)
SPLITS = ("train", "val", "test")
_FEWEST_ROWS = 20
_FEWEST_CYCLES = 4
_PEAK_OVER_BACKGROUND = 30  # noise passes k times its median power with probability 2^-k
_SMALLEST_SHARE = 0.002
_LARGE_SHARE = 0.25


@dataclass(frozen=True)
class Extent:
    """The rows of one split, or of one series."""

    rows: int
    first: str | None  # ISO times; None without timestamps
    last: str | None


@dataclass(frozen=True)
class Period:
    """A peak of the spectrum."""

    steps: float
    share: float  # of the variance around a straight line, averaged over columns


@dataclass(frozen=True)
class Summary:
    """What `tsbench describe` shows. docs/data.md lists the fields."""

    dataset: str
    rows: int
    columns: list[str]
    first: str | None
    last: str | None
    step: str
    splits: dict[str, Extent]
    series: dict[str, Extent]  # empty for a block
    mean: dict[str, float | None]
    std: dict[str, float | None]
    min: dict[str, float | None]
    max: dict[str, float | None]
    missing: dict[str, int]
    constant: list[str]
    periods: list[Period]
    adf: dict[str, float | None]
    adf_median: float | None
    notes: list[str]


def columns_of(panel: Panel) -> dict[str, tuple[int, np.ndarray]]:
    """The columns of `panel.block()` without building it: each one's first step, and its own values."""
    if (series := panel.series) is None:
        return {name: (0, column) for name, column in zip(panel.columns, panel.values.T, strict=True)}
    parts = zip(series.starts.tolist(), np.split(panel.values, series.offsets[1:-1]), strict=True)
    columns = ((start, column) for start, values in parts for column in values.T)
    named = zip(panel.names_in_block(panel.columns), columns, strict=True)
    return {name: (start, column) for name, (start, column) in named if not np.isnan(column).all()}


def summarise(panel: Panel, borders: tuple[int, int, int]) -> Summary:
    """A series is measured over its own span. Without dates, it trains on the same share as the longest."""

    def span(start: int, stop: int) -> Extent:
        if panel.times is None or stop <= start:
            return Extent(stop - start, None, None)
        return Extent(stop - start, panel.times[start].isoformat(), panel.times[stop - 1].isoformat())

    def training(start: int, column: np.ndarray) -> np.ndarray:
        is_undated = panel.series is not None and panel.times is None
        rows = min(len(column), borders[2]) * borders[0] // borders[2] if is_undated else borders[0] - start
        return fill_from_past(column[: max(rows, 0)])

    def padded() -> Iterator[np.ndarray]:
        for start, column in columns.values():
            rows = training(start, column)
            yield np.r_[np.full(borders[0] - len(rows), np.nan), rows]

    columns, series = columns_of(panel), panel.series
    mean, std, low, high, adf = (dict[str, float | None]() for _ in range(5))
    missing = {}
    for name, (start, column) in columns.items():
        observed, rows = column[~np.isnan(column)], training(start, column)
        for figures, measure in ((mean, np.mean), (std, np.std), (low, np.min), (high, np.max)):
            figures[name] = _finite(measure(observed)) if len(observed) else None
        adf[name] = _finite(adf_statistic(rows[~np.isnan(rows)]))
        missing[name] = len(column) - len(observed)
    whole = span(0, int(series.ends.max()) if series else len(panel.values))
    spans = map(span, series.starts.tolist(), series.ends.tolist()) if series else []
    measured = [figure for figure in adf.values() if figure is not None]
    return Summary(
        dataset=panel.label,
        rows=whole.rows,
        columns=list(columns),
        first=whole.first,
        last=whole.last,
        step=str(panel.step),
        splits=dict(zip(SPLITS, map(span, (0, *borders), borders), strict=True)),
        series=dict(zip(series.ids if series else [], spans, strict=True)),
        mean=mean,
        std=std,
        min=low,
        max=high,
        missing=missing,
        constant=[name for name in columns if low[name] is not None and low[name] == high[name]],
        periods=main_periods(padded(), borders[0]),
        adf=adf,
        adf_median=float(np.median(measured)) if measured else None,
        notes=list(panel.notes),
    )


def _finite(figure: float) -> float | None:
    return float(figure) if np.isfinite(figure) else None


def adf_statistic(values: np.ndarray) -> float:
    """Augmented Dickey-Fuller t statistic with a constant and Schwert's number of lags.

    NaN where the regression is degenerate: too few rows, a constant, or a series without noise.
    """
    if len(values) < _FEWEST_ROWS or np.ptp(values) == 0:
        return np.nan
    lags = min(int(np.ceil(12 * (len(values) / 100) ** 0.25)), len(values) // 2 - 3)
    level = (values - values.mean()) / values.std()
    change = np.diff(level)
    rows = len(change) - lags
    lagged = np.lib.stride_tricks.sliding_window_view(change, rows)
    design = np.vstack([np.ones(rows), lagged[:-1], level[lags:-1], lagged[-1]])
    gram = design @ design.T
    try:
        factor = np.linalg.cholesky(gram)
    except np.linalg.LinAlgError:
        return np.nan
    if (np.diag(factor) ** 2 < 1e-11 * np.diag(gram)).any():
        return np.nan
    # With the level as the last regressor, the factor's last row holds its effect and the residual norm.
    return float(factor[-1, -2] / factor[-1, -1] * np.sqrt(rows - lags - 2))


def main_periods(columns: Iterable[np.ndarray], rows: int, most: int = 5) -> list[Period]:
    """Peaks of the mean spectrum of columns of `rows` values that stand out from their surroundings."""
    if rows < _FEWEST_ROWS or not (power := _mean_spectrum(columns, rows)).any():
        return []
    periods = []
    for peak in np.flatnonzero(power > _SMALLEST_SHARE / 5).tolist():
        lobe = power[peak - 2 : peak + 3]  # a Hann window spreads one line over this many bins
        if peak < _FEWEST_CYCLES or power[peak] < lobe.max() or lobe.sum() < _SMALLEST_SHARE:
            continue
        reach = min(peak, 25)
        background = np.median(np.r_[power[peak - reach : peak - 1], power[peak + 2 : peak + reach + 1]])
        # Few bins can hold a large share, so chance has fewer tries at one and the bar can be lower.
        bar = _PEAK_OVER_BACKGROUND / (3 if lobe.sum() > _LARGE_SHARE and peak >= 2 * _FEWEST_CYCLES else 1)
        if power[peak] > bar * background:
            cycles = np.average(np.arange(peak - 2, peak - 2 + len(lobe)), weights=lobe)
            periods.append(Period(round(float(rows / cycles), 1), round(float(lobe.sum()), 4)))
    return sorted(periods, key=lambda period: -period.share)[:most]


def _mean_spectrum(columns: Iterable[np.ndarray], rows: int) -> np.ndarray:
    """Each column that varies counts the same, whatever its units; the result sums to 1."""
    ramp = np.linspace(-1, 1, rows)
    ramp /= np.linalg.norm(ramp)
    window = np.hanning(rows)
    total = np.zeros(rows // 2 + 1)
    for column in columns:
        if np.isnan(column[-1]):
            continue
        centred = (
            np.nan_to_num(column - np.nanmean(column)) if np.isnan(column[0]) else column - column.mean()
        )
        residual = centred - (centred @ ramp) * ramp
        if np.abs(residual).max() > 1e-12 * np.nanmax(np.abs(column)):
            power = np.abs(np.fft.rfft(residual * window)) ** 2
            total += power / power.sum()
    return total / total.sum() if total.any() else total


def wavelet_bands(values: np.ndarray, levels: int = 8) -> dict[str, np.ndarray]:
    """Parts that add up to `values`, slowest first, named by the periods they hold."""
    import pywt

    levels = min(levels, pywt.dwt_max_level(len(values), "sym4"))
    if levels < 1:
        return {}
    bands = pywt.mra(values.copy(), "sym4", level=levels, transform="dwt", mode="symmetric")
    names = [
        f"over {2 ** (levels + 1)}",
        *(f"{2**level}–{2 ** (level + 1)}" for level in range(levels, 0, -1)),
    ]
    return dict(zip(names, bands, strict=True))
