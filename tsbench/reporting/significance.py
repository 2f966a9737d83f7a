"""Whether each cell is really worse than the best of its task."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from tsbench.core.metrics import Metric
from tsbench.core.spec import RunSpec
from tsbench.core.task import SPLIT_NAMES, Split
from tsbench.reporting.cells import contest_keys
from tsbench.reporting.hypothesis_tests import MIN_INDEPENDENT_WINDOWS, diebold_mariano, holm
from tsbench.reporting.pivot import Entries, absent, pivot, titled
from tsbench.reporting.results import Cell, Results
from tsbench.reporting.score_files import ScoreFiles
from tsbench.reporting.table import Entry, Table

LEVEL = 0.05


def with_tests(results: Results, files: ScoreFiles) -> Results:
    """Adds `mse_test`, which is "tested" or says why not, and Holm's adjusted `mse_p`; and so for MAE."""
    cells, losses = results.cells.copy(), _losses(results.metrics)
    for loss in losses:
        cells[f"{loss}_p"], cells[f"{loss}_test"] = np.nan, None
    for _, contest in cells[cells["status"].eq("ok") & ~cells["average"]].groupby(
        contest_keys(results.layout)
    ):
        stored = {at: _window_losses(cell, results.split, losses, files) for at, cell in contest.iterrows()}
        for index, loss in enumerate(losses):
            windows = {at: arrays[index] for at, arrays in stored.items() if arrays is not None}
            verdicts, p_values = _against_best(contest, loss, windows, results.split)
            cells.loc[list(verdicts), f"{loss}_test"] = list(verdicts.values())
            cells.loc[list(p_values), f"{loss}_p"] = holm(list(p_values.values()))
    return replace(results, cells=cells)


def significance_table(heading: str, results: Results) -> Table:
    results, losses = results.by_horizon(), _losses(results.metrics)

    def entries(cell: Cell) -> Entries:
        if cell["status"] != "ok":
            return absent(cell, [loss.upper() for loss in losses])
        return {loss.upper(): _entry(cell[f"{loss}_test"], cell[f"{loss}_p"]) for loss in losses}

    notes = [
        "Two-sided Diebold-Mariano test on the standardised loss of each window, averaged over seeds, with a "
        "Newey-West variance for the overlap of windows and Holm's correction over the best's rivals. "
        f"ns: not significant at {LEVEL:.0%}."
    ]
    verdicts = results.cells[f"{losses[0]}_test"]
    if len(short := results.cells[verdicts == "too few"]):
        counts = [
            run.scores(results.split).windows // _overlap(run, results.split) for run in short["record"]
        ]
        places = dict(zip(results.texts(short, results.layout.sides[1]), counts, strict=True))
        found = ", ".join(f"{count} at {place}" for place, count in places.items())
        notes.append(
            f"too few: a test needs {MIN_INDEPENDENT_WINDOWS} independent windows; there are {found}."
        )
    if (verdicts == "no data").any():
        notes.append("no data: the window losses of this cell or of the best cannot be read.")
    title = titled(results, heading, f"p-values against the best, {SPLIT_NAMES[results.split]} windows")
    return replace(pivot(results, title, entries), footnotes=notes)


def _losses(metrics: list[Metric]) -> list[str]:
    """Only standardised MSE and MAE are stored by window."""
    return list(dict.fromkeys("mse" if metric.name.endswith("mse") else "mae" for metric in metrics))


def _overlap(run: RunSpec, split: Split) -> int:
    """How many origins in a row share an unseen step."""
    return math.ceil((run.settings.get("backtest.gap", 0) + run.horizon) / run.task.stride(split))


def _window_losses(cell: pd.Series, split: Split, losses: list[str], files: ScoreFiles) -> np.ndarray | None:
    """[losses, windows], averaged over the seeds; None unless every seed has them."""
    shapes = {f"{split}_window_{loss}": (cell["record"].scores(split).windows,) for loss in losses}
    seeds = [arrays for folder in cell["folders"] if (arrays := files.read(folder, shapes))]
    if len(seeds) < cell["seeds"]:
        return None
    mean = np.mean(seeds, axis=0)
    return mean[:, ~np.isnan(mean[0])]  # windows without any true value are the same for every model


def _against_best(contest: pd.DataFrame, loss: str, windows: dict, split: Split) -> tuple[dict, dict]:
    """Each cell's verdict, and the p-values of those that were tested."""
    best, overlap = contest[f"mean:{loss}"].idxmin(), _overlap(contest["record"].iloc[0], split)
    verdicts, p_values = {best: "best" if len(contest) > 1 else "no rival"}, {}
    for at in contest.index.drop([best]):
        if best not in windows or at not in windows or windows[at].shape != windows[best].shape:
            verdicts[at] = "no data"
        elif (p := diebold_mariano(windows[at] - windows[best], overlap)) is None:
            verdicts[at] = "too few"
        else:
            verdicts[at], p_values[at] = "tested", p
    return verdicts, p_values


def _entry(verdict: str, p: float) -> Entry:
    if verdict != "tested":
        return Entry(verdict)
    return Entry("<0.001" if p < 0.001 else f"{p:.3f}", "" if p < LEVEL else " ns")
