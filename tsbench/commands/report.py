"""`tsbench report`: compare stored runs."""

import sys
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

from tsbench.errors import UserError
from tsbench.reporting.comparison import comparison_table
from tsbench.reporting.grid import arrange, choose_split
from tsbench.reporting.metrics import Metric
from tsbench.reporting.render import render
from tsbench.reporting.selection import check_setting, select
from tsbench.reporting.terminal import PLAIN, stdout_screen
from tsbench.store.atomic import write_text
from tsbench.store.records import find_runs


@dataclass
class Options:
    """conf/report.yaml holds the defaults and says what each option means."""

    output_dir: str
    format: Literal["table", "markdown", "csv", "json", "latex", "html"]
    out: str | None
    split: Literal["auto", "val", "test"]
    metrics: list[Metric]
    columns: str
    published: str | None
    cost: bool
    significance: bool


def run(options: Options, where: dict[str, list[object]]) -> int:
    if options.format == "json" or options.published or options.cost or options.significance:
        raise UserError("format=json, published, cost and significance are not built yet.")
    runs = find_runs(Path(options.output_dir).expanduser())
    for message in runs.damaged:
        print(message, file=sys.stderr)
    if not runs.results and not runs.failures:
        raise UserError(f"There are no runs below {options.output_dir}. Train one, or set output_dir.")
    runs = select(runs, where, [field.name for field in fields(Options)])
    check_setting(runs, options.columns)
    blocks = arrange(runs, choose_split(runs, options.split), options.columns)
    tables = [comparison_table(block, options.metrics) for block in blocks]
    text = render(tables, options.format, PLAIN if options.out else stdout_screen())
    if options.out:
        write_text(Path(options.out).expanduser(), text)
    else:
        sys.stdout.write(text)
    return 0
