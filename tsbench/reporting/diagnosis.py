"""What `inspect` found, and its tables."""

from dataclasses import dataclass

import numpy as np

from tsbench.core.diagnosis import Breakdown, Example
from tsbench.core.result import Result
from tsbench.reporting.table import Table

_MAX_LINES = 12


@dataclass(frozen=True)
class Diagnosis:
    """A run's errors on one split, beside those of seasonal naive."""

    title: str
    result: Result
    column: str
    model: Breakdown
    reference: Breakdown  # seasonal naive
    examples: dict[str, Example]  # best, median and worst

    def tables(self) -> list[Table]:
        ours, theirs = self.model, self.reference
        is_of_series = len(self.result.task.targets) > 1 and self.column not in self.result.task.columns
        windows = {
            f"{name}{f' of {self.column}' * is_of_series}, from {e.origin}": (
                ours.by_window[e.index],
                theirs.by_window[e.index],
            )
            for name, e in self.examples.items()
        }
        parts = np.array_split(np.arange(len(ours.by_step)), min(4, len(ours.by_step)))
        steps = {
            f"{p[0] + 1} to {p[-1] + 1}": (ours.by_step[p].mean(), theirs.by_step[p].mean()) for p in parts
        }
        scored = [name for name, error in ours.by_column.items() if not np.isnan(error)]
        worst = sorted(scored, key=lambda name: -ours.by_column[name])[:_MAX_LINES]
        columns = {name: (ours.by_column[name], theirs.by_column[name]) for name in worst}
        shown = f": the worst {len(worst)} of {len(ours.by_column)}"
        scales = {name: (part, theirs.by_scale[name]) for name, part in ours.by_scale.items()}
        tables = [
            _errors(self.title, "window", {"all": (ours.mse, theirs.mse)} | windows),
            _errors("Error by step", "steps", steps),
            _errors(f"Error by column{shown if len(worst) < len(ours.by_column) else ''}", "column", columns),
            _errors("Error by wavelet scale: the Haar bands' parts of the MSE", "scale", scales),
        ]
        return tables + [table for table in (self._lags(), self._factors(), self._learned()) if table.body]

    def _lags(self) -> Table:
        body = [
            [
                layer,
                ", ".join(
                    f"{lag:.0f} ({p:.0%})" for lag, p in zip(got["lags"], got["lag_weights"], strict=True)
                ),
            ]
            for layer, got in self.examples["median"].layers.items()
            if "lags" in got
        ]
        return Table(
            "Auto-Correlation in the median window", ["layer", "lags (weight)"], body, label_columns=2
        )

    def _factors(self) -> Table:
        body = [
            [name, f"{got['tau'].item():.4g}", f"{got['delta'].min():.4g}", f"{got['delta'].max():.4g}"]
            for name, example in self.examples.items()
            for got in list(example.layers.values())[:1]
            if "tau" in got
        ]
        return Table("De-stationary factors", ["window", "τ", "least Δ", "greatest Δ"], body)

    def _learned(self) -> Table:
        history = self.result.history
        body = [
            [name, f"{first:.4g}", f"{history[-1].diagnostics[name]:.4g}"]
            for name, first in (history[0].diagnostics.items() if history else ())
        ]
        return Table("Over training", ["quantity", "epoch 1", f"epoch {len(history)}"], body)


def _errors(title: str, axis: str, lines: dict[str, tuple[float, float]]) -> Table:
    body = [[name, f"{a:.4f}", f"{b:.4f}", f"{a / b:.2f}" if b else ""] for name, (a, b) in lines.items()]
    return Table(title, [axis, "model", "seasonal naive", "ratio"], body)
