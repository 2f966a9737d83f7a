"""Which column plays which part, and whether the data is one block or many series."""

from dataclasses import dataclass

from tsbench.core.panel import Panel
from tsbench.data.options import DataOptions, Features
from tsbench.errors import UserError


@dataclass(frozen=True)
class Roles:
    """The names of the columns that a model is given."""

    channels: list[str]  # what it reads and forecasts
    targets: list[str]  # the channels that are scored
    known: list[str]  # columns that join the calendar features

    @classmethod
    def of(cls, panel: Panel, options: DataOptions, features: Features) -> "Roles":
        known = panel.columns_named(options.known, "dataset.known")
        others = [name for name in panel.columns if name not in known]
        named = (
            others[-1:] if options.target is None else panel.columns_named(options.target, "dataset.target")
        )
        if not named or set(named) & set(known):
            raise UserError("dataset.known must leave out the target: a known column needs no forecast.")
        for name in panel.categories.keys() & others:
            raise UserError(f"'{name}' holds text, so it can be an input in dataset.known, but not a target.")
        return cls(named if features == "S" else others, others if features == "M" else named, known)

    @property
    def columns(self) -> list[str]:
        return self.channels + self.known


def is_one_block(panel: Panel, options: DataOptions, features: Features) -> bool:
    """Series become a block's columns where the settings name those columns, and in benchmarks."""
    if panel.series is None or panel.series.is_implied:
        return True
    if named := options.named_columns:
        return set(named).isdisjoint(panel.columns) and set(named) <= set(panel.names_in_block(panel.columns))
    return features != "M" or options.benchmark
