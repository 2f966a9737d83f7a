"""`tsbench fev`: a model on the tasks of a fev benchmark, scored by fev."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tsbench.config import overrides
from tsbench.config.invocation import Invocation
from tsbench.core.ranges import Positive
from tsbench.errors import UserError, did_you_mean, import_extra
from tsbench.progress import say
from tsbench.reporting.output import check_destination, deliver

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Options:
    """conf/fev.yaml holds the defaults and says what each option means."""

    benchmark: str | None
    task: list[str]
    name: str | None
    refit_every: Positive | None
    out: str | None


def main(invocation: Invocation, tasks: list[Any] | None = None) -> "pd.DataFrame | None":
    """From Python, `tasks` stand in for the benchmark's file. A task that fails does not stop the others."""
    options = invocation.options(Options, takes_more=True)
    given = overrides.single(invocation.choices, "It takes one.")
    if invocation.shown(options):
        return None
    out = check_destination(options.out, [".csv"])
    import pandas as pd

    from tsbench.runs.fev import check_settings, summary

    check_settings(given)
    invocation.run_configs([{"dataset.path": "fev"} | given])  # so that mistakes show before any task
    summaries, failed = [], []
    for task in _chosen(_read(options.benchmark) if tasks is None else tasks, options.task):
        say(f"fev task {task.task_name}")
        try:
            _load(task)
            summaries.append(summary(invocation, task, given, options.name, options.refit_every))
        except UserError as error:
            failed.append(f"{task.task_name}: {error}")
            continue
        if out:
            deliver(pd.DataFrame(summaries).to_csv(index=False), out)
    if summaries and invocation.prints and not out:
        deliver(pd.DataFrame(summaries).to_csv(index=False), None)
    if failed:
        raise UserError("\n  ".join(["These fev tasks failed:", *failed]))
    return pd.DataFrame(summaries)


def _read(benchmark: str | None) -> list[Any]:
    fev = import_extra("fev", "fev")
    if benchmark is None or not Path(benchmark).expanduser().is_file():
        raise UserError("tsbench fev needs benchmark=FILE, the path of a YAML file of fev tasks.")
    try:
        return fev.Benchmark.from_yaml(Path(benchmark).expanduser()).tasks
    except (ValueError, TypeError, KeyError) as error:
        raise UserError(f"fev cannot read {benchmark} as a list under `tasks:`. {error}") from error


def _chosen(tasks: list[Any], names: list[str]) -> list[Any]:
    known = [task.task_name for task in tasks]
    for name in set(names).difference(known):
        raise UserError(f"The benchmark has no task '{name}'. {did_you_mean(name, known)}")
    return [task for task in tasks if task.task_name in (names or known)]


def _load(task: Any) -> None:
    try:
        task.load_full_dataset(num_proc=1)
    except (RuntimeError, ValueError, AssertionError) as error:
        raise UserError(f"fev cannot load {task.dataset_path}. {error.__context__ or error}") from error
