"""The windows of a split, gathered from tensors on the device."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tsbench.core.batch import Batch
from tsbench.data.scaling import Scaler
from tsbench.data.splits import coprime_with
from tsbench.data.tensors import DataTensors

# Values in one evaluation batch. A CPU is fastest within its cache, and a GPU when it is kept full.
_EVALUATION_VALUES, _EVALUATION_VALUES_ON_CUDA = 2**22, 2**25
_MAX_EXAMPLE_VALUES, _FEWEST_EXAMPLES = 2**27, 256  # of a fit without gradients
_SERIES_IN_A_BATCH = 16  # times the usual windows, where each of them holds one series


class Windows:
    """The windows of every series at the steps `origins`: a series at a time, in time order.

    Their targets cover the gap and the horizon, and are missing from the step `limit` on.
    """

    def __init__(
        self,
        tensors: DataTensors,
        origins: range,
        lookback: int,
        horizon: int,
        batch_size: int,
        enlarge: bool = True,
        limit: int | None = None,
        least_history: int = 1,
    ) -> None:
        """A series has no window before it has `least_history` rows."""
        data, series = tensors.data, tensors.data.series
        self.tensors, self.data, self.device = tensors, data, tensors.device
        self.origins, self.lookback, self.horizon = origins, lookback, horizon
        self.gap = data.splits.backtest.gap
        self.reach = self.gap + horizon
        stops = series.ends if limit is None else np.minimum(series.ends, limit)
        # Each series' windows, as positions among the origins.
        firsts, lasts = (
            np.clip(-((origins.start - step) // origins.step), 0, len(origins))
            for step in (series.starts + least_history, stops - self.gap)
        )
        bounds = np.cumulative_sum(np.maximum(0, lasts - firsts), include_initial=True)
        self._count, self._every = int(bounds[-1]), 1
        self._bounds, self._first_positions = self._on_device(bounds[1:], firsts - bounds[:-1])
        self._starts, self._stops, self._offsets = self._on_device(series.starts, stops, series.offsets)
        is_inside = len(origins) and origins[0] >= lookback and origins[-1] + self.reach <= stops[0]
        self.is_whole = bool(is_inside) and data.panel.series is None  # no padding, and no target cut off
        self.has_missing = tensors.has_missing or not self.is_whole
        # Evaluation keeps no gradients, so it can take several training batches at once.
        values = _EVALUATION_VALUES_ON_CUDA if self.device.type == "cuda" else _EVALUATION_VALUES
        fitting = values // (len(tensors.inputs) * (lookback + self.reach))
        several = 4 * batch_size * (_SERIES_IN_A_BATCH if data.panel.series else 1)
        self.batch_size = max(1, min(several, fitting)) if enlarge else batch_size

    def __len__(self) -> int:
        return math.ceil(self._count / self._every)

    def __iter__(self) -> Iterator[tuple[Batch, Tensor]]:
        return map(self.gather, self.batches())

    def batches(self) -> Iterator[Tensor]:
        """The indices of each batch."""
        for first in range(0, len(self), self.batch_size):
            yield torch.arange(first, min(first + self.batch_size, len(self)), device=self.device)

    def thinned(self, most: int) -> Self:
        """At most this many of the windows, evenly spaced, and at every phase of the season."""
        if len(self) <= most:
            return self
        fewer = copy.copy(self)
        fewer._every = coprime_with(self.data.traits.period, math.ceil(self._count / max(1, most)))
        vars(fewer).pop("counts", None)
        return fewer

    @property
    def distinct_share(self) -> float:
        """About which share of the windows' true values is not also in an earlier window."""
        origins = max(1, len(self.origins) // self._every)
        apart = min(self.horizon, self.origins.step * self._every)
        return ((origins - 1) * apart + self.horizon) / (origins * self.horizon)

    def locate(self, indices: Tensor) -> tuple[Tensor, Tensor]:
        """Each window's series, and its position among the origins."""
        indices = indices * self._every
        series = torch.bucketize(indices, self._bounds, right=True)
        return series, indices + self._first_positions[series]

    def locate_all(self) -> tuple[np.ndarray, np.ndarray]:
        series, positions = self.locate(torch.arange(len(self), device=self.device))
        return series.cpu().numpy(), positions.cpu().numpy()

    def gather(self, indices: Tensor) -> tuple[Batch, Tensor]:
        """The target is [batch, gap + horizon, channels]."""
        tensors, lookback, reach = self.tensors, self.lookback, self.reach
        if self.is_whole:
            indices = self._strided(indices)
            spans = [(tensors.inputs, -lookback, lookback), (tensors.features, -lookback, lookback)]
            spans += [(tensors.features, 0, reach), (tensors.truth, 0, reach)]
            history, past, future, target = (self._slices(*span, indices) for span in spans)
            ordinals = tensors.ordinals[self.origins.start :].index_select(0, indices)
            batch, floor = Batch(history, past, future, ordinals), tensors.floor
        else:
            series, origins = self._origins(indices)
            before, padding = self._rows_before(series, origins)
            after, is_cut = self._rows_after(series, origins)
            calendar = self._calendar.index_select(0, origins).mT
            past = torch.cat([calendar[:, :lookback], _taken(tensors.known, before)], dim=2)
            future = torch.cat([calendar[:, lookback:], _taken(tensors.known, after)], dim=2)
            ordinals = tensors.ordinals[origins] + tensors.ordinal_shifts[series]
            batch = Batch(_taken(tensors.inputs, before), past, future, ordinals, padding=padding)
            target = _taken(tensors.truth, after).masked_fill(is_cut[..., None], torch.nan)
            floor = None if tensors.floor is None else tensors.floor[series]
        if floor is not None:  # a window with a negative value shows that there is no floor after all
            floor = floor[:, None].where(batch.history.amin(1, keepdim=True) >= floor[:, None], -torch.inf)
        return batch._replace(floor=floor), target

    def ahead(self, columns: Tensor, indices: Tensor) -> Tensor:
        """[batch, horizon, columns] of a tensor [columns, rows], NaN where the target is cut off."""
        if self.is_whole:
            return self._slices(columns, self.gap, self.horizon, self._strided(indices))
        rows, is_cut = self._rows_after(*self._origins(indices))
        return _taken(columns, rows).masked_fill(is_cut[..., None], torch.nan)[:, self.gap :]

    def scored(self, values: Tensor) -> Tensor:
        """The target columns of [batch, gap + horizon, channels], after the gap."""
        return self.of_targets(values[:, self.gap :] if self.gap else values)

    def of_targets(self, values: Tensor) -> Tensor:
        """The target columns of [batch, rows, channels]."""
        return values if self.tensors.targets is None else values.mT.index_select(1, self.tensors.targets).mT

    def compared(self, forecast: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """Forecast and truth as they are scored; both 1 where the truth is missing."""
        forecast, truth = self.scored(forecast), self.scored(target)
        if not self.has_missing:
            return forecast, truth
        missing = truth.isnan()
        # Not 0, which a user's loss may divide by.
        return forecast.masked_fill(missing, 1.0), truth.masked_fill(missing, 1.0)

    def error(self, forecast: Tensor, target: Tensor) -> Tensor:
        return torch.sub(*self.compared(forecast, target))

    def scaler(self, indices: Tensor) -> Scaler:
        """Of these windows' targets, [batch, 1, targets]."""
        return self.data.target_scaler[self.locate(indices)[0].cpu().numpy(), None]

    def original(self, indices: Tensor, values: Tensor) -> np.ndarray:
        """[..., batch, horizon, targets] in the data's units. A value at the floor is exactly zero."""
        result = self.scaler(indices).undo(values.cpu().numpy())
        if self.tensors.floor is not None:
            floor = self.of_targets(self.tensors.floor[self.locate(indices)[0], None])
            result[(values == floor).cpu().numpy()] = 0.0
        return result

    def true_values(self, indices: Tensor) -> np.ndarray:
        """[batch, horizon, targets] as the data holds them."""
        panel = self.data.panel
        rows, is_cut = (
            part[:, self.gap :].cpu().numpy() for part in self._rows_after(*self._origins(indices))
        )
        return np.where(
            is_cut[..., None], np.nan, panel.values[rows][..., panel.positions(self.data.targets)]
        )

    def standardised_weights(self, indices: Tensor) -> Tensor | None:
        """[batch, 1, targets]: 0 for series without a scale, as standardised errors mean nothing there."""
        return None if self._has_scale is None else self._has_scale[self.locate(indices)[0], None]

    @cached_property
    def counts(self) -> np.ndarray:
        """[horizon, targets]: how many true values the standardised scores cover."""
        counts = torch.zeros(self.horizon, len(self.data.targets), dtype=torch.long, device=self.device)
        if not self.has_missing and self._has_scale is None:
            return counts.cpu().numpy() + len(self)
        for indices in self.batches():
            is_observed, weights = (
                ~self.ahead(self.tensors.sizes, indices).isnan(),
                self.standardised_weights(indices),
            )
            counts += (is_observed if weights is None else is_observed & weights.bool()).sum(0)
        return counts.cpu().numpy()

    @cached_property
    def _has_scale(self) -> Tensor | None:
        is_flat = self.data.target_scaler.is_flat
        is_scored = np.diff(self._bounds.cpu().numpy(), prepend=0) > 0
        if not is_flat[is_scored].any() or is_flat[is_scored].all():
            return None
        return torch.tensor(~is_flat, dtype=torch.float32, device=self.device)

    @cached_property
    def _calendar(self) -> Tensor:
        """A view [steps, features, lookback + gap + horizon] of the window at each origin."""
        calendar, edges = self.tensors.calendar, (self.lookback, self.reach)
        padded = F.pad(calendar, edges, "replicate") if len(calendar) else F.pad(calendar, edges)
        return padded.unfold(1, sum(edges), 1).transpose(0, 1)

    def _on_device(self, *arrays: np.ndarray) -> list[Tensor]:
        return [torch.tensor(array, dtype=torch.long, device=self.device) for array in arrays]

    def _strided(self, indices: Tensor) -> Tensor:
        stride = self._every * self.origins.step
        return indices if stride == 1 else indices * stride

    def _slices(self, columns: Tensor, shift: int, length: int, indices: Tensor) -> Tensor:
        """[batch, length, columns] from `shift` rows after the origins that are `indices` after the first."""
        columns = columns[:, self.origins.start + shift :]
        if _copies_views(indices.device):
            return _taken(columns, indices[:, None] + torch.arange(length, device=indices.device))
        return columns.unfold(1, length, 1).transpose(0, 1).index_select(0, indices).mT

    def _origins(self, indices: Tensor) -> tuple[Tensor, Tensor]:
        series, positions = self.locate(indices)
        return series, self.origins.start + positions * self.origins.step

    def _rows_before(self, series: Tensor, origins: Tensor) -> tuple[Tensor, Tensor]:
        """[batch, lookback], and how many are padding. That repeats the first season, or the first row."""
        seen, period = (origins - self._starts[series])[:, None], self.data.traits.period
        rows = seen + torch.arange(-self.lookback, 0, device=self.device)
        rows = rows.where(rows >= 0, rows % torch.where(seen >= period, period, 1))
        return rows + self._offsets[series, None], (self.lookback - seen[:, 0]).clamp(min=0)

    def _rows_after(self, series: Tensor, origins: Tensor) -> tuple[Tensor, Tensor]:
        """[batch, gap + horizon], and which of them lie past the end. Those repeat the last row."""
        steps, stops = (
            origins[:, None] + torch.arange(self.reach, device=self.device),
            self._stops[series, None],
        )
        return steps.minimum(stops - 1) + (self._offsets[series] - self._starts[series])[
            :, None
        ], steps >= stops


def _taken(columns: Tensor, rows: Tensor) -> Tensor:
    """From [columns, rows] and the rows of each window [batch, length] to [batch, length, columns]."""
    return columns[:, rows].permute(1, 2, 0)


def _copies_views(device: torch.device) -> bool:
    """Whether selecting from a strided view first makes all of it dense: every window, for each batch."""
    return device.type == "mps"


@dataclass
class ScoredOnly:
    """The same windows, with NaN as the truth of columns that are inputs only."""

    windows: Windows

    def __iter__(self) -> Iterator[tuple[Batch, Tensor]]:
        """On a user's data, evenly spaced ones where they are very many: neighbours say much the same."""
        windows = self.windows
        if not windows.data.options.benchmark:
            size = len(windows.data.channels) * (windows.lookback + windows.reach)
            windows = windows.thinned(max(_FEWEST_EXAMPLES, _MAX_EXAMPLE_VALUES // size))
        for batch, target in windows:
            yield batch, self._masked(target)

    def rows(self) -> tuple[Batch, Tensor] | None:
        """Consecutive, whole windows as one long one, with the truth of the same rows."""
        windows, tensors, origins = self.windows, self.windows.tensors, self.windows.origins
        if not windows.is_whole or origins.step > 1 or len(windows) < len(origins):
            return None
        rows = slice(origins[0] - windows.lookback, origins[-1] + windows.reach)
        history, features, truth = (
            part[:, rows].T[None] for part in (tensors.inputs, tensors.features, tensors.truth)
        )
        floor = None if tensors.floor is None else tensors.floor[:, None]
        origin = tensors.ordinals[rows.start, None] + history.shape[1]
        return Batch(history, features, features[:, :0], origin, floor), self._masked(truth)

    def _masked(self, target: Tensor) -> Tensor:
        if (scored := self.windows.tensors.targets) is None:
            return target
        return torch.full_like(target, torch.nan).index_copy(2, scored, target[..., scored])
