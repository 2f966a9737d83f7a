"""Tab completion. argcomplete speaks to the shell, and this says what the words may be."""

import argparse
import importlib
import os
import re
import typing
from collections.abc import Iterable
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any

import argcomplete

from tsbench.commands import COMMANDS
from tsbench.conf import BUILT_IN, read_yaml
from tsbench.config.checks import choices_of
from tsbench.config.schema import RunOptions
from tsbench.config.tags import TAG_KEYS
from tsbench.config.tree import GROUPS, ConfigTree
from tsbench.core.metrics import BUILT_IN_METRICS
from tsbench.core.result import TAG_SUFFIX
from tsbench.core.spec import MODEL_FILE, RunSpec, Settings
from tsbench.data.options import DataOptions
from tsbench.errors import UserError
from tsbench.reporting.options import NAMED_FIGURES
from tsbench.reporting.published import CITATIONS
from tsbench.training.options import TrainerOptions

_PATHS = {"run", "out", "plot", "forecasts", "output_dir", "data_dir"}
_PATHS |= {"dataset.path", "model.runs", "model.script", MODEL_FILE}
_DEVICES = ["auto", "cpu", "cuda", "mps"]


class Finder(argcomplete.CompletionFinder):
    """Completes the bare words, and leaves flags and their values to argcomplete."""

    def collect_completions(self, active_parsers: Any, parsed_args: Any, cword_prefix: str) -> list[str]:
        line, point = os.environ["COMP_LINE"], int(os.environ["COMP_POINT"])
        before = argcomplete.split_line(line, point)[3][int(os.environ["_ARGCOMPLETE"]) :]
        try:
            flags, _ = active_parsers[0].parse_known_intermixed_args(before)
        except (SystemExit, argparse.ArgumentError):  # the last flag still lacks its value
            flags = None
        if flags is None or cword_prefix.startswith("-"):
            return super().collect_completions(active_parsers, parsed_args, cword_prefix)
        try:
            return Line(flags.words or [], flags.config_dir, flags.config_name).completions(cword_prefix)
        except (UserError, OSError):  # running the command explains it
            return []


