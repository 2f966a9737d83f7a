"""The checked description of one run."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from tsbench.config.checks import keywords, typed
from tsbench.config.tree import GROUPS
from tsbench.data.options import DataOptions, Features
from tsbench.data.splits import parse_shares
from tsbench.kinds import Positive
from tsbench.store.records import Settings, Tuning
from tsbench.training.options import TrainerOptions

MEMBERS = "members"  # in an ensemble's settings: those of each member
# These change where a run goes or what it shows, never its weights.
_WITHOUT_EFFECT = {"score_test", "rerun", "output_dir", "data_dir", "tuned"}
_WITHOUT_EFFECT |= {"trainer.checkpoint_seconds", "trainer.tensorboard", "recipe.table", "model.runs"}
_DATA_OPTIONS = {option.name for option in fields(DataOptions)}


@dataclass(frozen=True)
class RunOptions:
    """The top-level settings. conf/train.yaml holds their defaults and meanings."""

    lookback: Positive
    horizon: Positive
    seed: Annotated[int, Meta(ge=0, lt=2**32)]
    features: Features
    profile: bool | Positive
    score_test: bool
    rerun: bool
    output_dir: str
    data_dir: str
    tuned: Tuning | None


@dataclass(frozen=True)
class Component:
    """A file of a config group: the code that it names, and that code's keywords."""

    group: str
    name: str
    target: str | None
    options: Settings


@dataclass(frozen=True)
class RunConfig(RunOptions):
    model: Component
    dataset: Component
    norm: Component
    attention: Component | None
    cross_attention: Component | None
    data: DataOptions
    trainer: TrainerOptions
    all_settings: Settings
    search_space: Settings = field(default_factory=dict)
    overrides: Settings = field(default_factory=dict)  # all that the user set, typed or in a file
    variant: Settings = field(default_factory=dict)  # see store.records.Cell
    notes: tuple[str, ...] = ()
    members: tuple["RunConfig", ...] = ()  # of an ensemble
    config_dir: str | Path | None = None

    @classmethod
    def of(cls, settings: Settings, declarations: Settings) -> "RunConfig":
        def section(group: str) -> Settings:
            return {
                key.partition(".")[2]: value for key, value in settings.items() if key.startswith(f"{group}.")
            }

        def component(group: str, options: Settings | None = None) -> Any:
            if group not in settings:
                return None
            target = declarations.get(f"{group}._target_")
            return Component(group, settings[group], target, section(group) if options is None else options)

        top = {key: value for key, value in settings.items() if key.partition(".")[0] not in GROUPS}
        top.pop(MEMBERS, None)
        trainer = typed(TrainerOptions, section("trainer"), "trainer.")
        dataset = section("dataset")
        data = typed(DataOptions, {name: dataset.pop(name) for name in _DATA_OPTIONS}, "dataset.")
        if data.split is not None:
            parse_shares(data.split)
        return cls(
            **keywords(RunOptions, top, ""),
            model=component("model"),
            dataset=component("dataset", dataset),
            norm=component("norm"),
            attention=component("attention"),
            cross_attention=component("cross_attention"),
            data=data,
            trainer=trainer,
            all_settings=settings,
            search_space=declarations.get("model._search_", {}),
        )

    @property
    def source(self) -> Settings:
        return {f"dataset.{name}": value for name, value in self.dataset.options.items()}

    @property
    def settings(self) -> Settings:
        """All that affects the result. How the data was read is left to the data's fingerprint."""
        left_out = _WITHOUT_EFFECT | self.source.keys()
        settings = {key: _canonical(value) for key, value in self.all_settings.items() if key not in left_out}
        return settings | {"trainer.device": self.trainer.device.partition(":")[0]}


def _canonical(value: Any) -> Any:
    """So that dropout=0 and dropout=0.0 are one run."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
