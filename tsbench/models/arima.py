"""One ARIMA a channel, estimated by statsmodels on the training rows.

With its parameters fixed, an ARIMA forecast is linear in the window. Each channel therefore becomes one
matrix, which gives what a Kalman filter run over every window would.
"""

import warnings
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from tsbench.core.batch import Batch
from tsbench.core.ranges import Count, Positive
from tsbench.errors import UserError, import_extra
from tsbench.kernels.precision import without_autocast
from tsbench.models.contract import Examples, Forecaster, Shape
from tsbench.models.examples import consecutive_rows

_JITTER = 1e-10  # keeps the covariance invertible beside a unit root


class ARIMA(Forecaster):
    """ARIMA(p, d, q) for each channel, applied as a linear map of the window."""

    mixes_channels = reads_features = False
    weight: Tensor  # [channels, lookback, horizon]
    mean: Tensor  # [channels]

    def __init__(self, shape: Shape, *, p: Count, d: Literal[0, 1], q: Count, max_rows: Positive) -> None:
        super().__init__()
        import_extra("statsmodels", "arima")
        if shape.lookback <= d:
            raise UserError("model.d=1 needs a lookback of at least 2.")
        self.shape, self.order, self.max_rows = shape, (p, d, q), max_rows
        self.register_buffer("weight", torch.zeros(shape.channels, shape.lookback, shape.horizon))
        self.register_buffer("mean", torch.zeros(shape.channels))

    def fit(self, train: Examples, val: Examples) -> None:
        if whole := consecutive_rows(train):
            rows = whole[0].history[0, self.shape.lookback - 1 : -self.shape.horizon].cpu().double()
        else:  # the windows are one step apart, so their last rows are the series
            rows = torch.cat([batch.history[:, -1].cpu().clone() for batch, _ in train]).double()
        self.mean.copy_(rows.mean(0))
        for channel, series in enumerate((rows - rows.mean(0))[-self.max_rows :].T.numpy()):
            self.weight[channel] = torch.from_numpy(self.predictor(*self.estimate(series)))

    def estimate(self, series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The autoregressive and the moving-average polynomial."""
        from statsmodels.tsa.arima.model import ARIMA as Estimator

        p, d, q = self.order
        series = np.diff(series, d)
        if p + q == 0 or len(series) <= 3 * (p + q) + 2 or series.std() < 1e-6:
            return np.ones(1), np.ones(1)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about starting values and iteration counts, once a channel
            fitted = Estimator(series, order=(p, 0, q), trend="n", concentrate_scale=True).fit(
                cov_type="none"
            )
        return fitted.polynomial_ar, fitted.polynomial_ma

    def predictor(self, ar: np.ndarray, ma: np.ndarray) -> np.ndarray:
        """[lookback, horizon]: the best linear forecast, from the process's autocovariances."""
        from scipy.linalg import toeplitz
        from statsmodels.tsa.arima_process import arma_acovf

        lookback, d = self.shape.lookback, self.order[1]
        known = lookback - d
        covariance = toeplitz(arma_acovf(ar, ma, nobs=known + self.shape.horizon))[:known]
        covariance /= covariance[0, 0]
        weight = np.linalg.solve(covariance[:, :known] + _JITTER * np.eye(known), covariance[:, known:])
        if d:
            weight = np.diff(np.eye(lookback)) @ weight.cumsum(1)
            weight[-1] += 1
        return weight

    def forward(self, batch: Batch) -> Tensor:
        with without_autocast(batch.history):
            series = (batch.history - self.mean).permute(2, 0, 1)  # [channels, batch, lookback]
            return (series @ self.weight).permute(1, 2, 0) + self.mean  # [batch, horizon, channels]
