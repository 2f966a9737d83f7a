"""model.pt and final.pt: all that is needed to forecast with a finished run, as tensors and plain values."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tsbench.config.schema import RunConfig
from tsbench.core.panel import IntegerTime, Panel, Series
from tsbench.core.result import MODEL, RESULT, Result
from tsbench.core.step import Step
from tsbench.core.task import Task
from tsbench.data.newer import Stored
from tsbench.data.roles import Roles
from tsbench.data.scaling import Scaler
from tsbench.data.traits import Traits
from tsbench.errors import UserError
from tsbench.evaluation.intervals import Intervals
from tsbench.models.pipeline import Pipeline
from tsbench.models.spread import Spread
from tsbench.runs.fit import Learner
from tsbench.runs.predict import forecast_past_the_end
from tsbench.runs.refit import phase_of
from tsbench.training.checkpoint import load, serialise

_ROUNDING = 2e-4  # of a standardised forecast: what another processor or order of sums may change


@dataclass(frozen=True)
class SavedModel:
    """The content of either file."""

    weights: dict[str, Tensor]
    calibration: Tensor | dict[str, Tensor]  # half-widths, or the state of a `Spread`
    data: Stored
    learned: tuple[int, int]  # the first and the last step that trained it, as ordinals
    phase: int | None  # with `align`: the only one that it forecasts from
    forecast: Tensor | None  # from the end of its data, to test later code against; format 1 has none

    @classmethod
    def of(cls, learner: Learner, intervals: Intervals) -> "SavedModel":
        model, config, ordinals = learner.model, learner.config, learner.data.ordinals()
        data = Stored.of(learner.data, config.lookback)
        recent = data.prepare(None, config.data, config.backtest)
        return cls(
            model.state_dict(),
            intervals.state_dict() if isinstance(intervals, Spread) else intervals.cpu(),
            data,
            (int(ordinals[0]), int(ordinals[learner.training_rows - 1])),
            phase_of(learner) if config.align else None,
            forecast_past_the_end(model, recent, learner.hardware.device).clone(),
        )

    def to_bytes(self) -> bytes:
        data, calibration = self.data, self.calibration
        content = {
            "weights": dict(self.weights),
            **(
                {"half_widths": calibration}
                if isinstance(calibration, Tensor)
                else {"spread": dict(calibration)}
            ),
            **{name: torch.tensor(values) for name, values in vars(data.scaler).items()},
            **_plain_panel(data.recent),
            "roles": msgspec.to_builtins(data.roles),
            "traits": msgspec.to_builtins(data.traits),
            "rows_before": data.rows_before,
            "trained_from": self.learned[0],
            "trained_until": self.learned[1],
            "phase": self.phase,
            "forecast": self.forecast,
        }
        return serialise(content)

    @classmethod
    def read(cls, folder: Path, task: Task, name: str = MODEL) -> "SavedModel":
        stored = load(folder / name)
        if "roles" not in stored:
            stored = _from_format_1(stored, task)
        calibration = stored["spread"] if "spread" in stored else stored["half_widths"]
        roles = msgspec.convert(stored["roles"], Roles)
        fits = not isinstance(calibration, Tensor) or calibration.shape[1:] == (
            len(roles.targets),
            task.horizon,
        )
        if not fits or tuple(stored["columns"]) != task.columns:
            raise UserError(f"{folder} is damaged: its {RESULT} and {name} describe different runs.")
        scaler = Scaler(*(stored[part].numpy() for part in ("mean", "std", "is_flat")))
        traits = msgspec.convert(stored["traits"], Traits)
        data = Stored(_panel(stored), stored["rows_before"], roles, scaler, traits)
        learned = stored["trained_from"], stored["trained_until"]
        return cls(stored["weights"], calibration, data, learned, stored.get("phase"), stored.get("forecast"))

    def intervals(self, learner: Learner) -> Intervals:
        if isinstance(self.calibration, Tensor):
            return self.calibration
        spread = Spread(learner.model.shape)
        spread.load_state_dict(self.calibration)
        return spread.to(learner.hardware.device).eval()

    def load_into(self, model: Pipeline) -> None:
        try:
            model.load_state_dict(self.weights)
        except RuntimeError as error:
            raise UserError(
                f"The stored weights do not fit the model as it is now defined. {error}"
            ) from error

    def transfer_to(self, learner: Learner) -> None:
        """For other data. Seasonal profiles describe the data, as the scaler does, so they are its own."""
        model, profiles = learner.model, learner.fit_profiles()
        weights = self.weights | {name: model.get_buffer(name) for name in profiles}
        shapes = {name: getattr(tensor, "shape", ()) for name, tensor in model.state_dict().items()}
        for name in sorted(
            name for name in weights if getattr(weights[name], "shape", ()) != shapes.get(name)
        ):
            raise UserError(
                f"Its weights are tied to the columns, calendar or season of {self.data.recent.label}: "
                f"{name} has the shape {tuple(weights[name].shape)}, and {learner.data.panel.label} needs "
                f"{tuple(shapes.get(name, ()))}. Only a model without such weights can move."
            )
        replace(self, weights=weights).load_into(model)

    def is_repeated_by(self, model: Pipeline, config: RunConfig, device: torch.device) -> bool:
        """Whether today's code, given these weights, makes the forecast that was stored with them."""
        forecast = forecast_past_the_end(model, self.data.prepare(None, config.data, config.backtest), device)
        return self.forecast is not None and is_close(forecast.numpy(), self.forecast.numpy())


