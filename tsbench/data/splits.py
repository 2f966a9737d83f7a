"""Dividing the rows into training, validation and test parts."""

from fractions import Fraction
from typing import Literal

from tsbench.errors import UserError

Split = Literal["train", "val", "test"]
Borders = tuple[int, int, int]  # the rows at which the three parts end
SPLIT_NAMES: dict[Split, str] = {"train": "training", "val": "validation", "test": "test"}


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
    train, _, test = parse_shares(split or "7:1:2")
    return int(rows * train), rows - int(rows * test), rows


def forecast_origins(borders: Borders, split: Split, lookback: int, horizon: int) -> range:
    """The first target row of each window. Inputs may reach back over a border; targets never do."""
    start, end = {"train": (0, borders[0]), "val": borders[:2], "test": borders[1:]}[split]
    origins = range(max(start, lookback), end - horizon + 1)
    if not origins:
        needed = (
            f"lookback {lookback} + horizon {horizon} = {lookback + horizon}" if start < lookback else horizon
        )
        raise UserError(
            f"The {SPLIT_NAMES[split]} split has {end - start:,} rows and needs {needed} for one window. "
            "Lower horizon or lookback, change dataset.split, or use more rows."
        )
    return origins
