"""Sliding windows as views of one tensor on the device."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tsbench.core.batch import Batch
from tsbench.data.prepared import PreparedData
from tsbench.data.reading import fill_from_past

# Values in one evaluation batch. A CPU is fastest within its cache, and a GPU when it is kept full.
_EVALUATION_VALUES, _EVALUATION_VALUES_ON_CUDA = 2**22, 2**25


class DataTensors:
    """Prepared data on a device, a column at a time, so that every window of a column is contiguous."""

    def __init__(self, data: PreparedData, device: torch.device) -> None:
        self.data, self.device = data, device
        values, count = data.standardised(), len(data.channels)
        self.has_missing = bool(np.isnan(values).any())
        filled = _filled(values) if self.has_missing else values
        self.inputs = torch.from_numpy(np.ascontiguousarray(filled[:count])).to(device)
        self.truth = torch.from_numpy(values[:count]).to(device) if self.has_missing else self.inputs
        features = np.ascontiguousarray(np.vstack([data.calendar.T, filled[count:]]))
        self.features = torch.from_numpy(features).to(device)
        self.ordinals = torch.tensor(data.ordinals(), device=device)
        everything = data.targets == data.channels
        self.targets = None if everything else torch.tensor(data.target_positions, device=device)

    def corrupted(self) -> "DataTensors":
        """With dataset.noise and dataset.mask in the inputs. A value fares the same in every window."""
        options, values = self.data.options, self.truth.cpu().numpy()
        if not (options.noise or options.mask):
            return self
        noise, masking = (np.random.default_rng([options.noise_seed, stream]) for stream in range(2))
        values = values + np.float32(options.noise) * noise.standard_normal(values.shape, np.float32)
        values[masking.random(values.shape, np.float32) < options.mask] = np.nan
        corrupted = copy.copy(self)
        corrupted.inputs = torch.from_numpy(np.ascontiguousarray(_filled(values))).to(self.device)
        return corrupted


class _Span:
    """The `length` rows from `start` on, shifted by each window's index."""

    def __init__(self, columns: Tensor, start: int, length: int) -> None:
        self.columns, self.length = columns[:, start:], length
        self.windows = self.columns.unfold(1, length, 1).transpose(0, 1)  # a view [windows, columns, length]

    def gather(self, indices: Tensor) -> Tensor:
        """[batch, length, columns]"""
        if _copies_views(indices.device):
            rows = indices[:, None] + torch.arange(self.length, device=indices.device)
            return self.columns[:, rows].permute(1, 2, 0)
        return self.windows.index_select(0, indices).mT


def _copies_views(device: torch.device) -> bool:
    """Whether selecting from a strided view first makes all of it dense: every window, for each batch."""
    return device.type == "mps"


class Windows:
    """The windows whose forecasts start at the rows `origins`. Iterating gives them in time order."""

    def __init__(
        self,
        tensors: DataTensors,
        origins: range,
        lookback: int,
        horizon: int,
        batch_size: int,
        enlarge: bool = True,
    ) -> None:
        self.tensors, self.data, self.device = tensors, tensors.data, tensors.device
        self.origins, self.lookback, self.horizon = origins, lookback, horizon
        # Evaluation keeps no gradients, so it can take several training batches at once.
        values = _EVALUATION_VALUES_ON_CUDA if self.device.type == "cuda" else _EVALUATION_VALUES
        fitting = values // (len(tensors.inputs) * (lookback + horizon))
        self.batch_size = max(1, min(4 * batch_size, fitting)) if enlarge else batch_size
        self._spans = [  # of a batch's fields and its target
            _Span(tensors.inputs, origins.start - lookback, lookback),
            _Span(tensors.features, origins.start - lookback, lookback),
            _Span(tensors.features, origins.start, horizon),
            _Span(tensors.truth, origins.start, horizon),
        ]
        self._ordinals = tensors.ordinals[origins.start :]

    def __len__(self) -> int:
        return len(self.origins)

    def __iter__(self) -> Iterator[tuple[Batch, Tensor]]:
        return map(self.gather, self.batches())

    def batches(self) -> tuple[Tensor, ...]:
        """The indices of each batch, in time order."""
        return torch.arange(len(self), device=self.device).split(self.batch_size)

    def gather(self, indices: Tensor) -> tuple[Batch, Tensor]:
        history, past, future, target = (span.gather(indices) for span in self._spans)
        return Batch(history, past, future, self._ordinals.index_select(0, indices)), target

    def scored(self, values: Tensor) -> Tensor:
        """The target columns of [batch, rows, channels]."""
        return values if self.tensors.targets is None else values.mT.index_select(1, self.tensors.targets).mT

    def compared(self, forecast: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """Forecast and truth on the target columns; both 1 where the truth is missing."""
        forecast, truth = self.scored(forecast), self.scored(target)
        if not self.tensors.has_missing:
            return forecast, truth
        missing = truth.isnan()
        # Not 0, which a user's loss may divide by.
        return forecast.masked_fill(missing, 1.0), truth.masked_fill(missing, 1.0)

    def error(self, forecast: Tensor, target: Tensor) -> Tensor:
        return torch.sub(*self.compared(forecast, target))

    @cached_property
    def true_values(self) -> np.ndarray:
        """[rows, targets] in original units: every row that some window forecasts."""
        return self.data.original_targets(slice(self.origins.start, self.origins.stop + self.horizon - 1))

    def by_window(self, by_row: np.ndarray) -> Tensor:
        """From an array shaped like `true_values` to a view [windows, targets, horizon] on the device."""
        by_column = torch.from_numpy(np.ascontiguousarray(by_row.T, np.float32)).to(self.device)
        return by_column.unfold(1, self.horizon, 1).transpose(0, 1)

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
        scored = self.windows.tensors.targets
        for batch, target in self.windows:
            if scored is not None:
                target = torch.full_like(target, torch.nan).index_copy(2, scored, target[..., scored])
            yield batch, target

    def rows(self) -> tuple[Batch, Tensor] | None:
        """Every row that the windows touch as one long window, and its truth."""
        windows, tensors, origins = self.windows, self.windows.tensors, self.windows.origins
        if origins.step != 1:
            return None
        rows = slice(origins.start - windows.lookback, origins.stop + windows.horizon - 1)
        history, features, truth = (
            p[:, rows].T[None] for p in (tensors.inputs, tensors.features, tensors.truth)
        )
        if tensors.targets is not None:
            truth = torch.full_like(truth, torch.nan).index_copy(2, tensors.targets, windows.scored(truth))
        return Batch(history, features, features[:, :0], tensors.ordinals[rows][-1:] + 1), truth


def _filled(values: np.ndarray) -> np.ndarray:
    """[columns, rows]. Before a column's first value, its inputs are the training mean."""
    return np.nan_to_num(fill_from_past(values.T).T)


def _sliding_sums(values: np.ndarray, length: int) -> np.ndarray:
    running = np.cumulative_sum(values, axis=0, include_initial=True)
    return running[length:] - running[:-length]
