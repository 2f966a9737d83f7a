"""Running a stored model again on its own data, to see where it fails."""

import gzip
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from tsbench.data.splits import SPLIT_NAMES, Split
from tsbench.errors import UserError, did_you_mean
from tsbench.evaluation.diagnostics import break_down, example, labelled_forecasts
from tsbench.models.naive import SeasonalNaive
from tsbench.reporting.diagnosis import Diagnosis
from tsbench.reporting.forecasts import as_csv
from tsbench.reporting.render import escape_formula
from tsbench.runner.job import describe_cell
from tsbench.runner.saved import Run
from tsbench.store.atomic import atomic_write
from tsbench.store.records import Settings


class Inspection:
    def __init__(self, run: Run, split: Split, overrides: Settings) -> None:
        series, data = run.read(overrides), run.result.data
        if series.fingerprint != data.fingerprint:
            raise UserError(
                f"{series.label} no longer holds the data that this run saw. "
                "Give that file with dataset.path=FILE."
            )
        train, val, test = data.borders
        experiment = run.experiment(run.task_on(series, (train, val, test)))
        self.run, self.split = run, split
        self.model, self.windows = experiment.model, experiment.windows(split)

    def diagnose(self, column: str | None) -> Diagnosis:
        targets = self.run.result.data.targets
        column = targets[-1] if column is None else column
        if column not in targets:
            raise UserError(f"The run has no target '{column}'. {did_you_mean(column, targets)}")
        reference = SeasonalNaive(self.model.shape, period=None).to(self.windows.series.inputs.device)
        ours, theirs = (break_down(model, self.windows) for model in (self.model, reference))
        order = np.argsort(ours.by_window)[: np.isfinite(ours.by_window).sum()]
        picks = {"best": order[0], "median": order[len(order) // 2], "worst": order[-1]}
        examples = {
            name: example(self.model, reference, self.windows, int(i), column) for name, i in picks.items()
        }
        title = f"{describe_cell(self.run.result)}: {SPLIT_NAMES[self.split]} MSE, standardised"
        return Diagnosis(title, self.run.result, column, ours, theirs, examples)

    def export(self, path: Path) -> None:
        with (
            atomic_write(path) as file,
            gzip.GzipFile(path.stem, "wb", 1, file) if path.suffix == ".gz" else nullcontext(file) as stream,
        ):
            for number, piece in enumerate(labelled_forecasts(self.model, self.windows)):
                piece["column"] = piece["column"].cat.rename_categories(escape_formula)
                stream.write(as_csv(piece, header=not number).encode())
