"""Which tasks share a table, and how to say what tells them apart."""

import functools
from collections.abc import Collection
from typing import Any

from tsbench.conf import BUILT_IN, read_yaml
from tsbench.core.task import HANDICAPS, Borders, Task, find_borders
from tsbench.reporting.numbers import distinct

_OF_DATA = ("dataset", "borders", "targets", "fingerprint", "zone", "scale", "step", "period")
# These say what is scored. Tasks that are equal in them differ in their inputs alone.
FIELDS = ("label", "features", "lookback", "horizon", "backtest", "test_stride", *_OF_DATA, *HANDICAPS)


def values_of(task: Task, fields: Collection[str]) -> tuple[Any, ...]:
    return tuple(getattr(task, name) for name in fields)


def fields_set_by(setting: str) -> tuple[str, ...]:
    """The parts of a task that may change when `setting` does."""
    if setting in ("lookback", "horizon", "test_stride"):
        return (setting,)
    if (name := setting.removeprefix("dataset.")) in HANDICAPS:
        return (name,)
    if setting.startswith("backtest."):
        return ("backtest", "borders")
    if setting == "features":
        return ("features", "targets", "fingerprint")
    return ("label", *_OF_DATA) if setting.partition(".")[0] == "dataset" else ()


@functools.cache
def benchmark(dataset: str) -> dict[str, Any]:
    """The built-in config file of a benchmark; empty for any other data."""
    files = [read_yaml(path) for path in (BUILT_IN / "dataset").glob("*.yaml") if path.stem == dataset]
    return files[0] if files and "shape" in files[0] else {}


def has_usual_split(task: Task) -> bool:
    """The papers' for a benchmark, and else the default shares."""
    official = benchmark(task.dataset)
    rows = official["shape"][0] if official else task.borders[-1]
    return task.borders == tuple(find_borders(rows, official.get("borders"), None))


def describe(
    tasks: Collection[Task], fields: Collection[str], briefly: bool = False, choosing: Collection[Task] = ()
) -> dict[Task, str]:
    """Each task's `fields` in words. Details appear where they tell it from another; briefly, so does all.

    On the tasks in `choosing`, validation chose the lookback of every run.
    """
    unlike = {values_of(task, fields): task for task in tasks}
    with_set_lookback = {values_of(task, fields) for task in tasks if task not in choosing}
    texts = distinct(
        {
            key: _in_words(task, fields, unlike.values(), briefly, key not in with_set_lookback)
            for key, task in unlike.items()
        }
    )
    return {task: texts[values_of(task, fields)] for task in tasks}


def _in_words(
    task: Task, fields: Collection[str], others: Collection[Task], briefly: bool, is_chosen: bool
) -> str:
    def differing(rivals: Collection[Task]) -> set[str]:
        return {name for name in fields for other in rivals if getattr(other, name) != getattr(task, name)}

    names = [name for name in ("label", "features", "backtest") if name in fields]
    namesakes = [other for other in others if values_of(other, names) == values_of(task, names)]
    said = differing(others) - set(_OF_DATA) if briefly else set(FIELDS) - set(_OF_DATA)
    said |= differing(namesakes) | (set() if _borders_are_implied(task) else {"borders"})
    words = {
        "label": task.label,
        "features": f"features {task.features}",
        "lookback": f"lookback {lookback_text(task, is_chosen)}",
        "horizon": f"horizon {task.horizon}",
        "backtest": task.backtest,
        "test_stride": task.test_stride > 1 and f"one window in {task.test_stride}",
        "train_fraction": task.train_fraction < 1
        and f"trained on {100 * task.train_fraction:g}% of the rows",
        "noise": task.noise and f"input noise {task.noise:g}",
        "mask": task.mask and f"{100 * task.mask:g}% of inputs masked",
        "noise_seed": task.noise_seed and f"noise seed {task.noise_seed}",
        "dataset": f"dataset={task.dataset}",
        "borders": _rows(task.borders),
        "targets": f"targets {_names(task.targets, [other.targets for other in namesakes])}",
        "fingerprint": f"data {task.fingerprint[:12]}",
        "zone": f"time zone {task.zone or 'none'}",
        "scale": f"inherited scale {task.scale}" if task.scale else "own scale",
    }
    return ", ".join(str(text) for name, text in words.items() if text and name in said and name in fields)


def lookback_text(task: Task, is_chosen: bool) -> str:
    return f"{'chosen up to ' * is_chosen}{task.lookback}"


def _borders_are_implied(task: Task) -> bool:
    is_update = task.borders[0] == task.borders[1]
    return not is_update and bool(task.backtest or has_usual_split(task))


def _rows(borders: Borders) -> str:
    train, val, test = borders
    return f"new rows {val + 1} to {test}" if train == val else f"split at rows {train}/{val}/{test}"


def _names(names: tuple[str, ...], others: list[tuple[str, ...]]) -> str:
    if len(names) <= 4:
        return "+".join(names)
    shared = set(names).intersection(*others)
    own = [name for name in names if name not in shared]
    return f"{len(names)} columns" + (f" with {'+'.join(own[:3])}" if own else "")
