"""The metrics that runs are scored, stopped and ranked by."""

from collections.abc import Iterable
from dataclasses import dataclass

from tsbench.core.result import Better, Scores


@dataclass(frozen=True)
class Metric:
    """What a table or early stopping needs to know of a metric."""

    name: str
    heading: str
    standardised: bool = False  # else it is in the data's own units
    better: Better = "lower"
    version: str = ""  # of a user's metric: its code and its options

    def is_in(self, scores: Scores) -> bool:
        """False for scores from before the metric, or this version of it, existed."""
        if self.version:
            return self.name in scores.own and scores.own[self.name].version == self.version
        if self.name in OF_QUANTILES:
            return scores.original.mql is not None
        return self.name not in _SINCE_FORMAT_2 or scores.original.smape is not None

    def value(self, scores: Scores) -> float | None:
        """None also where it is undefined, as MAPE is when every true value is zero."""
        if self.version:
            return scores.own[self.name].value if self.is_in(scores) else None
        return getattr(scores if self.standardised else scores.original, self.name.removeprefix("original_"))

    def badness(self, value: float) -> float:
        return {"lower": value, "higher": -value, "zero": abs(value)}[self.better]


_SINCE_FORMAT_2 = ("smape", "wape", "bias", "rse")
OF_QUANTILES = ("mql", "wql", "sql", "median_mase", "coverage_gap")
BUILT_IN_METRICS = {
    metric.name: metric
    for metric in (
        Metric("mse", "MSE", standardised=True),
        Metric("mae", "MAE", standardised=True),
        Metric("rmse", "RMSE", standardised=True),
        Metric("rse", "RSE", standardised=True),
        Metric("original_mse", "MSE (orig.)"),
        Metric("original_mae", "MAE (orig.)"),
        Metric("original_rmse", "RMSE (orig.)"),
        Metric("mape", "MAPE %"),
        Metric("smape", "sMAPE %"),
        Metric("wape", "WAPE %"),
        Metric("mase", "MASE"),
        Metric("bias", "bias", better="zero"),
        Metric("mql", "MQL"),
        Metric("wql", "WQL"),
        Metric("sql", "SQL"),
        Metric("median_mase", "MASE (median)"),
        Metric("coverage_gap", "coverage gap %", better="zero"),
    )
}


def metrics_in(all_scores: Iterable[Scores]) -> dict[str, Metric]:
    """The built-in ones, and each of the user's in the version that was scored last."""
    own = sorted(
        (item for scores in all_scores for item in scores.own.items()), key=lambda item: item[1].time
    )
    return BUILT_IN_METRICS | {
        name: Metric(name, name, score.standardised, score.better, score.version) for name, score in own
    }
