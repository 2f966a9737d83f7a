"""What a model asks of an attention mechanism, and what a mechanism may rely on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar, cast

from torch import Tensor, nn

from tsbench.errors import UserError

Block = TypeVar("Block", bound=nn.Module)


class Context:
    """What the attention layers of one model share."""

    def __init__(self) -> None:
        self.first_keys: int | None = None  # at the first site built; the site itself would make a cycle
        self.projector_hidden: list[int] | None = None  # set by a layer that wants τ and Δ
        self.delta_length: int | None = None  # set by a layer that Δ fits
        self.records: dict[nn.Module, dict[str, Tensor]] | None = None
        self._blocks: dict[object, nn.Module] = {}
        self.clear()

    def clear(self) -> None:
        """Drop the tensors of one forward pass."""
        self.unnormalised: Tensor | None = None  # the history before the norm
        self.gate: Tensor | None = None  # [windows, 1, queries, keys], 0 or 1; see `Attention.takes_gate`
        self.tau: Tensor | None = None  # [windows, 1]
        self.delta: Tensor | None = None  # [windows, encoder tokens]
        self.scores: Tensor | None = None  # the previous layer's, for sites that carry them

    def shared(self, key: object, build: Callable[[], Block]) -> Block:
        """The one block under `key`, built on first request."""
        if key not in self._blocks:
            self._blocks[key] = build()
        return cast(Block, self._blocks[key])


@dataclass(frozen=True)
class Site:
    """A place in a model where attention is needed."""

    width: int
    heads: int
    queries: int  # rows
    keys: int
    role: Literal["self", "causal", "cross"] = "self"
    dropout: float = 0.0  # on the attention weights
    layer: int = 0
    mix_heads: bool = False  # Informer: read [heads, rows, features] as [rows, width] without a transpose
    carry_scores: bool = False  # PatchTST: add the previous layer's scores
    takes_delta: bool = True  # False keeps the de-stationary Δ out even where its length fits
    context: Context = field(default_factory=Context, compare=False, repr=False)

    @property
    def head_width(self) -> int:
        return self.width // self.heads


class Attention(nn.Module):
    """A whole attention layer, projections included.

    `forward(rows, source)` maps [batch, queries, width] and [batch, keys, width] to the shape of `rows`.
    In self-attention they are the same tensor.
    """

    # True if each output row depends on no other query row. A model may then pass only the last rows.
    rowwise = False
    takes_gate = False  # True if it obeys the context's mask of which rows may attend to which

    def __init__(self, site: Site) -> None:
        super().__init__()
        self.site = site

    @property
    def recording(self) -> bool:
        return self.site.context.records is not None

    def record(self, **tensors: Tensor) -> None:
        if (records := self.site.context.records) is not None:
            records.setdefault(self, {}).update({name: t.detach() for name, t in tensors.items()})

    def split_heads(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.site.heads, -1)).transpose(1, 2)

    def join_heads(self, x: Tensor) -> Tensor:
        batch, _, rows, _ = x.shape
        return (x if self.site.mix_heads else x.transpose(1, 2)).reshape(batch, rows, -1)


Mechanism = Callable[[Site], Attention]


class AttentionFactory:
    """Handed to a model, which calls it once for each site."""

    def __init__(self, mechanism: Mechanism, cross_mechanism: Mechanism | None = None) -> None:
        self.mechanism = mechanism
        self.cross_mechanism = cross_mechanism or mechanism
        self.context = Context()

    def __call__(self, site: Site) -> Attention:
        if site.width % site.heads:
            raise UserError(
                f"model.heads={site.heads} does not divide model.d_model={site.width}. Change one of them."
            )
        site = replace(site, context=self.context)
        self.context.first_keys = self.context.first_keys or site.keys
        return (self.cross_mechanism if site.role == "cross" else self.mechanism)(site)


@contextmanager
def recording(model: nn.Module) -> Iterator[dict[str, dict[str, Tensor]]]:
    """Collect attention maps, lags and factors; on exit they stand under each layer's name."""
    layers = {name: layer for name, layer in model.named_modules() if isinstance(layer, Attention)}
    records: dict[nn.Module, dict[str, Tensor]] = {}
    by_name: dict[str, dict[str, Tensor]] = {}
    for layer in layers.values():
        layer.site.context.records = records
    try:
        yield by_name
    finally:
        for layer in layers.values():
            layer.site.context.records = None
    by_name.update({name: records[layer] for name, layer in layers.items() if layer in records})
