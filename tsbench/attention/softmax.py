"""Scaled dot products, shared by the mechanisms that take a softmax over keys."""

import torch
from torch import Tensor

from tsbench.kernels.linear import is_eager_cpu

_VECTOR_LANES = 16 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 8


def future_mask(positions: Tensor, keys: int) -> Tensor:
    """[..., keys]: −∞ where a key comes after the query at `positions`, else 0."""
    later = torch.arange(keys, device=positions.device) > positions[..., None]
    return torch.where(later, -torch.inf, 0.0)


def causal_mask(q: Tensor, k: Tensor) -> Tensor:
    """The queries are the last rows of the keys' sequence."""
    keys = k.shape[-2]
    return future_mask(torch.arange(keys - q.shape[-2], keys, device=q.device), keys)


def scores(q: Tensor, k: Tensor, *biases: Tensor | None) -> Tensor:
    # Scale whichever is smaller. Left to matmul, k would be copied in its slow, transposed order.
    scale, k = q.shape[-1] ** -0.5, k.contiguous()
    total = (q @ k.mT) * scale if k.shape[-2] < q.shape[-1] else (q * scale) @ k.mT
    for bias in biases:
        if bias is not None:
            total = total + bias
    return total


def softmax(x: Tensor) -> Tensor:
    """Over the last dimension. Rows shorter than a vector register are ten times slower there on a CPU."""
    if is_eager_cpu(x) and x.shape[-1] < _VECTOR_LANES:
        return x.flatten(0, -2).T.softmax(0).T.reshape(x.shape)
    return x.softmax(-1)


def apply_factors(q: Tensor, tau: Tensor | None, delta: Tensor | None) -> tuple[Tensor, Tensor | None]:
    """(τ·QKᵀ + Δ)/√e as a scaled Q and a bias, in float32 because τ can exceed half precision."""
    if tau is None:
        return q, None
    bias = None if delta is None else delta[:, None, None] * q.shape[-1] ** -0.5
    return q.float() * tau[:, None, None], bias
