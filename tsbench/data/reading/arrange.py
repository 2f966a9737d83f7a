"""A table's rows as series on one grid: sorted, without repeats, and with a row for each absent step."""

from typing import Any

import numpy as np
import pandas as pd

from tsbench.core.panel import IntegerTime, Panel, Series
from tsbench.data.reading import limits
from tsbench.data.reading.cells import words_of
from tsbench.data.reading.grid import regularise
from tsbench.data.reading.options import Options
from tsbench.data.reading.table import RawTable
from tsbench.errors import UserError, counted

_MOST_CONFLICTS = 0.05  # share of rows; past it, the file is not what it was taken for
_MANY_ABSENT = 0.2  # share of a span
_MANY_GAPS = 5  # fewer are outages
_SALES_WORDS = {"sales", "sold", "units", "qty", "quantity", "revenue", "orders", "amount"}


def arrange(
    values: np.ndarray,
    columns: list[str],
    labels: "pd.Categorical[Any]",
    times: "pd.Categorical[Any]",
    table: RawTable,
    options: Options,
) -> Panel:
    """`labels` names each row's series, and is missing for a row to skip. The categories of `times` rise."""
    values, series, moments = _in_order(values, labels.codes, times.codes)
    distinct = times.categories
    repeated = np.r_[False, (series[1:] == series[:-1]) & (moments[1:] == moments[:-1])]
    if repeated.any():
        _report_repeats(values, repeated, distinct[moments[repeated]], table)
        values, series, moments = values[~repeated], series[~repeated], moments[~repeated]

    first, last = _first_and_last(series)
    changes = np.bincount(moments[first], minlength=len(distinct))
    changes -= np.bincount(moments[last], minlength=len(distinct))
    present = np.zeros(len(distinct), bool)
    present[moments] = True
    grid = regularise(distinct[present], changes.cumsum()[present] > 0, table, options)
    slots = grid.slots.astype(np.int32)[present.cumsum() - 1][moments]
    if not (fits := slots >= 0).all():
        values, series, moments, slots = values[fits], series[fits], moments[fits], slots[fits]
        first, last = _first_and_last(series)

    starts, ends = slots[first].astype(np.int64), slots[last].astype(np.int64) + 1
    measured = np.array([name not in options.known for name in columns])
    gaps = np.where(series[1:] == series[:-1], np.diff(slots) - 1, 0)
    if gaps.any():
        if options.absent is None and options.gaps is None:
            _refuse_sparse_sales(values, columns, np.pad(gaps, (0, 1)), first, options)
        table.warnings.append(
            f"Inserted {counted(int(gaps.sum()), 'row' if options.absent == 'zero' else 'missing row')}"
            f"{' of zeros' if options.absent == 'zero' else ''} at {counted(int((gaps > 0).sum()), 'gap')} "
            f"(longest: {counted(int(gaps.max()), 'step')} after {distinct[moments[gaps.argmax()]]})."
        )
    zeros_end = 0
    if options.absent == "zero":
        # Rows that hold only known inputs lie in the future, where nothing has been counted yet.
        zeros_end = int(slots.max(initial=-1, where=(~np.isnan(values) & measured).any(axis=1))) + 1
    ids = tuple(labels.categories[series[first]])
    spans = Series(ids, starts, np.maximum(ends, zeros_end) - starts)
    if spans.offsets[-1] > len(values):
        limits.check_shape(int(spans.offsets[-1]), len(columns))
        spread = np.full((spans.offsets[-1], len(columns)), np.nan)
        if zeros_end:
            spread[(spans.steps() < zeros_end)[:, None] & measured] = 0
        spread[slots + np.repeat(spans.offsets[:-1] - starts, last + 1 - first)] = values
        values = spread

    counting = None
    if grid.stride:
        last_times = distinct[moments[last]].to_numpy(np.int64)
        counting = IntegerTime(last_times - (ends - 1 - starts) * grid.stride, grid.stride)
    if grid.times is None:
        spans = Series(ids, np.zeros_like(starts), spans.lengths, starts_in_block=starts)
    return Panel(values, tuple(columns), grid.times, grid.step, "", series=spans, integer_time=counting)


def _in_order(
    values: np.ndarray, series: np.ndarray, moments: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By series and time. Rows with the same time stay in the order in which they were written."""
    if np.sign(np.diff(moments)).sum() < 0:
        values, series, moments = values[::-1], series[::-1], moments[::-1]
    next_series = np.diff(series)
    if series[0] >= 0 and ((next_series > 0) | ((next_series == 0) & (np.diff(moments) >= 0))).all():
        return np.ascontiguousarray(values), series, moments
    order = np.lexsort((moments, series))[np.count_nonzero(series < 0) :]
    return values[order], series[order], moments[order]


def _first_and_last(series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows at which each series begins and ends."""
    borders = np.flatnonzero(series[1:] != series[:-1])
    return np.r_[0, borders + 1], np.r_[borders, len(series) - 1]


def _report_repeats(values: np.ndarray, repeated: np.ndarray, repeats: pd.Index, table: RawTable) -> None:
    """`repeated` marks rows with the time of the row before. Many that differ from it are another series."""
    later = np.flatnonzero(repeated)
    differs = ~np.isclose(values[later], values[later - 1], rtol=0, atol=0, equal_nan=True).all(axis=1)
    # The hour that daylight saving repeats is allowed for, however short the file.
    one_hour = isinstance(repeats, pd.DatetimeIndex) and repeats.max() - repeats.min() < pd.Timedelta("1h")
    if differs.sum() > _MOST_CONFLICTS * len(values) and not (one_hour and 2 * len(later) < len(values)):
        raise UserError(
            f"{counted(int(differs.sum()), 'row')} repeat a time with other values (first: "
            f"{repeats[differs][0]}). If it holds several series, name the column that tells "
            "them apart: dataset.series_id=NAME. If the time of day has its own column: "
            "dataset.time=[DATE,TIME]. Otherwise aggregate it to one row a step."
        )
    table.warnings.append(
        f"Dropped {counted(len(later), 'row')} with a repeated time (first: {repeats[0]}); "
        "the earliest row of each time is kept."
    )


def _refuse_sparse_sales(
    values: np.ndarray, columns: list[str], gaps: np.ndarray, first: np.ndarray, options: Options
) -> None:
    """Counts that are never zero, with many steps absent, may have had their zeros left out."""
    rows, absent = np.diff(first, append=len(values)), np.add.reduceat(gaps, first, dtype=np.int32)
    is_sparse = absent > _MANY_ABSENT * (rows + absent)
    is_sparse &= np.add.reduceat(gaps > 0, first, dtype=np.int32) >= _MANY_GAPS
    if not is_sparse.any():
        return
    sparse_rows = np.repeat(is_sparse, rows)
    for name, column in zip(columns, values.T, strict=True):
        if name in options.known or (column == 0).any():
            continue
        sparse = column[sparse_rows & np.isfinite(column)]
        are_counts = len(sparse) > 0 and (sparse % 1 == 0).all()
        are_sales = are_counts or not _SALES_WORDS.isdisjoint(words_of(name))
        # A few slow sellers among fast ones show themselves by selling a single unit.
        if are_sales and (is_sparse.mean() > 0.5 or (are_counts and (sparse == 1).any())):
            raise UserError(
                f"{absent.sum():,} of {absent.sum() + len(values):,} steps have no row, and '{name}' is "
                "never 0. If a step without a row had no sales, set dataset.absent=zero; if its value is "
                "unknown, dataset.absent=missing."
            )
