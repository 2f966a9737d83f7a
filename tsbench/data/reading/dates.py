"""A column of text or numbers as timestamps. pandas parses; this only says in which format."""

import re
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from tsbench.core.step import Step
from tsbench.data.reading import zones
from tsbench.data.reading.cells import kind_of, names_time
from tsbench.data.reading.options import Options
from tsbench.data.reading.table import RawTable
from tsbench.errors import UserError

_PLAIN_ISO = r"\d{4}-\d\d-\d\d(?:[ T][\d:.]+)?"  # most files; they need no work cell by cell
_INTERVAL_END = r"(:\d\d) [-–] \d.*"
_END_OF_DAY = r"[ T]24:00(?::00)?$"
_THREE_NUMBERS = r"^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?!\d)\.?[,T_: ]*(.*)"
_ORDERS = {"day first": (2, 1, 0), "month first": (2, 0, 1), "year first": (0, 1, 2)}  # year, month, day
_RESPELLINGS: dict[
    str, str | Callable[[re.Match[str]], str]
] = {  # into forms that pandas knows; applied in this order
    _END_OF_DAY: " 00:00",
    r"^(\d{4})[- ]?Q([1-4])$": r"\1Q\2",
    r"^Q([1-4])[- ]?(\d{4})$": r"\2Q\1",
    r"^(\d{4})M(\d\d?)$": r"\1-\2",
    r"^(\d{4})-?W(\d\d)$": r"\1-W\2-1",
    r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일] ?": r"\1-\2-\3 ",
    r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?": r"\1-\2-1 ",
    r"^([a-z]{3})-(\d\d)$": r"1 \1 \2",
    r"^(\d\d?)[- ]?([a-z]{3})[- ]?(\d\d)$": lambda date: f"{date[1]} {date[2]} {_full_year(date[3])}",
    r"([ T]\d\d?)\.(\d\d)\.(\d\d)$": r"\1:\2:\3",
    r"([ T]\d\d?)\.(\d\d)$": r"\1:\2",
}
_COMPACT = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_UNIX_SECONDS = (3e8, 4e9)  # 1979 to 2096
_SERIAL_DAYS = (1e4, 8e4)  # 1927 to 2119


def parse_text(
    table: RawTable, name: str, options: Options
) -> tuple[pd.DatetimeIndex, pd.TimedeltaIndex | None]:
    """Wall-clock times, and their UTC offsets if the column has them."""
    codes, distinct = pd.factorize(table.frame[name])
    cells, time_format = pd.Series(distinct.astype(str)), options.time_format
    is_plain = not time_format and cells.str.fullmatch(_PLAIN_ISO).all()
    if is_plain and not (wall := _with_format(cells, "ISO8601")).hasnans:
        return pd.DatetimeIndex(wall)[codes], None
    cells = pd.Series([" ".join(cell.split()) for cell in cells.tolist()], dtype=str)
    if not time_format:
        cells = cells.str.replace(zones.LABEL, "", regex=True).str.replace(_INTERVAL_END, r"\1", regex=True)

    def refuse_missing(parsed: pd.Series, problem: str) -> None:
        if parsed.hasnans:
            code = int(parsed.isna().argmax())
            place = f"{table.place(codes == code)}, column '{name}'"
            raise UserError(f"{place}: '{cells[code][:40]}' {problem}")

    texts, offsets = cells, None
    if not time_format or "%z" in time_format.lower():
        texts, offsets = zones.split_offsets(cells)
    if offsets is not None:
        refuse_missing(offsets, "lacks the UTC offset of other rows.")
    if time_format:
        wall = _with_format(texts, re.sub(r" ?%[zZ]$", "", time_format))
    else:
        wall = _parse_any_order(texts, options.dayfirst, table)
    refuse_missing(
        wall,
        "is not a date like the others. Correct it, or say how dates are written: dataset.dayfirst=true "
        "or false, or \"dataset.time_format='%d.%m.%Y %H:%M'\". dataset.time=false ignores the times.",
    )
    return pd.DatetimeIndex(wall)[codes], None if offsets is None else pd.TimedeltaIndex(offsets)[codes]


