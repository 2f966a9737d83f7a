"""The config files, built-in and the user's, as Hydra composes them."""

import importlib
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import yaml
from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from tsbench.errors import UserError, did_you_mean
from tsbench.store.records import Settings

BUILT_IN = Path(importlib.import_module("tsbench.conf").__path__[0])
GROUPS = ("model", "dataset", "attention", "cross_attention", "norm", "trainer", "recipe")


@dataclass(frozen=True)
class Composition:
    settings: Settings  # flat; a group's key holds the name of its chosen file
    # Keys such as model._target_, which describe a component and cannot be overridden.
    declarations: Settings
    from_user_files: Settings = field(default_factory=dict)


class ConfigTree:
    def __init__(self, config_dir: str | Path | None = None, primary: str = "train") -> None:
        version.setbase("1.3")
        setup_globals()
        search_path = create_config_search_path(str(BUILT_IN))
        self.config_dir, self.directories = config_dir, [BUILT_IN]
        if config_dir is not None:
            self.directories.append(_user_directory(Path(config_dir).resolve()))
            # Appended, so that a file there can never stand in for an installed library.
            sys.path.extend({str(self.directories[-1]), str(Path.cwd())} - set(sys.path))
        self.primary = primary.removesuffix(".yaml")
        if primary.endswith(".yaml") and Path(primary).is_file():
            self.directories.append(Path(primary).resolve().parent)
            self.primary = Path(primary).stem
            if (BUILT_IN / Path(primary).name).exists():
                raise UserError(f"{primary} has the name of a built-in config. Rename it.")
        for directory in self.directories[1:]:
            search_path.prepend("user", f"file://{directory}", SearchPathQuery(provider="schema"))
        self.loader = ConfigLoaderImpl(search_path)
        self._compositions: dict[str, Composition] = {}

    def with_primary(self, path: Path) -> "ConfigTree":
        return ConfigTree(self.config_dir, str(path))

    def files(self, group: str) -> dict[str, Path]:
        """A group's choices by name. Files that start with an underscore are shared parts."""
        folder = "attention" if group == "cross_attention" else group
        paths = (
            path for directory in self.directories for path in sorted((directory / folder).glob("[!_]*.yaml"))
        )
        return {path.stem: path for path in paths}

    def options(self, group: str) -> list[str]:
        return list(self.files(group))

    def is_group(self, key: str) -> bool:
        return key in GROUPS or any((directory / key).is_dir() for directory in self.directories[1:])

    def check_choice(self, group: str, name: Any) -> None:
        if name not in (options := self.options(group)):
            if group == "dataset" and Path(str(name)).suffix:
                raise UserError(f"There is no dataset '{name}'. To read a file, write dataset.path={name}.")
            raise UserError(f"There is no {group} '{name}'. {did_you_mean(str(name), options)}")

    def compose(self, choices: dict[str, Any]) -> Composition:
        """The primary config with these files chosen."""
        key = repr(sorted(choices.items()))
        if key not in self._compositions:
            self._compositions[key] = self._compose([self._override(*choice) for choice in choices.items()])
        return self._compositions[key]

    def load(self, name: str, overrides: list[str], mode: RunMode = RunMode.RUN) -> DictConfig:
        try:
            return self.loader.load_configuration(name, overrides, mode, from_shell=False)
        except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
            raise UserError(str(error).partition("\nConfig search path")[0].strip()) from error

    def _override(self, group: str, name: Any) -> str:
        if name is None and group in ("norm", "recipe"):
            name = "none"
        self.check_choice(group, name)
        if group == "cross_attention":
            return f"attention@{group}={name}"
        return f"{group}={name}" if group in GROUPS else f"+{group}={name}"

    def _compose(self, overrides: list[str]) -> Composition:
        config = self.load(self.primary, overrides)
        chosen = {key.rpartition("@")[2]: name for key, name in config.hydra.runtime.choices.items()}
        names = {group: chosen[group] for group in GROUPS if chosen.get(group)}
        flat = _flatten(OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"]))
        declarations = {key: value for key, value in flat.items() if key.rpartition(".")[2].startswith("_")}
        settings = names | {key: value for key, value in flat.items() if key not in declarations}
        return Composition(settings, declarations, self._from_user_files(overrides, names))

    def _from_user_files(self, overrides: list[str], names: Settings) -> Settings:
        """What a user's primary config or experiment file spells out. Like overrides, it beats a recipe."""
        spelt: Settings = {}
        if len(self.directories) == 1:
            return spelt
        for default in self.loader.compute_defaults_list(self.primary, overrides, RunMode.RUN).defaults:
            loaded = self.loader.repository.load_config(str(default.config_path))
            if loaded and loaded.provider == "user" and str(default.config_path).split("/")[0] not in GROUPS:
                entries = loaded.defaults_list or []
                spelt |= {g: names[g] for entry in entries if (g := _group_of(entry)) in names}
                if not default.package:
                    spelt |= _flatten(cast(DictConfig, loaded.config))
        return spelt


def _group_of(entry: Any) -> str:
    return str(getattr(entry, "package", None) or getattr(entry, "group", "")).strip("/")


def _flatten(config: DictConfig) -> Settings:
    flat: Settings = {}
    for key, value in cast(Settings, OmegaConf.to_container(config)).items():
        if key in GROUPS and isinstance(value, dict):
            flat |= {f"{key}.{name}": inner for name, inner in value.items()}
        else:
            flat[key] = value
    return flat


def nested(settings: Settings) -> Settings:
    """For display and interpolation. A group's chosen file appears as its `name`."""
    tree: Settings = {}
    for key, value in settings.items():
        group, _, name = key.partition(".")
        if group in GROUPS:
            tree.setdefault(group, {})[name or "name"] = value
        else:
            tree[key] = value
    return tree


def _user_directory(directory: Path) -> Path:
    if not directory.is_dir():
        raise UserError(f"--config-dir: there is no folder {directory}.")
    if directory != BUILT_IN.resolve():
        for path in directory.glob("*/*.yaml"):
            if (BUILT_IN / path.relative_to(directory)).exists():
                raise UserError(
                    f"{path} has the name of a built-in config, and Hydra would ignore it. Rename it."
                )
    return directory
