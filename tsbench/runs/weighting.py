"""Weights for auto's candidates, from their errors on the validation blocks."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from tsbench.models.ensemble import greedy_weights
from tsbench.runs.candidates import PLAIN_MODELS
from tsbench.runs.trials import Trial, Trials

_VOTES = 12
_LEAST_WEIGHT = 0.06
_MAX_ERRORS = 2**17  # of a block
_NEAR_THE_BEST = 1.15  # of the plain models' lowest loss
_CONVINCING = 2.5  # standard errors; at this gain over the plain models, they keep half of the weight


class Weighting:
    """The weights of some trials. Where few errors speak for a combination, the plain models hold it back."""

    def __init__(self, trials: Trials, members: Sequence[Trial]) -> None:
        self.trials, self.members = trials, members
        blocks = [torch.stack(errors) for errors in zip(*(each.errors for each in members), strict=True)]
        generator = torch.Generator().manual_seed(0)
        # Each is [members, values].
        self.blocks = [
            each[:, torch.randperm(each.shape[1], generator=generator)[:_MAX_ERRORS]] for each in blocks
        ]

    def selected(self) -> list[Trial]:
        """Those that earn a weight, and the best one that can forecast from any phase of the season."""
        weights = self.weights()
        is_kept = (weights >= weights.max().clamp(max=_LEAST_WEIGHT)).tolist()
        kept = [trial for trial, keeps in zip(self.members, is_kept, strict=True) if keeps]
        if all(trial.config.align for trial in kept):
            losses = dict(
                zip(self.members, self.trials.loss(torch.cat(self.blocks, 1)).tolist(), strict=True)
            )
            kept.append(min((each for each in self.members if not each.config.align), key=losses.__getitem__))
        return kept

    def weights(self, without: int | None = None) -> Tensor:
        """Half from all blocks together and half from each on its own, so that no block decides alone."""
        numbers = [number for number in range(len(self.blocks)) if number != without] or [0]
        blocks = [self.blocks[number] for number in numbers]
        shortest = min(block.shape[1] for block in blocks)
        together = torch.stack([block[:, :shortest] for block in blocks], 2).flatten(1)
        weights = (self._best(together) + torch.stack([self._best(block) for block in blocks]).mean(0)) / 2
        is_plain = torch.tensor([each.settings["model"] in PLAIN_MODELS for each in self.members])
        if not is_plain.any():
            return weights
        losses = self.trials.loss(together)
        plain = (is_plain & (losses <= _NEAR_THE_BEST * losses[is_plain].min())).float()
        plain /= plain.sum()
        theirs, ours = (self.trials.loss((each @ together)[:, None]) for each in (plain, weights))
        independent = sum(self.trials.independent_errors[number] for number in numbers)
        gain = (theirs - ours).mean() / ((theirs - ours).std(correction=0) + 1e-12) * math.sqrt(independent)
        return weights.lerp(plain, 1 / (1 + (gain.clamp(min=0) / _CONVINCING) ** 4))

    def _best(self, errors: Tensor) -> Tensor:
        errors = errors[:, : _MAX_ERRORS // 4] if len(errors) > 8 else errors
        return greedy_weights(
            len(errors), lambda votes: self.trials.loss(votes.float() @ errors + errors), _VOTES
        ).float()
