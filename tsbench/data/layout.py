"""Panels rearranged: a block's columns as series, and series lined up, cut or lengthened."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from tsbench.core.panel import IntegerTime, Panel, Series

VALUE = "value"  # the column of series that were a block's columns


def series_of(panel: Panel) -> Series:
    """A block is one series without a name."""
    return panel.series or Series(("",), np.zeros(1, int), np.array([len(panel.values)]))


def pieces(panel: Panel, columns: list[str]) -> Iterator[tuple[np.ndarray, int]]:
    """Each series' values [rows, columns], with the step at which it starts."""
    series, positions = series_of(panel), panel.positions(columns)
    values = panel.values if positions == list(range(len(panel.columns))) else panel.values[:, positions]
    for first, length, start in zip(series.offsets, series.lengths, series.starts, strict=False):
        yield values[first : first + length], int(start)


def observed_ends(panel: Panel, columns: list[str]) -> np.ndarray:
    """[series, columns]: the step after the last observation, or the series' start if there is none."""

    def ends(values: np.ndarray) -> np.ndarray:
        if not np.isnan(values[-1]).any():
            return np.full(values.shape[1], len(values))
        observed = ~np.isnan(values[::-1])
        return np.where(observed.any(axis=0), len(values) - observed.argmax(axis=0), 0)

    return np.stack([start + ends(values) for values, start in pieces(panel, columns)])


def ending_together(panel: Panel, targets: list[str]) -> Panel:
    """Series without dates are each continued from their own end, so those ends become one step."""
    if panel.series is None or panel.times is not None:
        return panel
    lengths = observed_ends(panel, targets).max(axis=1) - panel.series.starts
    return replace(panel, series=replace(panel.series, starts=lengths.max() - lengths, starts_in_block=None))


def as_series(block: Panel, columns: list[str], known: list[str], name: str = VALUE) -> Panel:
    """Each of `columns` as a series from its first observation on, with a copy of the known columns."""
    starts = np.isnan(block.values[:, block.positions(columns)]).argmin(axis=0)
    parts = [
        block.values[start:, block.positions([column, *known])]
        for column, start in zip(columns, starts, strict=True)
    ]
    series, time = Series(tuple(columns), starts, len(block.values) - starts), block.integer_time
    if block.times is None:
        time = time or IntegerTime(np.zeros(1, int), 1)
        time = IntegerTime(time.first[0] + starts * time.stride, time.stride)
    values = np.concatenate(parts)
    return replace(block, values=values, columns=(name, *known), series=series, integer_time=time)


def cut(panel: Panel, columns: list[str], firsts: np.ndarray, stops: np.ndarray) -> Panel:
    """Each series' steps from `firsts` up to `stops`; one that has none is left out.

    A gap in the first row takes the value that an input would be filled with. Steps after a series' end are
    missing values.
    """
    old, kept, parts = series_of(panel), np.flatnonzero(firsts < stops), []
    for (values, start), first, stop in zip(pieces(panel, columns), firsts, stops, strict=True):
        if first < stop:
            part, present = (
                np.full((stop - first, len(columns)), np.nan),
                values[first - start : stop - start],
            )
            part[: len(present)] = present
            for column in np.flatnonzero(np.isnan(part[0])):
                earlier = values[: first - start, column]
                part[0, column] = np.append(np.nan, earlier[~np.isnan(earlier)])[-1]
            parts.append(part)
    times, time = panel.times, panel.integer_time
    if times is not None and (absent := int(stops.max()) - len(times)) > 0:
        times = pd.DatetimeIndex(times.append(panel.later_times(absent)))
    if times is None and (time or panel.series):
        time = time or IntegerTime(np.zeros(len(old.ids), int), 1)
        time = IntegerTime((time.first + (firsts - old.starts) * time.stride)[kept], time.stride)
    result = replace(panel, values=np.concatenate(parts), columns=tuple(columns), integer_time=time)
    if panel.series is None:
        return replace(result, times=None if times is None else times[firsts[0] : stops[0]])
    series = Series(
        tuple(old.ids[index] for index in kept), firsts[kept], (stops - firsts)[kept], named_by=old.named_by
    )
    return replace(result, times=times, series=series)
