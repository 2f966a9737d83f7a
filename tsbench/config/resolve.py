"""From a user's overrides to run configs.

Values come in layers, each beating the one before: the composed files, the dataset's presets, the
model's presets, the recipe, and the user. A preset for a key that the chosen files lack is ignored.
"""

import pkgutil
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from tsbench.conf import BUILT_IN, read_yaml
from tsbench.config.checks import checked, keywords, unknown_setting
from tsbench.config.model_file import file_presets, flag_settings
from tsbench.config.recipes import Request
from tsbench.config.schema import COMPONENTS, RunConfig, targets_in
from tsbench.config.tree import GROUPS, Composition, ConfigTree, nested
from tsbench.core.ranges import Positive
from tsbench.core.spec import AUTO, MEMBERS, MODEL_FILE, Settings, model_name
from tsbench.core.task import HANDICAPS
from tsbench.data.options import Backtest, Features
from tsbench.errors import UserError
from tsbench.fork.trust import check_trusted

# Tables name these in their own ways, so they are no part of a run's variant.
_NAMED_APART = {"model", "dataset", "recipe", "lookback", "horizon", "seed", "features", "test_stride"}
_NAMED_APART |= {"dataset.target", "dataset.split", "dataset.known", "dataset.holidays"}
_NAMED_APART |= {f"dataset.{name}" for name in (*HANDICAPS, "season", "benchmark")}
_NAMED_APART |= {f"backtest.{option.name}" for option in fields(Backtest)}
_WITH_KNOWN_INPUTS = {"covariates": True, "model.per_step": True}


def resolve_sweep(
    tree: ConfigTree, combinations: list[Settings], added: frozenset[str] = frozenset()
) -> list[RunConfig]:
    """A component's setting is left out for runs that lack it, provided that some other run has it.

    `added` are keys typed with a plus: keywords that a component's code takes and its file does not list.
    """
    runs = [_Layers(tree, _with_dataset(tree, overrides)) for overrides in combinations]
    unlisted = added.difference(*(run.settings for run in runs))
    for run in runs:
        run.add(unlisted)
    known = {key: None for run in runs for key in run.settings}
    for run in runs:
        for key in run.unused:
            if key == MODEL_FILE and key not in known:
                raise UserError(f"{key} is a setting of Time-Series-Library models. Add model=tslib.")
            if key not in known and key not in GROUPS:
                group = key.partition(".")[0]
                named = group in COMPONENTS and group in run.settings
                raise unknown_setting(key, known, run.name_of(group) if named else "")
    return [run.config() for run in runs]


def resolve(tree: ConfigTree, overrides: Settings) -> RunConfig:
    return resolve_sweep(tree, [overrides])[0]


def restore(tree: ConfigTree, stored: Settings) -> RunConfig:
    """From a record, which may be a stranger's: it names files of this tree, and trusted model files."""
    # The values of its trainer and recipe are all in the record, so their files need not exist here.
    chosen = {group: stored[group] for group in COMPONENTS if group in stored}
    for group, name in chosen.items():
        if name not in tree.options(group):
            raise UserError(
                f"A stored run has {group}={name}, which is not built in. "
                "Name the folder of its config file with --config-dir."
            )
    files = tree.compose(chosen)
    config = _config(_interpolated(files.settings) | stored, files, tree)
    if config.model.file:
        check_trusted(config.model.file)
    return replace(config, members=tuple(restore(tree, member) for member in stored.get(MEMBERS, ())))


def own_defaults() -> Settings:
    """The `groups` and the `presets` for a user's data."""
    return read_yaml(BUILT_IN / "dataset/_own.yaml")


def _config(settings: Settings, files: Composition, tree: ConfigTree) -> RunConfig:
    listed = _loss_settings(tree, settings) | files.settings
    for key, value in settings.items():
        if key != MEMBERS and targets_in(value) - targets_in(listed.get(key)):
            raise UserError(
                f"{key} names a _target_ that its YAML file does not. Only that file may name code."
            )
    return RunConfig.of(settings, files, tree)


def _loss_settings(tree: ConfigTree, settings: Settings) -> Settings:
    """The keywords in the chosen loss's file."""
    options = tree.function("loss", str(settings.get("trainer.loss"))).options
    return {f"loss.{name}": value for name, value in options.items()}


