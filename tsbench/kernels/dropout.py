"""Dropout whose CPU masks are cut from raw random bits, four elements to a draw."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tsbench.kernels.linear import is_eager_cpu_float32

_LEVELS = 2**16  # the rate is met to one part in this many


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    @property
    def active(self) -> bool:
        return self.training and self.rate > 0

    def forward(self, x: Tensor) -> Tensor:
        if not self.active:
            return x
        return x * self._mask(x) if is_eager_cpu_float32(x) else F.dropout(x, self.rate)

    def residual(self, skip: Tensor, x: Tensor) -> Tensor:
        """skip + dropout(x), in one pass."""
        if self.active and is_eager_cpu_float32(x):
            return torch.addcmul(skip, x, self._mask(x))
        return skip + self(x)

    def _mask(self, x: Tensor) -> Tensor:
        dropped = min(round(self.rate * _LEVELS), _LEVELS - 1)
        words = torch.empty((x.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.int16)[: x.numel()].view(x.shape).float()
        return draws.ge_(dropped - _LEVELS // 2).mul_(_LEVELS / (_LEVELS - dropped))

    def extra_repr(self) -> str:
        return str(self.rate)
