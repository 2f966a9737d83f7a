"""model.pt: all that is needed to forecast with a finished run, as tensors and plain values."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tsbench.data.scaling import Scaler
from tsbench.data.series import Series
from tsbench.data.step import Step
from tsbench.data.task import Task, observed_rows, positions
from tsbench.errors import UserError
from tsbench.models.pipeline import Pipeline
from tsbench.store.records import MODEL
from tsbench.training.checkpoint import load, serialise

_MIN_RECENT_ROWS = 64  # enough timestamps to tell month ends from a fixed day


@dataclass(frozen=True)
class Bundle:
    weights: dict[str, Tensor]
    scaler: Scaler
    half_widths: Tensor  # see evaluation.intervals
    recent: Series  # the end of the data
    rows_before: int  # rows of the data that precede `recent`
    trained_until: int  # the last training row, counted like `Task.ordinals`

    @classmethod
    def of(cls, model: Pipeline, task: Task, half_widths: Tensor) -> "Bundle":
        series, names = task.series, task.channels + task.known
        first = max(0, observed_rows(series, task.channels) - max(model.shape.lookback, _MIN_RECENT_ROWS))
        values = series.values[first:, positions(series, names)]
        for column in np.flatnonzero(np.isnan(values[0])):  # carry in what an input would be filled with
            earlier = series.values[:first, series.columns.index(names[column])]
            values[0, column] = np.append(np.nan, earlier[~np.isnan(earlier)])[-1]
        times = None if series.times is None else series.times[first:]
        recent = Series(values, tuple(names), times, series.step, series.label)
        return cls(
            model.state_dict(),
            task.scaler,
            half_widths,
            recent,
            first,
            int(task.ordinals()[task.borders[0] - 1]),
        )

    def to_bytes(self) -> bytes:
        recent, times = self.recent, self.recent.times
        return serialise(
            {
                "weights": dict(self.weights),
                "mean": torch.tensor(self.scaler.mean),
                "std": torch.tensor(self.scaler.std),
                "half_widths": self.half_widths.cpu(),
                "values": torch.tensor(recent.values),
                "columns": list(recent.columns),
                "microseconds": None
                if times is None
                else torch.tensor(times.as_unit("us").to_numpy("int64")),
                "zone": None if times is None or times.tz is None else str(times.tz),
                "step": msgspec.to_builtins(recent.step),
                "label": recent.label,
                "rows_before": self.rows_before,
                "trained_until": self.trained_until,
            }
        )

    @classmethod
    def read(cls, folder: Path) -> "Bundle":
        stored, times = load(folder / MODEL), None
        if stored["microseconds"] is not None:
            times = pd.DatetimeIndex(stored["microseconds"].numpy().astype("datetime64[us]"))
            if stored["zone"]:
                times = times.tz_localize("UTC").tz_convert(stored["zone"])
        step = msgspec.convert(stored["step"], Step)
        recent = Series(stored["values"].numpy(), tuple(stored["columns"]), times, step, stored["label"])
        scaler = Scaler(stored["mean"].numpy(), stored["std"].numpy())
        counts = stored["rows_before"], stored["trained_until"]
        return cls(stored["weights"], scaler, stored["half_widths"], recent, *counts)

    def load_into(self, model: torch.nn.Module) -> None:
        try:
            model.load_state_dict(self.weights)
        except RuntimeError as error:
            raise UserError(
                f"The stored weights do not fit the model as it is now defined. {error}"
            ) from error