def parse_numbers(
    numbers: np.ndarray, name: str, time_format: str | None
) -> tuple[pd.DatetimeIndex, str] | None:
    """Timestamps and the name of their notation, or None for numbers that only count steps."""
    low, high = numbers.min(), numbers.max()
    digits = len(str(int(high)))
    if not time_format and digits in _COMPACT and (numbers % 1 == 0).all():
        years = np.array([low, high]) // 10 ** (digits - 4)
        # Ten digits that start with 16, 17 or 18 are Unix seconds.
        if years[0] >= (1900 if digits == 10 else 1600) and years[1] <= 2200:
            times = _with_format(pd.Series(numbers.astype(np.int64)).astype(str), _COMPACT[digits])
            if not times.hasnans:
                return pd.DatetimeIndex(times), _COMPACT[digits]
    if time_format in (None, "unix"):
        for per_second in (1, 1e3, 1e6, 1e9):
            if high / per_second < _UNIX_SECONDS[1] and (time_format or low / per_second > _UNIX_SECONDS[0]):
                microseconds = np.round(numbers * (1e6 / per_second)).astype(np.int64)
                return pd.to_datetime(microseconds, unit="us", utc=True), "Unix time"
    is_serial = _SERIAL_DAYS[0] < low and high < _SERIAL_DAYS[1] and names_time(name)
    if time_format == "excel" or (is_serial and not time_format):
        seconds = numbers * 86_400
        # A serial number cut to four decimals is up to 4.3 seconds off.
        grain = 60 if np.abs(seconds - 60 * np.round(seconds / 60)).max() < 4.5 else 1
        elapsed = (grain * np.round(seconds / grain)).astype("timedelta64[s]")
        return pd.DatetimeIndex(np.datetime64("1899-12-30", "us") + elapsed), "spreadsheet serial numbers"
    return None


def _parse_any_order(texts: pd.Series, dayfirst: bool | None, table: RawTable) -> pd.Series:
    """01/02/2024 is settled by the whole column: by a day over 12, or by the only order without jumps."""
    parts = texts.str.extract(_THREE_NUMBERS).dropna()
    others = _parse(texts.drop(parts.index))
    if parts.empty:
        return others
    if dayfirst is None:
        may_be_year = len(parts[2].iloc[0]) == 2 and (parts[0].str.len() == 2).all()
        orders = list(_ORDERS)[: 3 if may_be_year else 2]
    else:
        orders = ["day first" if dayfirst else "month first"]
    clocks = _parse("1970-01-01 " + parts[3]) - pd.Timestamp("1970-01-01")
    readings = {}
    for order in orders:
        year, month, day = (parts[position] for position in _ORDERS[order])
        full_year = year.map({written: _full_year(written) for written in year.unique()})
        days = _with_format(full_year + "-" + month + "-" + day, "%Y-%m-%d")
        readings[order] = pd.concat([days + clocks, others]).sort_index()
    most = max(times.count() for times in readings.values())
    possible = {order: times for order, times in readings.items() if times.count() == most}
    order, times = next(iter(possible.items()))
    if not times.hasnans and not all(map(times.equals, possible.values())):
        coverage = {order: _coverage(pd.DatetimeIndex(times)) for order, times in possible.items()}
        order, second = sorted(coverage, key=coverage.__getitem__, reverse=True)[:2]
        if coverage[order] < 0.8 or coverage[second] > 0.5:
            raise UserError(
                f"dates such as '{texts[parts.index[0]]}' can be read {order} or {second}. "
                "Say which: dataset.dayfirst=true or dataset.dayfirst=false"
                + (", or dataset.time_format=%y-%m-%d" if "year first" in possible else "")
            )
    table.understood.append(f"dates {order}")
    return possible[order]


def _coverage(times: pd.DatetimeIndex) -> float:
    """The share of the steps from first to last that have a row, if the rows keep to their step."""
    ordinals = Step.infer(times).ordinals(times)
    return float(len(np.unique(ordinals)) / max(np.ptp(ordinals) + 1, times.nunique()))


def _full_year(year: str) -> str:
    """Two digits mean the latest such year that is at most ten years ahead; pandas takes 49 for 2049."""
    latest = pd.Timestamp.now().year + 10
    return year if len(year) == 4 else str(latest - (latest - int(year)) % 100)


def _parse(texts: pd.Series) -> pd.Series:
    """Dates whose order is beyond doubt: the year comes first, or the month has a name."""
    times = _with_format(texts.str.strip(), "ISO8601")
    rest = texts[times.isna()]
    if len(rest := rest[rest.map(kind_of) == "date"]):
        ends_day = rest.index[rest.str.contains(_END_OF_DAY)]
        for pattern, spelling in _RESPELLINGS.items():
            rest = rest.str.replace(f"(?i){pattern}", spelling, regex=True).str.strip()
        with warnings.catch_warnings(action="ignore"):
            usual = guess_datetime_format(rest.iloc[0]) or "ISO8601"
            # "mixed" is the slowest: it guesses again for each cell.
            for time_format in ("ISO8601" if "%Y-%d" in usual else usual, "%G-W%V-%u", "mixed"):
                times = times.fillna(_with_format(rest[times.isna()], time_format))
        times[ends_day] += pd.Timedelta(days=1)
    return times.where(times.dt.year >= 1000)  # "Jan 5" has no year


def _with_format(texts: pd.Series, time_format: str) -> pd.Series:
    """Missing where a text does not fit."""
    try:
        times = pd.to_datetime(texts, format=time_format, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise UserError(f"dataset.time_format={time_format} is not a strftime format: {error}.") from error
    return times.dt.tz_localize(None).dt.as_unit("us")
