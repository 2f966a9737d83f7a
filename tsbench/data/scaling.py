"""Standardising each series' columns by the statistics of its training rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

_ROUNDING = 2e-15  # of the level; a smaller spread is no variation


@dataclass(frozen=True)
class Scaler:
    """Means and standard deviations, [series, columns]. A block is one series."""

    mean: np.ndarray
    std: np.ndarray
    is_flat: np.ndarray  # where the training rows do not vary, so that `std` is a stand-in

    @classmethod
    def fit(cls, series: Iterable[tuple[np.ndarray, int]]) -> "Scaler":
        """From each series' values [rows, columns], with how many of its rows train."""
        return cls(*map(np.stack, zip(*(_statistics(*each) for each in series), strict=True)))

    def __getitem__(self, index: Any) -> "Scaler":
        return Scaler(self.mean[index], self.std[index], self.is_flat[index])

    def updated(self, index: Any, other: "Scaler") -> "Scaler":
        result = Scaler(self.mean.copy(), self.std.copy(), self.is_flat.copy())
        result.mean[index], result.std[index], result.is_flat[index] = other.mean, other.std, other.is_flat
        return result

    def apply(self, values: np.ndarray) -> np.ndarray:
        return (values - self.mean) / self.std

    def undo(self, values: np.ndarray) -> np.ndarray:
        return values * self.std + self.mean


def _statistics(values: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    training = values[:rows]
    if rows and not np.isnan(training).any():
        mean, std = training.mean(axis=0), training.std(axis=0)
    else:
        # A series that starts later is centred on its first value, which precedes all its forecasts.
        mean = np.nan_to_num(values[np.isnan(values).argmin(axis=0), np.arange(values.shape[1])])
        std, seen = np.zeros_like(mean), ~np.isnan(training).all(axis=0)
        mean[seen], std[seen] = np.nanmean(training[:, seen], axis=0), np.nanstd(training[:, seen], axis=0)
    highest, lowest = np.fmax.reduce(training, initial=-np.inf), np.fmin.reduce(training, initial=np.inf)
    varies = (highest > lowest) & (std > _ROUNDING * np.abs(mean))
    return mean, np.where(varies, std, np.maximum(np.abs(mean), 1.0)), ~varies
