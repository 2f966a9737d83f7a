"""Forecasting the windows of a fev task, for fev to score."""

import tempfile
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tsbench import __version__
from tsbench.config.invocation import Invocation
from tsbench.config.schema import RunConfig
from tsbench.core.spec import Settings, model_name
from tsbench.data.fev_window import FevWindow
from tsbench.data.layout import series_of
from tsbench.errors import UserError, listed
from tsbench.progress import progress_bar, say
from tsbench.reporting.forecasts import Prediction
from tsbench.runs.load import Run
from tsbench.runs.plan import Planner
from tsbench.runs.sweep import complete

_OF_THE_TASK = {"dataset", "dataset.path", "dataset.target", "dataset.known", "dataset.split", "horizon"}
_OF_THE_TASK |= {"quantiles", "refit", "backtest.origins", "backtest.gap", "output_dir"}


def check_settings(given: Settings) -> None:
    for key in given.keys() & _OF_THE_TASK:
        raise UserError(f"{key} is set for each fev task. Leave it out.")


@dataclass
class Forecasts:
    """In the form that fev scores, with what it cost to make them."""

    model: str = ""
    by_window: list[dict[str, list[dict[str, Any]]]] = field(default_factory=list)
    training_seconds: float = 0.0
    inference_seconds: float = 0.0
    is_trained: bool = False


def summary(
    invocation: Invocation, task: Any, given: Settings, name: str | None, refit_every: int | None
) -> dict[str, Any]:
    """fev's own, with the settings that were given."""
    found = forecasts(invocation, task, given, refit_every)
    settings = " ".join(f"{key}={value}" for key, value in given.items())
    return task.evaluation_summary(
        found.by_window,
        model_name=name or found.model,
        training_time_s=found.training_seconds,
        inference_time_s=found.inference_seconds,
        trained_on_this_dataset=found.is_trained,
        extra_info={"tsbench_version": __version__, "tsbench_settings": settings},
    )


def forecasts(invocation: Invocation, task: Any, given: Settings, refit_every: int | None) -> Forecasts:
    """The model is fitted on the rows before the first cutoff, and again where the set of series changes."""
    found, fitted_for = Forecasts(), None
    with tempfile.TemporaryDirectory() as folder, progress_bar(task.num_windows, 0, "window") as bar:
        for index, each in enumerate(task.iter_windows(num_proc=1)):
            window, started = FevWindow.of(task, each), time.perf_counter()
            if window.left_out and not index:
                say(f"Left out, as past inputs of text: {listed(window.left_out)}.")
            fold = index // (refit_every or task.num_windows)
            purpose = fold, series_of(window.panel).ids, window.panel.step
            if purpose != fitted_for:
                config = _config(invocation, task, window, given | {"output_dir": f"{folder}/{index}"})
                (planned,) = Planner(invocation.tree, window.panel).plan([config])
                complete([planned]).raise_failures()
                run, fitted_for = Run(planned.folder, invocation.tree, device=config.trainer.device), purpose
                found.model, found.is_trained = model_name(config.settings), _is_trained(run)
                found.training_seconds += time.perf_counter() - started
            started = time.perf_counter()
            found.by_window.append(_by_target(run.prediction(window.panel, None), task, window))
            found.inference_seconds += time.perf_counter() - started
            bar.update()
    return found


def _config(invocation: Invocation, task: Any, window: FevWindow, given: Settings) -> RunConfig:
    settings: Settings = {
        "dataset": "file",
        "dataset.path": task.task_name,
        "dataset.target": task.target_columns,
        "dataset.known": window.known,
        "horizon": task.horizon,
        "quantiles": task.quantile_levels,
        "backtest.origins": 0,
        "refit": True,
    }
    if task.seasonality not in (1, window.panel.step.period):
        settings["dataset.season"] = task.seasonality
    if given.get("model") == "seasonal_naive":  # fev's baseline, whose season may be 1
        settings["model.period"] = task.seasonality
    return invocation.run_configs([settings | given])[0]


def _is_trained(run: Run) -> bool:
    """Whether more than the scale and the quantiles' widths came from the data."""
    return bool(run.newest.weights)


def _by_target(prediction: Prediction, task: Any, window: FevWindow) -> dict[str, list[dict[str, Any]]]:
    """For each target, a forecast for each series."""
    names = np.reshape(window.panel.names_in_block(task.target_columns), (-1, len(task.target_columns)))
    places = {name: place for place, name in enumerate(prediction.names)}
    parts = {"predictions": prediction.point}
    parts |= {str(level): prediction.extras[f"q{level:g}"] for level in task.quantile_levels}
    return {
        target: [{key: values[:, places[name]] for key, values in parts.items()} for name in of_target]
        for target, of_target in zip(task.target_columns, names.T, strict=True)
    }
