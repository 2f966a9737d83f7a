"""From a table to a series: the same steps for a file and for a DataFrame."""

import re
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from tsbench.core.panel import Panel, Series
from tsbench.core.step import Step
from tsbench.data.reading import grid, long, sentinels, stacking
from tsbench.data.reading.arrange import arrange
from tsbench.data.reading.cells import words_of
from tsbench.data.reading.layout import drop_footer
from tsbench.data.reading.numbers import decimal_in_columns, to_numbers
from tsbench.data.reading.options import Options
from tsbench.data.reading.table import RawTable
from tsbench.data.reading.timeline import take_times
from tsbench.errors import UserError, counted, listed

_COUNTER_NAME = re.compile(r"no|nr|n|index|idx|id|row|rowid|record|obs|instant|unnamed")
_MAIN_MEASURES = ("y", "_value")  # as Nixtla's libraries and InfluxDB call it


def interpret(table: RawTable, label: str, options: Options) -> Panel:
    if not any(table.frame[name].notna().any() for name in table.frame):
        raise UserError("it has no rows of data.")
    if not (table := stacking.from_lists(table, options)).settled:
        drop_footer(table)
        table = stacking.from_cells(table, options)
    options = replace(options, **table.settled)
    leading = "" if table.settled else table.frame.columns[0]  # the place of a row counter
    dropped, wanted = table.dropped(options), table.find(options.columns, "columns")
    times = _take_moments(table, options)
    table.remove(dropped)
    if taken := [name for name in wanted if name not in table.frame and name not in dropped]:
        raise UserError(f"dataset.columns: '{taken[0]}' tells the time. Leave it out, or set dataset.time.")
    wanted = [name for name in wanted if name not in dropped]
    used = [name for name in table.frame.columns if name in options.used or name in options.known]
    wanted += [name for name in used if wanted and name not in wanted]

    numbers, text, flaws = _numeric_columns(table, wanted, used, options)
    ids = long.id_columns(table, times, text, options)
    if flawed := [flaw for name, flaw in flaws.items() if name not in ids]:
        raise flawed[0]
    numbers = {name: column for name, column in numbers.items() if name not in ids}
    categories = {}
    for name in (name for name in used if name not in numbers):
        numbers[name], categories[name] = _category(table, name)
    numbers = {name: numbers[name] for name in wanted or table.frame.columns if name in numbers}
    if not wanted:
        table.left_out += [f"'{name}' (text)" for name in text if name not in ids and name not in used]
        numbers = _without_bookkeeping(numbers, table, leading, used, is_long=bool(ids))
    if not numbers:
        left_out = listed(table.left_out, 8, quoted=False) or "nothing"
        raise UserError(
            f"it has no column of numbers (left out: {left_out}). "
            "Check dataset.separator and dataset.header, or name the columns with dataset.columns."
        )
    columns = ["value"] if ids and len(numbers) == 1 and numbers.keys() <= table.unnamed else list(numbers)
    values = _side_by_side(list(numbers.values()))
    del numbers
    sentinels.mark_missing(values, options.missing)

    options = replace(options, known=[*options.known, *categories])  # a category has no zero either
    panel = _screen(_as_series(values, columns, ids, times, table, options), table, options)
    categories = {name: labels for name, labels in categories.items() if name in panel.columns}
    if panel.series and not table.settled:
        panel = replace(panel, series=replace(panel.series, named_by=tuple(ids)))
    return replace(panel, label=label, notes=_notes(panel, label, table), categories=categories)


def _take_moments(table: RawTable, options: Options) -> pd.Categorical | None:
    """Each row's time, among the distinct times in rising order."""
    if (times := grid.round_times(take_times(table, options), options.step)) is None:
        return None
    table.times = None
    return pd.Categorical.from_codes(*pd.factorize(times, sort=True))


