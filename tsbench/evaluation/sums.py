"""Running totals of errors, all allocated before a pass.

A small tensor kept from each batch would lie between the freed large ones, and the heap would grow.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tsbench.core.result import OriginalUnits
from tsbench.data.windows import Windows
from tsbench.evaluation.scales import inverse_scales

_BY_SERIES = (
    *("count", "squared", "absolute", "signed", "truth", "truth_squared", "volume", "nonzero", "relative"),
    *("symmetric", "scaled", "scaled_count", "pinball", "scaled_pinball", "scaled_median", "covered"),
)


class ErrorSums:
    """By series and target, by origin, and by step. Tensors come in as [batch, horizon, targets]."""

    def __init__(self, windows: Windows, levels: Sequence[float]) -> None:
        """`levels` are those of the quantiles that are scored."""
        device, scaler = windows.device, windows.data.target_scaler
        self.windows, self.levels, self.std = windows, levels, scaler.std
        self.home = torch.device("cpu") if device.type == "mps" else device  # MPS has no float64
        self.by_series = {name: self._zeros(*scaler.std.shape) for name in _BY_SERIES}
        self.by_origin, self.by_step = self._zeros(3, len(windows.origins)), self._zeros(2, windows.horizon)
        self.inverse_scales = inverse_scales(windows)
        weights = windows.standardised_weights(torch.zeros(1, dtype=torch.long, device=device))
        self.has_scale = np.ones_like(scaler.is_flat) if weights is None else ~scaler.is_flat

    def add(self, indices: Tensor, error: Tensor, truth: Tensor) -> None:
        """`error` is 0, and `truth` NaN, where the truth is missing."""
        windows = self.windows
        sizes = windows.ahead(windows.tensors.sizes, indices)
        count = torch.full_like(error[:, 0], windows.horizon)
        if windows.has_missing:
            count, truth, sizes = count - truth.isnan().sum(1), truth.nan_to_num(), sizes.nan_to_num()
        squared, absolute, volume = error.square(), error.abs(), sizes.abs()
        sums = {
            "count": count,
            "squared": squared.sum(1),
            "absolute": absolute.sum(1),
            "signed": error.sum(1),
        }
        weights = windows.standardised_weights(indices)
        for row, part in enumerate((squared, absolute)):
            self.by_step[row] += (
                (part if weights is None else part * weights).mT.flatten(0, 1).sum(0).to(self.home)
            )
        spare = squared  # from here on, one buffer takes each product
        sums["truth"], sums["truth_squared"] = truth.sum(1), torch.mul(truth, truth, out=spare).sum(1)
        sums["volume"], sums["nonzero"] = volume.sum(1), torch.sign(volume, out=spare).sum(1)
        sums["relative"] = (
            torch.div(absolute, volume, out=spare).nan_to_num_(0.0, 0.0).clamp_(max=1e25).sum(1)
        )
        both = torch.add(error, sizes, out=spare).abs_().add_(volume).add_(1e-30)
        sums["symmetric"] = torch.div(absolute, both, out=spare).sum(1)
        inverse = self.inverse_scales[indices]
        sums["scaled"], sums["scaled_count"] = sums["absolute"] * inverse, count * inverse.sign()
        self._add_by_series(indices, sums)
        parts = torch.stack([sums["squared"], sums["absolute"], count])  # [3, batch, targets]
        parts = parts if weights is None else parts * weights[:, 0]
        self.by_origin.index_add_(
            1, windows.locate(indices)[1].to(self.home), parts.to(self.home).double().sum(2)
        )

    def add_quantiles(self, indices: Tensor, quantiles: Tensor, truth: Tensor) -> None:
        """`quantiles` are [levels, batch, horizon, targets]."""
        pinball = 2 * pinball_loss(quantiles, truth, self.levels).nansum(2)  # [levels, batch, targets]
        inverse = self.inverse_scales[indices]
        sums = {"pinball": pinball.mean(0), "scaled_pinball": pinball.mean(0) * inverse}
        sums["covered"] = ((quantiles[0] <= truth) & (truth <= quantiles[-1])).sum(1)
        if 0.5 in self.levels:
            sums["scaled_median"] = pinball[self.levels.index(0.5)] * inverse
        self._add_by_series(indices, sums)

    def standardised(self) -> tuple[float, float, float | None]:
        """MSE, MAE, and the RMSE over the deviation of all true values (Lai et al., SIGIR 2018)."""
        names = "squared", "absolute", "truth", "truth_squared", "count"
        *totals, count = (self._of(name)[self.has_scale].sum() for name in names)
        mse, mae, mean, mean_square = (float(total / count) for total in totals)
        variance = mean_square - mean**2
        return mse, mae, math.sqrt(mse / variance) if variance > 1e-6 * mean_square + 1e-12 else None

    def original_units(self) -> OriginalUnits:
        def total(name: str, power: int = 0) -> float:
            return float((self._of(name) * self.std**power).sum())

        def ratio(value: float, to: float) -> float | None:
            return value / to if to else None

        count, volume, scaled_count = total("count"), total("volume", 1), total("scaled_count")
        scores = OriginalUnits(
            mse=total("squared", 2) / count,
            mae=total("absolute", 1) / count,
            rmse=math.sqrt(total("squared", 2) / count),
            mape=ratio(100 * total("relative"), total("nonzero")),
            mase=ratio(total("scaled"), scaled_count),
            smape=200 * total("symmetric") / count,
            wape=ratio(100 * total("absolute", 1), volume),
            bias=total("signed", 1) / count,
        )
        if self.levels:
            scores.mql, scores.wql = total("pinball", 1) / count, ratio(total("pinball", 1), volume)
            scores.sql = ratio(total("scaled_pinball"), scaled_count)
        if len(self.levels) > 1:
            scores.coverage = 100 * total("covered") / count
            scores.coverage_gap = scores.coverage - 100 * (self.levels[-1] - self.levels[0])
        if 0.5 in self.levels:
            scores.median_mase = ratio(total("scaled_median"), scaled_count)
        return scores

    def arrays(self) -> dict[str, np.ndarray]:
        """See core.result.SCORES."""
        by_origin, by_step, arrays = self.by_origin.cpu().numpy(), self.by_step.cpu().numpy(), {}
        counts = self._of("count") * self.has_scale
        with np.errstate(invalid="ignore", divide="ignore"):  # NaN where nothing was observed
            for row, (name, part) in enumerate({"mse": "squared", "mae": "absolute"}.items()):
                arrays[f"window_{name}"] = by_origin[row] / by_origin[2]
                arrays[f"step_{name}"] = by_step[row] / self.windows.counts.sum(1)
                arrays[f"channel_{name}"] = (self._of(part) * self.has_scale / counts).ravel()
        return arrays

    def _add_by_series(self, indices: Tensor, sums: dict[str, Tensor]) -> None:
        series = self.windows.locate(indices)[0].to(self.home)
        for name, values in sums.items():
            self.by_series[name].index_add_(0, series, values.to(self.home).double())

    def _of(self, name: str) -> np.ndarray:
        return self.by_series[name].cpu().numpy()

    def _zeros(self, *sizes: int) -> Tensor:
        return torch.zeros(sizes, dtype=torch.float64, device=self.home)


def pinball_loss(quantiles: Tensor, truth: Tensor, levels: Sequence[float]) -> Tensor:
    """For each value of `quantiles` [levels, ...]."""
    errors = zip(levels, truth - quantiles, strict=True)
    return torch.stack([torch.maximum(level * error, (level - 1) * error) for level, error in errors])
