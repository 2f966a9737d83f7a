"""The settings that every dataset has. conf/train.yaml holds their defaults and meanings."""

from dataclasses import dataclass
from typing import Literal

Features = Literal["M", "S", "MS"]


@dataclass(frozen=True)
class DataOptions:
    target: str | int | list[str | int] | None
    split: str | list[float] | None
    calendar: Literal["auto", "second", "minute", "hour", "day", "week", "month", "none"]
    holidays: str | None
    known: str | int | list[str | int]
