"""Multi-head softmax attention (Vaswani et al., NeurIPS 2017)."""

import math

import torch.nn.functional as F
from torch import Tensor

from tsbench.attention.contract import Site
from tsbench.attention.destationary import FactorAttention
from tsbench.attention.softmax import apply_factors, causal_mask, scores, softmax
from tsbench.kernels.dropout import Dropout
from tsbench.kernels.linear import Linear, is_eager_cpu
from tsbench.kernels.precision import without_autocast
from tsbench.kinds import Positives

_UNFUSED_ON_CPU_UP_TO = 128  # keys; for so few, two plain products beat the fused kernel
_CLOSED_GATE = -math.log(1e10)  # DUET's score for a masked pair, before scaling
_MAX_FUSED_SEQUENCES = 65_535  # the grid limit of CUDA's fused kernels


class FullAttention(FactorAttention):
    takes_gate = True

    def __init__(self, site: Site, *, destationary: bool, projector_hidden: Positives) -> None:
        super().__init__(site, destationary, projector_hidden)
        self.rowwise = not (site.mix_heads or site.carry_scores)
        self.q, self.k, self.v, self.out = (Linear(site.width, site.width) for _ in range(4))
        self.drop = Dropout(site.dropout)

    def forward(self, rows: Tensor, source: Tensor) -> Tensor:
        q, k, v = (self.split_heads(x) for x in (self.q(rows), self.k(source), self.v(source)))
        tau, delta = self.factors(len(rows))
        if tau is None:
            return self.out(self.join_heads(self._attend(q, k, v, None)))
        with without_autocast(rows):
            q, bias = apply_factors(q, tau, delta)
            mixed = self._attend(q, k.float(), v.float(), bias)
        return self.out(self.join_heads(mixed))

    def _attend(self, q: Tensor, k: Tensor, v: Tensor, bias: Tensor | None) -> Tensor:
        site, causal = self.site, self.site.role == "causal"
        # With dropout the CPU has no fused kernel, and its fallback draws slow masks.
        unfused = is_eager_cpu(q) and (self.drop.active or site.keys <= _UNFUSED_ON_CPU_UP_TO)
        gate = site.context.gate
        needs_scores = site.carry_scores or self.recording or gate is not None
        if unfused or needs_scores or len(q) > _MAX_FUSED_SEQUENCES:
            carried = site.context.scores if site.carry_scores and site.layer else None
            total = scores(q, k, causal_mask(q, k) if causal else bias, carried)
            if site.carry_scores:
                site.context.scores = total
            if gate is not None:
                total = total * gate + (gate == 0) * (_CLOSED_GATE * q.shape[-1] ** -0.5)
            weights = softmax(total)
            self.record(map=weights)
            return self.drop(weights) @ v
        square = q.shape[-2] == k.shape[-2]
        mask = causal_mask(q, k).to(q.dtype) if causal and not square else bias
        rate = self.drop.rate if self.training else 0.0
        return F.scaled_dot_product_attention(q, k, v, mask, rate, is_causal=causal and square)
