"""The factors τ and Δ of the Non-stationary Transformer (Liu et al., NeurIPS 2022)."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from tsbench.attention.contract import Attention, Site
from tsbench.kernels.precision import without_autocast

_MAX_LOG_TAU = 80.0  # exp() stays finite in float32


class Projector(nn.Module):
    def __init__(self, lookback: int, channels: int, hidden: list[int], outputs: int) -> None:
        super().__init__()
        # Time steps are this convolution's input features; it slides over the channels.
        self.conv = nn.Conv1d(lookback, 1, 3, bias=False)
        self.hidden = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise([2 * channels, *hidden]))
        self.out = nn.Linear(hidden[-1], outputs, bias=False)

    def forward(self, history: Tensor, statistic: Tensor) -> Tensor:
        before, here, after = (history.mT @ self.conv.weight[0]).unbind(-1)
        z = torch.cat([before.roll(1, 1) + here + after.roll(-1, 1), statistic], dim=1)
        for layer in self.hidden:
            z = layer(z).relu()
        return self.out(z)


class Projectors(nn.Module):
    """Reads the window before normalisation and gives (τ, Δ) for all layers."""

    def __init__(self, lookback: int, channels: int, hidden: list[int], tokens: int) -> None:
        super().__init__()
        self.tau = Projector(lookback, channels, hidden, 1)
        self.delta = Projector(lookback, channels, hidden, tokens)

    def forward(self, history: Tensor) -> tuple[Tensor, Tensor]:
        with without_autocast(history):
            variance, mean = torch.var_mean(history, dim=1, correction=0)
            log_tau = self.tau(history, (variance + 1e-5).sqrt())
            return log_tau.clamp(max=_MAX_LOG_TAU).exp(), self.delta(history, mean)


class FactorAttention(Attention):
    """A mechanism whose scores can be rescaled by τ and shifted by Δ."""

    def __init__(self, site: Site, destationary: bool, projector_hidden: list[int]) -> None:
        super().__init__(site)
        self.destationary = destationary
        if destationary:
            site.context.projector_hidden = site.context.projector_hidden or projector_hidden

    def factors(self, sequences: int) -> tuple[Tensor | None, Tensor | None]:
        """τ [sequences, 1] and Δ [sequences, keys], each None where it does not apply."""
        site, tau, delta = self.site, self.site.context.tau, self.site.context.delta
        if not self.destationary or tau is None or delta is None:
            return None, None
        self.record(tau=tau, delta=delta)
        # Channels that were folded into the batch share their window's factors.
        tau, delta = (f[:, None].expand(-1, sequences // len(f), -1).flatten(0, 1) for f in (tau, delta))
        fits = site.takes_delta and site.role != "causal" and site.keys == delta.shape[1]
        return tau, delta if fits else None