def _as_series(
    values: np.ndarray,
    columns: list[str],
    ids: list[str],
    times: pd.Categorical | None,
    table: RawTable,
    options: Options,
) -> Panel:
    """Several series if there are `ids`; else a block, or one series if a column gives its name."""
    if ids:
        labels = long.series_of(table, ids, options)
        table.understood.append(f"one series for each {' + '.join(repr(name) for name in ids)}")
        table.remove(table.frame.columns)  # frees their memory
        if times is not None:
            return arrange(values, columns, labels, times, table, options)
        counts = pd.Categorical(pd.Series(labels.codes).groupby(labels.codes).cumcount())
        panel = arrange(values, columns, labels, counts, table, replace(options, absent=None))
        return replace(panel, integer_time=None)
    if times is None:
        return Panel(values, tuple(columns), None, Step(), "")
    if (moves := np.diff(times.codes)).min(initial=0) < 0:
        table.understood.append("newest first" if moves.max() <= 0 else "sorted by time")
    one_series = pd.Categorical.from_codes(np.zeros(len(values), np.int8), pd.Index([""]))
    panel = arrange(values, columns, one_series, times, table, options)
    named = [name for name in long.sure_ids(table) if name not in columns and options.layout != "columns"]
    if panel.series and named and len(names := table.labels(named[:1]).categories) == 1:
        return replace(panel, series=replace(panel.series, ids=(names[0],), is_implied=True))
    return replace(panel, series=None)


def _notes(panel: Panel, label: str, table: RawTable) -> tuple[str, ...]:
    shape = f"{counted(len(panel.values), 'row')} x {counted(len(panel.columns), 'column')}"
    if panel.series and not panel.series.is_implied:
        fewest, most = panel.series.lengths.min(), panel.series.lengths.max()
        rows = (f"{fewest:,} to " if fewest < most else "") + counted(most, "row")
        shape = f"{len(panel.series.ids):,} series of {rows} x {counted(len(panel.columns), 'column')}"
    step = "no timestamps" if panel.times is None else f"every {panel.step}"
    return (
        f"Read {label}: {shape}, {step}"
        + (f" ({', '.join(table.understood)})." if table.understood else "."),
        *([f"Left out: {listed(table.left_out, 12, quoted=False)}."] if table.left_out else []),
        *table.warnings,
    )


def _numeric_columns(
    table: RawTable, wanted: list[str], used: list[str], options: Options
) -> tuple[dict[str, np.ndarray], list[str], dict[str, UserError]]:
    """The columns of numbers by name, the names of the others, and what is wrong with those that mix both."""
    frame = table.frame
    worded = [str(name) for name, dtype in frame.dtypes.items() if dtype.kind not in "fiub"]
    table.decimal = table.decimal or decimal_in_columns(frame)
    ids = table.find(options.series_id, "series_id")
    numbers, text, flaws = {}, [name for name in worded if wanted and name not in wanted], {}
    for name in wanted or frame.columns:
        is_label = name in ids or (
            not wanted and long.names_an_id(name) and name in worded and _has_words(frame[name])
        )
        try:
            required = bool(wanted) and name not in used
            column = None if is_label else to_numbers(table, name, options, required=required)
        except UserError as flaw:  # no flaw if the column turns out to name the series: 0, 1, 2, OT
            column, flaws[name] = None, flaw
        if column is None:
            text.append(name)
        else:
            numbers[name] = column
    return numbers, text, flaws


