"""Errors over every window of a split, accumulated batch by batch in float64."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tsbench.data.task import Task
from tsbench.data.windows import Windows
from tsbench.evaluation.intervals import LEVELS, Calibration
from tsbench.models.contract import Batch
from tsbench.store.records import IntervalScore, OriginalUnits, Scores

Forecast = Callable[[Batch], Tensor]


@torch.inference_mode()
def mean_squared_error(model: Forecast, windows: Windows) -> float:
    sums = [windows.error(model(batch), target).square().sum() for batch, target in windows]
    return torch.stack(sums).cpu().double().sum().item() / int(windows.counts.sum())


@dataclass
class Evaluation:
    scores: Scores
    arrays: dict[str, np.ndarray]  # see store.records.SCORES
    half_widths: Tensor


@torch.inference_mode()
def evaluate(
    model: Forecast, windows: Windows, naive_mses: tuple[float, float], half_widths: Tensor | None = None
) -> Evaluation:
    """One pass. Given `half_widths` it measures their coverage; otherwise it calibrates them."""
    sums = _Sums(windows, half_widths)
    for batch, target in windows:
        sums.add(windows.error(model(batch), target).mT, target)
    task, counts = windows.series.task, windows.counts
    squared, absolute = sums.by_cell.numpy().transpose(0, 2, 1)
    mse, mae = (float(part.sum() / counts.sum()) for part in (squared, absolute))
    scores = Scores(
        mse=mse,
        mae=mae,
        rmse=math.sqrt(mse),
        windows=len(windows),
        original=_original_units(task, squared.sum(0), absolute.sum(0), counts.sum(0), sums.mape()),
        naive_mse=naive_mses[0],
        seasonal_naive_mse=naive_mses[1],
        intervals=sums.intervals(),
    )
    arrays = _examples(model, windows)
    by_window = torch.cat(sums.by_window, dim=1).cpu().double().numpy()
    window_counts = windows.sum_by_window(~np.isnan(windows.true_values))
    with np.errstate(invalid="ignore"):  # NaN where nothing was observed
        for name, by_cell, window_sums in zip(("mse", "mae"), (squared, absolute), by_window, strict=True):
            arrays[f"window_{name}"] = window_sums / window_counts
            arrays[f"step_{name}"] = by_cell.sum(1) / counts.sum(1)
            arrays[f"channel_{name}"] = by_cell.sum(0) / counts.sum(0)
    return Evaluation(scores, arrays, sums.calibration.half_widths() if half_widths is None else half_widths)


class _Sums:
    def __init__(self, windows: Windows, half_widths: Tensor | None) -> None:
        device, truth = windows.series.inputs.device, windows.true_values
        self.windows, self.seen = windows, 0
        self.by_cell = torch.zeros((2, *windows.counts.T.shape), dtype=torch.float64)
        self.by_window: list[Tensor] = []
        self.half_widths = None if half_widths is None else half_widths.to(device)
        self.calibration = Calibration(windows)
        self.covered = torch.zeros(len(LEVELS), dtype=torch.float64)
        # |error| / |truth| in original units, from the file's own values so that zeros are exact.
        self.nonzero = np.abs(truth) > 0
        spread = windows.series.task.target_scaler.std
        weights = np.divide(spread, np.abs(truth), out=np.zeros_like(truth), where=self.nonzero).T
        weights = np.ascontiguousarray(weights.clip(max=1e25), np.float32)
        self.relative_weights = (
            torch.from_numpy(weights).to(device).unfold(1, windows.horizon, 1).transpose(0, 1)
        )
        self.relative = 0.0

    def add(self, error: Tensor, target: Tensor) -> None:
        """`error` is [batch, targets, horizon]."""
        parts = squared, absolute = error.square(), error.abs()
        self.by_cell += torch.stack([part.sum(0) for part in parts]).cpu()
        self.by_window.append(torch.stack([part.sum((1, 2)) for part in parts]))
        weights = self.relative_weights[self.seen : self.seen + len(error)]
        self.relative += torch.mul(absolute, weights, out=squared).sum().item()
        if self.windows.series.has_missing:
            absolute = absolute.masked_fill(self.windows.scored(target).mT.isnan(), torch.nan)
        if self.half_widths is None:
            self.calibration.add(self.seen, absolute)
        else:
            hits = [torch.le(absolute, limit, out=squared).sum() for limit in self.half_widths]
            self.covered += torch.stack(hits).cpu()
        self.seen += len(error)

    def mape(self) -> float | None:
        count = int(self.windows.sum_by_window(self.nonzero).sum())
        return 100 * self.relative / count if count else None

    def intervals(self) -> dict[str, IntervalScore]:
        if self.half_widths is None:
            return {}
        total = int(self.windows.counts.sum())
        return {
            str(level): IntervalScore(coverage=hits.item() / total, width=2 * limits.nanmean().item())
            for level, hits, limits in zip(LEVELS, self.covered, self.half_widths, strict=True)
        }


def _original_units(
    task: Task, squared: np.ndarray, absolute: np.ndarray, counts: np.ndarray, mape: float | None
) -> OriginalUnits:
    """From each target's sums on the standardised scale."""
    spread = task.target_scaler.std
    mse, absolute = float((squared * spread**2).sum() / counts.sum()), absolute * spread
    # MASE divides by the seasonal-naive error on the training rows; columns where that is zero are left out.
    training = task.original_targets(slice(task.borders[0]))
    lag = task.series.step.period if task.series.step.period < len(training) else 1
    changes = np.abs(training[lag:] - training[:-lag])
    scale = np.nansum(changes, axis=0) / np.maximum(1, (~np.isnan(changes)).sum(axis=0))
    usable = (scale > 0) & (counts > 0)
    mase = float((absolute[usable] / scale[usable]).sum() / counts[usable].sum()) if usable.any() else None
    return OriginalUnits(
        mse=mse, mae=float(absolute.sum() / counts.sum()), rmse=math.sqrt(mse), mape=mape, mase=mase
    )


def _examples(model: Forecast, windows: Windows) -> dict[str, np.ndarray]:
    task = windows.series.task
    indices = torch.tensor([0, len(windows) // 2, len(windows) - 1], device=windows.series.inputs.device)
    batch, target = windows.gather(indices)
    last = task.target_positions[-1:]
    parts = {"history": batch.history, "truth": target, "forecast": model(batch)}
    return {
        f"example_{name}": task.scaler.select(last).undo(part[..., last[0]].cpu().numpy())
        for name, part in parts.items()
    }
