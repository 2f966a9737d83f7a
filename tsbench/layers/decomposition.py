"""Splitting a sequence into a seasonal part and a moving-average trend."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_DENSE_UP_TO = 256  # rows; for fewer, one product with the averaging matrix is fastest


def moving_average(z: Tensor, window: int) -> Tensor:
    """Over the rows of [batch, rows, features], with the end rows repeated."""
    front, back = z[:, :1].expand(-1, window // 2, -1), z[:, -1:].expand(-1, (window - 1) // 2, -1)
    # As a channels-last image, the pooling runs along the features without a copy.
    image = torch.cat([front, z, back], dim=1)[:, :, None].permute(0, 3, 1, 2)
    return F.avg_pool2d(image, (window, 1), stride=1).permute(0, 2, 3, 1).squeeze(2)


def averaging_matrix(rows: int, window: int) -> Tensor:
    """A, such that A·z is the moving average of z."""
    return moving_average(torch.eye(rows)[None], window)[0]


class MovingAverage(nn.Module):
    matrix: Tensor | None

    def __init__(self, rows: int, window: int) -> None:
        super().__init__()
        self.window = window
        matrix = averaging_matrix(rows, window) if rows <= _DENSE_UP_TO else None
        self.register_buffer("matrix", matrix, persistent=False)

    def forward(self, z: Tensor) -> Tensor:
        if self.matrix is None:
            return moving_average(z, self.window)
        return self.matrix.expand(len(z), -1, -1) @ z


class Decomposition(nn.Module):
    """z to (seasonal, trend). With several windows, each value picks its own mixture of their trends."""

    def __init__(self, rows: int, windows: int | list[int]) -> None:
        super().__init__()
        windows = [windows] if isinstance(windows, int) else windows
        self.averages = nn.ModuleList(MovingAverage(rows, window) for window in windows)
        self.gate = nn.Linear(1, len(windows)) if len(windows) > 1 else None

    def forward(self, z: Tensor) -> tuple[Tensor, Tensor]:
        if self.gate is None:
            trend = self.averages[0](z)
        else:
            logits = self.gate.weight[..., None, None] * z + self.gate.bias[:, None, None, None]
            trend = (logits.softmax(0) * torch.stack([average(z) for average in self.averages])).sum(0)
        return z - trend, trend
