"""The factors τ and Δ of the Non-stationary Transformer (Liu et al., NeurIPS 2022)."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from tsbench.attention.contract import Attention, Site
from tsbench.kernels.precision import without_autocast

# Softmax is all but one-hot by here. Far beyond, the fused kernel's recomputed weights overflow in backward.
_MAX_LOG_TAU = 10.0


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

    def __init__(self, lookback: int, channels: int, hidden: list[int], tokens: int | None) -> None:
        super().__init__()
        self.tau = Projector(lookback, channels, hidden, 1)
        self.delta = Projector(lookback, channels, hidden, tokens) if tokens else None

    def forward(self, history: Tensor) -> tuple[Tensor, Tensor | None]:
        with without_autocast(history):
            variance, mean = torch.var_mean(history, dim=1, correction=0)
            log_tau = self.tau(history, (variance + 1e-5).sqrt())
            delta = None if self.delta is None else self.delta(history, mean)
            return log_tau.clamp(max=_MAX_LOG_TAU).exp(), delta


class FactorAttention(Attention):
    """A mechanism whose scores can be rescaled by τ and shifted by Δ."""

    def __init__(self, site: Site, destationary: bool, projector_hidden: list[int]) -> None:
        super().__init__(site)
        context, self.destationary = site.context, destationary
        # Δ has one value for each of the encoder's tokens, which are the first site's keys.
        tokens = context.first_keys or site.keys
        self.takes_delta = destationary and site.takes_delta and site.role != "causal" and site.keys == tokens
        if destationary:
            context.projector_hidden = context.projector_hidden or projector_hidden
        if self.takes_delta:
            context.delta_length = tokens

    def factors(self, sequences: int) -> tuple[Tensor | None, Tensor | None]:
        """τ [sequences, 1] and Δ [sequences, keys], each None where it does not apply."""
        tau, delta = self.site.context.tau, self.site.context.delta
        if not self.destationary or tau is None:
            return None, None
        self.record(tau=tau, **({} if delta is None else {"delta": delta}))

        def each(factor: Tensor) -> Tensor:
            """Channels that were folded into the batch share their window's factors."""
            return factor[:, None].expand(-1, sequences // len(factor), -1).flatten(0, 1)

        return each(tau), each(delta) if self.takes_delta and delta is not None else None
