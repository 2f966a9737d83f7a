"""The settings that every dataset has. conf/train.yaml holds their defaults and meanings."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from tsbench.core.ranges import Count, Positive, Rate, Weight

Features = Literal["M", "S", "MS"]
Calendar = Literal["auto", "second", "minute", "hour", "day", "week", "month", "none"]


@dataclass(frozen=True)
class DataOptions:
    """Which columns play which part, and how the rows are split."""

    target: str | int | list[str | int] | None
    split: str | list[float] | None
    calendar: Calendar
    holidays: str | None
    known: str | int | list[str | int]
    train_fraction: Annotated[float, Meta(gt=0, le=1)]
    noise: Weight
    mask: Rate
    noise_seed: Count
    season: Positive | None
    benchmark: bool

    @property
    def named_columns(self) -> list[str]:
        """Those that `target` and `known` ask for."""
        lists = [names if isinstance(names, list) else [names] for names in (self.target, self.known)]
        return [str(name) for names in lists for name in names if name is not None]


@dataclass(frozen=True)
class Backtest:
    """The `backtest.` settings. Without `origins`, the rows are cut into three consecutive splits."""

    origins: Count | None = None
    stride: Positive | None = None
    gap: Count = 0
    refit_every: Positive | None = None

    def __str__(self) -> str:
        parts = [
            self.origins == 0 and "validated on the last rows",
            self.origins and f"last {self.origins} origin{'s' * (self.origins > 1)}",
            (self.origins or 0) > 1 and f"stride {self.stride}",
            self.gap and f"gap {self.gap}",
            self.origins and self.refit_every and f"refit every {self.refit_every}",
        ]
        return ", ".join(str(part) for part in parts if part)
