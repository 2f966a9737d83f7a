"""Which runs share a row, and what the row is called."""

from collections.abc import Sequence
from typing import NamedTuple

from tsbench.reporting.metrics import duration, setting_text
from tsbench.store.records import Cell, Result

UNSET = "unset"


class RowKey(NamedTuple):
    model: str
    recipe: str
    tuned: bool
    parent: str
    variant: tuple[tuple[str, str], ...]
    apart: tuple[tuple[str, str], ...] = ()  # other settings that differ from a row of the same name


def row_key(run: Cell, pivot: str) -> RowKey:
    variant = sorted((key, setting_text(value)) for key, value in run.variant.items() if key != pivot)
    return RowKey(
        model="" if pivot == "model" else run.model,
        recipe="none" if pivot == "recipe" else run.recipe,
        tuned=run.tuned is not None,
        parent=run.parent or "",
        variant=tuple(variant),
    )


def differing_settings(runs: Sequence[Cell]) -> set[str]:
    """The settings that forbid averaging these runs."""
    first = runs[0].settings
    differing = {
        key
        for run in runs[1:]
        for key in first.keys() | run.settings.keys()
        if first.get(key, UNSET) != run.settings.get(key, UNSET)
    }
    return differing - {"seed", "score_test"}


def with_settings(key: RowKey, run: Cell, settings: set[str]) -> RowKey:
    """The key of a row that has been split by `settings`."""
    return key._replace(
        apart=tuple((name, setting_text(run.settings.get(name, UNSET))) for name in sorted(settings))
    )


def shared_variant(keys: Sequence[RowKey]) -> list[tuple[str, str]]:
    return [item for item in keys[0].variant if all(item in key.variant for key in keys)]


def row_label(key: RowKey, runs: Sequence[Cell], shared: Sequence[tuple[str, str]]) -> str:
    words = [key.model] if key.model else []
    words += [f"{name}={value}" for name, value in key.variant if (name, value) not in shared]
    tags = [] if key.recipe == "none" else [key.recipe]
    tags += [f"{name}={value}" for name, value in key.apart]
    if budgets := [run.tuned for run in runs if run.tuned]:
        trials = _extent([str(count) for count in sorted(budget.trials for budget in budgets)])
        seconds = _extent([duration(time) for time in sorted(budget.seconds for budget in budgets)])
        tags.append(f"tuned: {trials} trials, {seconds}")
    if is_pretrained(runs):
        tags.append("pretrained")
    if key.parent:
        tags.append(f"updated from {key.parent}")
    label = " ".join(words) or "default"
    return f"{label} ({'; '.join(tags)})" if tags else label


def is_pretrained(runs: Sequence[Cell]) -> bool:
    return any(isinstance(run, Result) and run.pretrained for run in runs)


def _extent(ordered: list[str]) -> str:
    return ordered[0] if ordered[0] == ordered[-1] else f"{ordered[0]}–{ordered[-1]}"
