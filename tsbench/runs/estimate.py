"""How long a run will take here, from a few timed steps on random numbers of its shape."""

import time
from collections.abc import Callable
from typing import NamedTuple

import torch

from tsbench.config.schema import RunConfig
from tsbench.core.task import Borders, find_borders
from tsbench.data.prepared import PreparedData
from tsbench.models.contract import Shape, random_batch
from tsbench.process import keep_freed_memory
from tsbench.runs.build import build_model, shape_of
from tsbench.training.device import Hardware

_LONG_ENOUGH = 0.25  # seconds; no larger batch is timed after a step this long
_CALENDAR_FEATURES = 4
_EVALUATION_SHARE = 1 / 3  # of a training step


class Estimate(NamedTuple):
    """The seconds of one step, and of a training that never stops early. Both are 0 without gradients."""

    step: float
    seconds: float


def estimate(config: RunConfig, data: PreparedData | None) -> Estimate:
    """A benchmark needs no `data`: its size is known without its file."""
    keep_freed_memory()
    shape, (train, val, _) = (
        (shape_of(config, data), data.splits.borders) if data else _benchmark_size(config)
    )
    hardware, trainer = Hardware.choose(config.trainer.device, config.trainer.precision), config.trainer
    model = build_model(config, shape, hardware.device)
    if not any(parameter.requires_grad for parameter in model.parameters()):
        return Estimate(0.0, 0.0)

    def step(size: int) -> float:
        batch, started = random_batch(shape, size, hardware.device), time.perf_counter()
        with hardware.autocast():
            loss = model(batch).square().mean()
        loss.backward()
        torch.get_device_module(hardware.device).synchronize()
        return time.perf_counter() - started

    per_window = extrapolate(step, trainer.batch_size) / trainer.batch_size
    training = max(1, train - config.lookback - config.horizon + 1)
    training = trainer.batch_size * trainer.epoch_steps if trainer.epoch_steps else training
    epochs = float(trainer.max_epochs)
    if trainer.max_steps is not None:
        epochs = min(epochs, trainer.max_steps * trainer.batch_size * trainer.accumulate / training)
    windows = epochs * (training + _EVALUATION_SHARE * (val - train))
    return Estimate(per_window * trainer.batch_size, per_window * windows)


def _benchmark_size(config: RunConfig) -> tuple[Shape, Borders]:
    options = config.dataset.options
    rows, channels = options["shape"]
    dated = options.get("layout", "dated") == "dated"
    shape = Shape(
        config.lookback,
        config.horizon,
        channels=1 if config.features == "S" else channels,
        features=_CALENDAR_FEATURES if dated else 0,
        targets=(channels - 1,) if config.features == "MS" else (),
        calendar="hour" if dated else "none",
    )
    return shape, find_borders(rows, options["borders"], config.data.split)


def extrapolate(seconds_of: Callable[[int], float], batch_size: int) -> float:
    """A step's seconds, along the line through two smaller batches, since part of its cost is fixed."""
    size, seconds = 0, 0.0
    while size < batch_size and seconds < _LONG_ENOUGH:
        smaller, faster, size = size, seconds, min(max(1, 4 * size), batch_size)
        seconds = min(seconds_of(size), seconds_of(size))  # the first pays for allocation
    return seconds + (batch_size - size) * (seconds - faster) / (size - smaller)
