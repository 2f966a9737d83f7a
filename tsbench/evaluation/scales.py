"""What MASE and the scaled quantile loss divide by: the error of a seasonal naive forecast in the past."""

import numpy as np
import torch
from torch import Tensor

from tsbench.data.layout import pieces
from tsbench.data.windows import Windows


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
            changes = np.abs(values[period : rows[-1]] - values[: max(0, rows[-1] - period)])
            totals, counts = (
                np.cumulative_sum(part, axis=0, include_initial=True)[np.maximum(0, rows - period)]
                for part in (np.nan_to_num(changes), ~np.isnan(changes))
            )
            np.divide(std * counts, totals, out=inverse[first:stop], where=totals > 0)
    return torch.from_numpy(inverse).to(windows.device).expand(len(windows), -1)
