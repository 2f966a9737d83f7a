"""Which runs of a table are one method, and what that method is called."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from tsbench.core.spec import AUTO, MEMBERS, RunSpec, model_name
from tsbench.core.task import HANDICAPS
from tsbench.reporting.numbers import UNSET, distinct, duration, natural, setting_text
from tsbench.reporting.options import METHOD, Layout, Options

Pairs = tuple[tuple[str, str], ...]  # settings with their values
LEFT_OUT = "Left out:"  # starts a note on runs that do not count
# Runs of one task may spell these differently.
_OF_THE_TASK = {f"dataset.{name}" for name in ("target", "split", "known", *HANDICAPS)} | {"test_stride"}


@dataclass(frozen=True)
class Method:
    """What the runs of a model have in common, leaving out the settings that are levels of the table."""

    known: tuple[str, ...]  # the inputs that are known in advance
    model: str
    recipe: str
    tuned: bool
    trained_on: str
    parent: str
    variant: Pairs
    apart: Pairs = ()  # other settings that differ from a method of the same name
    version: str = ""  # empty for the newest code

    @classmethod
    def of(cls, run: RunSpec, levels: Sequence[str]) -> "Method":
        known = () if "dataset.known" in levels else run.task.known
        if run.task.holidays and "dataset.holidays" not in levels:
            known += (f"holidays of {run.task.holidays}",)
        origin = [] if "trained_on" in levels else [f"trained on {run.trained_on}"]
        origin += ["with this data's profile"] if run.trained_on and _has_profile(run) and origin else []
        variant = [(name, setting_text(value)) for name, value in run.variant.items() if name not in levels]
        variant += [("lookback", AUTO)] if run.chooses_lookback and "lookback" not in levels else []
        return cls(
            known=known,
            model="" if "model" in levels else run.model,
            recipe="none" if "recipe" in levels else run.recipe,
            tuned=run.tuned is not None,
            trained_on=", ".join(origin) if run.trained_on else "",
            parent=run.parent or "",
            variant=tuple(sorted(variant)),
        )

    def sort_key(self) -> tuple[object, ...]:
        settings = [(name, natural(value)) for name, value in self.variant + self.apart]
        origin = (self.recipe, self.tuned, self.trained_on, self.parent)
        return (self.known, self.model, *origin, settings, bool(self.version))


def with_methods(runs: pd.DataFrame, layout: Layout, options: Options) -> tuple[pd.DataFrame, list[str]]:
    """The runs of one table that count, with their method as `key` and its name; and notes on them."""
    places = [level for level in layout.levels if level != METHOD]
    runs, notes = runs.assign(key=runs["record"].map(lambda run: Method.of(run, places))), list[str]()
    if layout.across_datasets:
        runs["key"], notes = _without_settings_by_task(runs, layout.task_levels, options)

    # One version serves all that is averaged: a row's horizons, or for mean ranks all of its tasks.
    averaged = layout.task_levels if "ranks" in (options.layout, options.figure) else ["horizon"]
    rows = runs.groupby(["key", "lineage", *(level for level in places if level not in averaged)], sort=False)
    newest = runs["last_run"] == rows["last_run"].transform("max")
    if options.versions == "newest" and (older := (~newest).sum()):
        runs = runs[newest]
        notes.append(f"{LEFT_OUT} {older} run(s) of older code; tsbench report versions=all shows them.")
    runs["key"] = runs["key"].combine(runs["code"], lambda key, code: replace(key, version=code))

    runs["key"] = pd.Series(_split_by_settings(runs, places), runs.index)
    if apart := sorted({name for key in runs["key"] for name, _ in key.apart}):
        notes.append(f"Runs that differ in {', '.join(apart)} have rows of their own.")

    # A copied folder is not another seed.
    runs = runs.sort_values(["status", "outdated", "age"], kind="stable")
    copied = runs.duplicated(["key", *places, "run_seed"])
    if copied.any():
        runs = runs[~copied]
        notes.append(f"{LEFT_OUT} {copied.sum()} record(s) with the same settings and seed as another.")

    names, unnamed = _names(runs, layout, options)
    return runs.assign(**{METHOD: runs["key"].map(names)}), unnamed + notes


def _without_settings_by_task(
    runs: pd.DataFrame, task_levels: list[str], options: Options
) -> tuple[pd.Series, list[str]]:
    """Papers choose settings for each dataset. Those that never differ on one task make no new method."""
    keys, notes = runs["key"].copy(), []
    for model, own in runs.groupby(keys.map(lambda key: replace(key, variant=())), sort=False):
        variants = pd.DataFrame([dict(key.variant) for key in own["key"]], own.index)
        on_one_task = variants.groupby([own[level] for level in task_levels]).nunique(dropna=False).max()
        by_task = variants.columns[(variants.nunique(dropna=False) > 1) & (on_one_task == 1)]
        if len(by_task):
            kept = [tuple(pair for pair in key.variant if pair[0] not in by_task) for key in own["key"]]
            keys[own.index] = [replace(model, variant=variant) for variant in kept]
            name = options.name(own["record"].iloc[0].model)
            notes.append(f"{name} has its own {', '.join(sorted(by_task))} for some tasks.")
    return keys, notes


def _split_by_settings(runs: pd.DataFrame, places: list[str]) -> list[Method]:
    """A method whose runs in one cell differ in any setting but the seed becomes several."""
    differing = defaultdict[Method, set[str]](set)
    records = runs["record"].to_numpy()
    for cell in runs.groupby(["key", *places], sort=False).indices.values():
        fullest = max(records[cell], key=lambda run: len(run.settings))
        unlike = set().union(*map(fullest.settings_unlike, records[cell]))
        differing[runs["key"].iloc[cell[0]]] |= unlike - _OF_THE_TASK - {"seed"}
    return [
        replace(key, apart=tuple((name, _value(run, name)) for name in sorted(differing[key])))
        for key, run in zip(runs["key"], records, strict=True)
    ]


def _names(runs: pd.DataFrame, layout: Layout, options: Options) -> tuple[dict[Method, str], list[str]]:
    """Each method's name, and notes that give the settings which the names leave out."""
    records: dict[Any, list[RunSpec]] = runs.groupby("key", sort=False)["record"].agg(list).to_dict()
    first = next(iter(records))
    shared = _common_settings(list(records))
    if layout.is_nested and {key.recipe for key in records} == {first.recipe} != {"none"}:
        shared.insert(0, ("recipe", first.recipe))
    notes = [f"All {'rows' if METHOD in layout.rows else 'runs'}: {_text(shared)}."] if shared else []

    ablated = defaultdict[tuple[str, str], set[str]](set)
    by_model = defaultdict[str, list[Method]](list)
    for key in records:
        by_model[key.model].append(key)
        ablated[key.model, key.recipe] |= set() if key.tuned else dict(key.variant).keys()
    names, models_with = dict[Method, str](), defaultdict[str, list[str]](list)
    for model in sorted(by_model):
        kin = sorted(by_model[model], key=Method.sort_key)
        # A paper or a legend has no room for settings that tell none of a model's methods apart.
        usual = _common_settings(kin) if layout.is_nested or options.written_as in ("latex", "html") else []
        if own := [pair for pair in usual if pair not in shared]:
            models_with[_text(own)].append(options.name(model))
        names |= {key: _name(key, records[key], ablated[model, key.recipe], shared + usual) for key in kin}
    return distinct(names), notes + [f"{', '.join(models)}: {text}." for text, models in models_with.items()]


