"""What came of a run. docs/runs.md describes the stored form."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tsbench.core.spec import MEMBERS, RunSpec
from tsbench.core.task import Split
from tsbench.errors import UserError

Better = Literal["lower", "higher", "zero"]

FORMAT = 2
STARTED = "started.json"
RESULT = "result.json"
FAILURE = "failure.json"
MODEL = "model.pt"
FINAL = "final.pt"  # like model.pt, with the weights that were fitted on all rows
CHOICES = "choices.yaml"  # a config that repeats what validation chose
REPEATED = "repeated.json"  # when a command last asked for this finished run
CHECKPOINT = "checkpoint.pt"
LOCK = ".lock"  # held by the one process that may write to the folder
TRIALS = "trials.log"  # in the folder of a search
TAG_SUFFIX = ".tag"  # of an empty file that is named after the tag
# Arrays for each scored split S: S_window_mse and S_window_mae [origins] in time order, S_step_mse and
# S_step_mae [horizon], S_channel_mse and S_channel_mae [targets], and, in original units for the last
# target at the split's first, middle and last origin, S_example_history [3, lookback], S_example_truth
# and S_example_forecast [3, horizon]. An example is NaN if that series has no window there.
SCORES = "scores.npz"
RUN_FILES = (STARTED, RESULT, REPEATED, FAILURE, MODEL, FINAL, CHOICES, CHECKPOINT, SCORES)


@dataclass(kw_only=True)
class OriginalUnits:
    """Errors in the data's own units."""

    mse: float
    mae: float
    rmse: float
    mape: float | None  # per cent, over the true values that are not zero
    mase: float | None
    # Format 1 has none of these.
    smape: float | None = None  # per cent, from 0 to 200
    wape: float | None = None  # per cent
    bias: float | None = None  # the mean of forecast minus truth
    # With `quantiles`: twice the pinball loss, averaged over the levels, as fev defines it.
    mql: float | None = None
    wql: float | None = None  # over the mean absolute truth
    sql: float | None = None  # scaled as MASE is
    median_mase: float | None = None
    coverage: float | None = None  # per cent of the true values within the outermost quantiles
    coverage_gap: float | None = None  # less the per cent that those should hold


@dataclass(kw_only=True)
class OwnScore:
    """The value of one of the user's metrics, with all that a report needs to know of that metric."""

    value: float | None  # None if it was not finite
    standardised: bool
    better: Better
    version: str
    time: float  # seconds since 1970


@dataclass(kw_only=True)
class IntervalScore:
    """How prediction intervals of one level did, over the values that have one."""

    coverage: float
    width: float  # mean, on the standardised scale


@dataclass(kw_only=True)
class Scores:
    """Errors on the standardised scale, over every window of a split."""

    mse: float
    mae: float
    rmse: float
    rse: float | None = None
    windows: int  # the origins; a panel has a window for each series at each
    original: OriginalUnits
    naive_mse: float
    seasonal_naive_mse: float
    seasonal_naive_mae: float | None = None  # format 1 has none
    # Benchmarks have neither of these.
    seasonal_naive_mase: float | None = None
    seasonal_naive_original_mae: float | None = None
    intervals: dict[str, IntervalScore] = field(default_factory=dict)  # by level: "90"
    own: dict[str, OwnScore] = field(default_factory=dict)  # by the name of the metric


@dataclass(kw_only=True)
class Cost:
    """A run's size, time and memory."""

    parameters: int
    train_seconds: float
    step_ms: float
    peak_memory_mb: float
    # None in older records, and where they cannot be known.
    inference_ms: float | None = None  # a window, in batches as they are scored
    flops: int | None = None  # of one window's forward pass


@dataclass(kw_only=True)
class Epoch:
    """One point of the learning curve."""

    epoch: int
    train_loss: float
    val_mse: float
    monitored: float | None = None  # on validation, if early stopping watches another metric
    lr: float
    diagnostics: dict[str, float] = field(default_factory=dict)


@dataclass(kw_only=True)
class Result(RunSpec):
    """A finished run: its spec, scores, cost and learning curve."""

    format: int = FORMAT
    epochs: int
    best_epoch: int
    val: Scores
    test: Scores | None = None  # absent with score_test=false
    cost: Cost
    history: list[Epoch]
    pretrained: bool = False
    member_epochs: list[int] = field(default_factory=list)  # the best epoch of each member of an ensemble
    refitted: bool = False  # whether final.pt belongs to this result
    notes: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)

    @property
    def best_epochs(self) -> list[int]:
        """How long to train again on more rows: the model, or each of its members."""
        return self.member_epochs if MEMBERS in self.settled else [self.best_epoch]

    def scores(self, split: Split) -> Scores | None:
        return self.test if split == "test" else self.val


@dataclass(kw_only=True)
class Failure(RunSpec):
    """A run that ended in an error."""

    error: str


@dataclass
class Runs:
    """Records by the folder that holds them."""

    results: dict[Path, Result] = field(default_factory=dict)
    failures: dict[Path, Failure] = field(default_factory=dict)
    damaged: list[str] = field(default_factory=list)  # one message a record that cannot be read

    @property
    def records(self) -> dict[Path, Result | Failure]:
        return {**self.failures, **self.results}


class NewerFormat(UserError):
    """Unlike a damaged file, such a one must never be replaced."""


def check_format(path: Path, found: object) -> None:
    if isinstance(found, int) and found > FORMAT:
        raise NewerFormat(
            f"{path} has format {found}, and this tsbench reads up to {FORMAT}. Upgrade tsbench."
        )
