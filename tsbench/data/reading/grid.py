"""Rows onto an even time grid. No rule here lets a later row change the value of an earlier one."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tsbench.core.step import Step
from tsbench.data.reading import limits
from tsbench.data.reading.options import Options
from tsbench.data.reading.table import RawTable
from tsbench.errors import UserError, counted

_MOST_STRAYS = 0.01  # share of rows; past it, the file is not what it was taken for
_DRIFT = 0.3  # of a day or a week: a reading taken late, a weekly close moved by a holiday


def fill_from_past(values: np.ndarray) -> np.ndarray:
    """Each NaN becomes the latest earlier value of its column; leading NaNs stay."""
    if not np.isnan(values).any():
        return values
    return np.ascontiguousarray(pd.DataFrame(values).ffill().to_numpy(copy=True)).reshape(values.shape)


def round_times(times: pd.Index | None, step: str | None) -> pd.Index | None:
    if step is None:
        return times
    if not isinstance(times, pd.DatetimeIndex):
        raise UserError("dataset.step needs timestamps, and none were found. Name them with dataset.time.")
    length = _length_of(step)
    if length >= pd.Timedelta(days=1):
        return times.tz_localize(None).normalize()
    if times.tz is None:
        return times.round(length)
    return times.tz_convert("UTC").round(length).tz_convert(times.tz)


def _length_of(step: str) -> pd.Timedelta:
    try:
        length = pd.Timedelta(step.replace("d", "D") if step.endswith("d") else step)
    except ValueError:
        length = pd.Timedelta(0)
    day = pd.Timedelta(days=1)
    if not length >= pd.Timedelta(microseconds=1) or (length > day and length % day):
        raise UserError(f"dataset.step={step} is not a step. Write it like 30s, 10min, 1h, 1D or 7D.")
    return length


@dataclass(frozen=True)
class Grid:
    """Evenly spaced steps, and where a file's distinct times lie on them."""

    slots: np.ndarray  # the step of each distinct time; -1 for one between steps
    times: pd.DatetimeIndex | None = None
    step: Step = field(default_factory=Step)
    stride: int | None = None  # of a time column of whole numbers


def regularise(times: pd.Index, spanned: np.ndarray, table: RawTable, options: Options) -> Grid:
    """`times` is sorted and distinct. `spanned` marks those after which some series goes on."""
    consecutive = np.arange(len(times))
    gaps = options.gaps or ("fill" if options.absent else None)
    if not isinstance(times, pd.DatetimeIndex):
        return _of_numbers(times.to_numpy(), spanned, table, options)
    step = Step.infer(times) if options.step is None else Step.lasting(_length_of(options.step))
    if gaps == "ignore" or step.measure == "row":
        return Grid(consecutive, times, step)
    if step.measure == "business day" and gaps is None:
        if (closed := (np.diff(step.ordinals(times)) - 1) * spanned[:-1]).max() > 2 * step.period:
            table.warnings.append(
                f"No rows for {closed.max()} business days after {times[int(closed.argmax())].date()}. "
                "They count as holidays; with dataset.gaps=fill, absent business days are missing values."
            )
        return Grid(consecutive, times, step)

    slots, fits, anchor = _slots(times, step)
    fits[fits] = np.diff(slots[fits], prepend=slots[0] - 1) > 0
    if strays := int((~fits).sum()):
        if strays > max(1, _MOST_STRAYS * len(times)):
            raise UserError(
                f"the times are uneven: the usual step is {step}, but {strays:,} rows are off it (first: "
                f"{times[~fits][0]}). Round them to a step, such as dataset.step=10min, or take the rows as "
                "consecutive steps with dataset.gaps=ignore."
            )
        table.warnings.append(
            f"Dropped {counted(strays, 'row')} between steps of {step} (first: {times[~fits][0]})."
        )
    first, times, kept = slots[fits][0], times[fits], slots[fits] - slots[fits][0]
    absent = (np.diff(kept) - 1) * spanned[fits][:-1]
    if gaps is None and absent.sum() > len(times):
        raise UserError(
            f"at a step of {step}, {absent.sum():,} of {absent.sum() + len(times):,} rows are absent "
            f"(longest: {counted(int(absent.max()), 'step')} after {times[int(absent.argmax())]}). "
            "Check that date. For opening hours, dataset.gaps=ignore takes rows as consecutive steps; "
            "dataset.gaps=fill counts the absent ones as missing, and dataset.absent=zero as zeros."
        )
    limits.check_shape(int(kept[-1]), 1)
    grid = step.shifted(anchor, first + np.arange(kept[-1] + 1))
    if step.measure == "month":  # the file knows best on which day a month is dated
        grid = pd.DatetimeIndex(times.append(grid.delete(kept))).sort_values()
    elif moved := int((grid[kept] != times).sum()):
        table.warnings.append(f"Moved {counted(moved, 'time')} to the nearest step of {step}.")
    return Grid(np.where(fits, slots - first, -1), grid, step)


def _of_numbers(times: np.ndarray, spanned: np.ndarray, table: RawTable, options: Options) -> Grid:
    moves = np.diff(times)[spanned[:-1]]
    stride = int(pd.Series(moves).mode()[0]) if len(moves) and (times % 1 == 0).all() else None
    if stride and options.absent and not (np.diff(times) % stride).any():
        return Grid(((times - times[0]) // stride).astype(np.int64), stride=stride)
    if len(moves) and moves.max() > 1.5 * np.median(moves):
        table.warnings.append("The time column skips some values; rows still count as consecutive steps.")
    return Grid(np.arange(len(times)), stride=stride)


def _slots(times: pd.DatetimeIndex, step: Step) -> tuple[np.ndarray, np.ndarray, pd.DatetimeIndex]:
    """Each row's steps from an anchor, whether it lies on the grid, and times that end at that anchor."""
    if step.measure in ("month", "business day"):
        ordinals = step.ordinals(times)
        is_open = np.array([day == "1" for day in step.weekmask])[times.day_of_week]
        fits = is_open | (step.measure == "month")
        return ordinals - ordinals[fits][-1], fits, times[fits]
    clock = (times if step.is_sub_daily else times.tz_localize(None)).to_numpy("int64")
    phases = clock % step.microseconds
    anchor = int(np.argmax(phases == pd.Series(phases).mode()[0]))
    slots = np.round((clock - clock[anchor]) / step.microseconds).astype(np.int64)
    off = np.abs(clock - clock[anchor] - slots * step.microseconds)
    return slots, off <= (0 if step.is_sub_daily else _DRIFT * step.microseconds), times[anchor : anchor + 1]
