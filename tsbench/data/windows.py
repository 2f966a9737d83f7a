"""Sliding windows as views of one tensor on the device."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tsbench.data.reading import fill_from_past
from tsbench.data.splits import Split, forecast_origins
from tsbench.data.task import Task
from tsbench.models.contract import Batch

_MAX_EVALUATION_ELEMENTS = 2**22


class DeviceSeries:
    """Stored a column at a time, so that every window of a column is one contiguous piece."""

    def __init__(self, task: Task, device: torch.device) -> None:
        self.task = task
        values, count = task.standardised(), len(task.channels)
        self.has_missing = bool(np.isnan(values).any())
        # Before a column's first value, its inputs are the training mean.
        filled = np.nan_to_num(fill_from_past(values.T).T) if self.has_missing else values
        self.inputs = torch.from_numpy(np.ascontiguousarray(filled[:count])).to(device)
        self.truth = torch.from_numpy(values[:count]).to(device) if self.has_missing else self.inputs
        features = np.ascontiguousarray(np.vstack([task.calendar.T, filled[count:]]))
        self.features = torch.from_numpy(features).to(device)
        self.ordinals = torch.tensor(task.ordinals(), device=device)
        everything = task.targets == task.channels
        self.targets = None if everything else torch.tensor(task.target_positions, device=device)

    def split(self, split: Split, lookback: int, horizon: int, batch_size: int) -> "Windows":
        origins = forecast_origins(self.task.borders, split, lookback, horizon)
        return Windows(self, origins, lookback, horizon, batch_size)

    def not_yet_trained(self, train: "Windows", batch_size: int) -> "Windows":
        """The training windows whose targets hold a row that a parent run has not learned from."""
        first = max(train.origins.start, self.task.trained_rows - train.horizon + 1)
        return Windows(self, range(first, train.origins.stop), train.lookback, train.horizon, batch_size)


class Windows:
    """The windows whose forecasts start at the rows `origins`. Iterating gives them in time order."""

    def __init__(
        self, series: DeviceSeries, origins: range, lookback: int, horizon: int, batch_size: int
    ) -> None:
        self.series, self.origins, self.lookback, self.horizon = series, origins, lookback, horizon
        # Evaluation keeps no gradients, so it can take several training batches at once.
        fitting = _MAX_EVALUATION_ELEMENTS // (len(series.inputs) * (lookback + horizon))
        self.batch_size = max(1, min(4 * batch_size, fitting))
        self._history, self._past_features = (
            self._view(rows, -lookback, lookback) for rows in (series.inputs, series.features)
        )
        self._target, self._future_features = (
            self._view(rows, 0, horizon) for rows in (series.truth, series.features)
        )
        self._ordinals = series.ordinals[origins.start :]

    def _view(self, rows: Tensor, offset: int, length: int) -> Tensor:
        return rows[:, self.origins.start + offset :].unfold(1, length, 1).transpose(0, 1)

    def __len__(self) -> int:
        return len(self.origins)

    def __iter__(self) -> Iterator[tuple[Batch, Tensor]]:
        return map(self.gather, torch.arange(len(self), device=self._ordinals.device).split(self.batch_size))

    def gather(self, indices: Tensor) -> tuple[Batch, Tensor]:
        history, past, future, target = (
            view.index_select(0, indices).mT
            for view in (self._history, self._past_features, self._future_features, self._target)
        )
        return Batch(history, past, future, self._ordinals.index_select(0, indices)), target

    def scored(self, values: Tensor) -> Tensor:
        """The target columns of [batch, rows, channels]."""
        return values if self.series.targets is None else values.mT.index_select(1, self.series.targets).mT

    def error(self, forecast: Tensor, target: Tensor) -> Tensor:
        """Forecast minus truth on the target columns; zero where the truth is missing."""
        error = forecast - target
        return self.scored(error.masked_fill(target.isnan(), 0.0) if self.series.has_missing else error)

    @cached_property
    def true_values(self) -> np.ndarray:
        """[rows, targets] in original units: every row that some window forecasts."""
        return self.series.task.original_targets(
            slice(self.origins.start, self.origins.stop + self.horizon - 1)
        )

    def sum_by_step(self, by_row: np.ndarray) -> np.ndarray:
        """From an array shaped like `true_values` to its sums over all windows, [horizon, targets]."""
        return _sliding_sums(by_row, len(self))

    def sum_by_window(self, by_row: np.ndarray) -> np.ndarray:
        return _sliding_sums(by_row.sum(axis=1), self.horizon)

    @cached_property
    def counts(self) -> np.ndarray:
        """[horizon, targets]: how many true values exist."""
        return self.sum_by_step(~np.isnan(self.true_values))


@dataclass
class ScoredOnly:
    """The same windows, with NaN as the truth of columns that are inputs only."""

    windows: Windows

    def __iter__(self) -> Iterator[tuple[Batch, Tensor]]:
        scored = self.windows.series.targets
        for batch, target in self.windows:
            if scored is not None:
                target = torch.full_like(target, torch.nan).index_copy(2, scored, target[..., scored])
            yield batch, target


def _sliding_sums(values: np.ndarray, length: int) -> np.ndarray:
    running = np.cumulative_sum(values, axis=0, include_initial=True)
    return running[length:] - running[:-length]
