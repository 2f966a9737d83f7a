"""Which columns tell the time of a row, and what that time is."""

import re

import numpy as np
import pandas as pd

from tsbench.data.reading import dates, zones
from tsbench.data.reading.cells import CLOCK, MONTHS, mentions_time, mostly, names_time, sample_of, words_of
from tsbench.data.reading.numbers import to_numbers
from tsbench.data.reading.options import Options
from tsbench.data.reading.table import RawTable
from tsbench.errors import UserError, counted

_PART_NAMES = {
    "year": ("year", "yr", "yyyy", "jahr"),
    "quarter": ("quarter", "qtr"),
    "month": ("month", "mo", "mon", "monat"),
    "day": ("day", "dy", "tag", "dayofmonth"),
    "doy": ("doy", "dayofyear"),
    "hour": ("hour", "hr", "hourending", "stunde"),
    "minute": ("minute",),
    "second": ("second",),
}
_PARTS = {alias: part for part, aliases in _PART_NAMES.items() for alias in aliases}
_MONTH_NUMBERS = {month: number for number, month in enumerate(MONTHS, 1)}
_ORDINAL_NAMES = ("step", "period", "month", "day", "week")
_MIDNIGHT = re.compile(r"(?<![\d:])(0?0:00(:00)?|12:00(:00)? ?AM)", re.IGNORECASE)
_SECONDS = {"hour": 3600, "minute": 60, "second": 1}


def take_times(table: RawTable, options: Options) -> pd.Index | None:
    """Remove the time columns from the table and return a time for each row that is left.

    The result holds plain numbers where the file only counts steps, and is None where it has no time.
    """
    if options.time is False:
        return table.times
    named = [] if isinstance(options.time, bool) else table.find(options.time, "time")
    names = named or time_columns(table, options)
    if not names:
        return None
    _drop_timeless_rows(table, names)
    parts = {} if options.time_format else _parts_among(names)
    if len(names) > 1 and not parts and not options.time_format:
        parts = _parts_by_position(table.frame, names)
    offsets, zone = None, options.timezone
    times: pd.Index
    if "year" in parts:
        times = _from_parts(table, parts, options)
        clocks = [name for name in names if name not in parts.values()]
    else:
        main, *clocks = names
        if options.time_format and "%" in options.time_format:
            table.frame[main], clocks = table.labels(names, " "), []
        times, offsets = _from_one_column(table, main, options)
        zone = zone or zones.labelled_zone(table.frame[main])
    source = " + ".join(f"'{name}'" for name in names)
    if not isinstance(times, pd.DatetimeIndex):
        table.remove(names)
        table.understood.append(f"order from {source}")
        return times
    for name in clocks:
        clock = pd.to_timedelta(_seconds_into_day(table, name, options), unit="s")
        if not (clock == times - times.normalize()).all():  # else the timestamp holds it already
            times = times + clock
    table.remove(names)
    times = zones.in_zone(times.as_unit("us").rename(None), offsets, table, zone)
    table.understood.append(f"time from {source}" + (f" in {times.tz}" if times.tz else ""))
    return times


def time_columns(table: RawTable, options: Options) -> list[str]:
    dropped = table.dropped(options)
    frame = table.frame.drop(columns=dropped) if dropped else table.frame
    worded = [str(name) for name, dtype in frame.dtypes.items() if dtype.kind in "OMm"]
    clocks = [name for name in worded if _holds_clocks(frame[name])]
    dated = [name for name in worded if name not in clocks and mostly(frame[name], "date")]
    parts = _parts_among(list(frame.columns))
    if dated:
        # Of "issued" and "valid for", or of local time and UTC, the one that tells most rows apart.
        main = max(dated, key=lambda name: (frame[name].nunique(), names_time(name)))
    else:
        candidates = [name for name in frame.columns if name not in clocks and _counts_time(frame[name])]
        if "year" in parts and (len(parts) > 1 or not candidates) and _holds_years(frame[parts["year"]]):
            return [*parts.values(), *(clocks[:1] if "hour" not in parts else [])]
        if not candidates:
            return []
        main = max(candidates, key=names_time)
    if any(re.search(r"\d:\d\d", _MIDNIGHT.sub("", cell)) for cell in sample_of(frame[main])):
        return [main]
    if frame[main].nunique() == frame[main].count():
        return [main, *filter(mentions_time, clocks)][:2]
    hours = [parts[part] for part in _SECONDS if part in parts and "hour" in parts]
    numeric_clocks = [name for name in frame.columns if name != main and words_of(name) == ("time",)]
    return [main, *(sorted(clocks, key=mentions_time, reverse=True)[:1] or hours or numeric_clocks)]


def _parts_among(names: list[str]) -> dict[str, str]:
    keys = {"".join(words_of(name)): name for name in reversed(names)}
    return {_PARTS[key]: keys[key] for key in _PARTS if key in keys}


def _parts_by_position(frame: pd.DataFrame, names: list[str]) -> dict[str, str]:
    """Columns without telling names that begin with a year go from the largest part to the smallest."""
    if not _holds_years(frame[names[0]]):
        return {}
    largest = pd.to_numeric(frame[names[1]], errors="coerce").max()
    days = ["quarter"] if largest == 4 and len(names) == 2 else ["doy"] if largest > 53 else ["month", "day"]
    return dict(zip(["year", *days, *_SECONDS], names, strict=False))


def _holds_clocks(column: pd.Series) -> bool:
    if column.dtype.kind == "m" or mostly(column, "clock"):
        return True
    # 18.00.00 has the shape of a date, but no month or day is 00.
    cells = sample_of(column)
    return all(map(CLOCK.fullmatch, cells)) and any(re.fullmatch(r"\d+\.00\.\d\d", cell) for cell in cells)


