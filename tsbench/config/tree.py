"""The config files, built-in and the user's, as Hydra composes them."""

import functools
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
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

from tsbench.conf import BUILT_IN, read_yaml
from tsbench.config.functions import FOLDERS, Function, read_function
from tsbench.config.model_file import named_file
from tsbench.core.metrics import BUILT_IN_METRICS
from tsbench.core.spec import Settings
from tsbench.errors import UserError, did_you_mean

GROUPS = ("model", "dataset", "attention", "cross_attention", "norm", "trainer", "recipe")
SECTIONS = (*GROUPS, "loss", "backtest")  # of the settings with a dot in their names
# Runs of format 1 may name a user's own file that is called so. That file wins, or they would not open.
_YIELDING = re.compile(
    r"model/(timesnet|timemixer|crossformer|tide|cyclenet|tqnet|rlinear|tslib)|trainer/tslib"
    r"|model/(ets|theta|intermittent|mlp|auto|timesfm)|recipe/general"
    r"|norm/robust"
    r"|dataset/(solar|pems0[3478]|epf_(np|pjm|be|fr|de))"
)
_made_importable: set[str] = set()


@dataclass(frozen=True)
class Composition:
    """The values of one choice of files, before any preset or override."""

    settings: Settings  # flat; a group's key holds the name of its chosen file
    # Keys such as model._target_, which describe a component and cannot be overridden.
    declarations: Settings
    from_user_files: Settings
    defaults: Settings  # of the settings that tsbench itself defines


class ConfigTree:
    """The built-in config folder, and the user's."""

    def __init__(self, config_dir: str | Path | None = None, primary: str = "train") -> None:
        version.setbase("1.3")
        setup_globals()
        search_path = create_config_search_path(str(BUILT_IN))
        self.config_dir, self.directories = config_dir, [BUILT_IN]
        if config_dir is not None:
            self.directories.append(_user_directory(Path(config_dir).resolve()))
        self._code_folders = [str(folder) for folder in (*self.directories[1:], Path.cwd())]
        self.make_importable()
        self.primary = primary.removesuffix(".yaml")
        if primary.endswith(".yaml") and Path(primary).is_file():
            self.directories.append(Path(primary).resolve().parent)
            self.primary = Path(primary).stem
            if (BUILT_IN / Path(primary).name).exists():
                raise UserError(f"{primary} has the name of a built-in config. Rename it.")
        for directory in self.directories[1:]:
            before = "main" if directory != BUILT_IN.resolve() and _namesakes(directory) else "schema"
            search_path.prepend("user", f"file://{directory}", SearchPathQuery(provider=before))
        self.loader = ConfigLoaderImpl(search_path)
        self._compositions: dict[str, Composition] = {}
        self._functions: dict[tuple[str, str], Function] = {}
        self.model_file = functools.cache(named_file)  # a sweep reads each fork once

    def make_importable(self) -> None:
        """Let imports find this tree's modules, and no longer those of a tree that came before it."""
        if len(self._code_folders) > 1:
            sys.path[:] = [folder for folder in sys.path if folder not in _made_importable]
            added = [folder for folder in dict.fromkeys(self._code_folders) if folder not in sys.path]
            _made_importable.update(added)
            sys.path += added  # last, so that no file there stands in for an installed library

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

    def function(self, folder: str, name: str) -> Function:
        if (folder, name) not in self._functions:
            self._functions[folder, name] = read_function(folder, name, self.files(folder))
        return self._functions[folder, name]

    def is_group(self, key: str) -> bool:
        if key in FOLDERS:  # their files are chosen by trainer.loss and metrics
            return False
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
            files = self._compositions[key] = self._compose([self._override(*c) for c in choices.items()])
            # Naming the default files as well would compose the same.
            named = choices | {group: files.settings[group] for group in GROUPS if group in files.settings}
            self._compositions.setdefault(repr(sorted(named.items())), files)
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
        flat = _flatten(_plain(OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])))
        declarations = {key: value for key, value in flat.items() if key.rpartition(".")[2].startswith("_")}
        settings = names | {key: value for key, value in flat.items() if key not in declarations}
        from_user = self._from_user_files(overrides, names)
        built_in = {
            group
            for group, name in names.items()
            if BUILT_IN in self.files(group).get(name, Path()).parents
            and str(declarations.get(f"{group}._target_")).startswith("tsbench.")
        }
        defaults = {k: v for k, v in settings.items() if k.partition(".")[0] in built_in and "." in k}
        defaults = {key: value for key, value in defaults.items() if key not in from_user}
        return Composition(settings, declarations, from_user, defaults | self._common_defaults)

    @functools.cached_property
    def _common_defaults(self) -> Settings:
        return _flatten(
            read_yaml(BUILT_IN / "train.yaml") | {"trainer": read_yaml(BUILT_IN / "trainer/default.yaml")}
        )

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
                    refuse_hydra_folders(
                        f"hydra.{key}.dir" for key in _plain(loaded.config).get("hydra") or {}
                    )
                    spelt |= _flatten(_plain(loaded.config))
        return spelt


def refuse_hydra_folders(keys: Iterable[str]) -> None:
    for key in {"hydra.run.dir", "hydra.sweep.dir", "hydra.sweep.subdir"}.intersection(keys):
        raise UserError(
            f"{key} is not used: each run gets a folder of its own in output_dir. Set that instead."
        )


def _group_of(entry: Any) -> str:
    return str(getattr(entry, "package", None) or getattr(entry, "group", "")).strip("/")


def _plain(config: Any) -> Settings:
    return cast(Settings, OmegaConf.to_container(config))


def _flatten(tree: Settings) -> Settings:
    flat: Settings = {}
    for key, value in tree.items():
        if key in SECTIONS and isinstance(value, dict):
            flat |= {f"{key}.{name}": inner for name, inner in value.items()}
        else:
            flat[key] = value
    return flat


def nested(settings: Settings) -> Settings:
    """For display and interpolation. A group's chosen file appears as its `name`."""
    tree: Settings = {}
    for key, value in settings.items():
        group, _, name = key.partition(".")
        if group in SECTIONS:
            tree.setdefault(group, {})[name or "name"] = value
        else:
            tree[key] = value
    return tree


def _namesakes(directory: Path) -> list[Path]:
    return [path for path in directory.glob("*/*.yaml") if (BUILT_IN / path.relative_to(directory)).exists()]


def _user_directory(directory: Path) -> Path:
    if not directory.is_dir():
        raise UserError(f"--config-dir: there is no folder {directory}.")
    if directory != BUILT_IN.resolve():
        for path in _namesakes(directory):
            if not _YIELDING.fullmatch(path.relative_to(directory).with_suffix("").as_posix()):
                raise UserError(
                    f"{path} has the name of a built-in config, and Hydra would ignore it. Rename it."
                )
        for path in directory.glob("metric/*.yaml"):
            if path.stem in BUILT_IN_METRICS:
                raise UserError(f"{path} has the name of a built-in metric. Rename it.")
    return directory
