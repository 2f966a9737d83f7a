"""Cells that are shown for orientation and never ranked: the naive forecasts, and published values."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import PurePath

import pandas as pd

from tsbench.core.task import Task
from tsbench.reporting.options import METHOD, Layout
from tsbench.reporting.published import CITATIONS, OUR_NAMES, Published, PublishedTable
from tsbench.reporting.published_file import folded
from tsbench.reporting.results import NAIVE_ERRORS, SEASONAL_NAIVE, STATUSES, Cell
from tsbench.reporting.tasks import benchmark, has_usual_split

_COMPACT = (
    "recipe=compact is not the papers' protocol: it adds a seasonal profile, and trains smaller models "
    "on another loss (half MAE, half Fourier)."
)
_FIRST_LOOKBACK = (
    "On PEMS, itransformer2024 leaves out the test windows whose inputs start before the test split."
)
_MOST_LINES = 8

Match = tuple[Cell, Published]  # a place in a table, and a value for it


def with_references(cells: pd.DataFrame, references: list[Cell]) -> pd.DataFrame:
    """They stand after all methods, in the order given."""
    if not references:
        return cells
    added = pd.DataFrame(references).astype({"status": STATUSES}).assign(average=False)
    added["position"] = len(cells) + added.groupby(["table", METHOD], sort=False).ngroup()
    return pd.concat([cells, added.filter(cells.columns)], ignore_index=True)


def places_of(cells: pd.DataFrame, layout: Layout) -> list[Cell]:
    """Where a reference can stand: on each task, and under each heading of the side without the methods."""
    own_side, other_side = layout.sides
    keys = list(dict.fromkeys(["table", *layout.task_levels, *other_side]))
    # A baseline differs between the runs of a task only with their seasonal period.
    lowest = cells.groupby(["table", *layout.task_levels])[NAIVE_ERRORS].transform("min")
    places = cells[[*keys, "task"]].join(lowest).drop_duplicates(keys)
    return places.assign(**{level: "" for level in own_side if level not in keys}).to_dict("records")


def naive_cells(places: list[Cell], shown: dict[str, list[str]]) -> list[Cell]:
    """Those with a value in any of the metrics that are `shown` in their table."""
    cells = []
    for name, columns in {"naive": {"mse": "naive_mse"}, "seasonal naive": SEASONAL_NAIVE}.items():
        for place in places:
            errors = {metric: place[column] for metric, column in columns.items()}
            errors["rmse"] = errors["mse"] ** 0.5
            if any(pd.notna(errors.get(metric)) for metric in shown[place["table"]]):
                means = {f"mean:{metric}": error for metric, error in errors.items()}
                cells.append(place | means | {METHOD: f"{name} (reference)", "status": "reference"})
    return cells


def published_cells(
    places: list[Cell], runs: pd.DataFrame, table: PublishedTable
) -> tuple[list[Cell], list[str]]:
    """Every model of `table` or, for "auto", the best fit for each of those in `runs`; and notes."""
    matches = [
        (place, score)
        for place in places
        for score in table.scores
        if score.horizon == (task := place["task"]).horizon
        if _has_features(score, task) and _is_on_data(score, task)
    ]
    if table.name == "auto":
        matches = _best_tables(matches, {run.model for run in runs["record"]})
    if not matches:
        return [], [f"No published values ({table.name}) match these runs."]
    lookbacks = {(place["task"].label, place["task"].lookback) for place in places}
    cells = {}
    for place, score in matches:
        task = place["task"]
        if score.lookback == task.lookback or (task.label, score.lookback) not in lookbacks:
            name = f"{score.model} ({'; '.join([f'published: {score.table}', *_departures(score, task)])})"
            values = {METHOD: name, "status": "published", "mean:mse": score.mse, "mean:mae": score.mae}
            cells[name, id(place)] = place | values
    notes = _notes(table, [score for _, score in matches], {run.recipe for run in runs["record"]})
    return sorted(cells.values(), key=lambda cell: cell[METHOD]), notes


def unmatched_rows(tasks: list[Task], table: PublishedTable) -> list[str]:
    """For a user's file: which of its lines stand beside no run, and why."""
    lines = defaultdict[str, list[str]](list)
    for score in table.scores:
        if lacking := _lacking(score, tasks):
            lines[lacking].append(str(score.line))
    return [
        f"{table.name}, line{'s' * (len(found) > 1)} {', '.join(found[:_MOST_LINES])}"
        f"{', ...' * (len(found) > _MOST_LINES)}: not shown, because none of these runs {lacking}."
        for lacking, found in lines.items()
    ]


