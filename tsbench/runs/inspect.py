"""Running a stored model again on its own data, to see where it fails."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from tsbench.core.diagnosis import Breakdown, Example
from tsbench.core.spec import Settings
from tsbench.core.task import SPLIT_NAMES, Split
from tsbench.errors import UserError, did_you_mean
from tsbench.evaluation.diagnostics import break_down, example, labelled_forecasts
from tsbench.evaluation.metrics import by
from tsbench.models.naive import SeasonalNaive
from tsbench.models.spread import Spread
from tsbench.reporting.diagnosis import Diagnosis
from tsbench.reporting.escapes import escape_formula
from tsbench.reporting.forecasts import as_csv
from tsbench.reporting.score_files import ScoreFiles
from tsbench.runs.datasets import Frame
from tsbench.runs.load import Run
from tsbench.runs.refit import tested_forecasts


class Inspection:
    """A stored run's model on one split of the data that it saw."""

    def __init__(self, run: Run, split: Split, overrides: Settings, frame: Frame | None = None) -> None:
        panel = run.read(overrides, frame)
        data, edited = run.own_data(panel), run.is_edited(panel=panel)
        learner = run.learner(data)
        self.run, self.split, self.intervals = run, split, run.saved.intervals(learner)
        self.model, self.windows = learner.model, learner.windows(split)
        is_refitted = split == "test" and not run.result.trained_on
        self.forecasts = tested_forecasts(learner, run.result.best_epochs) if is_refitted else by(self.model)
        self.reference = SeasonalNaive(self.model.shape, period=None).to(self.windows.device)
        if edited:  # it must repeat the stored error of every window
            stored = ScoreFiles().read(run.folder, {f"{split}_window_mse": (len(self.windows),)})
            if stored is None or not np.allclose(
                self.errors.by_window, stored[0], 1e-4, 1e-8, equal_nan=True
            ):
                raise run.edit_refusal()

    @cached_property
    def errors(self) -> Breakdown:
        return break_down(self.forecasts, self.windows)

    def example(self, origin: int, column: str) -> Example:
        """`origin` counts those of the split."""
        indices, origins = self._windows_of(column)
        if origin not in origins:
            raise UserError(
                f"'{column}' has no window at that origin: the series starts later or ends earlier."
            )
        return self._example(int(indices[origins == origin][0]), column)

    def _example(self, index: int, column: str) -> Example:
        target = self.run.result.task.targets.index(column) % len(self.windows.data.targets)
        return example(self.model, self.forecasts, self.reference, self.windows, index, target)

    def _windows_of(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """The indices of the windows that hold the column, and their positions among the origins."""
        windows, position = self.windows, self.run.result.task.targets.index(column)
        series, origins = windows.locate_all()
        own = np.flatnonzero(series == position // len(windows.data.targets))
        return own, origins[own]

    def diagnose(self, column: str | None) -> Diagnosis:
        windows, targets, ours = self.windows, self.run.result.task.targets, self.errors
        scored = [name for name in targets if np.isfinite(ours.by_column[name])]
        column = (scored or targets)[-1] if column is None else column
        if column not in targets:
            raise UserError(f"The run has no target '{column}'. {did_you_mean(column, targets)}")
        own = self._windows_of(column)[0]
        own = own[np.isfinite(ours.by_window[own])]
        if not len(own):
            raise UserError(f"'{column}' has no true value in the {SPLIT_NAMES[self.split]} split.")
        order = own[np.argsort(ours.by_window[own])]
        picks = {"best": order[0], "median": order[len(order) // 2], "worst": order[-1]}
        examples = {name: self._example(int(window), column) for name, window in picks.items()}
        title = f"{self.run.result}: {SPLIT_NAMES[self.split]} MSE, standardised"
        return Diagnosis(
            title, self.run.result, column, ours, break_down(by(self.reference), windows), examples
        )

    def forecasts_as_csv(self) -> Iterator[str]:
        """Every forecast of the split, a piece at a time."""
        spread, levels = (
            self.intervals if isinstance(self.intervals, Spread) else None,
            self.run.config().quantiles,
        )
        for number, piece in enumerate(labelled_forecasts(self.forecasts, self.windows, spread, levels)):
            piece["column"] = piece["column"].cat.rename_categories(escape_formula)
            yield as_csv(piece, header=not number)
