"""Quantiles around any model's point forecast, as wide as the hour, the level and the recent past suggest."""

import math
from collections.abc import Iterable, Sequence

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
_PRIOR_ROWS = 2
_PARTS_OF_A_SEASON = 24
_PART_SIZE = 3.0  # each part holds few of the errors, so calibration would else draw it too far towards zero


class Spread(nn.Module):
    """A quantile is the point forecast plus a width times that quantile of the errors, in widths.

    The width is the window's mean seasonal change, times a factor whose logarithm is linear in `terms`.
    All terms compare the window with itself, so one spread serves every series.
    """

    usual: Tensor  # a step's mean change: over the level, and in standard deviations
    table: Tensor  # [groups, levels]: quantiles of the errors, in widths
    zero_weight: Tensor  # [terms]: ranks forecasts by how often their truth is zero
    edges: Tensor  # [groups - 1]: of that rank

    def __init__(self, shape: Shape, levels: Sequence[float] = ()) -> None:
        """`levels` are those that it is trained on."""
        super().__init__()
        self.shape, self.levels = shape, levels
        self.lag = shape.period if shape.period < shape.lookback else 1
        self.seasons = [each for each in shape.seasons if each <= shape.lookback and shape.calendar != "none"]
        self.register_buffer("usual", torch.tensor([0.2, 0.5]))
        terms = self.terms(random_batch(shape, 1), torch.zeros(1, shape.horizon, shape.channels))[1]
        self.sizes = [term.shape[-1] for term in terms]
        self.seasons_of_terms = torch.tensor([0, 0, *self.seasons, 0, 0]).repeat_interleave(
            torch.tensor(self.sizes)
        )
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

    def observe(self, batches: Iterable[Batch]) -> None:
        """Learn how much a series usually moves in a step, for those too short to show it."""
        relative, absolute = [], []
        for batch in batches:
            rows = batch.history.shape[1] - (0 if batch.padding is None else batch.padding[:, None])
            latest = torch.arange(batch.history.shape[1], 0, -1, device=batch.history.device)
            moves = (_changes(batch.history, 1) * (latest < rows)[..., None]).sum(1) / (rows - 1 + 1e-9)
            absolute.append(moves.flatten())
            if batch.floor is not None:
                relative.append((moves / (batch.history.mean(1) - batch.floor[:, 0])).flatten())
        for index, parts in enumerate((relative, absolute)):
            if parts and len(moving := (values := torch.cat(parts))[values.isfinite() & (values > 0)]):
                self.usual[index] = moving.median()

    @staticmethod
    def width(change: Tensor, log_factor: Tensor) -> Tensor:
        return change * log_factor.clamp(-_MOST_LOG_WIDTH, _MOST_LOG_WIDTH).exp()

    def terms(self, batch: Batch, point: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The mean seasonal change, and terms that broadcast to [batch, horizon, channels, some]."""
        history, lag = batch.history, self.lag
        lookback, steps = history.shape[1], torch.arange(point.shape[1], device=point.device)
        floor = torch.full_like(history[:, :1], -math.inf) if batch.floor is None else batch.floor
        rows = torch.arange(lookback, device=point.device)[:, None]
        seen = rows if batch.padding is None else rows - batch.padding[:, None, None]  # real rows before each

        def mean_of(values: Tensor, needs: int, prior: Tensor | float, last: int = lookback) -> Tensor:
            """Over the last rows that have `needs` real ones before them. With few, `prior` takes over."""
            counted = (seen[..., -last:, :] >= needs).float()
            total = (values[:, -last:] * counted).sum(1, keepdim=True)
            return (total + _PRIOR_ROWS * prior) / (counted.sum(-2, keepdim=True) + _PRIOR_ROWS)

        mean, recent = history.mean(1, keepdim=True), max(lag, 4)  # [batch, 1, channels]
        moves, changes = _changes(history, 1), _changes(history, lag)
        usual_move = torch.where(floor.isfinite(), self.usual[0] * (mean - floor), self.usual[1])
        move = mean_of(moves, 1, usual_move)
        change = mean_of(changes, lag, move) + _CALM
        deviation = mean_of((history - mean).square(), 1, change.square()).sqrt() + _CALM
        is_zero, real_rows = (history <= floor).float(), (seen >= 0).sum(-2, keepdim=True)

        def against_change(values: Tensor) -> Tensor:
            return (values / change + 0.1).log()

        of_window = [
            change.log(),
            against_change(mean_of(changes, lag, change, recent)),
            against_change(mean_of(changes, lag, change, 4 * recent)),
            against_change(mean_of(moves, 1, move, recent)),
            against_change(deviation),
            mean_of(is_zero, 0, 0.0),
            mean_of(is_zero, 0, 0.0, recent),
        ]
        seasons = max(1, min(_SEASONS_REMEMBERED, lookback // lag - 1))
        remembered = changes.where(seen >= lag, change)[:, -seasons * lag :]
        at_phase = remembered.unflatten(1, (seasons, lag)).mean(1)[:, steps % lag]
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
        of_time = [term[:, :, None] for term in self._of_time(batch, steps)]
        doubt = (1 + _PRIOR_ROWS / real_rows).sqrt()  # a short history shows neither level nor spread well
        return change * doubt, [
            of_step[:, None],
            *of_time,
            torch.stack(of_window, 3),
            torch.stack(of_value, 3),
        ]

    def _of_time(self, batch: Batch, steps: Tensor) -> list[Tensor]:
        """Each [batch, horizon, some]: bends of the known inputs, then the place in each of the `seasons`."""
        known = batch.future_features[..., self.shape.features - self.shape.known :].clamp(-3, 3)
        terms = [torch.cat([known, known.relu(), (known - 1).relu(), (-known - 1).relu()], dim=2)]
        for season in self.seasons:
            phase = ((batch.origin[:, None] + steps) % season)[..., None]
            harmonics = torch.arange(1, min(_HARMONICS, season // 2) + 1, device=steps.device)
            angles = phase * harmonics * (math.tau / season)
            # Waves alone are too smooth for a rush hour.
            count = min(season, _PARTS_OF_A_SEASON) if season == self.shape.period else 0
            parts = _PART_SIZE * (phase * count // season == torch.arange(count, device=steps.device))
            terms.append(torch.cat([angles.sin(), angles.cos(), parts], dim=2))
        return terms

    def _combined(self, terms: list[Tensor], weight: Tensor) -> Tensor:
        parts = [term @ part for term, part in zip(terms, weight.split(self.sizes), strict=True)]
        return sum(parts[1:], start=parts[0])

    def _column(self, level: float) -> Tensor:
        return self.table[:, round(1000 * level) - 1]

    def _lowest_error(self) -> Tensor:
        return self.table.where(self.table > AT_FLOOR / 2, 0.0).amin(1)


def _changes(history: Tensor, lag: int) -> Tensor:
    """Each row's absolute change since `lag` rows before; 0 for the first rows."""
    return F.pad((history[:, lag:] - history[:, :-lag]).abs(), (0, 0, lag, 0))
