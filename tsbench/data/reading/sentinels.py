"""Numbers that stand for "no value"."""

from itertools import pairwise

import numpy as np

from tsbench.core.panel import Panel
from tsbench.data.reading.cells import bare_number
from tsbench.data.reading.options import Missing, as_list
from tsbench.data.reading.table import RawTable
from tsbench.errors import counted, listed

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
    columns = [column for start, end in pairwise(offsets) for column in panel.values[start:end].T]
    extremes = np.stack([ends.reduceat(panel.values, offsets[:-1]).ravel() for ends in (np.fmin, np.fmax)])
    names = panel.names_in_block(panel.columns)
    table.warnings += _mark_customary(columns, extremes, names)
    absurd = []
    for position, largest in enumerate(np.abs(extremes).max(axis=0)):
        column = columns[position]
        for row in _absurd_rows(column, largest):
            step = row + (panel.series.starts[position // len(panel.columns)] if panel.series else 0)
            when = f"step {step + 1}" if panel.times is None else panel.times[step]
            absurd.append(f"{column[row]:g} in '{names[position]}' at {when}")
            column[row] = np.nan
    if absurd:
        table.warnings.append(
            f"Counted {counted(len(absurd), 'value')} as missing, for being over {_OUTLIER_FACTOR:,} times "
            f"all others: {listed(absurd, 3, quoted=False)}. "
            "dataset.outliers=keep reads such values as numbers."
        )


def _mark_customary(columns: list[np.ndarray], extremes: np.ndarray, names: tuple[str, ...]) -> list[str]:
    """A marker that is sure in one column is missing in all that suspect it. Returns a note for each."""
    suspects: dict[float, dict[int, np.ndarray]] = {}  # the cells, by marker and column
    sure = set()
    for side, position in np.argwhere(np.isin(extremes.clip(-1e9, 1e9).round(3), _USUAL)).tolist():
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
    notes = []
    for marker, cells in suspects.items():
        count = counted(sum(int(found.sum()) for found in cells.values()), "cell")
        where = f"{count} in {listed((names[position] for position in cells), 4, quoted=False)}"
        if marker in sure:
            for position, found in cells.items():
                columns[position][found] = np.nan
        notes.append(
            f"Counted {marker:g} as missing ({where}), as dataset.missing={marker:g} would; "
            "dataset.outliers=keep reads it as a number."
            if marker in sure
            else f"{marker:g} looks like a marker for missing values ({where}) but was read as a number. "
            f"If it is one, add dataset.missing={marker:g}"
        )
    return notes


def _absurd_rows(column: np.ndarray, largest: float) -> list[int]:
    """The few values that dwarf all others, or any number of fill values."""
    few = max(3, len(column) // 100)
    # In most columns, a tenth of the rows is enough to show that large values are not few.
    if largest < _FILL_VALUES and np.count_nonzero(np.abs(column[::10]) > largest / _OUTLIER_FACTOR) > few:
        return []
    sizes = np.abs(column)
    ranked = np.sort(sizes[sizes > 0])
    jumps = np.flatnonzero(ranked[1:] / _OUTLIER_FACTOR > ranked[:-1]) + 1
    for jump in jumps.tolist():
        is_rare = len(ranked) - jump <= few and len(np.unique(ranked[:jump])) >= _FEWEST_OTHERS
        if is_rare or ranked[jump] >= _FILL_VALUES:
            return np.flatnonzero(sizes >= ranked[jump]).tolist()
    return []
