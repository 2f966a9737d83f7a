"""A multivariate series as every source delivers it."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tsbench.data.step import Step


@dataclass(frozen=True, eq=False)
class Series:
    values: np.ndarray  # [rows, columns] float64 in original units, oldest first; NaN where missing
    columns: tuple[str, ...]
    times: pd.DatetimeIndex | None  # None for a file without a time column
    step: Step
    label: str  # the benchmark's name, or the file's
    borders: tuple[int, int, int] | None = None  # a benchmark's fixed ends of training, validation and test
    notes: tuple[str, ...] = ()  # what the reader understood, left out or suspects

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same data, however the file was saved."""
        digest = hashlib.sha256(json.dumps(self.columns).encode())
        digest.update(np.ascontiguousarray(self.values).data)
        if self.times is not None:
            digest.update(self.times.as_unit("us").to_numpy("int64").tobytes())
        return digest.hexdigest()[:16]
