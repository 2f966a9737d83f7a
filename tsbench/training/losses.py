"""Training losses, as functions of the error [batch, horizon, targets]."""

import torch
from torch import Tensor

from tsbench.training.options import TrainerOptions


def training_loss(error: Tensor, options: TrainerOptions) -> Tensor:
    if (share := options.frequency_loss) == 1:
        return frequency_loss(error)
    by_element = _pointwise(error.mT, options.loss)  # most errors lie in memory a column at a time
    if options.horizon_decay:
        weights = torch.arange(1.0, error.shape[1] + 1, device=error.device) ** -options.horizon_decay
        by_element = by_element * (weights / weights.mean())
    if not share:
        return by_element.mean()
    return (1 - share) * by_element.mean() + share * frequency_loss(error)


def frequency_loss(error: Tensor) -> Tensor:
    """The mean modulus of the error's Fourier coefficients (Wang et al., FreDF, ICLR 2025).

    The transform is orthonormal, so the loss has the error's own scale at every horizon.
    """
    real, imag = torch.view_as_real(torch.fft.rfft(error.mT, norm="ortho")).unbind(-1)
    return (real * real + imag * imag + 1e-12).sqrt().mean()


def _pointwise(error: Tensor, kind: str) -> Tensor:
    if kind == "mse":
        return error * error
    if kind == "mae":
        return error.abs()
    return torch.nn.functional.huber_loss(error, torch.zeros_like(error), reduction="none")
