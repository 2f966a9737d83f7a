"""Fitting a `Spread` to errors that the model did not learn from."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tsbench.data.windows import Windows
from tsbench.models.spread import AT_FLOOR, GROUPS, LEVELS_IN_TABLE, Spread

MAX_VALUES = 2**17  # of one block of windows; callers thin them to that
_PRIOR_ERRORS = 10  # the weights' starting values count as this many independent errors
_CORRELATED = 4  # neighbouring true values that are worth one independent error
_ERRORS_IN_A_GROUP = 200
_SCORING_STEPS = 4
_LARGE_ERROR = 6  # in widths; a spike counts as no more
_SMALL_ERROR = 0.05  # in seasonal changes; keeps the logarithm of an exact forecast finite


class _Errors(NamedTuple):
    terms: Tensor  # [values, terms]
    errors: Tensor  # truth minus forecast, in seasonal changes
    is_zero: Tensor
    block: Tensor


def thinned(windows: Windows) -> Windows:
    """As many windows as a calibration needs."""
    return windows.thinned(max(8, MAX_VALUES // (windows.horizon * len(windows.data.targets))))


@torch.no_grad()
def calibrate(start: Spread, blocks: Sequence[tuple[Windows, Tensor]], has_zeros: bool) -> Spread:
    """`blocks` hold windows with their forecasts [windows, gap + horizon, channels]."""
    spread = copy.deepcopy(start).eval()
    spread.observe(batch for windows, _ in blocks for batch, _ in windows)
    parts = [part for number, block in enumerate(blocks) for part in _errors(spread, *block, number)]
    terms, errors, is_zero, block = (torch.cat(each).double() for each in zip(*parts, strict=True))
    independent, times = _evidence([windows for windows, _ in blocks], len(errors))
    # A season that validation does not cover twice cannot be told from what happened in those rows.
    penalties = torch.where(2 * spread.seasons_of_terms > times, 1e9, _PRIOR_ERRORS / independent).double()
    penalties[0], prior = 1e-9, start.weight.cpu().double()  # the constant is free
    is_sized = (is_zero == 0) | (not has_zeros) | is_zero.all()  # zeros get a rule of their own
    weight = _log_widths(terms[is_sized], errors[is_sized].abs(), prior, penalties)
    spread.weight.copy_(weight)
    log_widths = terms @ weight
    for (
        number
    ) in block.unique():  # in widths from the other blocks, the errors show how well those carry over
        if (others := is_sized & (block != number)).any():
            unseen = _log_widths(terms[others], errors[others].abs(), prior, penalties)
            log_widths = torch.where(block == number, terms @ unseen, log_widths)
    errors = errors / Spread.width(torch.ones(()), log_widths)
    if has_zeros:
        zero_weight = _regression(terms, torch.zeros_like(weight), penalties)(is_zero)
        spread.zero_weight.copy_(zero_weight)
        _tabulate_by_group(spread, errors.masked_fill(is_zero.bool(), AT_FLOOR).numpy(), terms @ zero_weight)
    else:
        spread.table.copy_(torch.from_numpy(_around_the_point(errors.numpy(), independent)))
    return spread


def _errors(spread: Spread, windows: Windows, forecasts: Tensor, block: int) -> Iterable[_Errors]:
    for indices in windows.batches():
        (batch, target), point = windows.gather(indices), forecasts[indices]
        change, terms = spread.terms(batch, point)
        observed = ~windows.scored(target).isnan()
        columns = [
            windows.scored(column.expand_as(point))[observed] for term in terms for column in term.unbind(-1)
        ]
        errors = windows.scored((target - point) / change)[observed]
        is_zero = windows.scored(target <= (-torch.inf if batch.floor is None else batch.floor))[observed]
        parts = torch.stack(columns, 1), errors, is_zero, torch.full_like(errors, block)
        yield _Errors(*(part.cpu() for part in parts))


def _evidence(blocks: list[Windows], values: int) -> tuple[float, int]:
    """How many independent errors the values are worth, and the steps they span. Series move together."""
    times = sum(each.origins[-1] - each.origins[0] + each.horizon for each in blocks)
    distinct = values * blocks[0].distinct_share
    return max(1.0, min(distinct, math.sqrt(distinct * times)) / _CORRELATED), times


def _log_widths(terms: Tensor, sizes: Tensor, prior: Tensor, penalties: Tensor) -> Tensor:
    """Weights that predict the mean absolute error: a gamma regression, begun from one on logarithms."""
    solve = _regression(terms, prior, penalties)
    weight = solve((sizes + _SMALL_ERROR).log())
    for _ in range(_SCORING_STEPS):
        fitted = terms @ weight
        weight = solve(fitted + ((sizes + _SMALL_ERROR / 5) / fitted.exp()).clamp(max=_LARGE_ERROR) - 1)
    return weight


def _regression(terms: Tensor, prior: Tensor, penalties: Tensor) -> Callable[[Tensor], Tensor]:
    """From values to their least-squares weights, drawn towards `prior`."""
    moments, expected = terms.T @ terms / len(terms) + penalties.diag(), terms @ prior
    return lambda values: prior + torch.linalg.solve(moments, (values - expected) @ terms / len(terms))


def _around_the_point(errors: np.ndarray, independent: float) -> np.ndarray:
    """The errors' quantiles, with the point forecast as the median: a block's bias rarely lasts."""
    levels = LEVELS_IN_TABLE.numpy()
    found = np.quantile(errors, levels, method="weibull")
    even, lopsided = (
        np.quantile(np.r_[errors, -errors], levels, method="weibull"),
        (found + found[::-1]) / 2,
    )
    trust = np.sqrt(np.abs(2 * levels - 1)) * independent / (independent + 100)
    table = even * (1 + 2 / independent) + trust * lopsided  # few errors understate the tails
    lower, upper = np.split(table, [len(table) // 2])
    return np.r_[
        np.minimum.accumulate(lower.clip(max=0)[::-1])[::-1], np.maximum.accumulate(upper.clip(min=0))
    ]


def _tabulate_by_group(spread: Spread, errors: np.ndarray, rank: Tensor) -> None:
    """Where zeros are common, a quantile is zero as far as zeros reach among forecasts of a like rank."""
    count = min(GROUPS, max(1, len(errors) // _ERRORS_IN_A_GROUP))
    edges = np.full(GROUPS - 1, np.inf)
    edges[: count - 1] = np.quantile(rank.numpy(), np.arange(1, count) / count)
    groups = np.searchsorted(edges, rank.numpy())
    spread.edges.copy_(torch.from_numpy(edges))
    for group in range(GROUPS):
        own = errors[groups == group] if (groups == group).any() else errors
        spread.table[group] = torch.from_numpy(
            np.quantile(own, LEVELS_IN_TABLE.numpy(), method="inverted_cdf")
        )
