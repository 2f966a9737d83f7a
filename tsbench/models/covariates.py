"""The effect of the calendar and the known inputs, which is removed before a model and added after it."""

import copy
import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tsbench.core.batch import Batch
from tsbench.data.calendar import FEATURES
from tsbench.kernels.precision import without_autocast
from tsbench.models.contract import Examples, Shape
from tsbench.models.examples import draw, padding_as_nan

_WIDTH = 48
# For each calendar fraction: the share of its cycle that its range spans, and the number of harmonics.
_CYCLES = {
    "hour": (23 / 24, 5),
    "weekday": (6 / 7, 3),
    "day of year": (1.0, 1),
    "week": (1.0, 1),
    "month": (11 / 12, 3),
}
_MAX_WINDOWS, _MAX_VALUES, _KEPT_ROWS, _MAX_REPEATS = 16_000, 2**24, 16, 8
_BATCH_WINDOWS, _STEPS, _CHECK_EVERY = 32, 1500, 50
_LR, _WEIGHT_DECAY, _HUBER_DELTA = 1e-2, 0.5, 0.1


class Sample(NamedTuple):
    """A few rows of each of many windows."""

    inputs: Tensor  # [windows, rows, inputs]
    values: Tensor  # [windows, rows, channels], NaN where missing or not scored


class Effect(nn.Module):
    """A small perceptron from the features of one step to what they add to each channel at that step."""

    steps: Tensor  # of Adam, as validation chose them; -1 before the first fit
    angles: Tensor  # [calendar features, waves]

    def __init__(self, shape: Shape, seed: int) -> None:
        super().__init__()
        self.shape, self.seed = shape, seed
        self.register_buffer("steps", torch.tensor(-1))
        self.register_buffer("angles", _angles(FEATURES[shape.calendar]), persistent=False)
        self.net = self._new_net()

    @property
    def is_fitted(self) -> bool:
        return bool(self.steps >= 0)

    def forward(self, features: Tensor) -> Tensor:
        with without_autocast(features):
            return self.net(self._inputs(features))  # [batch, rows, channels]

    def fit(self, train: Examples, val: Examples | None) -> None:
        """Without `val`, for as many steps as validation chose before."""
        training = self._sample(train, _MAX_WINDOWS)
        validation = None if val is None else self._sample(val, _MAX_WINDOWS // 16)
        net, generator = self._new_net(), torch.Generator().manual_seed(self.seed)
        optimizer = torch.optim.AdamW(net.parameters(), _LR, weight_decay=_WEIGHT_DECAY, fused=True)
        best, best_loss, best_step = net, math.inf, int(self.steps)
        for step in range(best_step if validation is None else _STEPS + 1):
            if validation is not None and step % _CHECK_EVERY == 0:
                loss = _loss(net, validation).item()
                if loss < best_loss:
                    best, best_loss, best_step = copy.deepcopy(net), loss, step
            chosen = torch.randint(len(training.inputs), (_BATCH_WINDOWS,), generator=generator)
            optimizer.param_groups[0]["lr"] = _LR * (1 - step / _STEPS)
            optimizer.zero_grad()
            with torch.enable_grad():
                _loss(net, Sample(training.inputs[chosen], training.values[chosen])).backward()
            optimizer.step()
        self.net.load_state_dict(best.state_dict())
        self.steps.fill_(best_step)

    def _new_net(self) -> nn.Sequential:
        """It starts with no effect, and leaves the random draws of the model as they are."""
        inputs = self.shape.features - len(self.angles) + 2 * self.angles.shape[1]
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.seed)
            hidden = nn.Linear(inputs, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH), nn.ReLU()
            head = nn.Linear(_WIDTH, self.shape.channels, bias=False)
        nn.init.zeros_(head.weight)
        return nn.Sequential(*hidden, head)

    def _inputs(self, features: Tensor) -> Tensor:
        """The calendar as waves, then the other features."""
        calendar, others = features.tensor_split([len(self.angles)], dim=-1)
        angles = calendar @ self.angles
        return torch.cat([angles.sin(), angles.cos(), others], dim=-1)

    def _sample(self, examples: Examples, windows: int) -> Sample:
        shape, generator = self.shape, torch.Generator().manual_seed(self.seed)
        windows = min(windows, _MAX_VALUES // (_KEPT_ROWS * (shape.channels + shape.features)))
        share = windows / sum(len(target) for _, target in examples)
        repeats = min(_MAX_REPEATS, max(1, int(share)))  # few windows each give more of their rows
        past = min(shape.lookback, max(*shape.seasons, shape.period, _KEPT_ROWS))
        parts = []
        for batch, target in examples:
            chosen = draw(len(target), share, generator).repeat(repeats)
            parts.append(self._rows(batch.last(past), target, chosen.to(target.device), generator))
        return Sample(*map(torch.cat, zip(*parts, strict=True)))

    def _rows(self, batch: Batch, target: Tensor, windows: Tensor, generator: torch.Generator) -> Sample:
        batch, target = batch.map(lambda part: part[windows]), target[windows]
        is_unscored = target.isnan().all(1, keepdim=True)
        history = padding_as_nan(batch.history, batch.padding).masked_fill(is_unscored, torch.nan)
        values = torch.cat([history, target], dim=1)
        features = torch.cat([batch.past_features, batch.future_features], dim=1)
        rows = torch.randint(values.shape[1], (len(values), _KEPT_ROWS, 1), generator=generator)
        values, features = (part.take_along_dim(rows.to(part.device), dim=1) for part in (values, features))
        return Sample(self._inputs(features).cpu(), values.cpu())


def _angles(calendar: tuple[str, ...]) -> Tensor:
    """The matrix that takes the calendar fractions to the angle of each wave."""
    waves = []
    for name, unit in zip(calendar, torch.eye(len(calendar)), strict=True):
        span, harmonics = _CYCLES.get(name, (0.0, 0))
        turns = span * unit
        if name == "hour" and "minute" in calendar:
            turns[calendar.index("minute")] = 59 / (24 * 60)
        waves += [2 * math.pi * harmonic * turns for harmonic in range(1, harmonics + 1)]
    return torch.stack(waves, dim=1) if waves else torch.zeros(len(calendar), 0)


def _loss(net: nn.Module, sample: Sample) -> Tensor:
    """Each window has a level of its own, so a drift of the level is not taken for an effect."""
    observed = ~sample.values.isnan()
    errors = (sample.values.nan_to_num() - net(sample.inputs)) * observed
    levels = errors.sum(1, keepdim=True) / observed.sum(1, keepdim=True).clamp(min=1)
    return F.smooth_l1_loss(errors, levels * observed, beta=_HUBER_DELTA)