def _holds_years(column: pd.Series) -> bool:
    return bool(pd.to_numeric(column.dropna(), errors="coerce").between(1000, 2999).mean() > 0.5)


def _counts_time(column: pd.Series) -> bool:
    """A "date" is the time. A "time" or "t" may be a measurement, unless it rises evenly."""
    name = str(column.name)
    if names_time(name):
        return bool(column.notna().any())
    if name != "t" and name.lower() not in _ORDINAL_NAMES and not mentions_time(name):  # T is a temperature
        return False
    numbers = pd.to_numeric(column, errors="coerce").dropna().to_numpy(np.float64)
    if not len(numbers):
        return words_of(name) == ("time",) and bool(column.notna().any())
    moves = np.diff(numbers)
    moves = moves[moves != 0]
    if len(moves) == 0 or abs(np.sign(moves).mean()) < 0.95:
        return False
    # Running totals, such as hours in operation, rise too, but unevenly.
    return bool(np.isclose(moves, np.median(moves), rtol=0.1).mean() > 0.7)


def _drop_timeless_rows(table: RawTable, names: list[str]) -> None:
    timeless = np.any([table.frame[name].isna() for name in names], axis=0)
    if not timeless.any():
        return
    has_values = table.frame[timeless].drop(columns=names).notna().any(axis="columns")
    if has_values.any():
        raise UserError(
            f"{table.row_word} {has_values.idxmax()} has values but no time in '{' + '.join(names)}' "
            f"({counted(int(has_values.sum()), 'such row')}). Fill it in, or delete the row."
        )
    table.frame = table.frame[~timeless]


def _from_one_column(
    table: RawTable, name: str, options: Options
) -> tuple[pd.Index, pd.TimedeltaIndex | None]:
    column = table.frame[name]
    if column.dtype.kind == "M":
        return pd.DatetimeIndex(column), None
    if "%" in (options.time_format or "") or not mostly(column, "number"):
        return dates.parse_text(table, name, options)
    if options.time_format not in (None, "unix", "excel"):
        raise UserError("dataset.time_format takes unix, excel or a strftime format such as %Y%m%d.")
    numbers = _complete_numbers(table, name, options)
    if parsed := dates.parse_numbers(numbers, name, options.time_format):
        table.understood.append(f"dates as {parsed[1]}")
        return parsed[0], None
    return pd.Index(numbers), None


def _complete_numbers(table: RawTable, name: str, options: Options) -> np.ndarray:
    numbers = to_numbers(table, name, options, required=True)
    assert numbers is not None
    if (absent := ~np.isfinite(numbers)).any():
        raise UserError(f"{table.place(absent)} has no time in '{name}'. Fill it in or delete it.")
    return numbers


def _from_parts(table: RawTable, parts: dict[str, str], options: Options) -> pd.DatetimeIndex:
    given = {part: _part_as_numbers(table, name, part, options) for part, name in parts.items()}
    fields = pd.DataFrame({"day": 1, **given})
    if "month" not in given:  # days count from the start of the quarter or year
        hours = given.get("hour", 0) + 24 * (given.get("doy", fields["day"]) - 1)
        fields = fields.assign(month=3 * given.get("quarter", 1) - 2, day=1, hour=hours)
    fields = fields.drop(columns=["quarter", "doy"], errors="ignore")
    times = pd.DatetimeIndex(pd.to_datetime(fields, errors="coerce"))
    if (bad := times.isna() | (fields[["year", "month", "day"]].to_numpy() % 1).any(axis=1)).any():
        raise UserError(
            f"{table.place(bad)}: the columns {', '.join(parts.values())} do not make a date. "
            "Correct them, name the time columns with dataset.time, or set dataset.time=false."
        )
    return times.round("us")


def _part_as_numbers(table: RawTable, name: str, part: str, options: Options) -> np.ndarray:
    column = table.frame[name]
    if part == "month" and mostly(column, "text"):
        return column.astype(str).str.strip().str[:3].str.lower().map(_MONTH_NUMBERS).to_numpy(np.float64)
    if part == "quarter" and mostly(column, "text"):
        return pd.to_numeric(column.astype(str).str.strip("Qq "), errors="coerce").to_numpy(np.float64)
    return _complete_numbers(table, name, options)


def _seconds_into_day(table: RawTable, name: str, options: Options) -> np.ndarray:
    column = table.frame[name]
    if column.dtype.kind == "m":
        return column.dt.total_seconds().to_numpy()
    if mostly(column, "number"):
        numbers = _complete_numbers(table, name, options)
        part = next(iter(_parts_among([name])), "hour")
        if part in ("minute", "second"):
            return numbers * _SECONDS[part]
        if 0 < numbers.max() < 1:  # a spreadsheet's fraction of a day
            return np.round(numbers * 86_400)
        if numbers.max() <= 24 and (numbers * 4 % 1 == 0).all():
            return numbers * 3600
        if 100 <= numbers.max() <= 2400 and (numbers % 100 < 60).all() and (numbers % 1 == 0).all():
            return numbers // 100 * 3600 + numbers % 100 * 60
    codes, distinct = pd.factorize(column.astype(str))
    seconds = np.empty(len(distinct))
    for code, cell in enumerate(distinct):
        clock = CLOCK.fullmatch(cell.strip())
        if not clock or int(clock[1]) > 24 or int(clock[2]) > 59:
            raise UserError(
                f"{table.place(codes == code)}, column '{name}': '{cell}' is not a time of "
                "day such as 13:30. Correct it, or use dataset.time and dataset.time_format."
            )
        hour = int(clock[1]) % 12 + 12 * (clock[4].lower() == "pm") if clock[4] else int(clock[1])
        seconds[code] = 3600 * hour + 60 * int(clock[2]) + float(clock[3] or 0)
    return seconds[codes]
