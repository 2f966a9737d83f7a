"""What a report is asked to show, and which settings then run down its side and along its top."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Annotated, Literal

from msgspec import Meta

from tsbench.core.ranges import Count
from tsbench.core.spec import AUTO
from tsbench.errors import UserError
from tsbench.reporting.output import ReportFormat, format_of
from tsbench.reporting.tasks import fields_set_by

CostName = Literal["parameters", "train_seconds", "peak_memory_mb", "step_ms", "inference_ms", "flops"]
METHOD = "method"  # the level that holds the model, and whatever else tells the runs of one task apart
NAMED_FIGURES = ("cost", "learning", "ranks", "forecast")  # any other figure is the error against a setting


@dataclass
class Options:
    """conf/report.yaml holds the defaults and says what each option means."""

    output_dir: str
    format: ReportFormat | None
    out: str | None
    split: Literal["auto", "val", "test"]
    metrics: list[str]
    versions: Literal["newest", "all"]
    layout: Literal["separate", "paper", "summary", "ranks"]
    rows: list[str]
    columns: list[str]
    published: str | None
    references: bool
    baseline: str | int | float | bool | None
    cost: bool | list[CostName]
    significance: bool
    names: dict[str, str]
    order: list[str | int | float | bool]
    digits: Annotated[int, Meta(ge=0, le=12)] | None
    spread: bool | None
    footnotes: bool
    caption: str | None
    label: Annotated[str, Meta(pattern=r"^[A-Za-z0-9:._/+-]+\Z")] | None
    markup: bool
    width: Literal["column", "page"] | None
    figure: str | None
    window: Literal["first", "middle", "last"] | Count | None
    column: str | None

    @property
    def written_as(self) -> ReportFormat:
        return self.format or format_of(self.out)

    @property
    def chooses_metrics(self) -> bool:
        return self.metrics == [AUTO]

    @property
    def marked_up(self) -> list[str]:
        """The texts that are not to be escaped."""
        return [*self.names.values(), self.caption or ""] if self.markup else []

    def name(self, text: str, setting: str = "") -> str:
        """With the user's name for it as a value of `setting`, for it anywhere, or for its first words."""
        if f"{setting}={text}" in self.names:
            return self.names[f"{setting}={text}"]
        start = max((key for key in self.names if begins(text, key)), key=len, default="")
        return self.names.get(start, "") + text[len(start) :]


def begins(text: str, words: str) -> bool:
    return text == words or text.startswith((f"{words} ", f"{words}, "))


@dataclass(frozen=True)
class Layout:
    """The levels down the side and along the top. A level is a setting, or `METHOD`."""

    rows: list[str]
    columns: list[str]
    averages_only: bool = False  # the level "horizon" is hidden, and only its averages are shown

    @property
    def levels(self) -> list[str]:
        return self.rows + self.columns

    @property
    def task_levels(self) -> list[str]:
        """Cells that differ in one of these are different problems, and never compete."""
        return [level for level in self.levels if fields_set_by(level)]

    @property
    def method_levels(self) -> list[str]:
        return [level for level in self.levels if not fields_set_by(level)]

    @property
    def sides(self) -> tuple[list[str], list[str]]:
        """The side that holds the methods, then the other."""
        return (self.rows, self.columns) if METHOD in self.rows else (self.columns, self.rows)

    @property
    def is_nested(self) -> bool:
        """Whether a side has several levels, as in a paper's table."""
        return len(self.levels) > 2

    @property
    def across_datasets(self) -> bool:
        return {"dataset", "horizon"} <= set(self.levels)

    def shown(self, levels: list[str]) -> list[str]:
        return [level for level in levels if level != "horizon" or not self.averages_only]


def layout_of(options: Options) -> Layout:
    """The user's rows and columns, and around them the levels that the layout needs."""
    rows, columns = list(options.rows), list(options.columns)
    for name in rows + columns:
        if (rows + columns).count(name) > 1:
            raise UserError(f"rows and columns name {name} twice. Leave one out.")
    if options.figure and options.figure not in (*NAMED_FIGURES, *rows, *columns):
        columns.append(options.figure)

    separate = options.layout == "separate" and not options.figure
    if separate and not columns and "horizon" not in rows:
        columns.append("horizon")
    if not separate:
        # The tasks go down the side, unless the user has put methods there.
        along_top = "dataset" in columns or (rows and not columns and not _has_task(rows))
        side = columns if along_top else rows
        if "dataset" not in rows + columns:
            side.insert(0, "dataset")
        if "horizon" not in rows + columns:
            side.append("horizon")

    # With the models alone along the top, or along an axis, their other settings are a level apart.
    models_alone = (separate and not rows) or options.figure == "model"
    if "model" in rows + columns and not models_alone:
        side = rows if "model" in rows else columns
        side[side.index("model")] = METHOD
    else:
        side = columns if not columns or (_has_task(rows) and not _has_task(columns)) else rows
        after_tasks = len(list(takewhile(fields_set_by, side)))
        side.insert(after_tasks, METHOD)
    by_horizon = options.figure in ("horizon", "learning", "forecast")
    return Layout(rows, columns, averages_only=options.layout == "summary" and not by_horizon)


def _has_task(levels: list[str]) -> bool:
    return any(map(fields_set_by, levels))
