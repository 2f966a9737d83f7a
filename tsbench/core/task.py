"""What is to be forecast, from what, and on which windows it is scored."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from tsbench.errors import UserError

Split = Literal["train", "val", "test"]
Borders = tuple[int, int, int]  # the rows at which the three splits end
Span = tuple[int, ...]  # as for a range: the first row, the one after the last, and perhaps a stride
SPLIT_NAMES: dict[Split, str] = {"train": "training", "val": "validation", "test": "test"}
USUAL_SHARES = "7:1:2"
HANDICAPS = ("train_fraction", "noise", "mask", "noise_seed")  # `dataset.` settings that are fields of a Task


@dataclass(frozen=True)
class Fold:
    """The origins of one fit's training, validation and test windows: the steps after their histories."""

    train: Span
    val: Span | None = None
    test: Span | None = None

    def origins(self, split: Split) -> range:
        return range(*getattr(self, split) or (0, 0))


@dataclass(frozen=True, kw_only=True)
class Task:
    """A forecasting problem. Two runs may be averaged or ranked only if their tasks are equal."""

    dataset: str  # the chosen config file
    label: str  # the benchmark's name, or the data file's
    fingerprint: str  # of the parsed values, instants and column names
    zone: str  # the time zone, which sets the calendar; empty without one
    step: str
    period: int  # steps in the main season
    features: str
    targets: tuple[str, ...]  # the columns that are scored
    past_inputs: tuple[str, ...]  # other columns that a model sees over the lookback, sorted
    known: tuple[str, ...]  # columns that it sees over the horizon too, sorted
    holidays: str  # the country whose holidays it is told; empty for none
    columns: tuple[str, ...] = field(compare=False)  # all that a model is given, in its order
    lookback: int  # with lookback=auto, the longest that may be chosen
    horizon: int
    borders: Borders  # on the grid of time steps, so the same for every series
    folds: tuple[Fold, ...]  # the first one validates; in a backtest, each further one fits anew and tests
    scale: str  # names the scaler where it is an earlier run's, not that of the training rows
    # conf/train.yaml explains these under `dataset`.
    train_fraction: float = 1.0
    noise: float = 0.0
    mask: float = 0.0
    noise_seed: int = 0
    backtest: str = ""  # its settings in words; empty for three consecutive splits
    test_stride: int = 1  # the steps between the windows that are scored, without a backtest

    def stride(self, split: Split) -> int:
        """The steps between the origins of a split."""
        return max(fold.origins(split).step for fold in self.folds)


def training_rows(borders: Borders, lookback: int, fraction: float) -> int:
    """How many of the first rows are learned from. As in few-shot papers, a lookback comes on top."""
    return lookback + int((borders[0] - lookback) * Fraction(str(fraction)))


def parse_shares(split: str | list[float]) -> list[Fraction]:
    """From "7:2:1", "70/10/20" or [0.7, 0.1, 0.2]. Fractions keep 0.7 × 90 at exactly 63."""
    parts = split.replace("/", ":").split(":") if isinstance(split, str) else split
    try:
        shares = [Fraction(str(part)) for part in parts]
    except ValueError:
        shares = []
    if len(shares) != 3 or min(shares) <= 0:
        raise UserError(f"dataset.split={split} must be three positive shares, such as dataset.split=7:2:1.")
    return [share / sum(shares) for share in shares]


def find_borders(rows: int, fixed: Borders | None, split: str | list[float] | None) -> Borders:
    if split is None and fixed:
        return fixed
    train, _, test = parse_shares(split or USUAL_SHARES)
    return int(rows * train), rows - int(rows * test), rows