class Line:
    """The words before the cursor. Completing reads configs and records, never the user's code or data."""

    def __init__(self, words: list[str], config_dir: str | None, config_name: str) -> None:
        self.is_empty = not words
        self.command = words[0] if words and words[0] in COMMANDS else "train"
        self.given = {key: value for key, _, value in (word.partition("=") for word in words)}
        self.output_dir = Path(self.given.get("output_dir", "outputs")).expanduser()
        primary = "train" if self.command == "report" else config_name  # a report's file describes no run
        self.tree = ConfigTree(config_dir and Path(config_dir).expanduser(), primary)

    def completions(self, start: str) -> list[str]:
        key, equals, value = start.partition("=")
        if not equals:
            words = [*(COMMANDS if self.is_empty else ()), *(_next_part(key, start) for key in self._keys())]
            matches = sorted({word for word in words if word.startswith(start)})
            is_one_section = len(matches) == 1 and matches[0].endswith(".")  # the shell would add a space
            return self.completions(matches[0]) if is_one_section else matches
        last = value[max(value.rfind(","), value.rfind("[")) + 1 :]  # of a,b or [a,b]
        found = (each for each in self._values(key, last) if each.startswith(last))
        return sorted({start.removesuffix(last) + each for each in found})

    def _keys(self) -> list[str]:
        settings = [*GROUPS, *self._settings, *self._stored_settings, "dataset.path"]
        if self.command == "train":
            return settings
        own = list(read_yaml(BUILT_IN / f"{self.command}.yaml"))
        if self.command == "predict" and "run" not in self.given:  # it trains first
            return own + settings
        more = getattr(self._module, "TAKES_MORE", "")  # by default any setting
        return own + [key for key in settings if key.startswith(more) and key not in self._fixed(own)]

    def _fixed(self, own: list[str]) -> set[str]:
        """What a stored run does not let change."""
        is_fixed = "run" in own and self.command != "evaluate"
        return {f"dataset.{option.name}" for option in fields(DataOptions) if is_fixed}

    def _values(self, key: str, start: str) -> Iterable[str]:
        if key in ("figure", "rows", "columns") and self.command == "report":
            others = NAMED_FIGURES if key == "figure" else ("tag", "trained_on")
            return [*others, *GROUPS, *self._settings, *self._stored_settings]
        if key in ("baseline", "order") and self.command == "report":
            levels = f"{self.given.get('rows', '')},{self.given.get('columns', '')},model"
            levels += ",dataset" * (key == "order")
            return [value for level in re.findall(r"[\w.]+", levels) for value in self._stored_values(level)]
        if key in self._stored_settings and key not in _PATHS:
            return self._stored_values(key)
        if key in GROUPS or self.tree.is_group(key):
            return self.tree.options(key)
        if key == "trainer.loss":
            return self.tree.options("loss")
        if key in ("metrics", "trainer.monitor"):
            return [*BUILT_IN_METRICS, *self.tree.options("metric")]
        if key == "trainer.device":
            return _DEVICES
        if key in TAG_KEYS:
            return (path.name.removesuffix(TAG_SUFFIX) for path in self.output_dir.glob(f"*/*{TAG_SUFFIX}"))
        if key in ("table", "published"):
            return [*CITATIONS, *_paths(start)]
        if key in _PATHS:
            return _paths(start)
        annotation = self._annotations().get(key) or type(self._settings.get(key))
        is_switch = bool in (annotation, *typing.get_args(annotation))
        return [*choices_of(annotation), *(("true", "false") if is_switch else ())]

    def _stored_values(self, key: str) -> set[str]:
        from tsbench.reporting.selection import spellings_of

        return {value for run in self._stored for value in spellings_of(run, key)}

    @cached_property
    def _stored_settings(self) -> set[str]:
        return {key for run in self._stored for key in run.settings}

    @cached_property
    def _stored(self) -> list[RunSpec]:
        """The runs that the command's filters choose from, if it has any."""
        if self.command not in ("report", "runs"):
            return []
        from tsbench.runs.records import find_runs

        return list(find_runs(self.output_dir).records.values())

    def _annotations(self) -> dict[str, Any]:
        sections: list[tuple[str, Any]] = [
            ("", RunOptions),
            ("trainer.", TrainerOptions),
            ("dataset.", DataOptions),
        ]
        sections += [] if self.command == "train" else [("", self._module.Options)]
        hints = ((prefix, typing.get_type_hints(options)) for prefix, options in sections)
        return {prefix + name: hint for prefix, by_name in hints for name, hint in by_name.items()}

    @cached_property
    def _module(self) -> Any:
        return importlib.import_module(f"tsbench.commands.{self.command}")

    @cached_property
    def _settings(self) -> Settings:
        """Those of the files that the line has chosen so far; of a,b,c, those of each."""
        chosen = {group: self.given[group].split(",") for group in GROUPS if group in self.given}
        if "dataset.path" in self.given or "run" in self.given:
            chosen.setdefault("dataset", ["file"])
        known = {
            group: [name for name in names if name in self.tree.options(group)]
            for group, names in chosen.items()
        }
        settings: Settings = {}
        for index in range(max([1, *map(len, known.values())])):
            files = {group: names[index % len(names)] for group, names in known.items() if names}
            presets = self.tree.compose(files).declarations.get("model._presets_", {})
            preset_files = {group: name for group, name in presets.items() if group in GROUPS}
            settings |= self.tree.compose(preset_files | files).settings
        return settings


def _next_part(key: str, start: str) -> str:
    """A section's settings are offered once its dot is typed."""
    section, dot, _ = key.partition(".")
    return f"{section}." if dot and "." not in start else f"{key}="


def _paths(start: str) -> list[str]:
    folder = start[: start.rfind("/") + 1]
    shows_hidden = start.removeprefix(folder).startswith(".")
    paths = (path for path in Path(folder).expanduser().iterdir() if shows_hidden or path.name[0] != ".")
    return [folder + path.name + "/" * path.is_dir() for path in paths]
