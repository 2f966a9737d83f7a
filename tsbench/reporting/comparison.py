"""The tables of errors and of cost."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import pandas as pd

from tsbench.reporting import footnotes
from tsbench.reporting.numbers import count, number
from tsbench.reporting.options import METHOD
from tsbench.reporting.pivot import UNDEFINED, Entries, Place, absent, pivot, titled
from tsbench.reporting.results import Cell, Results
from tsbench.reporting.table import Entry, Table

_COSTS: dict[str, tuple[str, Callable[[float], str]]] = {  # each one's heading, and how it is written
    "parameters": ("params", count),
    "train_seconds": ("train s", lambda seconds: f"{seconds:.1f}" if seconds < 100 else f"{seconds:.0f}"),
    "peak_memory_mb": ("peak MB", "{:.0f}".format),
    "step_ms": ("step ms", "{:.1f}".format),
    "inference_ms": ("infer ms", number),
    "flops": ("FLOPs", count),
}


def error_table(heading: str, results: Results) -> Table:
    options, layout = results.options, results.layout
    spread = options.layout == "separate" if options.spread is None else options.spread
    seeds = footnotes.usual_seed_count(results)
    names, yardsticks = [metric.heading for metric in results.metrics], results.yardsticks

    def entries(cell: Cell) -> Entries:
        beside_cells = cell["average"] and not layout.averages_only
        if cell["status"] in ("reference", "published"):
            found = {each.heading: _error(cell, each.name, options.digits, False) for each in results.metrics}
            return {name: entry for name, entry in found.items() if entry.text != UNDEFINED}
        if cell["status"] != "ok" and not beside_cells:
            return absent(cell, names)
        found = {each.heading: _error(cell, each.name, options.digits, spread) for each in results.metrics}
        marks = footnotes.marks(
            cell, None if beside_cells else seeds, yardsticks if options.references else None
        )
        return found | {names[0]: replace(found[names[0]], suffix=found[names[0]].suffix + marks)}

    wins = _wins(results)
    table = pivot(results, titled(results, heading, _subject(results)), entries, wins)
    table.footnotes = footnotes.of_errors(heading, results, spread)
    if wins and layout.is_nested:
        table.footnotes = [_wins_note(results, wins), *table.footnotes]
    if results.shown_cells()[[f"rank:{each.name}" for each in results.metrics]].notna().any(axis=None):
        tasks, line = layout.shown(layout.task_levels), "column" if METHOD in layout.rows else "row"
        by_line = set(tasks) == set(layout.shown(layout.sides[1]))
        table.best = f"best of {'the table' if not tasks else f'its {line}' if by_line else 'its task'}"
    return table


def cost_tables(heading: str, results: Results) -> list[Table]:
    asked = results.options.cost
    results = results if results.layout.averages_only else results.by_horizon()
    subjects = {"cost": asked} if isinstance(asked, list) else {"cost": [*_COSTS][:3], "speed": [*_COSTS][3:]}
    return [_cost_table(titled(results, heading, name), results, costs) for name, costs in subjects.items()]


def _cost_table(title: str, results: Results, costs: Sequence[str]) -> Table:
    def entries(cell: Cell) -> Entries:
        found = {
            heading: Entry(UNDEFINED if pd.isna(cell[cost]) else write(cell[cost]))
            for cost, (heading, write) in zip(costs, map(_COSTS.__getitem__, costs), strict=True)
        }
        return found if cell["status"] == "ok" else absent(cell, list(found))

    over = "seeds and horizons" if results.layout.averages_only else "seeds"
    notes = [f"Means over {over}."]
    if set(costs) - {"parameters", "flops"}:
        notes.append("Measured costs compare only between runs on the same hardware.")
    if by_window := [_COSTS[cost][0] for cost in costs if cost in ("inference_ms", "flops")]:
        notes.append(f"For one window: {', '.join(by_window)}.")
    table = pivot(results, title, entries)
    if any(Entry(UNDEFINED) in line for line in table.body):
        notes.append(f"{UNDEFINED}: not stored.")
    return replace(table, footnotes=notes)


def _subject(results: Results) -> str:
    standardised = [metric.heading for metric in results.metrics if metric.standardised]
    scale = f"{', '.join(standardised)} standardised" if standardised else "in original units"
    if len(standardised) == len(results.metrics):
        scale = "standardised"
    options, mean = results.options, "average " * results.layout.averages_only
    varied = [name for name in options.rows + options.columns if name not in ("model", "dataset", "horizon")]
    by = f" by {' and '.join(map(options.name, varied))}" if varied else ""
    return f"{mean}{results.errors}{by}, {scale}{', with gains' * footnotes.has_gains(results)}"


def _error(cell: Cell, metric: str, digits: int | None, spread: bool) -> Entry:
    mean, std, gain = cell[f"mean:{metric}"], cell[f"std:{metric}"], cell.get(f"gain:{metric}", math.nan)
    if pd.isna(mean):
        return Entry(UNDEFINED)
    suffix = f"±{number(std, mean, digits)}" if spread and math.isfinite(std) else ""
    suffix += f" ({gain:+.1%})" if math.isfinite(gain) else ""
    return Entry(number(mean, digits=digits), suffix, cell[f"rank:{metric}"])


def _wins(results: Results) -> dict[Place, Entries]:
    """First places. Across datasets, a method that was ranked less often than others shows how often."""
    layout, cells = results.layout, results.cells
    own_side, other_side = map(layout.shown, layout.sides)
    cells = cells[(cells["average"] == layout.averages_only) & (cells["status"] < "reference")]
    ranks = {metric.heading: cells[f"rank:{metric.name}"] for metric in results.metrics}
    tasks = cells.loc[cells["status"] == "ok", [level for level in other_side if level in layout.task_levels]]
    if tasks.empty or len(tasks.drop_duplicates()) < 2 or pd.DataFrame(ranks).isna().all(axis=None):
        return {}
    places = cells[own_side].apply(tuple, axis=1)
    firsts, chances = (
        pd.DataFrame(ranks).eq(1).groupby(places).sum(),
        pd.DataFrame(ranks).groupby(places).count(),
    )
    if METHOD in layout.rows:
        firsts, chances = firsts.sum(axis=1).to_frame("wins"), chances.sum(axis=1).to_frame("wins")
    unequal = layout.is_nested and (chances.nunique() > 1).any()
    texts = firsts.map(str) + chances.map("/{}".format if unequal else lambda _: "")
    return {
        place: dict(zip(texts.columns, map(Entry, line), strict=True)) for place, *line in texts.itertuples()
    }


def _wins_note(results: Results, wins: dict[Place, Entries]) -> str:
    counted = "averages" if results.layout.averages_only else "cells other than averages"
    out_of = any("/" in entry.text for entries in wins.values() for entry in entries.values())
    return f"Wins: first places among the {counted}{', out of those ranked' if out_of else ''}."
