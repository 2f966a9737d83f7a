"""The commands, from Python. `import tsbench` offers these names.

Each takes override strings, as on the command line, and keywords, in which `trainer__lr=0.01` and
`trainer={"lr": 0.01}` both mean `trainer.lr=0.01`. Those that only read results do not import torch.
"""

from __future__ import annotations

import importlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tsbench.config.invocation import Invocation
from tsbench.config.keywords import as_choices
from tsbench.config.overrides import Choice
from tsbench.config.tree import ConfigTree
from tsbench.core import snapshot
from tsbench.core.result import Runs
from tsbench.errors import UserError
from tsbench.progress import say
from tsbench.reporting.frame import results_frame
from tsbench.reporting.selection import matching
from tsbench.runs.code import Fingerprints
from tsbench.runs.datasets import Frame
from tsbench.runs.records import find_runs

if TYPE_CHECKING:
    from tsbench.commands.report import Report
    from tsbench.models.contract import Shape
    from tsbench.reporting.diagnosis import Diagnosis
    from tsbench.runs.load import Run


def run(*overrides: str, data: Frame | None = None, **settings: Any) -> Run:
    """Train and score one run, as `tsbench OVERRIDES` does. `data` stands in for a file."""
    invocation = _invocation("train", overrides, settings, data)
    return _only_run(_call_with_torch(invocation), invocation)


def sweep(*overrides: str, data: Frame | None = None, **settings: Any) -> pd.DataFrame:
    """As `tsbench -m OVERRIDES` does, with a list for each swept keyword; one row a run."""
    return results_frame(_call_with_torch(_invocation("train", overrides, settings, data, sweeps=True)))


def tune(*overrides: str, data: Frame | None = None, **settings: Any) -> pd.DataFrame:
    """Search on validation, over each list and `interval`; one row for each run of a winner."""
    return results_frame(_call_with_torch(_invocation("tune", overrides, settings, data, sweeps=True)))


def evaluate(*overrides: str, data: Frame | None = None, **settings: Any) -> pd.DataFrame:
    """Score the weights of `run=` on other data or corrupted inputs. Lists are swept; one row a run."""
    return results_frame(_call_with_torch(_invocation("evaluate", overrides, settings, data, sweeps=True)))


def update(*overrides: str, data: Frame | None = None, **settings: Any) -> Run:
    """Fit `run=` again on newer rows, as a new run. Without any, it is that run itself."""
    invocation = _invocation("update", overrides, settings, data)
    return _only_run(_call_with_torch(invocation), invocation)


def predict(*overrides: str, data: Frame | None = None, **settings: Any) -> pd.DataFrame:
    """The forecast past the end of the data, by `run=` or else by a model that is fitted for it first."""
    return _call_with_torch(_invocation("predict", overrides, settings, data))


def inspect(*overrides: str, data: Frame | None = None, **settings: Any) -> Diagnosis:
    """The errors of `run=` by window, step, column and scale. `data` is the run's own, if no file is."""
    return _call_with_torch(_invocation("inspect", overrides, settings, data))


def reproduce(*overrides: str, **settings: Any) -> str:
    """Run the published `table=`. Returns the comparison in `format=`, or with `dry_run` the plan."""
    return _call_with_torch(_invocation("reproduce", overrides, settings))


def tslib(*arguments: str, **settings: Any) -> pd.DataFrame | str:
    """Run a Time-Series-Library command line; one row a run. `dry_run` gives tsbench's command instead."""
    from tsbench.commands.tslib import main

    with _leaving_no_trace():
        done = main(
            [*arguments, *(choice.text for choice in as_choices(settings, sweeps=True))], prints=False
        )
    return done if isinstance(done, str) else results_frame(done)


def fev(*overrides: str, tasks: Any = None, **settings: Any) -> pd.DataFrame:
    """fev's summaries, one a row, of `benchmark=FILE` or `tasks`: a `fev.Task`, a list or a `Benchmark`."""
    from tsbench.commands.fev import main

    tasks = getattr(tasks, "tasks", [tasks] if hasattr(tasks, "iter_windows") else tasks)
    with _leaving_no_trace():
        summaries = main(_invocation("fev", overrides, settings), tasks)
    assert summaries is not None
    return summaries


def describe(*overrides: str, data: Frame | None = None, **settings: Any) -> dict[str, Any]:
    """A dataset's summary, with the fields of `format=json`."""
    (text,) = _call(_invocation("describe", overrides, settings | {"format": "json"}, data))
    return json.loads(text)


