"""What must be equal before two runs can be averaged or ranked, and how to say what is not."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from tsbench.store.records import Cell


class Task(NamedTuple):
    label: str
    features: str
    lookback: int
    horizon: int
    dataset: str
    borders: tuple[int, ...]
    targets: tuple[str, ...]
    columns: tuple[str, ...]
    fingerprint: str


_DATA_FIELDS = ("label", "dataset", "borders", "targets", "columns", "fingerprint")


def task_of(run: Cell) -> Task:
    data = run.data
    return Task(
        data.label,
        run.features,
        run.lookback,
        run.horizon,
        run.dataset,
        tuple(data.borders),
        tuple(data.targets),
        tuple(data.columns),
        data.fingerprint,
    )


def fields_set_by(setting: str) -> tuple[str, ...]:
    """The parts of a task that may change when `setting` does."""
    if setting in ("lookback", "horizon"):
        return (setting,)
    if setting == "features":
        return ("features", "targets", "columns", "fingerprint")
    return _DATA_FIELDS if setting.partition(".")[0] == "dataset" else ()


def describe(task: Task, fields: Collection[str], others: Sequence[Task]) -> str:
    """The task's `fields` in words. Details appear only where they tell it from one of `others`."""
    words = {
        "label": task.label,
        "features": f"features {task.features}",
        "lookback": f"lookback {task.lookback}",
        "horizon": f"horizon {task.horizon}",
    }
    parts = [text for name, text in words.items() if name in fields]
    namesakes = [
        other
        for other in others
        if all(
            getattr(other, name) == getattr(task, name) for name in ("label", "features") if name in fields
        )
    ]
    return ", ".join(parts + differences(task, fields, namesakes))


def differences(task: Task, fields: Collection[str], others: Sequence[Task]) -> list[str]:
    details = {
        "dataset": f"dataset={task.dataset}",
        "borders": f"split at rows {'/'.join(map(str, task.borders))}",
        "targets": f"targets {_names(task.targets, [other.targets for other in others])}",
        "columns": f"inputs {_names(task.columns, [other.columns for other in others])}",
        "fingerprint": f"data {task.fingerprint[:12]}",
    }
    differing = [
        name
        for name in details
        if name in fields and any(getattr(other, name) != getattr(task, name) for other in others)
    ]
    if "targets" in differing and "columns" in differing and task.columns == task.targets:
        differing.remove("columns")
    return [details[name] for name in differing]


def _names(names: tuple[str, ...], others: list[tuple[str, ...]]) -> str:
    if len(names) <= 4:
        return "+".join(names)
    shared = set(names).intersection(*others)
    own = [name for name in names if name not in shared]
    return f"{len(names)} columns" + (f" with {'+'.join(own[:3])}" if own else "")