def _with_dataset(tree: ConfigTree, overrides: Settings) -> Settings:
    """A path means dataset=file, unless the user chose a dataset."""
    unchosen = "dataset.path" in overrides and "dataset" not in overrides
    if unchosen and tree.compose({}).settings["dataset"] == "demo":
        return {"dataset": "file"} | overrides
    return overrides


class _Layers:
    """The layers of one run's settings."""

    def __init__(self, tree: ConfigTree, overrides: Settings) -> None:
        self.tree, self.notes = tree, list[str]()
        # Groups of the user's own, such as experiment=ablation.
        extra = {key: name for key, name in overrides.items() if tree.is_group(key) and key not in GROUPS}
        main = {key: overrides[key] for key in ("model", "dataset", "recipe") if key in overrides}
        first = tree.compose(main | extra)
        given = first.from_user_files | overrides
        of_dataset = first.settings | first.declarations.get("dataset._presets_", {}) | given
        self.own = {} if of_dataset["dataset.benchmark"] else own_defaults()
        if unchosen := {key: name for key, name in self.own.get("groups", {}).items() if key not in given}:
            first = tree.compose(unchosen | main | extra)
        user = {key: value for key, value in (first.from_user_files | overrides).items() if key not in extra}
        self.user = _with_whole_blocks(user, first.settings)
        self.presets = self._presets(first)
        self.flags: Settings = {}  # the defaults of a model file's flags
        if first.declarations.get("model._runs_file_"):
            self._read_model_file(first)
        # The composed files show the user's value for these, which hides the usual one.
        self.from_files = first.from_user_files.keys() - {key for layer in self.presets for key in layer}
        self.absent = set[str]()  # groups that mean nothing to this model
        if not any("attention" in layer for layer in (first.settings, *self.presets)):
            self.absent = {"attention", "cross_attention"}
        elif first.declarations.get("model._encoder_only_"):
            self.absent = {"cross_attention"}
        self.groups = {key: first.settings[key] for key in GROUPS if key in first.settings} | extra
        self.settings, self.files = self._merged(self.user)

    @property
    def unused(self) -> list[str]:
        return [key for key in self.user if key not in self.settings]

    def name_of(self, group: str) -> str:
        is_file = group == "model" and self.flags
        return Path(self.settings[MODEL_FILE]).name if is_file else f"{group}={self.settings[group]}"

    def add(self, keys: frozenset[str]) -> None:
        """Take the user's values for keywords that no config file lists."""
        for key in keys & self.user.keys():
            if key.partition(".")[0] in (*COMPONENTS, "loss") and not key.rpartition(".")[2].startswith("_"):
                self.settings[key] = self.user[key]

    def config(self) -> RunConfig:
        config = _config(_interpolated(self.settings), self.files, self.tree)
        named_apart = _NAMED_APART | ({MODEL_FILE} if config.model.file else set())
        typed = {k: v for k, v in config.settings.items() if k in self.user and k not in named_apart}
        usual = {k: v for k, v in self._merged({})[0].items() if k not in self.from_files} if typed else {}
        variant = {key: value for key, value in typed.items() if key not in usual or usual[key] != value}
        name = model_name(config.settings)
        left_out = [f"{name} has no {key}, so that setting is left out for it." for key in self.unused]
        return replace(config, overrides=self.user, variant=variant, notes=(*self.notes, *left_out))

    def _presets(self, first: Composition) -> list[Settings]:
        """The dataset's, the model's and the recipe's."""
        layers = [dict(first.declarations.get(f"{group}._presets_", {})) for group in ("dataset", "model")]
        layers[1] |= first.declarations.get(f"model._finetune_{self.user.get('model.finetune')}_", {})
        if self.user.get("dataset.target") is not None:
            layers[0]["features"] = "MS"
        layers[0] = self.own.get("presets", {}) | layers[0]
        if self.own and first.declarations.get("model._runs_file_"):  # its flags depend on the lookback
            del layers[0]["lookback"]
        data = first.settings | layers[0] | self.user
        has_known_inputs = data["dataset.known"] not in ([], None) or data["dataset.holidays"]
        if has_known_inputs and first.declarations.get("model._trained_", True):
            layers[0] |= _WITH_KNOWN_INPUTS
        if target := first.declarations.get("recipe._target_"):
            known = first.settings | layers[0] | self.user
            request = Request(
                known["model"],
                known["dataset"],
                checked("features", known["features"], Features),
                checked("horizon", known["horizon"], Positive),
                None if self.user.get("lookback") == AUTO else self.user.get("lookback"),
                first.declarations,
            )
            recipe = pkgutil.resolve_name(target)
            options = {k.removeprefix("recipe."): known[k] for k in first.settings if k.startswith("recipe.")}
            settings, note = recipe(request, **keywords(recipe, options, "recipe.", ["request"]))
            layers.append(settings)
            self.notes += [note] if note else []
        return layers

    def _read_model_file(self, first: Composition) -> None:
        known = first.settings | {k: v for layer in self.presets for k, v in layer.items()} | self.user
        path = _interpolated(known)[MODEL_FILE] if "${" in str(known[MODEL_FILE]) else known[MODEL_FILE]
        model_file = self.tree.model_file(checked(MODEL_FILE, path, str))
        self.user[MODEL_FILE] = str(model_file.path)
        self.flags = flag_settings(model_file, known)
        self.presets.insert(1, file_presets(model_file, known))

    def _merged(self, user: Settings) -> tuple[Settings, Composition]:
        """The final settings under these overrides, and the files that they choose."""
        groups, values = dict(self.groups), dict[str, Any]()
        for layer in (*self.presets, user):
            if layer.get("trainer", groups["trainer"]) != groups["trainer"]:
                # Choosing a trainer means that trainer, not one adjusted by the layers below.
                values = {key: value for key, value in values.items() if not key.startswith("trainer.")}
            if "trainer.max_epochs" in layer:
                values.pop("trainer.max_steps", None)  # a lower layer's cap would cut those epochs short
            groups |= {
                key: name for key, name in layer.items() if key in GROUPS and (name or "attention" not in key)
            }
            values |= {key: value for key, value in layer.items() if key not in GROUPS}
        for group in self.absent & groups.keys():
            self.tree.check_choice(group, groups.pop(group))
        files = self.tree.compose(groups)
        cross = files.declarations.get("attention._cross_")
        if cross and "cross_attention" not in groups.keys() | self.absent:
            files = self.tree.compose(groups | {"cross_attention": cross})
            shared = {f"cross_{key}": value for key, value in values.items() if key.startswith("attention.")}
            values = shared | values
        listed = self.flags | _loss_settings(self.tree, files.settings | values) | files.settings
        for key, value in user.items():
            _check_kind(key, value, listed.get(key))
        return listed | {key: value for key, value in values.items() if key in listed}, files


