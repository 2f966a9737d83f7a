"""What a reader must know before trusting a comparison."""

from collections import defaultdict
from dataclasses import replace

import pandas as pd

from tsbench.core.metrics import OF_QUANTILES, Metric
from tsbench.reporting.cells import contest_keys, find_baseline
from tsbench.reporting.methods import LEFT_OUT
from tsbench.reporting.numbers import natural, setting_text
from tsbench.reporting.options import Layout
from tsbench.reporting.results import Cell, Results
from tsbench.reporting.tasks import lookback_text

LOSES, OUTDATED = "†", "‡"
_MOST_FAILURES, _MOST_PLACES = 10, 4
_ROUNDING = 1 + 1e-5  # a baseline that is run as a model differs from its reference by rounding alone


def usual_seed_count(results: Results) -> int:
    counts = results.cells.loc[~results.cells["average"], "seeds"].mode()
    return int(counts.max()) if len(counts) else 0


def marks(cell: Cell, usual_seeds: int | None, yardsticks: tuple[Metric, dict[str, str]] | None) -> str:
    """`usual_seeds` is None for an average beside its cells, which say how they were made."""
    loses = False
    if yardsticks:
        metric, columns = yardsticks
        loses = any(cell[f"mean:{metric.name}"] > cell[column] * _ROUNDING for column in columns.values())
    if usual_seeds is None:
        return LOSES * loses
    seeds = "" if cell["seeds"] == usual_seeds else f" ({cell['seeds']:.0f})"
    return LOSES * loses + OUTDATED * bool(cell["outdated"]) + seeds


def has_gains(results: Results) -> bool:
    return bool(results.shown_cells().filter(regex="^gain:").notna().any(axis=None))


def of_errors(heading: str, results: Results, spread: bool) -> list[str]:
    usual, notes = usual_seed_count(results), []
    seeds = "One seed" if usual == 1 else f"Mean{' ± standard deviation' * spread} over {usual} seeds"
    if results.cells["seeds"].nunique() > 1:
        notes.append(f"{seeds}, or as many as shown in brackets.")
    elif usual > 1:
        notes.append(f"{seeds}.")
    if has_gains(results):
        cells = results.cells
        level, is_baseline = find_baseline(cells, results.layout, setting_text(results.options.baseline))
        # In full, since the name says if it is of older code.
        names = dict.fromkeys(results.texts(cells[is_baseline], [level]))
        notes.append(f"Per cent: the gain over {' or '.join(names)}.")
    return notes + caveats(heading, results)


def caveats(heading: str, results: Results) -> list[str]:
    runs, layout = results.runs, results.layout
    notes = _protocol(results) + _losses(results) + results.notes[heading]
    if outdated := where(results, runs[runs["outdated"]]):
        notes.append(f"{OUTDATED} {outdated}: made by older model code; repeat the run with rerun=true.")
    if any(getattr(run, "pretrained", False) for run in runs["record"]):
        notes.append("A pretrained model's training data may include the benchmark.")
    scored = runs[runs["status"] == "ok"]
    if scored.drop_duplicates(contest_keys(layout)).duplicated(["table", *layout.task_levels]).any():
        levels = " and quantiles" * any(metric.name in OF_QUANTILES for metric in results.metrics)
        notes.append(f"Only runs with the same known inputs{levels} are ranked against each other.")
    if unscored := where(results, runs[runs["status"] == "val only"]):
        has_test = any(fold.test for task in runs["task"] for fold in task.folds)
        cause = "score_test=false" if has_test else "backtest.origins=0"
        notes.append(f"No test score ({cause}; see split=val) for runs of {unscored}.")
    for metric in results.metrics:
        if metric.better != "lower":
            notes.append(f"{metric.heading}: {metric.better.replace('zero', 'nearer zero')} is better.")
        stored = [metric.is_in(run.scores(results.split)) for run in scored["record"]]
        if not all(stored):
            lacking = where(results, scored[[not is_in for is_in in stored]])
            remedy = f"To add it: tsbench evaluate run=DIR metrics=[{metric.name}]"
            remedy = "It needs a run with quantiles=[...]." if metric.name in OF_QUANTILES else remedy
            notes.append(f"No current {metric.heading} is stored for {lacking}. {remedy}")
    if layout.averages_only or results.options.layout == "ranks":
        notes += _lacking(results, "missing")
    return notes + _failures(results)


def gaps(results: Results) -> list[str]:
    """For standard error: what the tables lack. A figure names its own empty cells."""
    said = []
    for heading, own in results.tables():
        notes = [note for note in results.notes[heading] if note.startswith(LEFT_OUT)]
        for status in () if results.options.figure else ("missing", "failed", "val only"):
            notes += _lacking(own, status)
        said += [f"{heading}: {note}" if len(results.notes) > 1 else note for note in notes]
    return said


def _lacking(results: Results, status: str) -> list[str]:
    cells, keys = results.by_horizon().cells, set(results.runs["key"])
    replaced = [key for key in keys if key.version and replace(key, version="") in keys]  # none will be run
    places = where(results, cells[(cells["status"] == status) & ~cells["key"].isin(replaced)])
    return [f"{status.capitalize()}: {places}."] if places else []