def _category(table: RawTable, name: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each cell's position among the column's sorted labels, and those labels."""
    labels = table.labels([name])
    labels = labels.reorder_categories(sorted(labels.categories))
    return np.where(labels.isna(), np.nan, labels.codes), tuple(labels.categories)


def _has_words(column: pd.Series) -> bool:
    """Ids such as 12, 14 and 14b are names, not numbers with a flaw."""
    distinct = pd.Series(column.unique()).dropna().astype(object)
    return len(distinct) <= len(column) / 20 and pd.to_numeric(distinct, errors="coerce").hasnans


def _without_bookkeeping(
    numbers: dict[str, np.ndarray], table: RawTable, leading: str, used: list[str], *, is_long: bool
) -> dict[str, np.ndarray]:
    kept = {}
    for name, column in numbers.items():
        if np.isnan(column[0]) and np.isnan(column).all():
            if name not in table.unnamed:
                table.left_out.append(f"'{name}' (empty)")
        elif name in used:
            kept[name] = column
        elif len(numbers) > 1 and _is_counter(name, column, name == leading, name in table.unnamed):
            table.left_out.append(f"'{name}' (row counter)")
        elif len(numbers) > 1 and _is_code(name, column, is_long):
            table.left_out.append(f"'{name}' (id)")
        else:
            kept[name] = column
    main = next((name for name in _MAIN_MEASURES if name in kept), None)
    if is_long and main and (others := [name for name in kept if name != main and name not in used]):
        table.left_out.append(f"{listed(others, 8)} (beside '{main}'; dataset.columns keeps them)")
        return {name: column for name, column in kept.items() if name not in others}
    return kept


def _is_code(name: str, column: np.ndarray, is_long: bool) -> bool:
    """An id with one value, or in a long file one such as `store` that the series' names do without."""
    if is_long and long.names_an_id(name) and not (column % 1).any():
        return True
    return words_of(name)[-1:] == ("id",) and np.ptp(column) == 0


def _is_counter(name: str, column: np.ndarray, is_leading: bool, is_unnamed: bool) -> bool:
    """A rising column can be a meter reading, so it takes a counter's name or a counter's place too."""
    words = words_of(name)
    is_named = not words or bool(_COUNTER_NAME.fullmatch(words[0])) or words[-1] in ("id", "index", "no")
    if not (is_named or is_leading) or len(column) < 3 or (column % 1 != 0).any():
        return False
    moves = np.diff(column)
    if abs(moves[0]) == 1 and (moves == moves[0]).all():
        return is_named or column.min() in (0, 1) or is_unnamed
    # What is left of a counter after rows were deleted or sorted, or one that starts again for each series.
    in_steps_of_one = np.mean(np.abs(moves) == 1) > 0.9 and abs(np.sign(moves).mean()) > 0.9
    is_permutation = np.ptp(column) == len(column) - 1 and len(np.unique(column)) == len(column)
    return (is_named or is_unnamed) and bool(in_steps_of_one or is_permutation)


def _side_by_side(columns: list[np.ndarray]) -> np.ndarray:
    """np.column_stack, in blocks that stay in the processor's cache."""
    # np.empty asks for huge pages, whose first touch costs a virtual machine more than the whole copy.
    values = np.frombuffer(bytearray(8 * len(columns[0]) * len(columns))).reshape(-1, len(columns))
    for start in range(0, len(columns), 32):
        values[:, start : start + 32] = np.array(columns[start : start + 32]).T
    return values


def _screen(panel: Panel, table: RawTable, options: Options) -> Panel:
    """Deal with infinities, suspicious extremes, and columns and series left without a value."""
    values, series = panel.values, panel.series
    if (infinite := np.isinf(values)).any():
        table.warnings.append(f"Counted {counted(int(infinite.sum()), 'infinite value')} as missing.")
        values[infinite] = np.nan
    if options.outliers != "keep":
        sentinels.mark_outliers(panel, table)
    observed = np.logical_or.reduceat(~np.isnan(values), series.offsets[:-1] if series else [0])
    if not observed.any():
        raise UserError("every value is missing. Check dataset.missing and dataset.columns.")
    if not (kept := observed.any(axis=0)).all():
        table.left_out += [f"'{name}' (empty)" for name in compress(panel.columns, ~kept)]
        panel = replace(
            panel, values=values.compress(kept, axis=1), columns=tuple(compress(panel.columns, kept))
        )
    if series and not (kept := observed.any(axis=1)).all():
        table.left_out += [f"'{name}' (empty)" for name in compress(series.ids, ~kept)]
        in_block = None if series.starts_in_block is None else series.starts_in_block[kept]
        rest = Series(tuple(compress(series.ids, kept)), series.starts[kept], series.lengths[kept], in_block)
        counting = panel.integer_time and replace(panel.integer_time, first=panel.integer_time.first[kept])
        values = panel.values[np.repeat(kept, series.lengths)]
        panel = replace(panel, values=values, series=rest, integer_time=counting)
    return panel
