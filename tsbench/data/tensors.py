"""Prepared data as tensors on a device."""

import copy
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tsbench.data.prepared import PreparedData
from tsbench.data.reading import fill_from_past


class DataTensors:
    """Each is [columns, rows], so that every window of a column is contiguous."""

    def __init__(self, data: PreparedData, device: torch.device) -> None:
        self.data, self.device = data, device
        values = data.standardised(data.channels)
        self.has_missing = bool(np.isnan(values).any())
        self.inputs = self._tensor(self._filled(values))
        self.truth = self._tensor(values) if self.has_missing else self.inputs
        self.known = self._tensor(self._filled(data.known_features()))
        self.calendar = self._tensor(data.calendar.T)  # by step of the grid, as are the ordinals
        self.ordinals = torch.tensor(data.ordinals(), device=device)
        self.ordinal_shifts = torch.tensor(data.ordinal_shifts(), device=device)
        everything = data.targets == data.channels
        self.targets = None if everything else torch.tensor(data.target_positions, device=device)
        self.floor: Tensor | None = None  # [series, channels]
        if never_negative := set(data.traits.never_negative):
            zero = data.scaler[:, : len(data.channels)].apply(np.zeros(1))
            has_floor = [name in never_negative for name in data.channels]
            self.floor = self._tensor(np.where(has_floor, zero, -np.inf).astype(np.float32))

    @cached_property
    def features(self) -> Tensor:
        """Of a block, whose rows are the grid's steps."""
        return torch.cat([self.calendar, self.known])

    @cached_property
    def sizes(self) -> Tensor:
        """The targets in the units of `truth`, but with their own zero, which stays exact."""
        return self._tensor(self.data.standardised(self.data.targets, centred=False))

    def rows_before(self, step: int) -> tuple[Tensor, Tensor, Tensor | None]:
        """The truth [channels, rows] of all series before this step, with each row's ordinal and floor."""
        if (series := self.data.panel.series) is None:
            return self.truth[:, :step], self.ordinals[:step], None if self.floor is None else self.floor.T
        steps = series.steps()
        rows = self._tensor(np.flatnonzero(steps < step))
        owners = torch.bucketize(rows, self._tensor(series.offsets[1:]), right=True)
        ordinals = self.ordinals[self._tensor(steps[steps < step])] + self.ordinal_shifts[owners]
        return self.truth[:, rows], ordinals, None if self.floor is None else self.floor[owners].T

    def corrupted(self) -> "DataTensors":
        """With dataset.noise and dataset.mask in the inputs. A value fares the same in every window."""
        options, values = self.data.options, self.truth.cpu().numpy()
        if not (options.noise or options.mask):
            return self
        noise, masking = (np.random.default_rng([options.noise_seed, stream]) for stream in range(2))
        values = values + np.float32(options.noise) * noise.standard_normal(values.shape, np.float32)
        values[masking.random(values.shape, np.float32) < options.mask] = np.nan
        corrupted = copy.copy(self)
        corrupted.inputs = self._tensor(self._filled(values))
        return corrupted

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(values)).to(self.device)

    def _filled(self, values: np.ndarray) -> np.ndarray:
        """From each series' own past. Before a column's first value, its inputs are the training mean."""
        if not np.isnan(values).any():
            return values
        firsts, values = self.data.series.offsets[:-1], values.copy()
        values[:, firsts] = np.nan_to_num(values[:, firsts])
        return fill_from_past(values.T).T