def _with_whole_blocks(overrides: Settings, settings: Settings) -> Settings:
    """An override such as model.block.width=8 becomes a new value for all of model.block."""
    whole: Settings = {}
    for key, value in overrides.items():
        block = ".".join(key.split(".")[:2])
        if key != block and isinstance(settings.get(block), dict):
            values = OmegaConf.create(whole.get(block, settings[block]))
            OmegaConf.update(values, key.removeprefix(f"{block}."), value)
            whole[block] = OmegaConf.to_container(values)
        else:
            whole[key] = value
    return whole


def _check_kind(key: str, value: Any, default: Any) -> None:
    """A word where a number belongs is caught here, without waiting for the component's code to load."""
    if key in ("lookback", "profile") and value == AUTO:
        return
    if isinstance(value, str) and "${" not in value and type(default) in (int, float, bool):
        checked(key, value, type(default))


def _interpolated(settings: Settings) -> Settings:
    pending = [key for key, value in settings.items() if "${" in str(value)]
    try:
        # Environment variables need no tree, and building one takes a while.
        refers = any("${oc.env" not in str(settings[key]) for key in pending)
        tree = OmegaConf.create(nested(settings if refers else {key: settings[key] for key in pending}))
        resolved = OmegaConf.create({str(i): OmegaConf.select(tree, key) for i, key in enumerate(pending)})
        values: Any = OmegaConf.to_container(resolved, resolve=True)
    except OmegaConfBaseException as error:
        raise UserError(
            f"Could not resolve a ${{...}} in the settings: {str(error).splitlines()[0]}"
        ) from error
    return settings | dict(zip(pending, values.values(), strict=True))
