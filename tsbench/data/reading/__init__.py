"""A user's own file or DataFrame as a series."""

from pathlib import Path

import numpy as np
import pandas as pd

from tsbench.data.series import Series
from tsbench.data.step import Step


def read_file(*, path: str) -> Series:
    return from_frame(pd.read_csv(path), label=Path(path).name)


def from_frame(frame: pd.DataFrame, *, label: str) -> Series:
    if not isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.set_index(frame.columns[0])
    times = pd.DatetimeIndex(pd.to_datetime(frame.index)).as_unit("us").rename(None)
    values = np.ascontiguousarray(frame.to_numpy(np.float64))
    return Series(values, tuple(map(str, frame.columns)), times, Step.infer(times), label)


def fill_from_past(values: np.ndarray) -> np.ndarray:
    """Each NaN becomes the latest earlier value of its column; leading NaNs stay."""
    return pd.DataFrame(values).ffill().to_numpy(copy=True) if np.isnan(values).any() else values
