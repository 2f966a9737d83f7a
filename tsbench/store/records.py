"""What a run leaves on disk. docs/runs.md describes the format for users."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tsbench.errors import UserError
from tsbench.store.atomic import write_files

FORMAT = 1
RESULT = "result.json"
FAILURE = "failure.json"
MODEL = "model.pt"
CHECKPOINT = "checkpoint.pt"
# Arrays for each scored split S: S_window_mse and S_window_mae [windows] in time order, S_step_mse and
# S_step_mae [horizon], S_channel_mse and S_channel_mae [targets], and, in original units for the last
# target in the split's first, middle and last window, S_example_history [3, lookback], S_example_truth
# and S_example_forecast [3, horizon].
SCORES = "scores.npz"

Settings = dict[str, Any]  # flat, by dotted name: {"model": "informer", "model.d_model": 512, ...}


@dataclass(kw_only=True)
class DataSummary:
    label: str  # the benchmark's name, or the file's
    fingerprint: str  # of the parsed values, times and column names
    columns: list[str]  # what the model reads
    targets: list[str]  # what is scored
    borders: list[int]  # the rows at which training, validation and test end
    step: str
    period: int  # steps in the main season


@dataclass(kw_only=True)
class OriginalUnits:
    mse: float
    mae: float
    rmse: float
    mape: float | None  # per cent, over the true values that are not zero
    mase: float | None


@dataclass(kw_only=True)
class IntervalScore:
    coverage: float
    width: float  # mean, on the standardised scale


@dataclass(kw_only=True)
class Scores:
    """Errors on the standardised scale, over every window of a split."""

    mse: float
    mae: float
    rmse: float
    windows: int
    original: OriginalUnits
    naive_mse: float
    seasonal_naive_mse: float
    intervals: dict[str, IntervalScore] = field(default_factory=dict)  # by level: "90"


@dataclass(kw_only=True)
class Cost:
    parameters: int
    train_seconds: float
    step_ms: float
    peak_memory_mb: float


@dataclass(kw_only=True)
class Epoch:
    epoch: int
    train_loss: float
    val_mse: float
    lr: float
    diagnostics: dict[str, float] = field(default_factory=dict)


@dataclass(kw_only=True)
class Tuning:
    trials: int
    seconds: float


@dataclass(kw_only=True)
class Cell:
    """What was asked for. Results and failures both start with this."""

    format: int = FORMAT
    model: str
    dataset: str
    lookback: int
    horizon: int
    seed: int
    features: str
    recipe: str  # "none" without one
    settings: Settings  # everything that affects the result
    variant: Settings  # the user's departures from the model's and the recipe's own settings
    data: DataSummary
    source: Settings = field(default_factory=dict)  # how the data was read; `data` says what came of it
    tuned: Tuning | None = None
    parent: str | None = None  # the folder name of the run that `update` continued


@dataclass(kw_only=True)
class Result(Cell):
    epochs: int
    best_epoch: int
    val: Scores
    test: Scores | None = None  # absent with score_test=false
    cost: Cost
    history: list[Epoch]
    pretrained: bool = False
    notes: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    code: dict[str, str] = field(default_factory=dict)  # see store.code


@dataclass(kw_only=True)
class Failure(Cell):
    error: str


@dataclass
class Runs:
    """Records by the folder that holds them."""

    results: dict[Path, Result] = field(default_factory=dict)
    failures: dict[Path, Failure] = field(default_factory=dict)
    damaged: list[str] = field(default_factory=list)  # one message a record that cannot be read


Record = TypeVar("Record", Result, Failure)


def write_record(folder: Path, record: Result | Failure, files: dict[str, bytes] | None = None) -> None:
    """The record is renamed into place after the other files, so it vouches for them."""
    fields = {key: value for key, value in msgspec.to_builtins(record).items() if value is not None}
    text = json.dumps(fields, indent=1, allow_nan=False) + "\n"
    files = {**(files or {}), RESULT if isinstance(record, Result) else FAILURE: text.encode()}
    write_files({folder / name: content for name, content in files.items()})


def read_result(folder: Path) -> Result:
    return _read(folder / RESULT, Result)


def read_runs(folders: Iterable[Path]) -> Runs:
    runs = Runs()
    for folder in folders:
        try:
            if (folder / RESULT).is_file():
                runs.results[folder] = _read(folder / RESULT, Result)
            elif (folder / FAILURE).is_file():
                runs.failures[folder] = _read(folder / FAILURE, Failure)
        except UserError as error:
            runs.damaged.append(str(error))
    return runs


def find_runs(output_dir: Path) -> Runs:
    """Every record at any depth below `output_dir`."""
    records = (path for path in output_dir.rglob("*.json") if path.name in (RESULT, FAILURE))
    return read_runs(sorted({path.parent for path in records}))


class NewerFormat(UserError):
    """Unlike a damaged file, such a one must never be replaced."""


def check_format(path: Path, found: object) -> None:
    if isinstance(found, int) and found > FORMAT:
        raise NewerFormat(
            f"{path} has format {found}, and this tsbench reads up to {FORMAT}. Upgrade tsbench."
        )


def _read(path: Path, kind: type[Record]) -> Record:
    try:
        fields = msgspec.json.decode(path.read_bytes(), type=dict)
        check_format(path, fields.get("format"))
        return msgspec.convert(fields, kind)
    except (OSError, UnicodeDecodeError, msgspec.MsgspecError) as error:
        raise UserError(f"{path} is damaged: {error}") from error
