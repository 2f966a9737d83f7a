"""Fourier transforms onto a few chosen bins, and complex arithmetic on real pairs.

With few bins a transform is one small matrix product. Real pairs keep fused Adam, the gradient scaler
and the compiler working, none of which takes complex tensors.
"""

import math

import torch
from torch import Tensor, nn

Complex = tuple[Tensor, Tensor]


def _waves(bins: Tensor, length: int) -> Tensor:
    """[2·bins, length]: the real parts of exp(−2πi·bin·t/length), then the imaginary parts."""
    turns = (bins[:, None] * torch.arange(length, device=bins.device)) % length
    angles = turns * (2 * math.pi / length)
    return torch.cat([angles.cos(), -angles.sin()])


def to_bins(x: Tensor, bins: Tensor) -> Complex:
    """rfft over the rows of [batch, rows, features], at `bins` only."""
    real, imag = (_waves(bins, x.shape[1]).expand(len(x), -1, -1) @ x).chunk(2, dim=1)
    return real, imag


def from_bins(spectrum: Complex, bins: Tensor, length: int) -> Tensor:
    """irfft of a spectrum [batch, bins, features] that is zero at every other bin."""
    has_no_mirror = (bins == 0) | (2 * bins == length)
    waves = _waves(bins, length) * ((2 - has_no_mirror.float()) / length).repeat(2)[:, None]
    return waves.T.expand(len(spectrum[0]), -1, -1) @ torch.cat(spectrum, dim=1)


def complex_matmul(a: Complex, b: Complex) -> Complex:
    # Stacking a's parts reads each part of b once.
    stacked = torch.cat(a, dim=-2)
    real_real, imag_real = (stacked @ b[0]).chunk(2, dim=-2)
    real_imag, imag_imag = (stacked @ b[1]).chunk(2, dim=-2)
    return real_real - imag_imag, imag_real + real_imag


def complex_tanh(z: Complex) -> Complex:
    tanh, cos, sin = z[0].tanh(), z[1].cos(), z[1].sin()
    denominator = cos.square() + (tanh * sin).square()
    return tanh / denominator, (1 - tanh.square()) * sin * cos / denominator


class BinWeights(nn.Module):
    """A complex matrix for each bin and group of features, stored as [bins, groups, in, out]."""

    def __init__(self, bins: int, groups: int, features: int) -> None:
        super().__init__()
        limit = 1 / (groups * features) ** 2
        self.real = nn.Parameter(torch.empty(bins, groups, features, features).uniform_(0, limit))
        self.imag = nn.Parameter(torch.empty(bins, groups, features, features).uniform_(0, limit))

    def forward(self, spectrum: Complex) -> Complex:
        """[batch, bins, groups·features] to the same."""
        real, imag = (part.unflatten(2, (self.real.shape[1], -1)).permute(1, 2, 0, 3) for part in spectrum)
        real, imag = complex_matmul((real, imag), (self.real, self.imag))
        return real.permute(2, 0, 1, 3).flatten(2), imag.permute(2, 0, 1, 3).flatten(2)
