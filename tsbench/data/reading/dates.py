"""A column of text or numbers as timestamps."""

import re
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from tsbench.core.step import Step
from tsbench.data.reading.cells import kind_of, names_time
from tsbench.data.reading.options import Options
from tsbench.data.reading.table import RawTable
from tsbench.errors import UserError

_PLAIN_ISO = r"\d{4}-\d\d-\d\d(?:[ T][\d:.]+)?"  # most files; they need no work cell by cell
_OFFSET = re.compile(
    r"(.*\d:\d\d(?:[.,]\d+)?(?: ?[AP]M)?|.*T\d+) ?(?:Z|UTC|GMT|(?:UTC|GMT)?([-+])(\d\d?):?(\d\d)?)"
)
_THREE_NUMBERS = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?!\d)\.?[,T_: ]*(.*)")
_ORDERS = {"day first": (2, 1, 0), "month first": (2, 0, 1), "year first": (0, 1, 2)}
_REWRITES: list[tuple[re.Pattern[str], Callable[[re.Match[str]], str]]] = [
    (re.compile(pattern, re.IGNORECASE), rewrite)
    for pattern, rewrite in [
        (r"(\d{4})[- ]?Q([1-4])", lambda m: f"{m[1]}-{3 * int(m[2]) - 2:02}"),
        (r"Q([1-4])[- ]?(\d{4})", lambda m: f"{m[2]}-{3 * int(m[1]) - 2:02}"),
        (r"(\d{4})M(\d\d?)", lambda m: f"{m[1]}-{m[2]:0>2}"),
        (
            r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(?:(\d\d?) ?[日일])?(.*)",
            lambda m: f"{m[1]}-{m[2]:0>2}-{m[3] or 1:0>2} {m[4].strip()}".strip(),
        ),
        (r"([a-z]{3})-(\d\d)", lambda m: f"1 {m[1]} {_full_year(m[2])}"),
        (r"(\d\d?)[- ]?([a-z]{3})[- ]?(\d\d)", lambda m: f"{m[1]} {m[2]} {_full_year(m[3])}"),
        (r"(.+[ T]\d\d?)\.(\d\d)(?:\.(\d\d))?", lambda m: f"{m[1]}:{m[2]}:{m[3] or '00'}"),
    ]
]
_INTERVAL_END = re.compile(r"(?<=:\d\d) [-–] \d.*")
_ZONE_LABEL = re.compile(r" \(([CEW]E)S?T\)")
_ZONES = {"CE": "Europe/Berlin", "EE": "Europe/Athens", "WE": "Europe/Lisbon"}
_END_OF_DAY = re.compile(r"[ T]24:00(:00)?$")
_COMPACT = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_UNIX_SECONDS = (3e8, 4e9)  # 1979 to 2096
_SERIAL_DAYS = (1e4, 8e4)  # 1927 to 2119


def parse_text(
    table: RawTable, name: str, options: Options
) -> tuple[pd.DatetimeIndex, pd.TimedeltaIndex | None]:
    """Wall-clock times, and their UTC offsets if the column has them."""
    codes, found_cells = pd.factorize(table.frame[name])
    distinct = pd.Series(found_cells.astype(str))
    if not options.time_format and distinct.str.fullmatch(_PLAIN_ISO).all():
        plain = _with_format(distinct, "ISO8601")
        if not plain.hasnans:
            return plain[codes], None
    cells = [" ".join(cell.split()) for cell in distinct.tolist()]
    if not options.time_format:
        cells = [_INTERVAL_END.sub("", _ZONE_LABEL.sub("", cell)) for cell in cells]

    def refuse(bad: np.ndarray, problem: str) -> UserError:
        code = int(np.argmax(bad))
        return UserError(
            f"{table.place(int(np.argmax(codes == code)))}, column '{name}': '{cells[code][:40]}' {problem}"
        )

    offsets = None
    if options.time_format and "%z" not in options.time_format.lower():
        texts = cells
    else:
        found = [_OFFSET.fullmatch(cell) for cell in cells]
        texts = [match[1] if match else cell for match, cell in zip(found, cells, strict=True)]
        if any(found):
            if not all(found):
                raise refuse(np.array([not match for match in found]), "lacks the UTC offset of other rows.")
            offsets = pd.to_timedelta([_minutes(match) for match in found if match], unit="min")[codes]
    if options.time_format:
        wall = _with_format(texts, re.sub(r" ?%[zZ]$", "", options.time_format))
    else:
        wall = _parse_any_order(texts, options.dayfirst, table)
    if wall.hasnans:
        raise refuse(
            np.asarray(wall.isna()),
            "is not a date like the others. Correct it, or say how dates are written: dataset.dayfirst=true "
            "or false, or \"dataset.time_format='%d.%m.%Y %H:%M'\". dataset.time=false ignores the times.",
        )
    return wall[codes], offsets


