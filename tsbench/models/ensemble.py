"""Weighted means of models, with the weights chosen on validation."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import torch
from torch import Tensor, nn

from tsbench.core.batch import Batch
from tsbench.core.ranges import Positive, PositiveFloat
from tsbench.models.contract import Examples, Forecaster, Shape
from tsbench.models.pipeline import Pipeline

_VOTES = 50
_BLOCKS = 4


def greedy_weights(members: int, losses: Callable[[Tensor], Tensor], rounds: int = _VOTES) -> Tensor:
    """Selection with replacement (Caruana et al., ICML 2004).

    `losses(votes)` is the loss with one more vote for each member in turn.
    """
    votes = torch.zeros(members, dtype=torch.float64)
    for _ in range(rounds):
        votes[losses(votes).argmin()] += 1
    return votes / rounds


class WeightedMean(Forecaster):
    """A weighted mean of its members' forecasts."""

    mixes_channels = False  # until there are members
    weights: Tensor

    def __init__(self, members: list[Pipeline]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members).requires_grad_(False)
        self.pretrained, self.mixes_channels, self.reads_features = (
            any(member.declares(name) for member in members)
            for name in ("pretrained", "mixes_channels", "reads_features")
        )
        self.register_buffer("weights", torch.ones(len(members)) / max(1, len(members)))

    def weights_at(self, origin: Tensor) -> Tensor:
        """[batch, members]"""
        return self.weights.expand(len(origin), -1)

    def forward(self, batch: Batch) -> Tensor:
        weighted = zip(self.weights_at(batch.origin).T, self.members, strict=True)
        forecasts = [weight[:, None, None] * member(batch) for weight, member in weighted if weight.any()]
        return torch.stack(forecasts).sum(0)  # [batch, horizon, channels]


class Ensemble(WeightedMean):
    """A weighted mean of stored runs."""

    def __init__(self, members: list[Pipeline], *, runs: str | list[str] | None) -> None:
        """`members` are the models found under `runs`."""
        super().__init__(members)
        self._names = [member.name for member in members]
        self._blocks: tuple[Tensor, Tensor] | None = None  # their first origins, and weights from the others
        self._holds_out = False

    def fit(self, train: Examples, val: Examples) -> None:
        by_origin = defaultdict[int, Any](float)  # the errors' inner products
        for batch, target in val:
            errors = torch.stack(
                [(member(batch) - target).flatten(1) for member in self.members], 1
            ).nan_to_num()
            for origin, products in zip(
                batch.origin.tolist(), (errors @ errors.mT).cpu().double(), strict=True
            ):
                by_origin[origin] += products
        origins = torch.tensor(sorted(by_origin))
        blocks = origins.tensor_split(min(_BLOCKS, len(origins)))
        products = torch.stack(
            [torch.stack([by_origin[i] for i in block.tolist()]).sum(0) for block in blocks]
        )
        self.weights.copy_(_least_squares_weights(products.sum(0)))
        if len(blocks) > 1:
            others = torch.stack([_least_squares_weights(products.sum(0) - own) for own in products])
            self._blocks = torch.stack([block[0] for block in blocks]), others
        shares = Counter[str]()
        for name, weight in zip(self._names, self.weights.tolist(), strict=True):
            shares[name] += weight
        listed = ", ".join(f"{name} {share:.2f}" for name, share in shares.most_common() if share)
        self.notes = (f"Weights over {len(self.members)} runs: {listed}.",)

    @contextmanager
    def holding_out(self) -> Iterator[None]:
        """Meanwhile each block of validation windows gets the weights that the other blocks chose."""
        self._holds_out = True
        try:
            yield
        finally:
            self._holds_out = False

    def weights_at(self, origin: Tensor) -> Tensor:
        if not (self._holds_out and self._blocks):
            return super().weights_at(origin)
        firsts, weights = self._blocks
        return weights[torch.bucketize(origin.cpu(), firsts[1:], right=True)].to(self.weights)


class Auto(WeightedMean):
    """The models that a search chose. `runs.search` finds them, and sets the weights."""

    phase: Tensor  # of the season, at which the members with `align` were trained
    other_weights: Tensor  # for forecasts from any other phase

    def __init__(
        self,
        shape: Shape,
        members: list[Pipeline],
        *,
        seconds: PositiveFloat,
        blocks: Positive,
        pretrained: list[Literal["chronos", "timesfm"]],
        candidates: list[dict[str, Any]] | None,
    ) -> None:
        super().__init__(members)
        self.period = shape.period
        self.register_buffer("phase", torch.tensor(0))
        self.register_buffer("other_weights", self.weights.clone())

    def weights_at(self, origin: Tensor) -> Tensor:
        return torch.where((origin % self.period == self.phase)[:, None], self.weights, self.other_weights)


def _least_squares_weights(products: Tensor) -> Tensor:
    return greedy_weights(len(products), lambda votes: 2 * products @ votes + products.diagonal())
