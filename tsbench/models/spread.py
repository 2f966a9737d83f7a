"""Quantiles around any model's point forecast, as wide as the hour, the level and the recent past suggest."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tsbench.core.batch import Batch
from tsbench.models.contract import Shape, random_batch

LEVELS_IN_TABLE = torch.arange(1, 1000, dtype=torch.float64) / 1000
GROUPS = 16  # of forecasts that are alike in how often their truth is zero
AT_FLOOR = -1e9  # in the table: the quantile is zero, whatever the forecast
_CALM = 0.01  # of a standard deviation: the least that a series is taken to move
_MOST_LOG_WIDTH = 6.0
_SEASONS_REMEMBERED = 8
_HARMONICS = 4
_PARTS_OF_A_SEASON = 24
_PART_SIZE = 3.0  # each part holds few of the errors, so calibration would else draw it too far towards zero


class Spread(nn.Module):
    """A quantile is the point forecast plus a width times that quantile of the errors, in widths.

    The width is the window's mean seasonal change, times a factor whose logarithm is linear in `terms`.
    All terms compare the window with itself, so one spread serves every series.
    """

    table: Tensor  # [groups, levels]: quantiles of the errors, in widths
    zero_weight: Tensor  # [terms]: ranks forecasts by how often their truth is zero
    edges: Tensor  # [groups - 1]: of that rank

    def __init__(self, shape: Shape, levels: Sequence[float] = ()) -> None:
        """`levels` are those that it is trained on."""
        super().__init__()
        self.shape, self.levels = shape, levels
        self.lag = shape.period if shape.period < shape.lookback else 1
        terms = self.terms(random_batch(shape, 1), torch.zeros(1, shape.horizon, shape.channels))[1]
        self.sizes = [term.shape[-1] for term in terms]
        weight = torch.zeros(sum(self.sizes))
        weight[1], weight[-1] = 0.2, 0.5  # before any evidence, errors grow with the step and the level
        self.weight = nn.Parameter(weight)
        self.register_buffer("table", LEVELS_IN_TABLE.logit().float().div(2).repeat(GROUPS, 1))
        self.register_buffer("zero_weight", torch.zeros_like(weight))
        self.register_buffer("edges", torch.ones(GROUPS - 1))

    def forward(self, batch: Batch, point: Tensor, levels: Sequence[float]) -> Tensor:
        """[levels, batch, horizon, channels]"""
        change, terms = self.terms(batch, point.detach())
        width = self.width(change, self._combined(terms, self.weight))  # [batch, horizon, channels]
        groups = torch.bucketize(self._combined(terms, self.zero_weight).contiguous(), self.edges)
        errors = torch.stack([self._column(level)[groups] for level in levels])
        if batch.floor is None or self.training:
            return point + width * errors
        # Without a floor, zero is not known on this scale.
        errors = errors.where((errors > AT_FLOOR / 2) | batch.floor.isfinite(), self._lowest_error()[groups])
        return torch.maximum(point + width * errors, batch.floor)

    @staticmethod
    def width(change: Tensor, log_factor: Tensor) -> Tensor:
        return change * log_factor.clamp(-_MOST_LOG_WIDTH, _MOST_LOG_WIDTH).exp()

    def terms(self, batch: Batch, point: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The mean seasonal change, and terms that broadcast to [batch, horizon, channels, some]."""
        history, lag = batch.history, self.lag
        lookback, steps = history.shape[1], torch.arange(point.shape[1], device=point.device)
        changes = F.pad((history[:, lag:] - history[:, :-lag]).abs(), (0, 0, lag, 0))
        padding = 0 if batch.padding is None else batch.padding[:, None, None]
        real = (torch.arange(lookback, device=point.device)[:, None] >= padding + lag).float()

        def mean_of(values: Tensor, rows: int = lookback) -> Tensor:
            counted = real[..., -rows:, :]
            return (values[:, -rows:] * counted).sum(1, keepdim=True) / counted.sum(-2, keepdim=True).clamp(
                min=1
            )

        change = mean_of(changes) + _CALM  # [batch, 1, channels]
        mean, deviation = history.mean(1, keepdim=True), history.std(1, keepdim=True, correction=0) + _CALM

        def against_change(values: Tensor) -> Tensor:
            return (values / change + 0.1).log()

        floor = torch.full_like(mean, -math.inf) if batch.floor is None else batch.floor
        is_zero, recent = (history <= floor).float(), max(lag, 4)
        of_window = [
            change.log(),
            against_change(mean_of(changes, recent)),
            against_change(mean_of(changes, 4 * recent)),
            against_change(mean_of(history.diff(dim=1, prepend=history[:, :1]).abs(), recent)),
            against_change(deviation),
            mean_of(is_zero),
            mean_of(is_zero, recent),
        ]
        seasons = max(1, min(_SEASONS_REMEMBERED, lookback // lag - 1))
        at_phase = changes[:, -seasons * lag :].unflatten(1, (seasons, lag)).mean(1)[:, steps % lag]
        level = ((point - mean) / deviation).clamp(-4, 4)
        growth = (point - floor + 0.1 * change) / (mean - floor + 0.1 * change)
        of_value = [
            against_change(at_phase),
            level,
            level.relu(),
            against_change((point - history[:, -lag:][:, steps % lag]).abs()),
            growth.nan_to_num(1.0).clamp(0.02, 50).log(),
        ]
        of_step = torch.stack([steps * 0 + 1, (steps + 1).log(), steps == 0, steps / len(steps)], dim=1)
        of_time = self._of_time(batch, steps)[:, :, None]
        return change, [of_step[:, None], of_time, torch.stack(of_window, 3), torch.stack(of_value, 3)]

    def _of_time(self, batch: Batch, steps: Tensor) -> Tensor:
        """[batch, horizon, some]: bends of the known inputs, and waves of seasons within the lookback."""
        known = batch.future_features[..., self.shape.features - self.shape.known :].clamp(-3, 3)
        parts = [known, known.relu(), (known - 1).relu(), (-known - 1).relu()]
        for season in self.shape.seasons if self.shape.calendar != "none" else ():
            if season <= self.shape.lookback:
                harmonics = torch.arange(1, min(_HARMONICS, season // 2) + 1, device=steps.device)
                angles = (
                    ((batch.origin[:, None] + steps) % season)[..., None] * harmonics * (math.tau / season)
                )
                parts += [angles.sin(), angles.cos()]
        if self.shape.calendar != "none" and 1 < (period := self.shape.period) <= self.shape.lookback:
            count = min(period, _PARTS_OF_A_SEASON)  # waves are too smooth for a rush hour
            part = (batch.origin[:, None] + steps) % period * count // period
            parts.append(_PART_SIZE * (part[..., None] == torch.arange(count, device=steps.device)))
        return torch.cat(parts, dim=2)

    def _combined(self, terms: list[Tensor], weight: Tensor) -> Tensor:
        parts = [term @ part for term, part in zip(terms, weight.split(self.sizes), strict=True)]
        return sum(parts[1:], start=parts[0])

    def _column(self, level: float) -> Tensor:
        return self.table[:, round(1000 * level) - 1]

    def _lowest_error(self) -> Tensor:
        return self.table.where(self.table > AT_FLOOR / 2, 0.0).amin(1)
