"""The time between two rows, inferred from the timestamps."""

from dataclasses import dataclass
from typing import Literal, cast

import numpy as np
import pandas as pd

Unit = Literal["second", "minute", "hour", "day", "week", "month", "none"]
Measure = Literal[
    "microsecond", "millisecond", "second", "minute", "hour", "day", "business day", "week", "month", "row"
]

_DAY = 86_400_000_000
_MICROSECONDS: dict[Measure, int] = {
    "week": 7 * _DAY,
    "day": _DAY,
    "hour": 3_600_000_000,
    "minute": 60_000_000,
    "second": 1_000_000,
    "millisecond": 1_000,
    "microsecond": 1,
}
_FIRST_MONDAY = np.datetime64("1970-01-05")
_A_DAY, _A_MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")
_LONG_WEEKEND = 4  # days by which "the last trading day of the month" can wander
_PATTERN_ROWS = 1024  # as many as a stored model keeps, so that it and the file give the same times


@dataclass(frozen=True)
class Step:
    """`count` times `measure`. The default, one row, is the step of a series without timestamps."""

    measure: Measure = "row"
    count: int = 1
    weekmask: str = "1111100"  # for business days: the open weekdays, Monday first

    @classmethod
    def infer(cls, times: pd.DatetimeIndex | None) -> "Step":
        """The most common distance between timestamps, so that gaps and repeats do not matter."""
        if times is None or len(times := times.unique().sort_values()) < 2:
            return cls()
        distance = _most_common(np.diff(_microseconds(times)))
        if distance >= _DAY - _MICROSECONDS["hour"]:
            # Days are counted on the wall clock, where daylight saving does not stretch them.
            wall = times.tz_localize(None)
            distance = _most_common(np.diff(_microseconds(wall)))
            if distance >= 28 * _DAY and (months := _months_apart(wall)):
                return cls("month", months)
            if distance == _DAY and "0" in (weekmask := _open_weekdays(wall)):
                return cls("business day", 1, weekmask)
        return cls.lasting(pd.Timedelta(microseconds=distance))

    @classmethod
    def lasting(cls, duration: pd.Timedelta) -> "Step":
        distance = duration // pd.Timedelta(microseconds=1)
        measure = next(name for name, length in _MICROSECONDS.items() if distance % length == 0)
        return cls(measure, distance // _MICROSECONDS[measure])

    def __str__(self) -> str:
        return f"{self.count} {self.measure}{'' if self.count == 1 else 's'}"

    @property
    def unit(self) -> Unit:
        """Picks the calendar features."""
        finer_names = {"microsecond": "second", "millisecond": "second", "business day": "day", "row": "none"}
        return cast(Unit, finer_names.get(self.measure, self.measure))

    @property
    def period(self) -> int:
        """Steps in the main season; 1 where there is none, or it is no whole number of steps."""
        if self.measure == "business day":
            return self.weekmask.count("1")
        if self.is_sub_daily:
            season, length = _DAY, self.microseconds
        else:
            season, length = {"day": 7, "week": 52, "month": 12}.get(self.measure, 1), self.count
        return 1 if season % length else season // length

    @property
    def is_sub_daily(self) -> bool:
        return self.unit in ("second", "minute", "hour")

    @property
    def microseconds(self) -> int:
        """Not defined for months, business days and rows."""
        return self.count * _MICROSECONDS[self.measure]

    def after(self, times: pd.DatetimeIndex, count: int) -> pd.DatetimeIndex:
        """The `count` timestamps that follow the last of `times`, in their own pattern if they have one."""
        is_fixed = self.measure in _MICROSECONDS
        if is_fixed and count and not self._spaces(times[-_PATTERN_ROWS:]):
            wall = times[-_PATTERN_ROWS:].tz_localize(None).as_unit("us")
            if (later := _in_pattern(wall, count)) is not None:
                return later.tz_localize(
                    times.tz, ambiguous=np.ones(count, bool), nonexistent="shift_forward"
                )
        return self.shifted(times, np.arange(1, count + 1))

    def _spaces(self, times: pd.DatetimeIndex) -> bool:
        """Whether each of `times` is exactly one step after the one before."""
        clock = times if self.is_sub_daily else times.tz_localize(None)
        return bool((np.diff(_microseconds(clock)) == self.microseconds).all())

    def shifted(self, times: pd.DatetimeIndex, steps: np.ndarray) -> pd.DatetimeIndex:
        """The timestamps that lie `steps` after the last of `times`; negative steps go back."""
        if self.measure == "row":
            raise ValueError("a series without timestamps has no later timestamps")
        times = times.as_unit("us")
        if self.is_sub_daily:
            return pd.DatetimeIndex(times[-1] + pd.to_timedelta(steps * self.microseconds, unit="us"))
        wall = times.tz_localize(None)
        last = wall.to_numpy()[-1]
        today = last.astype("datetime64[D]")
        if self.measure == "month":
            days = _same_day_of_month(wall, last.astype("datetime64[M]") + steps * self.count * _A_MONTH)
        elif self.measure == "business day":
            days = np.busday_offset(today, steps, roll="backward", weekmask=self.weekmask)
        else:
            days = today + steps * (self.microseconds // _DAY) * _A_DAY
        return pd.DatetimeIndex(days + (last - today)).tz_localize(
            times.tz, ambiguous=np.ones(len(steps), bool), nonexistent="shift_forward"
        )

    def ordinals(self, times: pd.DatetimeIndex) -> np.ndarray:
        """Steps since a fixed epoch: `ordinal % period` is the same phase in any file."""
        if self.measure == "row":
            return np.arange(len(times), dtype=np.int64)
        if self.is_sub_daily:
            return _microseconds(times) // self.microseconds
        days = times.tz_localize(None).to_numpy().astype("datetime64[D]")
        if self.measure == "month":
            return days.astype("datetime64[M]").astype(np.int64) // self.count
        if self.measure == "business day":
            return np.busday_count(_FIRST_MONDAY, days, weekmask=self.weekmask).astype(np.int64)
        return (days - _FIRST_MONDAY).astype(np.int64) // (self.microseconds // _DAY)


def _microseconds(times: pd.DatetimeIndex) -> np.ndarray:
    return times.as_unit("us").to_numpy("int64")


def _most_common(distances: np.ndarray) -> int:
    distinct, counts = np.unique(distances, return_counts=True)
    return int(distinct[counts.argmax()])


def _in_pattern(wall: pd.DatetimeIndex, count: int) -> pd.DatetimeIndex | None:
    """The next times that are usual for their day of the week or month; None if neither explains most."""
    days = wall.normalize()
    span = (days[-1] - days[0]).days + 1
    clocks = (wall - days).unique().sort_values()
    calendar = pd.date_range(days[0], periods=span + 2 * span * count // len(wall) + 62, unit="us")
    if span < 2 or len(calendar) * len(clocks) > 5_000_000:
        return None
    slots = calendar.to_numpy()[:, None] + clocks.to_numpy()  # [days, clocks]
    is_past = (slots >= wall.to_numpy()[0]) & (slots <= wall.to_numpy()[-1])
    taken = pd.DataFrame(np.where(is_past, np.isin(slots, wall.to_numpy()), np.nan))
    on_open_days = taken[calendar.isin(days)].mean()

    def usual(keys: np.ndarray, trusted: np.ndarray) -> np.ndarray:
        alike = taken.groupby(keys)
        # One absence is no pattern, except at a weekend.
        shares = alike.transform("mean").where((alike.transform("count") > 1).to_numpy() | trusted[:, None])
        return shares.fillna(on_open_days).to_numpy() > 0.5

    patterns = [usual(calendar.day_of_week.to_numpy(), np.asarray(calendar.day_of_week >= 5))]
    if span > 62:
        patterns.append(
            usual(np.where(calendar.is_month_end, 0, calendar.day), np.zeros(len(calendar), bool))
        )
    errors = [np.count_nonzero((pattern != taken.to_numpy()) & is_past) for pattern in patterns]
    later = slots[patterns[int(np.argmin(errors))] & (slots > wall.to_numpy()[-1])]
    return pd.DatetimeIndex(later[:count]) if min(errors) < len(wall) / 4 and len(later) >= count else None


def _months_apart(wall: pd.DatetimeIndex) -> int:
    """Months between rows, or 0 if the rows drift through the month, as steps of 28 or 30 days do."""
    day = wall.day.to_numpy()
    months = np.diff(wall.to_numpy().astype("datetime64[M]").astype(np.int64))
    drift = min(np.ptp(day), np.ptp(wall.days_in_month.to_numpy() - day))
    evenly_spaced = np.ptp(np.diff(_microseconds(wall))) == 0
    if drift > _LONG_WEEKEND or (drift and evenly_spaced):
        return 0
    return _most_common(months)


def _open_weekdays(wall: pd.DatetimeIndex) -> str:
    """A weekday is closed if it comes round at least twice and hardly ever has a row."""
    rows = np.bincount(wall.day_of_week, minlength=7)
    if rows.max() < 2 or wall[-1] - wall[0] < pd.Timedelta(days=11):
        return "1111111"
    return "".join("1" if 10 * count > rows.max() else "0" for count in rows)


def _same_day_of_month(wall: pd.DatetimeIndex, months: np.ndarray) -> np.ndarray:
    """For each month, the day that `wall` keeps to: a number, the last, or the first or last weekday."""
    first, last = months.astype("datetime64[D]"), (months + _A_MONTH).astype("datetime64[D]") - _A_DAY
    day = wall.day.to_numpy()
    if (day == wall.days_in_month).all():
        return last
    usual = int(day.max())
    if (day == np.minimum(usual, wall.days_in_month)).all():
        return np.minimum(first + (usual - 1) * _A_DAY, last)
    only_weekdays = bool((wall.day_of_week < 5).all())
    if day.min() >= 28 - _LONG_WEEKEND:
        return np.busday_offset(last, 0, roll="backward") if only_weekdays else last
    days = first + (_most_common(day) - 1) * _A_DAY
    return np.busday_offset(days, 0, roll="forward") if only_weekdays else days