def where(results: Results, lines: pd.DataFrame) -> str:
    """The methods of these runs or cells, each with its places unless it is in all. Many are only counted."""
    if lines.empty:
        return ""
    places = defaultdict[str, dict[str, None]](dict)
    for method, place in _located(results, results.in_order(lines, results.layout.levels)):
        places[method][place] = None
    everywhere = len(results.runs[["table", *_sides(results.layout)[1]]].drop_duplicates())

    def listed(at: dict[str, None]) -> str:
        return ", ".join(at) if len(at) <= _MOST_PLACES else f"{len(at)} of {everywhere} places"

    return "; ".join(
        name if len(at) == everywhere else f"{name} at {listed(at)}" for name, at in places.items()
    )


def _sides(layout: Layout) -> tuple[list[str], list[str]]:
    """The levels that say who, and those that say where."""
    own_side, _ = layout.sides
    who = [level for level in own_side if level in layout.method_levels]
    return who, [level for level in layout.levels if level not in who]


def _located(results: Results, lines: pd.DataFrame) -> list[tuple[str, str]]:
    own_side, other_side = _sides(results.layout)
    named = (map(results.options.name, values, other_side) for values in lines[other_side].to_numpy())
    places = [" ".join(map(_without_commas, names)) for names in named]
    if len(other_side) > 2:  # bare values could no longer be told apart
        places = [f"({text})" for text in results.texts(lines, other_side)]
    return list(zip(results.texts(lines, own_side), places, strict=True))


def _without_commas(name: str) -> str:
    """For a list, in which "etth1, lookback 48" would read as two."""
    first, _, details = name.partition(", ")
    return f"{first} ({details})" if details else name


def _protocol(results: Results) -> list[str]:
    """Across datasets: what a table's heading would say if all datasets agreed in it."""
    if not results.layout.across_datasets:
        return []
    subjects = {
        name: name.capitalize() for name in ("features", "lookback") if name not in results.layout.levels
    }
    if results.layout.averages_only or results.options.layout == "ranks":
        subjects["horizon"] = "Over horizons"
    problem = [level for level in results.layout.task_levels if level != "horizon"]
    notes, runs = [], results.in_order(results.runs.drop_duplicates([*problem, "task"]), problem)
    labels = pd.Series([results.options.name(task.label, "dataset") for task in runs["task"]])
    in_full = pd.Series(map(_without_commas, results.texts(runs, problem)))
    for name, subject in subjects.items():
        of_tasks, owners = pd.Series([str(getattr(task, name)) for task in runs["task"]]), labels
        if name == "lookback":
            of_tasks = pd.Series([lookback_text(run.task, run.chooses_lookback) for run in runs["record"]])
        if name == "horizon":  # one dataset may have other horizons at each lookback
            own, of_dataset = (of_tasks.groupby(by).transform("nunique") for by in (in_full, labels))
            owners = labels.where((own == of_dataset).groupby(labels).transform("all"), in_full)
        datasets = defaultdict(list)
        for owner, values in of_tasks.groupby(owners, sort=False):
            datasets[", ".join(sorted(set(values), key=natural))].append(str(owner))
        parts = [f"{values} for {', '.join(names)}" for values, names in datasets.items()]
        notes.append(f"{subject} {'; '.join(parts if len(parts) > 1 else datasets)}.")
    return notes


def _losses(results: Results) -> list[str]:
    cells = results.cells[results.cells["average"] == results.layout.averages_only]
    cells = cells[
        (cells["status"] == "ok") & results.options.references & (results.options.layout != "ranks")
    ]
    metric, columns = results.yardsticks
    errors, higher = cells[f"mean:{metric.name}"], f"{LOSES} Higher {metric.heading} than"
    losers = {name: cells[errors > cells[column] * _ROUNDING] for name, column in columns.items()}
    if results.layout.is_nested:  # the list could be as long as the table
        return [f"{higher} {' or '.join(columns)}."] if any(map(len, losers.values())) else []
    return [f"{higher} {name}: {where(results, own)}." for name, own in losers.items() if len(own)]


def _failures(results: Results) -> list[str]:
    failed = results.in_order(results.runs[results.runs["status"] == "failed"], results.layout.levels)
    places = defaultdict(list)
    for (method, place), run in zip(_located(results, failed), failed["record"], strict=True):
        places[method, run.error.strip().partition("\n")[0]].append(f"{place} (seed {run.seed})")
    other_side = _sides(results.layout)[1]
    setting = f"{results.options.name(other_side[0])} " if len(other_side) == 1 else ""
    notes = [
        f"Failed: {method} at {setting}{', '.join(at)}: {reason}" for (method, reason), at in places.items()
    ]
    if (more := len(notes) - _MOST_FAILURES) > 0:
        notes[_MOST_FAILURES:] = [f"{more} more failures: see tsbench report format=json."]
    return notes
