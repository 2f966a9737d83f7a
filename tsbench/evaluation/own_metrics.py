"""A user's metric: a function of forecast and truth [windows, horizon, targets], float64 on the CPU."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tsbench.core.metrics import Metric
from tsbench.core.result import OwnScore
from tsbench.data.windows import Windows
from tsbench.errors import UserError
from tsbench.progress import say

MAX_VALUES_AT_ONCE = 2**28  # 2 GB a copy


@dataclass(frozen=True)
class OwnMetric:
    """A function that returns one value for each true value, or one number for the whole split."""

    metric: Metric
    function: Callable[[Tensor, Tensor], Any]

    def __call__(self, forecast: Tensor, truth: Tensor) -> Tensor:
        return torch.as_tensor(self.function(forecast, truth), dtype=torch.float64)

    def is_by_value(self, shape: tuple[int, int, int]) -> bool:
        """Tries the function on made-up values, so that a mistake in it shows before any training."""
        name, sample = self.metric.name, (3, *shape[1:])
        forecast, truth = 1 + torch.rand(2, *sample, dtype=torch.float64, generator=torch.Generator())
        try:
            found = self(forecast, truth).shape
        except Exception as error:
            raise UserError(
                f"The metric {name} fails: {type(error).__name__}: {error}\n"
                "It is given torch tensors; .numpy() converts them."
            ) from error
        if found not in (sample, (), (1,)):
            raise UserError(
                f"The metric {name} returns the shape {tuple(found)} for a forecast of {sample}. "
                "It must return that same shape, or one number."
            )
        if found != sample and math.prod(shape) > MAX_VALUES_AT_ONCE:
            raise UserError(
                f"The metric {name} returns one number, so it needs all {math.prod(shape):,} forecast values "
                f"at once; the limit is {MAX_VALUES_AT_ONCE:,}. Leave out its mean, which is then streamed."
            )
        return found == sample


class OwnSums:
    """One metric's part of a pass over a split. Its value does not depend on the batch size."""

    def __init__(self, own: OwnMetric, windows: Windows) -> None:
        self.own, self.windows, self.total, self.count = own, windows, 0.0, 0
        shape = len(windows), windows.horizon, len(windows.data.targets)
        # The forecasts and the truth of the whole split.
        self.whole = None if own.is_by_value(shape) else torch.empty(2, *shape, dtype=torch.float64)

    def add(self, indices: Tensor, forecast: Tensor) -> None:
        """`forecast` is [batch, gap + horizon, channels], standardised."""
        point, truth = self.windows.scored(forecast).cpu().double().numpy(), self.windows.true_values(indices)
        scaler = self.windows.scaler(indices)
        pair = (point, scaler.apply(truth)) if self.own.metric.standardised else (scaler.undo(point), truth)
        both = torch.from_numpy(np.stack(pair))
        if self.whole is not None:
            self.whole[:, indices.cpu()] = both
        else:
            self.total += self._call(*both).masked_fill(both[1].isnan(), 0.0).sum().item()
            self.count += int((~both[1].isnan()).sum())

    def score(self) -> OwnScore:
        metric = self.own.metric
        value = self.total / self.count if self.whole is None else self._call(*self.whole).item()
        if not math.isfinite(value):
            gaps = self.whole is not None and self.windows.has_missing
            advice = " Missing true values are NaN: use nanmean, or leave out the mean." if gaps else ""
            say(f"  The metric {metric.name} is {value}, so no value is stored for it.{advice}")
        return OwnScore(
            value=value if math.isfinite(value) else None,
            standardised=metric.standardised,
            better=metric.better,
            version=metric.version,
            time=time.time(),
        )

    def _call(self, forecast: Tensor, truth: Tensor) -> Tensor:
        """A metric that fails on the real values must not cost the trained weights."""
        try:
            return self.own(forecast, truth.clone(memory_format=torch.contiguous_format))
        except Exception as error:
            if not math.isnan(self.total):
                say(f"  The metric {self.own.metric.name} failed: {type(error).__name__}: {error}")
            return torch.tensor(math.nan)
