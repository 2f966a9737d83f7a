"""The published values that belong beside a block of our own, labelled where the protocol differs."""

from collections import defaultdict
from dataclasses import dataclass, field

from tsbench.reporting.comparison import Reference
from tsbench.reporting.grid import Block
from tsbench.reporting.published import CITATIONS, Published, citation, published_scores
from tsbench.reporting.tasks import Task

# The channels of each benchmark, and the rows at which the papers end training, validation and test.
OFFICIAL = {
    "etth1": (7, (8640, 11520, 14400)),
    "etth2": (7, (8640, 11520, 14400)),
    "ettm1": (7, (34560, 46080, 57600)),
    "ettm2": (7, (34560, 46080, 57600)),
    "electricity": (321, (18412, 21044, 26304)),
    "exchange": (8, (5311, 6071, 7588)),
    "ili": (7, (676, 773, 966)),
    "traffic": (862, (12280, 14036, 17544)),
    "weather": (21, (36887, 42157, 52696)),
}
_OUR_NAMES = {"repeat": "naive"}

Match = tuple[int, Published]  # a column of the block, and a value for it


@dataclass
class Beside:
    references: list[Reference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def published_beside(block: Block, table: str) -> Beside:
    """Every model of the named table or, for "auto", the best-fitting table for each of the block's."""
    if block.split != "test":
        return Beside(notes=["Published values are test errors, and are not shown beside validation errors."])
    by_task = defaultdict(list)
    for score in published_scores():
        if table in ("auto", score.table):
            by_task[score.dataset, score.features, score.horizon].append(score)
    matches = [
        (index, score)
        for index, (_, task) in enumerate(block.columns)
        for score in by_task[task.dataset, task.features, task.horizon]
    ]
    if table == "auto":
        matches = _best_tables(block, matches)
    if not matches:
        return Beside(notes=[f"No published values ({table}) match these runs."])

    references: dict[str, Reference] = {}
    for index, score in matches:
        task = block.columns[index].task
        if _has_own_column(block, score, task):
            continue
        label = f"{score.model} ({'; '.join([f'published: {score.table}', *_departures(score, task)])})"
        reference = references.setdefault(label, Reference(label, [{} for _ in block.columns]))
        reference.values[index] = {"mse": score.mse, "mae": score.mae}
    sources = [f"{name}: {citation(name)}." for name in dict.fromkeys(score.table for _, score in matches)]
    caution = "Published rows are as printed and are not ranked; some papers left out the last test batch."
    return Beside([references[label] for label in sorted(references)], [caution, *sources])


def _has_own_column(block: Block, score: Published, task: Task) -> bool:
    """Whether the block pivots on lookback and has the paper's own in another column."""
    if score.lookback is None or score.lookback == task.lookback:
        return False
    return any(column.task == task._replace(lookback=score.lookback) for column in block.columns)


def _best_tables(block: Block, matches: list[Match]) -> list[Match]:
    ours = {run.model for _, _, group in block.cells() for run in group.records}
    by_model: dict[str, dict[str, list[Match]]] = defaultdict(lambda: defaultdict(list))
    for index, score in matches:
        if _OUR_NAMES.get(score.model, score.model) in ours:
            by_model[score.model][score.table].append((index, score))

    def merit(found: list[Match]) -> tuple[int, ...]:
        first = found[0][1]
        same_lookback = sum(score.lookback == block.columns[index].task.lookback for index, score in found)
        own_paper = first.table.startswith(first.model.partition("_")[0])
        return (same_lookback, len(found), own_paper, -list(CITATIONS).index(first.table))

    return [match for tables in by_model.values() for match in max(tables.values(), key=merit)]


def _departures(score: Published, task: Task) -> list[str]:
    """How the paper's protocol differs from that of our column."""
    channels, borders = OFFICIAL.get(task.dataset, (0, ()))
    departures = []
    if score.lookback != task.lookback and score.model != "repeat":
        departures.append(f"lookback {score.lookback or 'not stated'}")
    if task.borders != borders:
        departures.append("other split")
    same_columns = task.targets == ("OT",) if task.features == "S" else len(task.targets) == channels
    if not same_columns or task.columns != task.targets:
        departures.append("other columns")
    return departures
