"""Numbers that stand for "no value"."""

from itertools import pairwise

import numpy as np

from tsbench.core.panel import Panel
from tsbench.data.reading.cells import bare_number
from tsbench.data.reading.options import Missing, as_list
from tsbench.data.reading.table import RawTable, counted, listed

_NINES = (99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999, 32767)
_USUAL = (*_NINES, *(-nines for nines in _NINES), -200, -888, -8888, -32768, 65535)
_FEWEST_OTHERS = 10  # distinct values, without which nothing can be called far from them
_MARKER_DISTANCE = 10  # times the range of the others
_OUTLIER_FACTOR = 1_000  # times the largest of the others; real spikes stay below it
_FILL_VALUES = 1e20  # and above: 9.96921e36 in netCDF, 1e20 in climate models


def mark_missing(values: np.ndarray, missing: Missing | None) -> None:
    """Turn the numbers among `missing` into NaN, in place."""
    for number in filter(None, map(bare_number, as_list(missing))):
        if number.count(".") + number.count(",") <= 1:
            marker = float(number.replace(",", "."))
            values[values == marker] = np.nan
            if marker % 1:  # Parquet files often hold float32, in which -99.9 is another number
                values[values == float(np.float32(marker))] = np.nan


def mark_outliers(panel: Panel, table: RawTable) -> None:
    """Turn customary markers and absurd values into NaN, in place, and say so. Doubtful markers stay."""
    offsets = panel.series.offsets.tolist() if panel.series else [0, len(panel.values)]
    columns = [
        panel.values[start:end, n] for start, end in pairwise(offsets) for n in range(len(panel.columns))
    ]
    names = panel.names_in_block(panel.columns)
    extremes = np.stack([ends.reduceat(panel.values, offsets[:-1]).ravel() for ends in (np.fmin, np.fmax)])
    suspects: dict[float, dict[int, np.ndarray]] = {}  # the cells, by marker and column
    sure = set()
    for side, position in zip(*np.nonzero(np.isin(extremes.clip(-1e9, 1e9).round(3), _USUAL)), strict=True):
        marker, column = round(float(extremes[side, position]), 3), columns[position]
        found = column == extremes[side, position]
        if not len(rest := np.unique(column[~found & ~np.isnan(column)])):
            continue
        distance, is_only_negative = np.abs(rest - marker).min(), marker < 0 <= rest[0]
        if distance > np.ptp(rest) / 2 or is_only_negative:
            suspects.setdefault(marker, {})[position] = found
        is_far = distance > _MARKER_DISTANCE * np.ptp(rest) and not -100 < marker < 9999
        if len(rest) >= _FEWEST_OTHERS and (is_far or (is_only_negative and marker <= -999)):
            sure.add(marker)
    for marker, cells in suspects.items():
        count = counted(sum(int(found.sum()) for found in cells.values()), "cell")
        where = f"{count} in {listed((names[position] for position in cells), 4)}"
        if marker in sure:
            for position, found in cells.items():
                columns[position][found] = np.nan
        table.warnings.append(
            f"Counted {marker:g} as missing ({where}), as dataset.missing={marker:g} would; "
            "dataset.outliers=keep reads it as a number."
            if marker in sure
            else f"{marker:g} looks like a marker for missing values ({where}) but was read as a number. "
            f"If it is one, add dataset.missing={marker:g}"
        )
    absurd = []
    for position, column in enumerate(columns):
        for row in _absurd_rows(column):
            step = row + (panel.series.starts[position // len(panel.columns)] if panel.series else 0)
            when = f"step {step + 1}" if panel.times is None else panel.times[step]
            absurd.append(f"{column[row]:g} in '{names[position]}' at {when}")
            column[row] = np.nan
    if absurd:
        table.warnings.append(
            f"Counted {counted(len(absurd), 'value')} as missing, for being over {_OUTLIER_FACTOR:,} times "
            f"all others: {listed(absurd, 3)}. dataset.outliers=keep reads such values as numbers."
        )


def _absurd_rows(column: np.ndarray) -> list[int]:
    """The few values that dwarf all others, or any number of fill values."""
    sizes = np.abs(column)
    few, largest = max(3, len(sizes) // 100), np.fmax.reduce(sizes)
    if largest < _FILL_VALUES and np.count_nonzero(sizes > largest / _OUTLIER_FACTOR) > few:
        return []
    ranked = np.sort(sizes[sizes > 0])
    jumps = np.flatnonzero(ranked[1:] / _OUTLIER_FACTOR > ranked[:-1]) + 1
    for jump in jumps.tolist():
        is_rare = len(ranked) - jump <= few and len(np.unique(ranked[:jump])) >= _FEWEST_OTHERS
        if is_rare or ranked[jump] >= _FILL_VALUES:
            return np.flatnonzero(sizes >= ranked[jump]).tolist()
    return []