def load_weights(
    model: Pipeline, folder: Path, result: Result, learner: Learner, name: str = MODEL
) -> SavedModel:
    """Into the learner's model or a member of it. Checks tsbench's code; callers check the user's."""
    saved = SavedModel.read(folder, result.task, name)
    saved.load_into(model)
    testable = result.outdated and saved.forecast is not None
    if testable and not saved.is_repeated_by(model, learner.config, learner.hardware.device):
        raise UserError(
            f"This tsbench forecasts otherwise with the weights in {folder} than the one that trained them "
            f"({result.environment.get('tsbench')}). Use that one, or train the run again with rerun=true."
        )
    return saved


def is_close(found: np.ndarray, stored: np.ndarray, tolerance: float = _ROUNDING) -> bool:
    return bool(np.allclose(found, stored, tolerance, tolerance, equal_nan=True))


def _plain_panel(panel: Panel) -> dict[str, Any]:
    times, series, time = panel.times, panel.series, panel.integer_time
    return {
        "values": torch.tensor(panel.values),
        "columns": list(panel.columns),
        "microseconds": None if times is None else torch.tensor(times.as_unit("us").to_numpy("int64")),
        "zone": panel.zone or None,
        "step": msgspec.to_builtins(panel.step),
        "label": panel.label,
        "series": series
        and [list(series.ids), series.starts.tolist(), series.lengths.tolist(), series.named_by],
        "categories": {name: labels for name, labels in panel.categories.items() if name in panel.columns},
        "integer_time": time and [time.first.tolist(), int(time.stride)],
    }


def _panel(stored: dict[str, Any]) -> Panel:
    times, series, time = None, stored.get("series"), stored.get("integer_time")
    if stored["microseconds"] is not None:
        times = pd.DatetimeIndex(stored["microseconds"].numpy().astype("datetime64[us]"))
        if stored["zone"]:
            times = times.tz_localize("UTC").tz_convert(stored["zone"])
    return Panel(
        stored["values"].numpy(),
        tuple(stored["columns"]),
        times,
        msgspec.convert(stored["step"], Step),
        stored["label"],
        series=series
        and Series(tuple(series[0]), np.array(series[1]), np.array(series[2]), named_by=tuple(series[3])),
        categories=stored.get("categories", {}),
        integer_time=time and IntegerTime(np.array(time[0]), time[1]),
    )


def _from_format_1(stored: dict[str, Any], task: Task) -> dict[str, Any]:
    """It held one block, and left to the record what the columns are for."""
    channels = [name for name in task.columns if name not in task.known]
    return stored | {
        "mean": stored["mean"][None],
        "std": stored["std"][None],
        "is_flat": torch.zeros(1, len(stored["std"]), dtype=torch.bool),
        "roles": {"channels": channels, "targets": task.targets, "known": task.columns[len(channels) :]},
        "traits": {"period": task.period},
        "trained_from": stored["trained_until"] + 1 - task.borders[0],
    }
