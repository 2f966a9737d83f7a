"""The checked description of one run."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Annotated, Any, Literal

from msgspec import Meta

from tsbench.config.checks import checked, keywords, typed
from tsbench.config.tags import checked_tags
from tsbench.config.tree import SECTIONS, Composition, ConfigTree
from tsbench.core.metrics import BUILT_IN_METRICS, OF_QUANTILES
from tsbench.core.ranges import Positive
from tsbench.core.result import Better
from tsbench.core.spec import AUTO, MEMBERS, Settings, Tuning, digest
from tsbench.core.task import parse_shares
from tsbench.data.options import Backtest, DataOptions, Features
from tsbench.errors import UserError
from tsbench.training.options import TRACKERS, TrainerOptions

COMPONENTS = ("model", "dataset", "attention", "cross_attention", "norm")  # the groups that name code
# These change where a run goes or what it shows, never its weights.
_WITHOUT_EFFECT = {"score_test", "rerun", "output_dir", "data_dir", "tuned", "metrics", "tag", "refit"}
_WITHOUT_EFFECT |= {"trainer.checkpoint_seconds", "recipe.table", *(f"trainer.{name}" for name in TRACKERS)}
_DATA_OPTIONS = {option.name for option in fields(DataOptions)}


@dataclass(frozen=True)
class RunOptions:
    """The top-level settings. conf/train.yaml holds their defaults and meanings."""

    lookback: int  # 0 until the data has settled a lookback of null or auto
    horizon: Positive
    seed: Annotated[int, Meta(ge=0, lt=2**32)]
    features: Features
    profile: bool | Positive | Literal["auto"]
    transform: Literal["none", "asinh", "log", "sqrt", "auto"]
    covariates: bool
    align: bool
    quantiles: list[float]
    start_from: str | None
    refit: bool | None
    test_stride: Positive
    score_test: bool
    metrics: list[str]
    rerun: bool
    tag: list[str]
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
    file: str | None = None  # a model file that the target runs

    @property
    def definition(self) -> str:
        """What its file says that the run's settings do not."""
        return self.target or ""


@dataclass(frozen=True, kw_only=True)
class MetricComponent(Component):
    """One of the user's metrics."""

    better: Better
    standardised: bool

    @property
    def definition(self) -> str:
        return f"{self.target} {digest([self.options, self.better, self.standardised])}"


