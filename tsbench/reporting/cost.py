"""What each cell of a comparison cost to train."""

from tsbench.reporting.comparison import absent, pivot_header
from tsbench.reporting.grid import Block
from tsbench.reporting.groups import Group
from tsbench.reporting.table import Line, Table


def cost_table(block: Block) -> Table:
    names = ["params", "train s", "peak MB"]
    body = [
        [row.label, *(entry for group in row.groups for entry in _costs(group, len(names)))]
        for row in block.rows
    ]
    notes = ["Means over seeds. Time and memory compare only between runs on the same hardware."]
    return Table(f"{block.heading}: cost", pivot_header(block, names), body, notes)


def _costs(group: Group | None, width: int) -> Line:
    if group is None or not group.results:
        return absent(group, width)
    seconds = group.cost("train_seconds")
    return [
        _count(group.cost("parameters")),
        f"{seconds:.1f}" if seconds < 100 else f"{seconds:.0f}",
        f"{group.cost('peak_memory_mb'):.0f}",
    ]


def _count(parameters: float) -> str:
    for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if parameters >= size:
            return f"{parameters / size:.1f}{letter}"
    return f"{parameters:.0f}"
