"""The figures of a report. The HTML page and the figure files are drawn by the same methods."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tsbench.core.task import SPLIT_NAMES, Split
from tsbench.errors import UserError, did_you_mean
from tsbench.reporting.figures import INCHES, Picture, add_legend, filled, label, new_figure, series_style
from tsbench.reporting.footnotes import where
from tsbench.reporting.results import SEASONAL_NAIVE, Cell, Results
from tsbench.reporting.score_files import ScoreFiles
from tsbench.reporting.standings import standings

# Runs stored weights: the history, truth and forecast of a run, split, window and column, in original units.
Forecaster = Callable[[Path, Split, int, str], Sequence[np.ndarray]]
WINDOWS = ("first", "middle", "last")  # those whose forecasts are stored
COST_NAMES = {
    "train_seconds": "training seconds",
    "parameters": "parameters",
    "peak_memory_mb": "peak MB",
    "step_ms": "ms a step",
    "inference_ms": "ms a window",
    "flops": "FLOPs a window",
}
_MOST_SERIES = 10


@dataclass
class Charts:
    """Draws the results. A model's colour follows its place in `models`, whatever is filtered out."""

    results: Results
    models: list[str]
    files: ScoreFiles
    forecaster: Forecaster
    width: str | None  # a key of `INCHES`

    def errors(self, setting: str) -> Picture:
        results = self.results if setting != "horizon" else self.results.by_horizon()
        cells, notes = self._series(results, along=setting)
        panels = [(*panel, metric) for panel in _groups(cells, "panel") for metric in results.metrics]
        if not panels:
            return Picture(f"Error against {setting}", None, notes)
        figure, grid = self._figure(len(panels))
        legend = []
        for axes, (title, own, metric) in zip(grid, panels, strict=True):
            values = list(results.in_order(own, [setting])[setting].unique())
            for name, series in _groups(own, "series"):
                points = series.set_index(setting).reindex(values)  # a line breaks where a cell is missing
                spreads = None if results.options.spread is False else points[f"std:{metric.name}"].fillna(0)
                style = series["style"].iloc[0]
                bars = axes.errorbar(range(len(values)), points[f"mean:{metric.name}"], spreads, **style)
                legend.append((name, bars[0]))
            column = SEASONAL_NAIVE.get(metric.name)
            if column and results.options.references and own[column].notna().any():
                floor = own.groupby(setting)[column].min()[values].to_numpy()
                legend.append(("seasonal naive", axes.plot(floor, "k_:", lw=1)[0]))
            names = [filled(results.options.name(value, setting), 18) for value in values]
            slanted = {"rotation": 35, "ha": "right"} if len("".join(names)) > 18 else {}
            axes.set_xticks(range(len(values)), names, **slanted)
            label(axes, title, results.options.name(setting), self._measure(metric.heading))
        add_legend(figure, legend)
        return Picture(f"Error against {setting}", figure, notes)

    def cost(self, cost: str) -> Picture:
        metric = self.results.metrics[0]
        title = f"{metric.heading} against {COST_NAMES[cost]}"
        cells, notes = self._series(self.results)
        cells = cells[cells["status"] == "ok"]
        if lacking := list(cells.loc[cells[cost].isna(), "series"].unique()):
            notes.append(f"No {cost} is stored for some runs of {', '.join(lacking)}.")
        if (cells := cells.dropna(subset=cost)).empty:
            return Picture(title, None, notes)
        figure, grid = self._figure(cells["panel"].nunique())
        legend = []
        for axes, (panel, own) in zip(grid, _groups(cells, "panel"), strict=True):
            for cell in own.to_dict("records"):
                style = cell["style"] | {"ms": 5, "ls": "none", "clip_on": False}
                legend.append(
                    (cell["series"], axes.plot(cell[cost], cell[f"mean:{metric.name}"], **style)[0])
                )
            _in_decades(axes, own[cost])
            axes.margins(y=0.1)
            label(axes, panel, COST_NAMES[cost], self._measure(metric.heading))
        add_legend(figure, legend)
        return Picture(title, figure, notes)

    def learning(self) -> Picture:
        cells, notes = self._series(self.results.by_horizon())
        cells = cells[[bool(getattr(run, "history", None)) for run in cells["record"]]]
        if cells.empty:
            return Picture("Learning curves", None, ["None of these models trains by epochs."])
        figure, grid = self._figure(cells["panel"].nunique())
        legend = []
        for axes, (panel, own) in zip(grid, _groups(cells, "panel"), strict=True):
            for cell in own.to_dict("records"):
                epochs, style = pd.DataFrame(map(vars, cell["record"].history)), cell["style"]
                legend.append(
                    (cell["series"], axes.plot(epochs.epoch, epochs.val_mse, **style | {"ls": "-"})[0])
                )
                axes.plot(epochs.epoch, epochs.train_loss, ".--", color=style["color"], lw=0.8, ms=2)
            axes.locator_params(axis="x", integer=True, min_n_ticks=1)
            label(axes, panel, "epoch", "loss")
        legend.append(("validation MSE", grid[0].plot([], "k-", lw=1.1)[0]))
        legend.append(("training loss", grid[0].plot([], "k--", lw=0.8)[0]))
        add_legend(figure, legend)
        return Picture("Learning curves", figure, ["The lowest seed of each cell.", *notes])

    def ranks(self) -> Picture:
        metric = self.results.metrics[0]
        rank = f"{metric.name}_mean_rank"
        frame = pd.concat([standings(own) for _, own in self.results.tables()]).dropna(subset=rank)
        if frame.empty:
            return Picture(
                "Mean ranks", None, ["Ranks need two or more models, and a task that all of them have."]
            )
        panels = _groups(frame, ["table", "inputs"])
        figure, grid = new_figure(
            len(panels), 1, INCHES["page" if self.width in ("page", "screen") else "column"]
        )
        figure.set_figheight(0.17 * len(frame) + 0.6 * len(panels))
        for axes, ((heading, _), own) in zip(grid, panels, strict=True):
            bars = axes.barh(range(len(own)), own[rank], 0.7, color=[s["color"] for s in self._styles(own)])
            axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=7)
            axes.set_yticks(range(len(own)), [filled(name, 30) for name in own["row"]])
            axes.set(xlim=(0, len(own) + 0.7), ylim=(len(own) - 0.5, -0.5), axisbelow=True)
            axes.locator_params(axis="x", integer=True, nbins=10)
            over = f"{own['common_tasks'].iloc[0]:.0f} tasks that all have"
            label(
                axes,
                self.results.options.name(heading) if len(panels) > 1 else "",
                f"rank by {metric.heading}, over {over}",
            )
        return Picture("Mean ranks", figure)

    def forecasts(self, windows: Sequence[str | int], most: int = _MOST_SERIES) -> Picture:
        panels, notes = list(self._forecasts(windows, most)), self._series(self.results.by_horizon())[1]
        if not panels:
            reason = "No stored forecasts could be read."
            if not self.files.damaged:
                reason = "The last series has no forecast there. Name another with column=."
            return Picture("Forecasts against truth", None, [reason])
        figure, grid = self._figure(len(panels), across=3 if len(windows) == 3 else 0)
        legend = []
        for axes, (title, column, found) in zip(grid, panels, strict=True):
            history, truth, _ = found[0][1]
            gap = [np.nan] * found[0][0]["record"].settings.get("backtest.gap", 0)
            steps = np.arange(1 - len(history), len(gap) + len(truth) + 1)
            axes.axvspan(steps[0], 0, color="0.94")
            legend.append(("truth", axes.plot(steps, [*history, *gap, *truth], "k", lw=0.7)[0]))
            for cell, (_, _, forecast) in reversed(found):  # the best on top
                style = cell["style"] | {"markevery": max(1, len(truth) // 4), "lw": 0.9, "ms": 3}
                legend.append((cell["series"], axes.plot(steps[-len(truth) :], forecast, **style)[0]))
            label(axes, title, "steps ahead", self.results.options.name(column))
        add_legend(figure, legend)
        note = f"In original units; at most the {most} best by MSE, each at its lowest seed."
        return Picture("Forecasts against truth", figure, [note, *notes])

    def _forecasts(self, windows: Sequence[str | int], most: int) -> Iterator[tuple[str, str, list]]:
        """For each panel: its title, its column, and the cells with their arrays."""
        cells, _ = self._series(self.results.by_horizon())
        for panel, own in _groups(cells[cells["status"] == "ok"], "panel"):
            best = own.nsmallest(most, "mean:mse").to_dict("records")
            targets = best[0]["task"].targets
            column = self.results.options.column or targets[-1]
            if column not in targets:
                raise UserError(f"{panel} has no target '{column}'. {did_you_mean(column, targets)}")
            for window in windows:
                found = [(cell, arrays) for cell in best if (arrays := self._forecast(cell, window, column))]
                place = f"{window} window" if window in WINDOWS else f"window {window}"
                yield from [(f"{panel}, {place}", column, found)] if found else []

    def _forecast(self, cell: Cell, window: str | int, column: str) -> Sequence[np.ndarray]:
        task, split, folder = cell["task"], self.results.split, cell["folders"][0]
        count = cell["record"].scores(split).windows
        stored = [0, count // 2, count - 1]
        index = window if isinstance(window, int) else stored[WINDOWS.index(window)]
        if index >= count:
            raise UserError(f"window={index}: {cell['panel']} has the windows 0 to {count - 1}.")
        if index not in stored or column != task.targets[-1]:
            return self.forecaster(folder, split, index, column)
        lengths = {"history": cell["record"].lookback, "truth": task.horizon, "forecast": task.horizon}
        shapes = {f"{split}_example_{name}": (len(stored), length) for name, length in lengths.items()}
        arrays = [array[stored.index(index)] for array in self.files.read(folder, shapes) or []]
        return [] if arrays and np.isnan(arrays[-1]).all() else arrays  # the series has no window there

    def _series(self, results: Results, along: str = "") -> tuple[pd.DataFrame, list[str]]:
        """The cells to draw, with `panel` for their task, and `series` and `style` for their method."""
        layout, cells = results.layout, results.cells
        cells = cells[(cells["average"] == layout.averages_only) & (cells["status"] < "reference")]
        tasks = [level for level in layout.shown(layout.task_levels) if level != along]
        methods = [level for level in layout.method_levels if level != along]
        cells = results.in_order(cells, [*tasks, *methods])
        with_heading = cells["table"].nunique() > 1 or not tasks
        headings = [results.options.name(heading) if with_heading else "" for heading in cells["table"]]
        titles = zip(results.texts(cells, tasks), headings, strict=True)
        cells["panel"] = [", ".join(filter(None, parts)) for parts in titles]
        cells["series"] = results.texts(cells, methods)
        scored = results.in_order(cells[cells["status"] == "ok"], methods)
        ranks = scored["rank:mse"].fillna(1).groupby(scored["series"]).mean()
        drawn = scored[scored["series"].isin(ranks.nsmallest(_MOST_SERIES).index)].drop_duplicates("series")
        cells["style"] = cells["series"].map(dict(zip(drawn["series"], self._styles(drawn), strict=True)))
        notes = (
            [f"Only the {_MOST_SERIES} best ranked by MSE are drawn."] if len(ranks) > _MOST_SERIES else []
        )
        if gaps := where(results, cells[cells["status"] != "ok"]):
            notes.append(f"No score to draw for {gaps}.")
        return cells.dropna(subset="style"), notes

    def _styles(self, methods: pd.DataFrame) -> list[dict[str, Any]]:
        models = methods["record"].map(lambda run: self.models.index(run.model))
        return list(map(series_style, models, models.groupby(models.to_numpy()).cumcount()))

    def _figure(self, panels: int, across: int = 0) -> tuple[Any, list[Any]]:
        width = self.width or ("column" if panels <= 6 else "page")
        across = across or (2 if width == "column" else 4)
        return new_figure(panels, across, INCHES[width] * (0.6 if width == "screen" and panels < 3 else 1))

    def _measure(self, heading: str) -> str:
        return f"{SPLIT_NAMES[self.results.split]} {heading}"


def _groups(cells: pd.DataFrame, by: str | list[str]) -> list[tuple[Any, pd.DataFrame]]:
    return list(cells.groupby(by, sort=False))


def _in_decades(axes: Any, values: pd.Series) -> None:
    """A logarithmic x axis that can show zero, from one power of ten to another so that it has two labels."""
    from matplotlib.ticker import EngFormatter

    positive = values[values > 0] if values.any() else [1]
    low, high = (10.0 ** math.floor(math.log10(end)) for end in (min(positive), 10 * max(positive)))
    axes.set_xscale("symlog", linthresh=low)
    axes.set_xlim(low if values.all() else 0, high)
    axes.xaxis.get_major_locator().set_params(numticks=5)
    axes.xaxis.set_major_formatter(EngFormatter(sep="") if low >= 1000 or high > 1000 else "{x:g}")