@dataclass(frozen=True)
class RunConfig(RunOptions):
    """One run's settings, checked and sorted by what they configure."""

    model: Component
    dataset: Component
    norm: Component
    attention: Component | None
    cross_attention: Component | None
    loss: Component
    own_metrics: tuple[MetricComponent, ...]  # those that are shown, and the one that is monitored
    data: DataOptions
    backtest: Backtest
    trainer: TrainerOptions
    all_settings: Settings
    declarations: Settings  # the underscored keys of the chosen files
    defaults: Settings  # of the settings that tsbench itself defines
    overrides: Settings = field(default_factory=dict)  # all that the user set, typed or in a file
    variant: Settings = field(default_factory=dict)  # see core.spec.RunSpec
    notes: tuple[str, ...] = ()
    longest_lookback: int | None = None  # that the task allows, where the setting is null or auto
    members: tuple["RunConfig", ...] = ()  # of an ensemble

    @classmethod
    def of(cls, settings: Settings, files: Composition, tree: ConfigTree) -> "RunConfig":
        declarations = files.declarations

        def section(group: str) -> Settings:
            return {
                key.partition(".")[2]: value for key, value in settings.items() if key.startswith(f"{group}.")
            }

        def component(group: str, options: Settings | None = None) -> Any:
            if group not in settings:
                return None
            target = declarations.get(f"{group}._target_")
            file = settings.get(f"{group}.file") if declarations.get(f"{group}._runs_file_") else None
            options = section(group) if options is None else options
            return Component(group, settings[group], target, options, file)

        def metric(name: str) -> MetricComponent:
            file = tree.function("metric", name)
            return MetricComponent(
                "metric", name, file.target, file.options, better=file.better, standardised=file.standardised
            )

        top = {key: value for key, value in settings.items() if key.partition(".")[0] not in SECTIONS}
        top.pop(MEMBERS, None)
        if isinstance(top["metrics"], str):
            top["metrics"] = [top["metrics"]]
        top["tag"] = checked_tags("tag", top.get("tag"))
        top["lookback"] = (
            0 if top["lookback"] in (None, AUTO) else checked("lookback", top["lookback"], Positive)
        )
        top["quantiles"] = quantile_levels(top["quantiles"])
        top = keywords(RunOptions, top, "")
        if not top["metrics"]:
            raise UserError(f"metrics is empty. Choose from: {', '.join(BUILT_IN_METRICS)}.")
        trainer = typed(TrainerOptions, section("trainer"), "trainer.")
        dataset = section("dataset")
        data = typed(DataOptions, {name: dataset.pop(name) for name in _DATA_OPTIONS}, "dataset.")
        if data.split is not None:
            parse_shares(data.split)
        backtest = typed(Backtest, section("backtest"), "backtest.")
        _check_backtest(backtest, data, top["test_stride"])
        wanted = dict.fromkeys([*top["metrics"], trainer.monitor])
        _check_quantile_metrics(top["metrics"], trainer.monitor, top["quantiles"])
        return cls(
            **top,
            model=component("model"),
            dataset=component("dataset", dataset),
            norm=component("norm"),
            attention=component("attention"),
            cross_attention=component("cross_attention"),
            loss=Component("loss", trainer.loss, tree.function("loss", trainer.loss).target, section("loss")),
            own_metrics=tuple(metric(name) for name in wanted if name not in BUILT_IN_METRICS),
            data=data,
            backtest=backtest,
            trainer=trainer,
            all_settings=settings,
            declarations=declarations,
            defaults=files.defaults,
        )

    @property
    def parts(self) -> list[Component]:
        """The components that decide the weights, an ensemble's members included."""
        monitored = (metric for metric in self.own_metrics if metric.name == self.trainer.monitor)
        own = (self.model, self.norm, self.attention, self.cross_attention, self.loss, *monitored)
        members = () if self.searches else self.members  # the search's own code imports those
        return [*filter(None, own), *(part for member in members for part in member.parts)]

    @property
    def members_setting(self) -> str | None:
        """For an ensemble: the setting that says where its members are."""
        return self.declarations.get("model._members_")

    @property
    def searches(self) -> bool:
        """Whether the model is one that chooses its members."""
        return bool(self.declarations.get("model._searches_"))

    @property
    def refits(self) -> bool:
        """Whether the run ends with a fit on all rows."""
        by_default = self.score_test and not self.data.benchmark and self.data.train_fraction == 1
        return by_default if self.refit is None else self.refit

    def with_values(self, **values: Any) -> "RunConfig":
        """With other top-level settings."""
        return replace(self, all_settings=self.all_settings | values, **values)

    @property
    def source(self) -> Settings:
        """How the data is read."""
        return {f"dataset.{name}": value for name, value in self.dataset.options.items()}

    @cached_property
    def settings(self) -> Settings:
        """All that affects the result. How the data was read is left to the data's fingerprint."""
        left_out = _WITHOUT_EFFECT | self.source.keys() | {self.members_setting}
        settings = {key: _canonical(value) for key, value in self.all_settings.items() if key not in left_out}
        return settings | {
            "trainer.device": self.trainer.device.partition(":")[0],
            "quantiles": self.quantiles,
        }


def quantile_levels(given: Any) -> list[float]:
    """In order, each once."""
    listed = given if isinstance(given, list) else [] if given is None else [given]
    levels = checked("quantiles", listed, list[float])
    if any(round(level, 3) != level or not 0 < level < 1 for level in levels):
        raise UserError(f"quantiles={given}: give levels from 0.001 to 0.999, as in quantiles=[0.1,0.5,0.9].")
    return sorted(set(levels))


def _check_backtest(backtest: Backtest, data: DataOptions, test_stride: int) -> None:
    if backtest.origins is not None and test_stride > 1:
        raise UserError("A backtest has no test split to thin. Use backtest.stride in place of test_stride.")
    if backtest.origins is None and backtest != Backtest():
        raise UserError("A backtest needs backtest.origins=N: the number of last forecasts to test on.")
    if backtest.origins is not None and (data.split is not None or data.train_fraction < 1):
        raise UserError(
            "A backtest learns from all rows before its origins. "
            "Leave out dataset.split and dataset.train_fraction, or backtest.origins."
        )


def _check_quantile_metrics(metrics: list[str], monitor: str, levels: list[float]) -> None:
    if monitor in OF_QUANTILES:
        raise UserError(
            f"trainer.monitor={monitor} cannot be watched: quantiles are calibrated after training."
        )
    for name in set(metrics).intersection(OF_QUANTILES):
        if not {"median_mase": 0.5 in levels, "coverage_gap": len(levels) > 1}.get(name, bool(levels)):
            raise UserError(f"The metric {name} needs quantiles, as in quantiles=[0.1,0.5,0.9].")


def targets_in(value: Any) -> set[str]:
    """Every `_target_` that a setting's value holds, at any depth."""
    if isinstance(value, list):
        return set().union(*map(targets_in, value))
    if not isinstance(value, dict):
        return set()
    return targets_in(list(value.values())) | ({str(value["_target_"])} if "_target_" in value else set())


def _canonical(value: Any) -> Any:
    """So that dropout=0 and dropout=0.0 are one run."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