def labelled_zone(column: pd.Series) -> str | None:
    """The zone of a column that tells the hours which come twice apart by labels such as (CEST)."""
    if column.dtype.kind != "O":
        return None
    labels = _ZONE_LABEL.search("\n".join(map(str, column.unique().tolist())))
    return _ZONES[labels[1]] if labels else None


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
            times = _with_format(numbers.astype(np.int64).astype(str).tolist(), _COMPACT[digits])
            if not times.hasnans:
                return times, _COMPACT[digits]
    if time_format in (None, "unix"):
        for per_second in (1, 1e3, 1e6, 1e9):
            if high / per_second < _UNIX_SECONDS[1] and (time_format or low / per_second > _UNIX_SECONDS[0]):
                microseconds = np.round(numbers * (1e6 / per_second)).astype("datetime64[us]")
                return pd.DatetimeIndex(microseconds, tz="UTC"), "Unix time"
    is_serial = _SERIAL_DAYS[0] < low and high < _SERIAL_DAYS[1] and names_time(name)
    if time_format == "excel" or (is_serial and not time_format):
        seconds = numbers * 86_400
        # A serial number cut to four decimals is up to 4.3 seconds off.
        grain = 60 if np.abs(seconds - 60 * np.round(seconds / 60)).max() < 4.5 else 1
        elapsed = (grain * np.round(seconds / grain)).astype("timedelta64[s]")
        return pd.DatetimeIndex(np.datetime64("1899-12-30", "us") + elapsed), "spreadsheet serial numbers"
    return None


def _minutes(offset: re.Match[str]) -> int:
    return (-1 if offset[2] == "-" else 1) * (60 * int(offset[3] or 0) + int(offset[4] or 0))


def _full_year(year: str) -> str:
    """Two digits mean the latest such year that is at most ten years ahead."""
    if len(year) == 4:
        return year
    latest = pd.Timestamp.now().year + 10
    return str(latest - (latest - int(year)) % 100)


def _parse_any_order(texts: list[str], dayfirst: bool | None, table: RawTable) -> pd.DatetimeIndex:
    """01/02/2024 is settled by the whole column: by a day over 12, or by the only order without jumps."""
    found = [_THREE_NUMBERS.fullmatch(text) for text in texts]
    example = next((match for match in found if match), None)
    if example is None:
        return _parse(texts)
    if dayfirst is not None:
        orders = ["day first" if dayfirst else "month first"]
    else:
        may_be_year = len(example[3]) == 2 and all(len(match[1]) == 2 for match in found if match)
        orders = list(_ORDERS)[: 3 if may_be_year else 2]

    def year_first(match: re.Match[str], order: str) -> str:
        year, month, day = (match[position + 1] for position in _ORDERS[order])
        return f"{_full_year(year)}-{month:0>2}-{day:0>2} {match[4]}".strip()

    readings = {}
    for order in orders:
        rewritten = [year_first(m, order) if m else text for m, text in zip(found, texts, strict=True)]
        days = _with_format([text[:10] for text, m in zip(rewritten, found, strict=True) if m], "%Y-%m-%d")
        readings[order] = (np.count_nonzero(days.isna()), rewritten)
    fewest = min(failures for failures, _ in readings.values())
    possible = {order: _parse(text) for order, (failures, text) in readings.items() if failures == fewest}
    order = next(iter(possible))
    if not possible[order].hasnans and any(not times.equals(possible[order]) for times in possible.values()):
        coverage = {order: _coverage(times) for order, times in possible.items()}
        order, second = sorted(coverage, key=coverage.__getitem__, reverse=True)[:2]
        if coverage[order] < 0.8 or coverage[second] > 0.5:
            raise UserError(
                f"dates such as '{example[0]}' can be read {order} or {second}. "
                "Say which: dataset.dayfirst=true or dataset.dayfirst=false"
                + (", or dataset.time_format=%y-%m-%d" if "year first" in possible else "")
            )
    table.understood.append(f"dates {order}")
    return possible[order]


def _coverage(times: pd.DatetimeIndex) -> float:
    """The share of the steps from first to last that have a row, if the rows keep to their step."""
    ordinals = np.sort(Step.infer(times).ordinals(times))
    return float(len(np.unique(ordinals)) / max(np.ptp(ordinals) + 1, len(times.unique())))


def _with_format(texts: list[str] | pd.Series, time_format: str) -> pd.DatetimeIndex:
    try:
        times = pd.to_datetime(texts, format=time_format, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise UserError(f"dataset.time_format={time_format} is not a strftime format: {error}.") from error
    return pd.DatetimeIndex(times).tz_localize(None).as_unit("us")


def _parse(texts: list[str]) -> pd.DatetimeIndex:
    """Dates whose order is beyond doubt: the year comes first, or the month has a name."""
    times = _with_format(texts, "ISO8601").to_numpy(copy=True)
    rest = [n for n in np.flatnonzero(np.isnat(times)) if kind_of(texts[n]) == "date"]
    if rest:
        plain = np.array([_rewrite(_END_OF_DAY.sub(" 00:00", texts[n])) for n in rest])
        with warnings.catch_warnings(action="ignore"):
            usual = guess_datetime_format(str(plain[0])) or "ISO8601"
            parsed = _with_format(plain.tolist(), "ISO8601" if "%Y-%d" in usual else usual).to_numpy(
                copy=True
            )
            parsed[np.isnat(parsed)] = _with_format(plain[np.isnat(parsed)].tolist(), "mixed")
        next_day = np.array([bool(_END_OF_DAY.search(texts[n])) for n in rest])
        times[rest] = parsed + next_day * np.timedelta64(1, "D")
    times[times < np.datetime64("1000")] = np.datetime64("NaT", "us")  # "Jan 5" has no year
    return pd.DatetimeIndex(times)


def _rewrite(text: str) -> str:
    if week := re.fullmatch(r"(\d{4})-?W(\d\d)", text, re.IGNORECASE):
        return str(_with_format([f"{week[1]} {week[2]} 1"], "%G %V %u")[0])
    for pattern, rewrite in _REWRITES:
        if match := pattern.fullmatch(text):
            return rewrite(match)
    return text
