"""What a user can settle about a table. None always means "work it out"; docs/data.md has the rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Names = str | int | list[str | int]
Missing = str | int | float | list[str | int | float]
Decimal = Literal["point", "comma"]
Gaps = Literal["fill", "ignore"]
Absent = Literal["missing", "zero"]
Orientation = Literal["columns", "rows", "long"]
Outliers = Literal["missing", "keep"]


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to read a file. conf/dataset/file.yaml says what each option means."""

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    header: int | bool | None = None
    decimal: Decimal | None = None
    missing: Missing | None = None
    outliers: Outliers | None = None
    below_limit: float | None = None
    time: Names | bool | None = None
    time_format: str | None = None
    dayfirst: bool | None = None
    timezone: str | None = None
    step: str | None = None
    gaps: Gaps | None = None
    absent: Absent | None = None
    layout: Orientation | None = None
    series_id: Names | None = None
    series: Names | None = None
    columns: Names | None = None
    drop: Names | None = None
    used: Sequence[str] = ()  # these three are no settings: see read_file
    known: Sequence[str] = ()
    is_newer: bool = False

    @property
    def mentioned(self) -> set[str]:
        """The columns that an option or the task names, and that must therefore reach the long table."""
        return {*self.used, *self.known, *as_list(self.columns), *as_list(self.drop)}


def as_list(option: Names | Missing | None) -> list[str]:
    """One name or several, as text: the command line turns `3` into a number."""
    if option is None:
        return []
    return [str(item) for item in option] if isinstance(option, list | tuple) else [str(option)]
