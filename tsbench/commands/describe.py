"""`tsbench describe`: what a dataset looks like, before any model is trained on it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from tsbench.config.invocation import Invocation
from tsbench.core.panel import Panel
from tsbench.core.task import find_borders
from tsbench.data.reading import fill_from_past
from tsbench.data.reading.options import Names, as_list
from tsbench.data.summary import ADF_CRITICAL, SPLITS, Extent, Summary, columns_of, summarise, wavelet_bands
from tsbench.errors import counted, import_extra, listed
from tsbench.reporting.figures import check_picture, save_picture
from tsbench.reporting.output import deliver
from tsbench.runs.datasets import Datasets

TAKES_MORE = ("dataset", "data_dir")
_MOST_COLUMNS = 30


@dataclass
class Options:
    """conf/describe.yaml holds the defaults and says what each option means."""

    format: Literal["table", "json"]
    plot: str | None


def main(invocation: Invocation) -> list[str]:
    """Returns the text of each dataset."""
    options = invocation.options(Options, takes_more=TAKES_MORE)
    texts = []
    for config in invocation.run_configs():
        if invocation.shown(config):
            continue
        panel, data = Datasets(invocation.frame).panel(config), config.data
        known = _columns_named(panel, data.known, "dataset.known")
        measured = [values for name, values in columns_of(panel).items() if name not in known]
        rows = max((start + _rows_to_last_value(values) for start, values in measured), default=0)
        target = (
            None if data.target is None else list(_columns_named(panel, data.target, "dataset.target"))[-1]
        )
        borders = find_borders(rows, panel.borders, data.split)
        texts.append(describe(panel, borders, format=options.format, plot=options.plot, column=target))
        if invocation.prints:
            deliver(texts[-1] + "\n", None)
    return texts


def _columns_named(panel: Panel, names: Names, setting: str) -> dict[str, None]:
    """The block's columns that `names` stand for: themselves, or a column of every series."""
    if not as_list(names):
        return {}
    present = columns_of(panel)
    shared = [name for name in as_list(names) if name in panel.columns]
    own = [name for name in as_list(names) if name not in shared]
    panel.columns_named([name for name in own if name not in present], setting)  # refuses these
    return dict.fromkeys(name for name in (*panel.names_in_block(shared), *own) if name in present)


def _rows_to_last_value(values: np.ndarray) -> int:
    return int(np.flatnonzero(~np.isnan(values)).max(initial=-1)) + 1


def describe(
    panel: Panel,
    borders: tuple[int, int, int],
    *,
    format: Literal["table", "json"],
    plot: str | None,
    column: str | None = None,
) -> str:
    """The text to print. `plot` is a picture of `column`, by default the last one."""
    if picture := check_picture(plot):
        _draw(panel, borders, column or list(columns_of(panel))[-1], picture)
    summary = summarise(panel, borders)
    if format == "json":
        return json.dumps(asdict(summary), indent=2, allow_nan=False)
    return "\n".join([*_overview(summary), "", *_column_table(summary)])


def _overview(summary: Summary) -> list[str]:
    gappy = {name: count for name, count in summary.missing.items() if count}
    lengths = [span.rows for span in summary.series.values()]
    share = sum(gappy.values()) / (np.mean(lengths or summary.rows) * len(summary.columns))
    periods = [f"{period.steps:g} steps ({period.share:.1%})" for period in summary.periods]
    facts = {
        "dataset": summary.dataset,
        "shape": f"{counted(summary.rows, 'row')} x {counted(len(summary.columns), 'column')}",
        **({"series": f"{len(lengths):,} of {min(lengths):,} to {max(lengths):,} rows"} if lengths else {}),
        "step": summary.step,
        "all": _span(Extent(summary.rows, summary.first, summary.last)),
        **{name: _span(span) for name, span in summary.splits.items()},
        "missing": f"{counted(sum(gappy.values()), 'cell')} ({share:.1%}) in {listed(gappy, 8, quoted=False)}"
        if gappy
        else "none",
        "constant": listed(summary.constant, 8, quoted=False) or "none",
        "periods": f"{', '.join(periods)} of the variance" if periods else "none stands out",
        "stationarity": _stationarity(summary),
    }
    return [f"{name:<14}{fact}" for name, fact in facts.items()]


def _span(span: Extent) -> str:
    times = f"  {span.first} to {span.last}".replace("T", " ") if span.first else ""
    return f"{span.rows:>7,} rows{times}"


def _stationarity(summary: Summary) -> str:
    if summary.adf_median is None:
        return "not measurable (too few rows, or no noise)"
    measured = [figure for figure in summary.adf.values() if figure is not None]
    passing = sum(figure < ADF_CRITICAL for figure in measured)
    return (
        f"median ADF {summary.adf_median:.2f}; {passing} of {counted(len(measured), 'column')} "
        f"below {ADF_CRITICAL} (stationary at the 5% level)"
    )


def _column_table(summary: Summary) -> list[str]:
    def cells(name: str) -> list[str]:
        figures = (summary.mean[name], summary.std[name], summary.min[name], summary.max[name])
        adf = summary.adf[name]
        return [
            name,
            *("-" if figure is None else f"{figure:.6g}" for figure in figures),
            f"{summary.missing[name]:,}",
            "-" if adf is None else f"{adf:.2f}",
        ]

    hidden = max(len(summary.columns) - _MOST_COLUMNS, 0)
    shown = [*summary.columns[: _MOST_COLUMNS - 1], summary.columns[-1]] if hidden else summary.columns
    rows = [["column", "mean", "std", "min", "max", "missing", "ADF"], *map(cells, shown)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
    if hidden:
        lines.insert(-1, f"... {hidden:,} more; format=json lists all")
    return lines


def _draw(panel: Panel, borders: tuple[int, int, int], column: str, path: Path) -> None:
    figures = import_extra("matplotlib.figure", "plot")
    first_step, own = columns_of(panel)[column]
    rows = int(panel.series.ends.max()) if panel.series else len(own)
    values = np.full(rows if panel.times is None else len(panel.times), np.nan)
    values[first_step : first_step + len(own)] = own
    when = np.arange(len(values)) if panel.times is None else panel.times.tz_localize(None).to_numpy()
    start = int(np.argmax(~np.isnan(values)))
    filled = fill_from_past(own[start - first_step :])
    bands = wavelet_bands(filled)

    figure = figures.Figure(figsize=(12, 2.5 + 0.85 * len(bands)), layout="constrained")
    top, *lower = figure.subplots(
        1 + len(bands), sharex=True, squeeze=False, height_ratios=[2.5] + [1] * len(bands)
    )[:, 0]
    top.plot(when, values, color="black", linewidth=0.5)
    top.set_title(f"{panel.label}: {column}, and its wavelet bands (step: {panel.step})", parse_math=False)
    for name, first, stop, colour in zip(SPLITS, (0, *borders), borders, ("C0", "C1", "C2"), strict=False):
        if stop > first:
            top.axvspan(when[first], when[stop - 1], color=colour, alpha=0.12, linewidth=0, label=name)
    top.legend(loc="upper right", ncols=3, fontsize="small")
    top.margins(x=0)
    variance = sum(band.var() for band in bands.values()) or 1.0
    for axes, (name, band) in zip(lower, bands.items(), strict=True):
        axes.plot(when[start : start + len(band)], band, linewidth=0.5)
        axes.margins(x=0)
        caption = f"{name} steps\n{band.var() / variance:.0%} of variance"
        axes.set_ylabel(caption, rotation=0, ha="right", va="center", fontsize="small")
    figure.align_ylabels()
    save_picture(figure, path)
