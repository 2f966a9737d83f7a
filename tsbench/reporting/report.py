"""From stored runs and options to the tables, the page or the figure."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from tsbench.conf import BUILT_IN, read_yaml
from tsbench.core.metrics import Metric, metrics_in
from tsbench.core.result import Runs
from tsbench.core.task import Split
from tsbench.errors import UserError
from tsbench.progress import say
from tsbench.reporting import cells, export, references
from tsbench.reporting.charts import WINDOWS, Charts
from tsbench.reporting.comparison import cost_tables, error_table
from tsbench.reporting.figures import Picture, without_markup
from tsbench.reporting.numbers import setting_text
from tsbench.reporting.options import METHOD, Options, layout_of
from tsbench.reporting.published import PublishedTable
from tsbench.reporting.render import page, render
from tsbench.reporting.results import Results, run_table, shown_metrics
from tsbench.reporting.standings import standings_table
from tsbench.reporting.table import Table
from tsbench.reporting.versions import Versions

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def usual_split(runs: Runs) -> Split:
    """Test, unless every finished run has score_test=false."""
    return "val" if runs.results and all(run.test is None for run in runs.results.values()) else "test"


def metrics_of(runs: Runs) -> dict[str, Metric]:
    return metrics_in(scores for run in runs.results.values() for scores in (run.val, run.test) if scores)


def results_of(
    runs: Runs, stored: Runs, options: Options, published: PublishedTable | None = None
) -> Results:
    """`runs` are those chosen. All `stored` ones say which version of the code is the newest."""
    layout, known = layout_of(options), metrics_of(runs)
    split = usual_split(runs) if options.split == "auto" else options.split
    shown = [known[name] for name in shown_metrics(runs.records.values(), options)]
    needed = list(dict.fromkeys([*shown, known["mse"], known["mae"]]))
    lines, notes = run_table(runs, options, layout, split, needed, Versions(stored.records.values()))
    frame = cells.cells_of(lines, layout)

    places = references.places_of(frame, layout)
    by_table = {
        str(heading): shown_metrics(own, options) for heading, own in lines.groupby("table")["record"]
    }
    added = references.naive_cells(places, by_table) if options.references else []
    for heading, own in lines.groupby("table") if published else ():
        if published and split == "test":
            values, remarks = references.published_cells(
                [p for p in places if p["table"] == heading], own, published
            )
        else:
            values, remarks = (
                [],
                ["Published values are test errors, and are not shown beside validation errors."],
            )
        added += values
        notes[str(heading)] += remarks
    frame = cells.with_averages(references.with_references(frame, added), lines, layout)
    frame = cells.with_ranks(frame, layout, needed)
    if options.baseline is not None:
        frame = cells.with_gains(frame, layout, shown, setting_text(options.baseline))
    return Results(options, layout, split, shown, lines, frame, notes)


def make(results: Results, charts: Charts, unread: list[str], on_screen: bool) -> "str | Figure":
    """`unread` has a message for each record that could not be read."""
    options, damaged = results.options, charts.files.damaged
    if options.figure:
        return without_markup(_figure(charts, options), options.marked_up)
    match options.written_as:
        case "json":
            return export.as_json(results, [*unread, *damaged.values()])
        case "csv":
            return export.as_csv(results)
        case "html":
            sections: list[Table | Picture] = []
            for heading, own in results.tables():
                sections += tables_of(heading, own)
                sections += _pictures(replace(charts, results=own, width="screen"))
            return page("tsbench report", sections, [*unread, *damaged.values()])
        case format:
            tables = [table for heading, own in results.tables() for table in tables_of(heading, own)]
            on_screen = on_screen and not options.out
            return render(
                tables, format, on_screen, options.marked_up, label=options.label, width=options.width
            )


def tables_of(heading: str, results: Results) -> list[Table]:
    options = results.options
    tables = [(standings_table if options.layout == "ranks" else error_table)(heading, results)]
    if options.caption:
        several = len(results.notes) > 1 and heading
        tables[0].title = (
            f"{options.caption} ({results.options.name(heading)})" if several else options.caption
        )
        if results.split == "val":  # the title no longer says so
            tables[0].footnotes = ["Validation errors.", *tables[0].footnotes]
    if options.significance:
        from tsbench.reporting.significance import significance_table

        tables.append(significance_table(heading, results))
    tables += cost_tables(heading, results) if options.cost else []
    return tables if options.footnotes else [replace(table, footnotes=(), best="") for table in tables]


def summary(
    runs: Runs, split: Literal["auto", "val", "test"], metrics: Sequence[str] = ("mse", "mae")
) -> str:
    """The models-by-horizons table for standard output, without a final newline."""
    if not runs.records:
        return "\n".join(["No runs to show.", *runs.damaged])
    known = [name for name in metrics if name in metrics_of(runs)]  # a user's is not, if every run has failed
    options = replace(Options(**read_yaml(BUILT_IN / "report.yaml")), split=split, metrics=known or ["mse"])
    tables = [error_table(*each) for each in results_of(runs, runs, options).tables()]
    return "\n".join([render(tables, on_screen=True).rstrip("\n"), *runs.damaged])


def _figure(charts: Charts, options: Options) -> "Figure":
    if not (charts.results.runs["status"] == "ok").any():
        raise UserError("None of these runs has a score, so there is nothing to draw.")
    match options.figure:
        case "cost":
            picture = charts.cost(options.cost[0] if isinstance(options.cost, list) else "train_seconds")
        case "learning":
            picture = charts.learning()
        case "ranks":
            picture = charts.ranks()
        case "forecast":
            picture = charts.forecasts(["middle" if options.window is None else options.window])
        case setting:
            picture = charts.errors(str(setting))
    if picture.figure is None:
        raise UserError(" ".join(["There is nothing to draw.", *picture.footnotes]))
    for note in picture.footnotes:
        say(note)
    return picture.figure


def _pictures(charts: Charts) -> list[Picture]:
    results, options = charts.results, charts.results.options
    if not (results.runs["status"] == "ok").any():
        return []
    settings = [level for level in results.layout.levels if level != METHOD]
    along = next((level for level in settings[::-1] if level not in ("dataset", "horizon")), settings[-1])
    costs = options.cost if isinstance(options.cost, list) else ["train_seconds", "parameters"]
    ranks = [charts.ranks()] if results.layout.across_datasets else []
    forecasts = charts.forecasts(WINDOWS if options.window is None else [options.window], most=3)
    return [charts.errors(along), *ranks, *map(charts.cost, costs), charts.learning(), forecasts]
