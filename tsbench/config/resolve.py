"""From a user's overrides to run configs.

Values come in layers, each beating the one before: the composed files, the dataset's presets, the
model's presets, the recipe, and the user. A preset for a key that the chosen files lack is ignored.
"""

import pkgutil
from dataclasses import replace
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from tsbench.config.checks import checked, keywords, unknown_setting
from tsbench.config.recipes import Request
from tsbench.config.schema import MEMBERS, RunConfig
from tsbench.config.tree import GROUPS, Composition, ConfigTree, nested
from tsbench.data.options import Features
from tsbench.errors import UserError
from tsbench.kinds import Positive
from tsbench.store.records import Settings

_TASK = ("model", "dataset", "recipe", "lookback", "horizon", "seed", "features")
_COMPONENTS = ("model", "dataset", "attention", "cross_attention", "norm")


def resolve_sweep(
    tree: ConfigTree, cells: list[Settings], added: frozenset[str] = frozenset()
) -> list[RunConfig]:
    """A component's setting is left out for cells that lack it, provided that some other cell has it.

    `added` are keys typed with a plus: keywords that a component's code takes and its file does not list.
    """
    resolved = [_Cell(tree, _with_dataset(tree, cell), added) for cell in cells]
    known = {key: None for cell in resolved for key in cell.settings}
    for cell in resolved:
        for key in cell.unused:
            if key not in known and key not in GROUPS:
                group = key.partition(".")[0]
                named = group in _COMPONENTS and group in cell.settings
                raise unknown_setting(key, known, f"{group}={cell.settings[group]}" if named else "")
    return [cell.config() for cell in resolved]


def resolve(tree: ConfigTree, overrides: Settings) -> RunConfig:
    return resolve_sweep(tree, [overrides])[0]


def restore(tree: ConfigTree, stored: Settings) -> RunConfig:
    """From a record, which may be a stranger's: it names files of this tree, and never code."""
    # The values of its trainer and recipe are all in the record, so their files need not exist here.
    composition = tree.compose({group: stored[group] for group in _COMPONENTS if group in stored})
    config = RunConfig.of(_interpolated(composition.settings) | stored, composition.declarations)
    return replace(config, members=tuple(restore(tree, member) for member in stored.get(MEMBERS, ())))


def _with_dataset(tree: ConfigTree, cell: Settings) -> Settings:
    """A path means dataset=file, unless the user chose a dataset."""
    if "dataset.path" in cell and "dataset" not in cell and tree.compose({}).settings["dataset"] == "demo":
        return {"dataset": "file"} | cell
    return cell


class _Cell:
    def __init__(self, tree: ConfigTree, overrides: Settings, added: frozenset[str]) -> None:
        self.tree, self.notes = tree, list[str]()
        extra_groups = {
            key: name for key, name in overrides.items() if tree.is_group(key) and key not in GROUPS
        }
        first = tree.compose(
            {key: overrides[key] for key in ("model", "dataset", "recipe") if key in overrides} | extra_groups
        )
        self.user = {k: v for k, v in (first.from_user_files | overrides).items() if k not in extra_groups}
        self.presets = self._presets(first)
        # The composed files show the user's value for these, which hides the usual one.
        self.from_files = first.from_user_files.keys() - {key for layer in self.presets for key in layer}
        self.absent = set[str]()  # groups that mean nothing to this model
        if not any("attention" in layer for layer in (first.settings, *self.presets)):
            self.absent = {"attention", "cross_attention"}
        elif first.declarations.get("model._encoder_only_"):
            self.absent = {"cross_attention"}
        self.base = {key: first.settings[key] for key in GROUPS if key in first.settings} | extra_groups
        self.settings, self.declarations = self._layered(self.user)
        for key in added & self.user.keys():
            if key.partition(".")[0] in _COMPONENTS and not key.rpartition(".")[2].startswith("_"):
                self.settings[key] = self.user[key]
        self.unused = [key for key in self.user if key not in self.settings]

    def _presets(self, first: Composition) -> list[Settings]:
        layers = [dict(first.declarations.get(f"{group}._presets_", {})) for group in ("dataset", "model")]
        if self.user.get("dataset.target") is not None:
            layers[0]["features"] = "MS"
        if target := first.declarations.get("recipe._target_"):
            known = first.settings | layers[0] | self.user
            request = Request(
                known["model"],
                known["dataset"],
                checked("features", known["features"], Features),
                checked("horizon", known["horizon"], Positive),
                self.user.get("lookback"),
                first.declarations,
            )
            recipe = pkgutil.resolve_name(target)
            options = {key[7:]: known[key] for key in first.settings if key.startswith("recipe.")}
            settings, note = recipe(request, **keywords(recipe, options, "recipe.", ["request"]))
            layers.append(settings)
            self.notes += [note] if note else []
        return layers

    def _layered(self, user: Settings) -> tuple[Settings, Settings]:
        groups, values = dict(self.base), dict[str, Any]()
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
        composition = self.tree.compose(groups)
        cross = composition.declarations.get("attention._cross_")
        if cross and "cross_attention" not in groups.keys() | self.absent:
            composition = self.tree.compose(groups | {"cross_attention": cross})
            shared = {f"cross_{key}": value for key, value in values.items() if key.startswith("attention.")}
            values = shared | values
        settings = composition.settings | {
            key: value for key, value in values.items() if key in composition.settings
        }
        for key, value in user.items():
            _check_kind(key, value, composition.settings.get(key))
        return settings, composition.declarations

    def config(self) -> RunConfig:
        config = RunConfig.of(_interpolated(self.settings), self.declarations)
        own = {
            k: v
            for k, v in config.settings.items()
            if k in self.user and k.partition(".")[0] not in _TASK[1:] and k != "model"
        }
        usual = {k: v for k, v in self._layered({})[0].items() if k not in self.from_files} if own else {}
        variant = {key: value for key, value in own.items() if key not in usual or usual[key] != value}
        notes = self.notes + [
            f"{config.model.name} has no {key}, so that setting is left out for it." for key in self.unused
        ]
        return replace(
            config, overrides=self.user, variant=variant, notes=tuple(notes), config_dir=self.tree.config_dir
        )


def _check_kind(key: str, value: Any, default: Any) -> None:
    """A word where a number belongs is caught here, without waiting for the component's code to load."""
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