def _lacking(score: Published, tasks: list[Task]) -> str | None:
    on_data = [task for task in tasks if _is_on_data(score, task)]
    if not on_data:
        return f"is on '{score.dataset}' (they are on {', '.join(dict.fromkeys(t.label for t in tasks))})"
    horizons = {task.horizon for task in on_data if _has_features(score, task)}
    if not horizons:
        return f"on {score.dataset} has features {score.features}"
    return None if score.horizon in horizons else f"on {score.dataset} has horizon {score.horizon}"


def _is_on_data(score: Published, task: Task) -> bool:
    """A benchmark's name never stands for a user's file, whose split is another."""
    if benchmark(score.dataset) or benchmark(task.dataset):
        return score.dataset == task.dataset
    if score.table in CITATIONS:  # a paper's data that only a user's config file can provide
        return score.dataset == task.dataset
    names = (task.label, PurePath(task.label).stem, task.dataset)
    return folded(PurePath(score.dataset).name) in map(folded, names)


def _has_features(score: Published, task: Task) -> bool:
    return score.features in (None, task.features)


def _notes(table: PublishedTable, scores: list[Published], recipes: Collection[str]) -> list[str]:
    if table.path:
        return [
            f"Published rows are from {table.name}, are taken as standardised errors, and are not ranked."
        ]
    notes = ["Published rows are as printed and are not ranked; some papers left out the last test batch."]
    if any(score.omission == "first lookback" for score in scores):
        notes.append(_FIRST_LOOKBACK)
    if "compact" in recipes:
        notes.append(_COMPACT)
    return notes + [f"{name}: {CITATIONS[name]}." for name in dict.fromkeys(score.table for score in scores)]


def _best_tables(matches: list[Match], ours: Collection[str]) -> list[Match]:
    by_model: dict[str, dict[str, list[Match]]] = defaultdict(lambda: defaultdict(list))
    for place, score in matches:
        if OUR_NAMES.get(score.model, score.model) in ours:
            by_model[score.model][score.table].append((place, score))

    def merit(found: list[Match]) -> tuple[int, ...]:
        first = found[0][1]
        same_lookback = sum(score.lookback == place["task"].lookback for place, score in found)
        own_paper = first.table.startswith(first.model.partition("_")[0])
        return (same_lookback, len(found), own_paper, -list(CITATIONS).index(first.table))

    return [match for tables in by_model.values() for match in max(tables.values(), key=merit)]


def _departures(score: Published, task: Task) -> list[str]:
    """How the paper's protocol differs from ours."""
    departures = ["all training rows"] if task.train_fraction < 1 else []
    departures += ["clean inputs"] if task.noise or task.mask else []
    departures += ["every window"] if task.test_stride > 1 else []
    if score.lookback != task.lookback and score.model != "repeat":
        departures.append(f"lookback {score.lookback or 'not stated'}")
    if not (official := benchmark(task.dataset)):
        return departures  # nothing is known of the split and the columns behind a user's own values
    if official.get("_fingerprint_", task.fingerprint) != task.fingerprint:
        departures.append("other values")
    if not has_usual_split(task):
        departures.append("other split")
    _, channels = official["shape"]
    last_column = ("OT" if official.get("layout", "dated") == "dated" else str(channels - 1),)
    same_columns = len(task.targets) == channels if task.features == "M" else task.targets == last_column
    if not same_columns:
        departures.append("other columns")
    return departures
