"""The commands, from Python. `import tsbench` offers these names."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from tsbench.config.datasets import Tasks
from tsbench.config.invocation import Invocation
from tsbench.config.models import build_model
from tsbench.config.tree import ConfigTree
from tsbench.errors import UserError
from tsbench.models.conformance import check_conformance
from tsbench.models.contract import Shape
from tsbench.progress import say
from tsbench.reporting.frame import results_frame
from tsbench.runner.launch import launcher
from tsbench.runner.saved import Run
from tsbench.runner.sweep import plan, run_jobs
from tsbench.store.records import Runs, find_runs

_CHECK_SHAPE = Shape(lookback=48, horizon=20, channels=3, features=4, period=12)


def run(*overrides: str, data: pd.DataFrame | None = None, config_dir: str | None = None) -> Run:
    """Train and score one run, as `tsbench OVERRIDES` does. `data` stands in for a file."""
    invocation = _invocation(overrides, data, config_dir, multirun=False)
    (folder,) = _train(invocation, data).results
    return Run(folder, invocation.tree)


def sweep(*overrides: str, data: pd.DataFrame | None = None, config_dir: str | None = None) -> pd.DataFrame:
    """As `tsbench -m OVERRIDES` does; one row a run."""
    return results_frame(_train(_invocation(overrides, data, config_dir, multirun=True), data))


def load(folder: str | Path, config_dir: str | None = None) -> Run:
    return Run(folder, ConfigTree(config_dir))


def results(output_dir: str | Path = "outputs") -> pd.DataFrame:
    """Every finished run below `output_dir`, one a row."""
    runs = find_runs(Path(output_dir).expanduser())
    for message in runs.damaged:
        say(message)
    return results_frame(runs)


def check_model(*overrides: str, config_dir: str | None = None, shape: Shape = _CHECK_SHAPE) -> None:
    """Raise `ContractError` unless the model that these overrides describe keeps the model contract."""
    (config,) = Invocation("train", list(overrides), config_dir=config_dir).run_configs()
    check_conformance(lambda seed: build_model(replace(config, seed=seed), shape))


def _invocation(
    overrides: tuple[str, ...], data: pd.DataFrame | None, config_dir: str | None, multirun: bool
) -> Invocation:
    if data is not None and any(text.startswith(("dataset=", "dataset.path=")) for text in overrides):
        raise UserError("Give either data= or a dataset, not both.")
    source = [] if data is None else ["dataset=file", "dataset.path=DataFrame"]
    return Invocation("train", [*source, *overrides], multirun, config_dir)


def _train(invocation: Invocation, data: pd.DataFrame | None) -> Runs:
    launch = launcher(invocation.tree, invocation.hydra_overrides)
    outcome = run_jobs(plan(invocation.run_configs(), Tasks(data)), launch)
    outcome.raise_failures()
    return outcome.runs