def _name(key: Method, runs: list[RunSpec], ablated: set[str], left_out: list[tuple[str, str]]) -> str:
    """Where another method of its model changes a setting, this one shows its own value."""
    defaults = ablated - dict(key.apart).keys()
    settings = {name: "/".join(dict.fromkeys(_value(run, name) for run in runs)) for name in defaults}
    settings = {name: value for name, value in settings.items() if value != UNSET} | dict(key.variant)
    named = [pair for pair in sorted(settings.items()) if pair not in left_out]
    remarks = [] if key.recipe == "none" or ("recipe", key.recipe) in left_out else [key.recipe]
    remarks += [f"known: {', '.join(key.known)}"] if key.known else []
    remarks += [f"{name}={value}" for name, value in key.apart]
    if budgets := [run.tuned for run in runs if run.tuned]:
        trials = _extent([str(count) for count in sorted(budget.trials for budget in budgets)])
        seconds = _extent([duration(time) for time in sorted(budget.seconds for budget in budgets)])
        remarks.append(f"tuned: {trials} trials, {seconds}")
    remarks += ["pretrained"] if any(getattr(run, "pretrained", False) for run in runs) else []
    remarks += filter(None, [key.trained_on, key.parent and f"updated from {key.parent}", key.version])
    name = f"{key.model} {_text(named)}".strip() or "default"
    return f"{name} ({'; '.join(remarks)})" if remarks else name


def _common_settings(methods: list[Method]) -> list[tuple[str, str]]:
    return [pair for pair in methods[0].variant if all(pair in method.variant for method in methods)]


def _text(settings: list[tuple[str, str]]) -> str:
    return " ".join(f"{name}={value}" for name, value in settings)


def _has_profile(run: RunSpec) -> bool:
    return any(settings.get("profile") for settings in (run.settled, *run.settled.get(MEMBERS, ())))


def _value(run: RunSpec, name: str) -> str:
    if name == MEMBERS:
        counts = Counter(map(model_name, run.settings.get(MEMBERS, ())))
        return "+".join(model if count == 1 else f"{model}×{count}" for model, count in counts.items())
    return setting_text(run.settings.get(name, UNSET))


def _extent(ordered: list[str]) -> str:
    return ordered[0] if ordered[0] == ordered[-1] else f"{ordered[0]}–{ordered[-1]}"
