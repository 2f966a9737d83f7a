"""A parsed command line, and the configs that a command can make of it."""

import typing
from dataclasses import fields
from typing import Any, TypeVar

import yaml
from omegaconf import OmegaConf

from tsbench.config import overrides
from tsbench.config.checks import fits, typed, unknown_setting
from tsbench.config.overrides import Choice
from tsbench.config.resolve import resolve_sweep
from tsbench.config.schema import RunConfig
from tsbench.config.tree import BUILT_IN, ConfigTree, nested
from tsbench.data.options import DataOptions
from tsbench.errors import UserError
from tsbench.store.records import Settings

T = TypeVar("T")


class Invocation:
    def __init__(
        self,
        command: str,
        words: list[str],
        multirun: bool = False,
        config_dir: str | None = None,
        config_name: str = "train",
        show: str | None = None,
    ) -> None:
        self.command, self.multirun, self.show = command, multirun, show
        self.tree = ConfigTree(config_dir, config_name)
        choices = overrides.parse(words, self.tree.options)
        self.hydra_overrides = [choice.text for choice in choices if _is_hydras(choice)]
        self.choices = [choice for choice in choices if not _is_hydras(choice)]

    def options(self, cls: type[T], takes_more: bool | tuple[str, ...] = False) -> T:
        """The command's own options, from its primary config. Other overrides stay in `choices`.

        `takes_more` says whether there may be any, or with what they may start.
        """
        values = yaml.safe_load((BUILT_IN / f"{self.command}.yaml").read_bytes()) or {}
        hints = typing.get_type_hints(cls)
        own = [choice for choice in self.choices if choice.key in hints]
        self.choices = [choice for choice in self.choices if choice.key not in hints]
        for choice in self.choices:
            if takes_more is not True and not choice.key.startswith(takes_more or ()):
                raise unknown_setting(choice.key, hints, f"tsbench {self.command}")
        for choice in own:
            kinds = [typing.get_origin(k) for k in (hints[choice.key], *typing.get_args(hints[choice.key]))]
            if list not in kinds:
                values |= overrides.single([choice], "It takes one.")
            elif len(choice.values) == 1 and fits(choice.values[0], hints[choice.key]):
                values[choice.key] = choice.values[0]
            else:
                values[choice.key] = choice.listed()
        return typed(cls, values)

    def cells(self) -> list[Settings]:
        if self.multirun:
            return overrides.expand(self.choices)
        remedy = "Add -m to run each." if self.command == "train" else "It takes one."
        return [overrides.single(self.choices, remedy)]

    def overrides_of_stored_run(self) -> Settings:
        given = overrides.single(self.choices, "It takes one.")
        for key in given.keys() & {f"dataset.{option.name}" for option in fields(DataOptions)}:
            raise UserError(f"{key} is fixed by the stored run. To change it, train a new one.")
        return given

    def run_configs(self, cells: list[Settings] | None = None) -> list[RunConfig]:
        added = frozenset(choice.key for choice in self.choices if choice.text.startswith("+"))
        return resolve_sweep(self.tree, self.cells() if cells is None else cells, added)

    def shown(self, *configs: Any) -> bool:
        """With --cfg, print what was asked for; the command then stops."""
        if self.show == "hydra":
            print(OmegaConf.to_yaml(self.tree.load("launch", self.hydra_overrides).hydra), end="")
        elif self.show:
            trees = [
                nested(c.all_settings)
                if isinstance(c, RunConfig)
                else {f.name: getattr(c, f.name) for f in fields(c)}
                for c in configs
            ]
            print(yaml.safe_dump_all(trees, sort_keys=False, allow_unicode=True), end="")
        return self.show is not None


def _is_hydras(choice: Choice) -> bool:
    return choice.key.startswith(("hydra.", "hydra/"))
