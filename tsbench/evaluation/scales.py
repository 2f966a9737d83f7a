"""What MASE and the scaled quantile loss divide by: the error of a seasonal naive forecast in the past."""

import numpy as np
import torch
from torch import Tensor

from tsbench.data.layout import pieces
from tsbench.data.windows import Windows

_COLUMNS_AT_ONCE = 64  # bounds the float64 temporaries on wide data


def inverse_scales(windows: Windows) -> Tensor:
    """[windows, targets], for standardised errors; 0 where the series has not changed yet.

    The past is all that precedes the origin. For one block in three splits, it is the training rows.
    """
    data, period = windows.data, windows.data.traits.period
    series, positions = windows.locate_all()
    origins = windows.origins.start + positions * windows.origins.step
    if data.panel.series is None and data.splits.backtest.origins is None:
        origins = np.array(data.splits.borders[:1])
        series, period = series[:1], period if period < origins[0] else 1
    inverse = np.zeros((len(origins), len(data.targets)), np.float32)
    bounds = np.searchsorted(series, np.arange(len(data.series.ids) + 1))
    parts = zip(pieces(data.panel, data.targets), data.target_scaler.std, bounds, bounds[1:], strict=False)
    for (values, start), std, first, stop in parts:
        if first < stop:
            rows = origins[first:stop] - start
            totals, counts = _changes_before(values, rows, period)
            np.divide(std * counts, totals, out=inverse[first:stop], where=totals > 0)
    return torch.from_numpy(inverse).to(windows.device).expand(len(windows), -1)


def _changes_before(values: np.ndarray, rows: np.ndarray, period: int) -> tuple[np.ndarray, np.ndarray]:
    """The sum and the number of the absolute seasonal changes before each of the rising `rows`."""
    stops = np.maximum(0, rows - period)
    totals, counts = np.zeros((2, len(rows), values.shape[1]))
    for first in range(0, values.shape[1], _COLUMNS_AT_ONCE):
        some = np.s_[:, first : first + _COLUMNS_AT_ONCE]
        changes = np.abs(values[some][period : period + stops[-1]] - values[some][: stops[-1]])
        for result, part in ((totals, np.nan_to_num(changes)), (counts, ~np.isnan(changes))):
            result[some] = np.cumulative_sum(part, axis=0, include_initial=True)[stops]
    return totals, counts
