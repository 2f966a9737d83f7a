"""Ways to read `Examples` other than window by window."""

from collections.abc import Iterator

import torch
from torch import Tensor

from tsbench.core.batch import Batch
from tsbench.models.contract import Examples, Shape

_BATCH_VALUES = 2**21


def consecutive_rows(examples: Examples) -> tuple[Batch, Tensor] | None:
    """Every row that the windows touch as one long window, and its truth, if the examples offer that."""
    rows = getattr(examples, "rows", None)
    return rows() if rows else None


def windows_of(rows: Batch, truth: Tensor, shape: Shape) -> Iterator[tuple[Batch, Tensor]]:
    """The reverse of `consecutive_rows`, as views."""
    lookback, length = shape.lookback, shape.lookback + shape.horizon
    history, features, truth = (
        part[0].unfold(0, length, 1).mT for part in (rows.history, rows.past_features, truth)
    )  # each [windows, length, columns]
    origins = rows.origin - shape.horizon - torch.arange(len(history), device=history.device).flip(0)
    size = max(1, _BATCH_VALUES // (length * (shape.channels + shape.features)))
    for start in range(0, len(history), size):
        part = slice(start, start + size)
        floor = None if rows.floor is None else rows.floor.expand(len(origins[part]), -1, -1)
        past, future = features[part, :lookback], features[part, lookback:]
        yield Batch(history[part, :lookback], past, future, origins[part], floor), truth[part, lookback:]


def padding_as_nan(history: Tensor, padding: Tensor | None) -> Tensor:
    """For a history [batch, lookback, channels]."""
    if padding is None:
        return history
    made_up = torch.arange(history.shape[1], device=history.device) < padding[:, None]
    return history.masked_fill(made_up[..., None], torch.nan)


def draw(count: int, share: float, generator: torch.Generator) -> Tensor:
    """About `share` of the indices below `count`, at a cost that follows their number."""
    if share > 0.05:
        return (torch.rand(count, generator=generator) < share).nonzero()[:, 0]
    drawn = int(count * share + torch.rand((), generator=generator))
    return torch.randint(count, (drawn,), generator=generator)
