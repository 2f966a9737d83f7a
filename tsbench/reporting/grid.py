"""Runs arranged in blocks of rows and columns, so that only equals are averaged or ranked."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from tsbench.reporting import rows
from tsbench.reporting.groups import Group
from tsbench.reporting.metrics import Split, scores_of, setting_text
from tsbench.reporting.tasks import Task, describe, differences, fields_set_by, task_of
from tsbench.store.code import is_outdated
from tsbench.store.records import Failure, Result, Runs

Key = TypeVar("Key", bound=Hashable)


class Column(NamedTuple):
    heading: str
    task: Task


@dataclass(eq=False)
class Row:
    label: str
    key: rows.RowKey
    pretrained: bool
    groups: list[Group | None]  # one a column; None where nothing was run


@dataclass
class Block:
    """One table. Its cells differ in task, if at all, from column to column."""

    heading: str
    split: Split
    pivot: str
    columns: list[Column]
    rows: list[Row]
    shared_variant: list[tuple[str, str]]
    split_by: set[str]  # settings outside the variants that forced rows apart
    copies: int  # records left out because another has the same settings and seed

    def cells(self) -> Iterator[tuple[Row, Column, Group]]:
        for row in self.rows:
            for column, group in zip(self.columns, row.groups, strict=True):
                if group is not None:
                    yield row, column, group

    def contests(self) -> list[list[Group]]:
        """The sets of scored cells that may be ranked against each other."""
        by_task = defaultdict(list)
        for _, _, group in self.cells():
            if group.results:
                by_task[group.task].append(group)
        return list(by_task.values())

    def baseline_mse(self, name: str) -> list[float | None]:
        """One a column. It differs between equals only with their seasonal period: the lowest is given."""
        errors = {
            cells[0].task: min(group.baseline_mse(name) for group in cells) for cells in self.contests()
        }
        return [errors.get(column.task) for column in self.columns]


class _Run(NamedTuple):
    folder: Path
    record: Result | Failure
    task: Task
    column: tuple[str, Task]


def choose_split(runs: Runs, split: Literal["auto", "val", "test"]) -> Split:
    if split != "auto":
        return split
    return "val" if runs.results and all(run.test is None for run in runs.results.values()) else "test"


def arrange(runs: Runs, split: Split, pivot: str = "horizon") -> list[Block]:
    records: dict[Path, Result | Failure] = {**runs.failures, **runs.results}
    placed = []
    for folder, record in records.items():
        task = task_of(record)
        value = record.data.label if pivot == "dataset" else record.settings.get(pivot, rows.UNSET)
        placed.append(_Run(folder, record, task, (setting_text(value), task)))
    fixed = [name for name in Task._fields if name not in fields_set_by(pivot)]
    blocks = _grouped(placed, lambda run: tuple(getattr(run.task, name) for name in fixed))
    tasks = [members[0].task for members in blocks.values()]
    return [
        _block(describe(blocks[key][0].task, fixed, tasks), blocks[key], split, pivot)
        for key in sorted(blocks)
    ]


def _block(heading: str, runs: list[_Run], split: Split, pivot: str) -> Block:
    column_keys = sorted({run.column for run in runs}, key=lambda key: (_natural(key[0]), key[1]))
    columns = []
    for value, task in column_keys:
        namesakes = [other for text, other in column_keys if text == value]
        columns.append(Column(", ".join([value, *differences(task, Task._fields, namesakes)]), task))

    by_row, split_by = _by_row(runs, pivot)
    shared = rows.shared_variant(list(by_row))
    table_rows = []
    for key in sorted(by_row, key=_row_order):
        records = [run.record for run in by_row[key]]
        cells = _grouped(by_row[key], lambda run: run.column)
        groups = [_group(cells[column], split) if column in cells else None for column in column_keys]
        table_rows.append(Row(rows.row_label(key, records, shared), key, rows.is_pretrained(records), groups))
    kept = sum(len(group.records) for row in table_rows for group in row.groups if group)
    return Block(heading, split, pivot, columns, table_rows, shared, split_by, len(runs) - kept)


def _by_row(runs: list[_Run], pivot: str) -> tuple[dict[rows.RowKey, list[_Run]], set[str]]:
    by_row: dict[rows.RowKey, list[_Run]] = defaultdict(list)
    split_by: set[str] = set()
    for key, members in _grouped(runs, lambda run: rows.row_key(run.record, pivot)).items():
        cells = _grouped(members, lambda run: run.column).values()
        differing = set().union(*(rows.differing_settings([run.record for run in cell]) for cell in cells))
        split_by |= differing
        for run in members:
            by_row[rows.with_settings(key, run.record, differing)].append(run)
    return by_row, split_by


def _group(runs: list[_Run], split: Split) -> Group:
    def merit(run: _Run) -> tuple[bool, ...]:
        record = run.record
        if isinstance(record, Failure):
            return (False,)
        return (True, scores_of(record, split) is not None, not is_outdated(record.code))

    group = Group(runs[0].task, split)
    # A copied folder is not another seed.
    for _, copies in sorted(_grouped(runs, lambda run: run.record.seed).items()):
        folder, record, *_ = max(copies, key=merit)
        if isinstance(record, Failure):
            group.failures.append(record)
        elif scores_of(record, split) is None:
            group.unscored.append(record)
        else:
            group.results[folder] = record
    return group


def _grouped(runs: Iterable[_Run], key: Callable[[_Run], Key]) -> dict[Key, list[_Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return dict(groups)


def _row_order(key: rows.RowKey) -> tuple[object, ...]:
    settings = [(name, _natural(value)) for name, value in key.variant + key.apart]
    return (key.model, key.recipe, key.tuned, key.parent, settings)


def _natural(text: str) -> tuple[int, float, str]:
    """Numbers by size, then words."""
    if re.fullmatch(r"-?\d+(\.\d+)?(e[+-]?\d+)?", text):
        return (0, float(text), text)
    return (2 if text == rows.UNSET else 1, 0, text)
