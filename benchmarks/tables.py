"""Markdown tables, ready for docs/."""

import math
import statistics
from collections.abc import Sequence
from typing import Any


def show(
    title: str, header: Sequence[str], rows: Sequence[Sequence[Any]], mean_of_last: bool = False
) -> None:
    ratios = [row[-1] for row in rows if not math.isnan(row[-1])] if mean_of_last else []
    if ratios:
        rows = [*rows, ["geometric mean", *[""] * (len(header) - 2), statistics.geometric_mean(ratios)]]
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    print(f"\n{title}\n", *(f"| {' | '.join(map(_text, line))} |" for line in lines), sep="\n", flush=True)


def _text(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return ""
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
