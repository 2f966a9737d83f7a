"""Tables with one series a row, in cells or in lists, as the long table that the rules are written for."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from tsbench.core.step import Step
from tsbench.data.reading import limits
from tsbench.data.reading.cells import MONTHS, mostly, sample_of, step_names
from tsbench.data.reading.long import names_an_id
from tsbench.data.reading.numbers import to_numbers
from tsbench.data.reading.options import Options, as_list
from tsbench.data.reading.table import RawTable
from tsbench.data.reading.timeline import take_times, time_columns
from tsbench.errors import UserError

_FEWEST_NUMBERED = 8  # columns; fewer are more likely sensors than steps
_STEPS = {  # by pandas' aliases, old and new, and the Monash archive's words
    Step("second"): ("s", "seconds"),
    Step("minute"): ("t", "min", "minutes", "minutely"),
    Step("minute", 30): ("half_hourly",),
    Step("hour"): ("h", "hourly"),
    Step("day"): ("d", "daily"),
    Step("business day"): ("b",),
    Step("week"): ("w", "weekly"),
    Step("month"): ("m", "ms", "me", "monthly"),
    Step("month", 3): ("q", "qs", "qe", "quarterly"),
    Step("month", 12): ("a", "as", "y", "ys", "ye", "yearly"),
}


def from_cells(table: RawTable, options: Options) -> RawTable:
    """The table itself, unless time runs along its rows."""
    dropped = table.dropped(options)
    names = [name for name in table.frame.columns if name not in dropped]
    if options.layout != "rows" and (options.layout or options.time):
        return table
    header = ["" if name in table.unnamed else name for name in names]
    dates = {names[position]: date for position, date in step_names(header).items()}
    prefix, numbered = _numbered([name for name in names if name not in as_list(options.series_id)], table)
    steps = list(dates or numbered)
    if options.layout is None:
        may_be_steps = steps or len(names) > max(len(table.frame), _FEWEST_NUMBERED)
        if not may_be_steps or time_columns(table, options):
            return table
        if not _runs_along_rows(table, names, steps, "date" if dates else prefix):
            return table
    table.remove(dropped)
    if not steps:
        numeric = [name for name in names if to_numbers(table, name, options) is not None]
        steps = [name for name in numeric if not names_an_id(name) and name not in as_list(options.series_id)]
    if "\\time" in names[0].lower():  # Eurostat, whose values carry flags: "12.5 p"
        for name in steps:
            table.frame[name] = table.frame[name].astype(object).replace(r" [a-z@C ]*$", "", regex=True)
    cells = np.empty((len(table.frame), len(steps)))
    for position, name in enumerate(steps):
        cells[:, position] = to_numbers(table, name, options, required=True)
    table.remove(steps)

    kept = ~np.isnan(cells)
    if options.absent != "zero" or not dates:
        kept = np.maximum.accumulate(kept, axis=1) & np.maximum.accumulate(kept[:, ::-1], axis=1)[:, ::-1]
    times = None
    if options.time is not False and dates:
        times = _times_in_header(list(dates.values()), table, options)
    elif options.time is not False and prefix not in ("", "v") and numbered:
        times = pd.Index(numbered.values())
    if times is not None:
        times = times[np.broadcast_to(np.arange(len(steps), dtype=np.int32), kept.shape)[kept]]
    table.understood.append("one series a row")
    return _long_table(
        table, kept.sum(axis=1), {"value": cells[kept]}, times, replace(options, drop=None), drop=None
    )


def _numbered(names: list[str], table: RawTable) -> tuple[str, dict[str, int]]:
    """The most columns that count up, as d_1, d_2 and so on do, and what their names begin with."""
    families: dict[str, dict[str, int]] = {}
    for name in names:
        is_spare = name in table.unnamed and table.frame[name].isna().all()
        if not is_spare and (found := re.fullmatch(r"(\D*)(\d+)", name)):
            families.setdefault(found[1].lower(), {})[name] = int(found[2])
    prefix = max(families, key=lambda prefix: len(families[prefix]), default="")
    steps = sorted(families.get(prefix, {}).items(), key=lambda step: step[1])
    if steps and _holds_names(table.frame[steps[0][0]]):
        del steps[0]  # as V1 does
    is_run = len(steps) > 1 and steps[-1][1] - steps[0][1] < 1.25 * len(steps)
    return (prefix, dict(steps)) if is_run else ("", {})


def _holds_names(column: pd.Series) -> bool:
    """Text, or digits such as 00501."""
    cells = sample_of(column) if column.dtype.kind == "O" else []
    return any(re.fullmatch(r"0\d+", cell) for cell in cells) or (bool(cells) and mostly(column, "text"))


def _runs_along_rows(table: RawTable, names: list[str], steps: list[str], prefix: str) -> bool:
    """For a table without a time column. It is refused if it may run either way."""
    frame, values = table.frame, set(steps)
    before = takewhile(lambda name: name not in values, names)
    label = next((name for name in before if _holds_names(frame[name])), None)
    if prefix == "d_" or (prefix == "v" and {"V1", "v1"} & (set(names) - values)):  # the M competitions
        return True
    if prefix == "date":
        if not label or not frame[label].astype(str).str[:3].str.lower().isin(MONTHS).all():
            return True
    else:
        is_wide = len(steps) >= _FEWEST_NUMBERED or len(names) > max(len(frame), _FEWEST_NUMBERED)
        if not is_wide or not label or frame[label].dropna().duplicated().any():
            return False
    raise UserError(
        f"each row has a name in '{label}', and no column tells the time. Say where the series are: "
        "dataset.layout=rows for one series a row, or dataset.layout=columns for one series a column."
    )


def from_lists(table: RawTable, options: Options) -> RawTable:
    """The table itself, unless its cells hold lists. Times are a list too, or follow from a start."""
    frame = table.frame
    nested = [str(name) for name, dtype in frame.dtypes.items() if dtype == np.dtype(object)]
    nested = [name for name in nested if frame[name].dropna()[:1].map(_is_list).any()]
    if not nested:
        return table
    lists: dict[str, list[np.ndarray]] = {}
    for name in nested:
        cells: list[Any] = [cell if _is_list(cell) else [] for cell in frame[name]]
        if name.startswith("feat_static"):
            table.frame = table.frame.join(pd.DataFrame(map(list, cells), frame.index).add_prefix(f"{name}_"))
        elif len(longest := max(cells, key=len)) and _is_list(longest[0]):  # [variables, steps]
            for n in range(len(longest)):
                lists[f"{name}_{n}"] = [np.asarray(cell[n] if n < len(cell) else []) for cell in cells]
        else:
            lists[name] = [np.asarray(cell) for cell in cells]
    table.remove(nested)
    if not any(len(cell) for cells in lists.values() for cell in cells):
        raise UserError("its lists hold no series. Export it again.")
    lengths = np.max([list(map(len, cells)) for cells in lists.values()], axis=0)
    limits.check_shape(int(lengths.sum()), len(lists))
    flat = RawTable(
        pd.DataFrame({name: _end_to_end(cells, lengths) for name, cells in lists.items()}, copy=False)
    )
    flat.row_word, flat.understood = "value", table.understood
    is_listed = options.time in (None, False, True) or set(as_list(options.time)) <= set(lists)
    times = take_times(flat, options) if is_listed else None
    if len(flat.frame) < lengths.sum():
        raise UserError("its list of times is shorter than its values. Set dataset.time=false to ignore it.")
    stepped = times is None and options.time is not False
    if stepped:
        times = _times_from_starts(table, lengths, options)
    if any(re.fullmatch(r"target(_\d+)?", name) for name in flat.frame.columns):
        others = [name for name in flat.frame.columns if not name.startswith("target")]
        others = [name for name in others if name not in options.mentioned]
        table.left_out += [f"'{name}' (beside 'target'; dataset.columns keeps it)" for name in others]
        flat.remove(others)
    measures = {name: flat.frame[name].to_numpy() for name in flat.frame.columns}
    return _long_table(table, lengths, measures, times, options, step=None if stepped else options.step)


def _is_list(cell: object) -> bool:
    return isinstance(cell, list | tuple | np.ndarray)


def _end_to_end(cells: list[np.ndarray], lengths: np.ndarray) -> pd.Series:
    """Lists that end early, as a target does beside inputs known for the future, are filled with blanks."""
    sizes = np.array(list(map(len, cells)))
    values = pd.Series(np.concatenate([cell for cell in cells if len(cell)] or [np.empty(0)])).infer_objects()
    if (sizes == lengths).all():
        return values
    shifts = np.cumsum(lengths - sizes) - (lengths - sizes)
    return values.set_axis(values.index + np.repeat(shifts, sizes)).reindex(range(lengths.sum()))


def _times_from_starts(table: RawTable, lengths: np.ndarray, options: Options) -> pd.Index | None:
    stated = [name for name in table.frame.columns if name.lower() in ("freq", "frequency")]
    frequencies = (
        [options.step] if options.step else table.labels(stated[:1]).categories.tolist() if stated else []
    )
    table.remove(stated)
    if not isinstance(starts := take_times(table, options), pd.DatetimeIndex):
        return None
    if len(frequencies) > 1:
        raise UserError(
            f"its series have unlike steps ({', '.join(frequencies)}). Save each in its own file."
        )
    if not frequencies:
        table.warnings.append("The file states no step, so days are assumed; set another as dataset.step=1h.")
    step = _step_called(frequencies[0] if frequencies else "D")
    first = step.ordinals(starts) - step.ordinals(starts).min()
    limits.check_shape(int((first + lengths).max()), 1)
    grid = step.shifted(starts.sort_values()[:1], np.arange((first + lengths).max() + 1))
    if moved := int((grid[first] != starts).sum()):
        table.warnings.append(f"Moved the start of {moved:,} series onto the steps of the earliest one.")
    return grid[np.arange(lengths.sum()) + np.repeat(first - np.cumsum(lengths) + lengths, lengths)]


def _step_called(frequency: str) -> Step:
    found = re.fullmatch(r"([1-9]\d*)?_?([a-z_]+)(-[a-z]+)?", frequency.lower())
    for step, aliases in _STEPS.items():
        if found and found[2] in aliases and not frequency.endswith("ms"):
            return replace(step, count=step.count * int(found[1] or 1))
    raise UserError(f"'{frequency}' is not a step. Name one like dataset.step=10min, 1h, 1D, 1W, 1M or 1Y.")


def _times_in_header(dates: list[str], table: RawTable, options: Options) -> pd.Index | None:
    """By the rules for a time column."""
    frame = pd.DataFrame({"header": dates}, pd.RangeIndex(1, len(dates) + 1))
    are_serial = all(date.isdecimal() and len(date) == 5 for date in dates)
    options = replace(options, time="header", time_format="excel" if are_serial else options.time_format)
    return take_times(RawTable(frame, "date", understood=table.understood), options)


def _long_table(
    table: RawTable,
    lengths: np.ndarray,
    measures: Mapping[str, np.ndarray],
    times: pd.Index | None,
    options: Options,
    **settled: str | None,
) -> RawTable:
    """`table` has a row for each series, with its attributes. `measures` has `lengths` values for each."""
    if not lengths.any():
        raise UserError("no row holds numbers. Check dataset.layout and dataset.separator.")
    if empty := int((lengths == 0).sum()):
        table.left_out.append(f"{empty:,} of {len(lengths):,} {table.row_word}s (no values)")
        table.frame, lengths = table.frame[lengths > 0], lengths[lengths > 0]
    ids = table.find(options.series_id, "series_id") or _telling_apart(table)
    if (unclear := table.labels(ids).isna() | pd.Index(table.labels(ids)).duplicated()).any():
        raise UserError(
            f"{table.place(unclear)} has no name of its own in '{' + '.join(ids)}'. "
            "Correct it, or name the columns that tell the series apart: dataset.series_id=[NAME,OTHER]"
        )
    asked = {*ids, *options.mentioned}
    attributes = table.frame[[name for name in table.frame.columns if name in asked and name not in measures]]
    others = [name for name in table.frame.columns if name not in asked and name not in table.unnamed]
    table.left_out += [f"'{name}' (attribute)" for name in others]
    rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    repeated = {name: pd.Categorical(attributes[name].astype(object))[rows] for name in attributes.columns}
    frame = pd.DataFrame({**measures, **repeated}, copy=False).set_axis(pd.RangeIndex(1, len(rows) + 1))
    answered = {"series_id": ids, "time": False, **settled}
    # Lines that end early were short series, and no fault to warn of.
    warnings = [warning for warning in table.warnings if not warning.startswith("Too few cells")]
    return replace(table, frame=frame, row_word="value", times=times, settled=answered, warnings=warnings)


def _telling_apart(table: RawTable) -> list[str]:
    """The first attribute that names each row, or else several together, or else the rows' numbers."""
    frame = table.frame
    names = [name for name in frame.columns if frame[name].dtype.kind == "O" or names_an_id(name)]
    names = [name for name in names or frame.columns[:1] if frame[name].notna().any()]
    if not names:
        table.frame = frame.assign(row=np.arange(len(frame)))
        return ["row"]
    ids: list[str] = []
    for name in sorted(names, key=lambda name: frame[name].nunique() < len(frame)):
        if not ids or frame.duplicated([*ids, name]).sum() < frame.duplicated(ids).sum():
            ids.append(name)
    return [name for name in ids if frame[name].nunique() > 1] or ids
