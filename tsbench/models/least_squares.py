"""The sums that ridge regression needs, and its solution for many penalties."""

import torch
import torch.nn.functional as F
from torch import Tensor

_JUDGED_STEPS = 6  # where each step has a Gram matrix of its own, this many choose the penalty
_CHANNELS_AT_ONCE, _GAPPED_VALUES_AT_ONCE = 64, 2**22


class Moments:
    """Sums over rows of inputs and targets. Each step is fitted on the rows where its target is observed."""

    def __init__(self, inputs: int, horizon: int) -> None:
        self.count = 0
        self.gram = torch.zeros(inputs, inputs, dtype=torch.float64)
        self.cross = torch.zeros(inputs, horizon, dtype=torch.float64)
        self.has_guesses = False  # for the caller to note that it filled in missing targets
        self._changes: Tensor | None = None
        self._gapped: list[tuple[Tensor, Tensor]] = []  # inputs and missing steps, not yet in `_changes`
        self._gapped_values = 0

    @property
    def changes(self) -> Tensor | None:
        """[horizon, inputs, inputs]: how gaps make each step's Gram matrix differ from the one before."""
        self._sum_gaps()
        return self._changes

    def add(self, x: Tensor, y: Tensor, sign: int = 1) -> None:
        """Inputs [rows, inputs] and targets [rows, horizon], which are NaN where missing."""
        if y.sum().isnan():
            has_truth = ~y.isnan().all(1)
            x, y = x[has_truth], y[has_truth]
            self._add_gaps(x, y.isnan())
            y = y.nan_to_num()
        self.gram += sign * (x.T @ x).cpu()
        self.cross += sign * (x.T @ y).cpu()
        self.count += sign * len(x)

    def solve(self, penalty: float) -> Tensor:
        """[inputs, horizon]. The penalty stands beside the mean squared error."""
        ridge = penalty * max(1, self.count) * torch.eye(len(self.gram), dtype=torch.float64)
        if self.changes is None:
            return torch.linalg.solve(self.gram + ridge, self.cross)
        gram, weights = self.gram + ridge, []
        for change, cross in zip(self.changes, self.cross.T, strict=True):
            gram += change
            weights.append(torch.linalg.solve(gram, cross))
        return torch.stack(weights, dim=1)

    def best_penalty(self, validation: "Moments", penalties: Tensor) -> float:
        """The one with the least squared error on `validation`."""
        horizon = self.cross.shape[1]
        groups = [slice(0, horizon)]
        if self.changes is not None or validation.changes is not None:
            steps = torch.linspace(0, horizon - 1, min(horizon, _JUDGED_STEPS)).round().long().tolist()
            groups = [slice(step, step + 1) for step in steps]
        errors = torch.zeros(len(penalties), dtype=torch.float64)
        for group in groups:
            # In the eigenvectors' basis a penalty only rescales each direction.
            values, vectors = torch.linalg.eigh(self._gram_of(group.start))
            cross, val_cross = vectors.T @ self.cross[:, group], vectors.T @ validation.cross[:, group]
            val_gram = vectors.T @ validation._gram_of(group.start) @ vectors
            scales = 1 / (values + max(1, self.count) * penalties[:, None])  # [penalties, inputs]
            errors += (scales @ (val_gram * (cross @ cross.T)) * scales).sum(1)
            errors -= 2 * scales @ (cross * val_cross).sum(1)
        return penalties[errors.argmin()].item()

    def _gram_of(self, step: int) -> Tensor:
        return self.gram if self.changes is None else self.gram + self.changes[: step + 1].sum(0)

    def _add_gaps(self, x: Tensor, missing: Tensor) -> None:
        has_gaps = missing.any(1)
        if rows := int(has_gaps.sum()):
            self._gapped.append((x[has_gaps].cpu(), missing[has_gaps].cpu()))
            self._gapped_values += rows * x.shape[1]
        if self._gapped_values > _GAPPED_VALUES_AT_ONCE:
            self._sum_gaps()

    def _sum_gaps(self) -> None:
        """A row leaves the Gram matrix at the step where a gap starts, and returns where it ends."""
        if not self._gapped:
            return
        x, missing = map(torch.cat, zip(*self._gapped, strict=True))
        self._gapped, self._gapped_values = [], 0
        if self._changes is None:
            self._changes = torch.zeros(missing.shape[1], *self.gram.shape, dtype=torch.float64)
        signs = -F.pad(missing.to(x.dtype), (1, 0)).diff()  # [rows, horizon]
        for change, sign in zip(self._changes, signs.T, strict=True):
            rows = sign.nonzero()[:, 0]
            change += x[rows].T @ (sign[rows, None] * x[rows])


def sliding_gram(series: Tensor, length: int) -> Tensor:
    """The Gram matrix of all windows of `series` [channels, rows], each with a constant 1 appended."""
    channels, rows = series.shape
    count, size = rows - length + 1, 2 ** rows.bit_length()
    first_row = torch.zeros(length, dtype=torch.float64)
    for part in series.split(_CHANNELS_AT_ONCE):
        spectra = torch.fft.rfft(part, size) * torch.fft.rfft(part[:, :count], size).conj()
        first_row += torch.fft.irfft(spectra.sum(0), size)[:length]
    # One place down the diagonal, a sum loses its first product and gains one at its end.
    head, tail = series[:, : length - 1], series[:, count:]
    change = tail.T @ tail - head.T @ head
    gram = torch.empty(length + 1, length + 1, dtype=torch.float64)
    gram[0, :length] = gram[:length, 0] = first_row
    for row in range(1, length):
        gram[row, 1:length] = gram[row - 1, : length - 1] + change[row - 1]
    running = torch.cat([series.new_zeros(1), series.sum(0).cumsum(0)])
    gram[length, :length] = gram[:length, length] = running[count:] - running[:length]
    gram[length, length] = channels * count
    return gram
