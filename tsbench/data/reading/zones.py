"""UTC offsets, time zones and daylight saving."""

import re
import zoneinfo

import numpy as np
import pandas as pd

from tsbench.data.reading.cells import kind_of
from tsbench.data.reading.table import RawTable
from tsbench.errors import UserError, did_you_mean

LABEL = r" \(([CEW]E)S?T\)"
_LABELLED = {"CE": "Europe/Berlin", "EE": "Europe/Athens", "WE": "Europe/Lisbon"}
_WITH_OFFSET = (
    r"^(?P<wall>.*\d:\d\d(?:[.,]\d+)?(?: ?[AP]M)?|.*T\d+) ?"
    r"(?:Z|UTC|GMT|(?:UTC|GMT)?(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)$"
)
_HOUR = 3_600_000_000  # microseconds


def split_offsets(cells: pd.Series) -> tuple[pd.Series, pd.Series | None]:
    """The texts without their UTC offsets, and those offsets if any text has one."""
    parts = cells.str.extract(_WITH_OFFSET)
    if not parts["wall"].count():
        return cells, None
    size = parts[["hours", "minutes"]].astype(np.float64).fillna(0) @ np.array([60, 1])
    offsets = pd.to_timedelta(size.mask(parts["sign"] == "-", -size), unit="min")
    return parts["wall"], offsets.where(parts["wall"].notna())


def labelled_zone(column: pd.Series) -> str | None:
    """The zone of a column that tells the hours which come twice apart by labels such as (CEST)."""
    if column.dtype.kind != "O":
        return None
    label = re.search(LABEL, "\n".join(map(str, column.unique().tolist())))
    return _LABELLED[label[1]] if label else None


def in_zone(
    times: pd.DatetimeIndex, offsets: pd.TimedeltaIndex | None, table: RawTable, zone: str | None
) -> pd.DatetimeIndex:
    """Offsets become UTC whether or not they vary, so that a winter file and a later one agree."""
    if zone is not None and zone not in (known := zoneinfo.available_timezones()):
        raise UserError(f"dataset.timezone={zone} is not a time zone. {did_you_mean(zone, sorted(known))}")
    wall = times.tz_localize(None)
    if offsets is not None:
        times = (wall - offsets).tz_localize("UTC")
    if zone is not None:
        times = times.tz_convert(zone) if times.tz else _localize(times, zone, table)
        wall = times.tz_localize(None)
    if times.tz is None:
        return times
    # Rows that follow the wall clock (every midnight, every six hours) are uneven in UTC.
    on_wall, in_utc = (np.unique(np.diff(np.sort(t.unique().to_numpy("int64")))) for t in (wall, times))
    if len(on_wall) and on_wall[0] > _HOUR:
        is_daily_text = on_wall[0] >= 24 * _HOUR and offsets is not None and len(on_wall) <= len(in_utc)
        if is_daily_text or len(on_wall) < len(in_utc):
            return wall
    return times


def _localize(wall: pd.DatetimeIndex, zone: str, table: RawTable) -> pd.DatetimeIndex:
    """In the hour that comes twice, the earlier row is summer time. An hour that is skipped may be blank.

    pandas' ambiguous="infer" needs one series, oldest first, with both copies of that hour.
    """
    moves = np.diff(wall.to_numpy("int64"), prepend=wall[:1].to_numpy("int64"))
    newest_first = np.sign(moves).sum() < 0
    # A long jump back begins the next series of a long file, unless the rows are shuffled.
    jumps = (-moves if newest_first else moves) < -_HOUR
    copies = pd.Series(wall).groupby([wall, jumps.cumsum() * (jumps.mean() < 0.2)])
    is_summer = 2 * copies.cumcount(ascending=not newest_first) < copies.transform("size")
    times = wall.tz_localize(zone, ambiguous=is_summer.to_numpy(), nonexistent="NaT")
    if not times.hasnans:
        return times
    skipped = np.asarray(times.isna())
    for (row, cells), time in zip(table.frame[skipped].iterrows(), wall[skipped], strict=True):
        if any(kind_of(str(cell)) == "number" for cell in cells.dropna()):
            raise UserError(
                f"{table.row_word} {row}: {time} does not exist in {zone}, whose clocks skip it. "
                "If the file ignores daylight saving, leave dataset.timezone out."
            )
    table.frame = table.frame[~skipped]
    return times.dropna()
