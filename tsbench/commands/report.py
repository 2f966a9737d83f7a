"""`tsbench report`: compare stored runs."""

import sys
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

from tsbench.config.invocation import Invocation
from tsbench.errors import UserError
from tsbench.reporting.charts import report_page
from tsbench.reporting.export import as_csv, as_json
from tsbench.reporting.grid import arrange, choose_split
from tsbench.reporting.metrics import HEADINGS, Metric
from tsbench.reporting.output import ReportFormat, check_destination, deliver, format_of
from tsbench.reporting.published import citation
from tsbench.reporting.references import Beside, published_beside
from tsbench.reporting.render import render
from tsbench.reporting.report import Comparison
from tsbench.reporting.score_files import ScoreFiles
from tsbench.reporting.selection import check_setting, select
from tsbench.reporting.significance import against_best
from tsbench.reporting.terminal import PLAIN, stdout_screen
from tsbench.store.records import Runs, find_runs


@dataclass
class Options:
    """conf/report.yaml holds the defaults and says what each option means."""

    output_dir: str
    format: ReportFormat | None
    out: str | None
    split: Literal["auto", "val", "test"]
    metrics: list[Metric]
    columns: str
    published: str | None
    cost: bool
    significance: bool


def main(invocation: Invocation) -> int:
    options = invocation.options(Options, takes_more=True)
    where = {choice.key: choice.listed() for choice in invocation.choices}
    return 0 if invocation.shown(options) else run(options, where)


def run(options: Options, where: dict[str, list[object]]) -> int:
    _check(options)
    out = check_destination(options.out)
    runs = _chosen_runs(options, where)
    files = ScoreFiles()
    metrics = list(dict.fromkeys(options.metrics))
    comparisons = [
        Comparison(
            block,
            metrics,
            published=published_beside(block, options.published) if options.published else Beside(),
            significance=against_best(block, metrics, files) if options.significance else [],
            with_cost=options.cost,
        )
        for block in arrange(runs, choose_split(runs, options.split), options.columns)
    ]
    text = _text(comparisons, options, runs, files)
    for message in files.damaged.values():
        print(message, file=sys.stderr)
    deliver(text, out)
    return 0


def _check(options: Options) -> None:
    if not options.metrics:
        raise UserError(f"metrics is empty. Choose from: {', '.join(HEADINGS)}.")
    if options.published and options.published != "auto":
        citation(options.published)  # refuses an unknown table


def _chosen_runs(options: Options, where: dict[str, list[object]]) -> Runs:
    runs = find_runs(Path(options.output_dir).expanduser())
    for message in runs.damaged:
        print(message, file=sys.stderr)
    if not runs.results and not runs.failures:
        raise UserError(
            f"There are no runs to report below {options.output_dir}. Train one, or set output_dir."
        )
    runs = select(runs, where, [field.name for field in fields(Options)])
    check_setting(runs, options.columns)
    if options.split == "test" and choose_split(runs, "auto") == "val":
        raise UserError("None of these runs has a test score: they ran with score_test=false. Use split=val.")
    return runs


def _text(comparisons: list[Comparison], options: Options, runs: Runs, files: ScoreFiles) -> str:
    match options.format or format_of(options.out):
        case "json":
            return as_json(comparisons, [*runs.damaged, *files.damaged.values()])
        case "csv":
            return as_csv(comparisons)
        case "html":
            return report_page(comparisons, files, runs.damaged)
        case other:
            tables = [table for comparison in comparisons for table in comparison.tables()]
            return render(tables, other, PLAIN if options.out else stdout_screen())