def report(*overrides: str, **settings: Any) -> Report | dict[str, Report]:
    """The tables as text in `format=`, or the matplotlib `figure=`. A config file's several come by name."""
    return _call(_invocation("report", overrides, settings))


def list_runs(*overrides: str, **settings: Any) -> pd.DataFrame:
    """As `tsbench runs` does, unfinished runs included; one row a run, with the fields of `format=json`."""
    from tsbench.runs.listing import FIELDS, fields_of

    runs = _call(_invocation("runs", overrides, settings))
    frame = pd.DataFrame(map(fields_of, runs), columns=FIELDS)
    return frame.assign(last_run=pd.to_datetime(frame["last_run"], utc=True))


def delete_runs(*overrides: str, **settings: Any) -> list[Path]:
    """As `runs delete=true` does, and returns what went. With no terminal, none go unless `ask=False`."""
    return [run.folder for run in _call(_invocation("runs", overrides, settings | {"delete": True}))]


def choices(config_dir: str | Path | None = None) -> dict[str, dict[str, str]]:
    """As `tsbench list` does: each group's choices, with their descriptions."""
    return _call(_invocation("list", (), {"config_dir": config_dir}))


def load(
    folder: str | Path,
    config_dir: str | Path | None = None,
    model_file: str | None = None,
    device: str | None = None,
) -> Run:
    """The finished run in `folder`. `model_file` says where its Time-Series-Library model is now."""
    from tsbench.runs.load import Run

    return Run(folder, ConfigTree(config_dir), model_file, device)


def results(output_dir: str | Path = "outputs", **filters: Any) -> pd.DataFrame:
    """The finished runs below `output_dir`, one a row. Keywords are filters, as for `report`."""
    if not (folder := Path(output_dir).expanduser()).is_dir():
        raise UserError(f"There is no folder {folder}. Give the output_dir of your runs.")
    runs = find_runs(folder)
    for message in runs.damaged:
        say(message)
    where = {choice.key: choice.listed() for choice in as_choices(filters, sweeps=False)}
    chosen = matching(runs.results, where)
    frame = results_frame(runs)  # of all runs, since they say which version is the newest
    return frame[[folder in chosen for folder in runs.results]].reset_index(drop=True) if where else frame


def check_model(*overrides: str, shape: Shape | None = None, **settings: Any) -> None:
    """Raise `ContractError` unless the model that these settings describe keeps the model contract."""
    from tsbench.models.conformance import ContractError, check_conformance
    from tsbench.models.contract import Shape
    from tsbench.runs.build import build_model

    (config,) = _invocation("train", overrides, settings).run_configs()
    lookback, horizon = config.overrides.get("lookback", 48), config.overrides.get("horizon", 20)
    sizes = shape or Shape(lookback, horizon, channels=3, features=4, period=12, calendar="hour")
    with _leaving_no_trace():
        Fingerprints().of(config.parts)  # so that files edited since the last call are imported again
        try:
            check_conformance(lambda seed: build_model(replace(config, seed=seed), sizes))
        except (RuntimeError, IndexError) as error:
            raise ContractError(
                f"The model fails on {sizes}: {error}. lookback=, horizon= and shape= change the sizes."
            ) from error


def _invocation(
    command: str,
    overrides: tuple[str, ...],
    settings: dict[str, Any],
    data: Frame | None = None,
    sweeps: bool = False,
) -> Invocation:
    """Among the settings, `config_dir` and `config_name` stand for the command line's flags."""
    config_dir, config_name = settings.pop("config_dir", None), settings.pop("config_name", None) or "train"
    for text in overrides:
        if not isinstance(text, str):
            raise UserError(f"Overrides are KEY=VALUE strings. Pass a {type(text).__name__} by keyword.")
    words: list[str | Choice] = [*overrides, *as_choices(settings, sweeps)]
    invocation = Invocation(command, words, sweeps, config_dir, str(config_name), prints=False)
    if data is not None:
        invocation.use_frame(data)
    return invocation


def _call(invocation: Invocation) -> Any:
    with snapshot.dropped_afterwards():
        return importlib.import_module(f"tsbench.commands.{invocation.command}").main(invocation)


def _call_with_torch(invocation: Invocation) -> Any:
    with _leaving_no_trace():
        return _call(invocation)


@contextmanager
def _leaving_no_trace() -> Iterator[None]:
    """The caller's random state and imports are afterwards as they were."""
    from tsbench.training.device import own_random_state

    with own_random_state(), snapshot.dropped_afterwards():
        yield


def _only_run(runs: Runs, invocation: Invocation) -> Run:
    (folder,) = runs.results
    return load(folder, invocation.tree.config_dir)
