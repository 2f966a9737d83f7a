"""From a Time-Series-Library command line to tsbench's settings."""

import re
from pathlib import Path
from typing import Any

from tsbench.conf import BUILT_IN, read_yaml
from tsbench.config.model_file import calendar_of, flag_settings
from tsbench.core.spec import MODEL_FILE, Settings
from tsbench.errors import UserError, did_you_mean
from tsbench.fork.checkout import MODEL_FOLDERS, Fork
from tsbench.fork.flags import FlagParser, library
from tsbench.fork.model_file import ModelFile
from tsbench.fork.rates import rates_by_epoch, schedule_with

_SEED = 2021  # its run.py has this built in
_SEED_FLAGS = ("seed", "random_seed", "fix_seed")
_OF_DEVICES = {"use_gpu", "gpu", "devices", "device", "use_multi_gpu"}
_ETT = ("ETTh1", "ETTh2", "ETTm1", "ETTm2")
_OVERRIDE = re.compile(r"[+~]*[\w.@/]+=")
_SAME_MEANING = {
    "seq_len": "lookback",
    "pred_len": "horizon",
    "features": "features",
    "train_epochs": "trainer.max_epochs",
    "patience": "trainer.patience",
    "batch_size": "trainer.batch_size",
    "learning_rate": "trainer.lr",
}


class Translation:
    """One command line, read with the flags of the fork in the current folder if there is one."""

    def __init__(self, arguments: list[str]) -> None:
        self.fork = Fork(Path.cwd(), Path.cwd())
        self.overrides: list[str] = []  # tsbench's own, given beside the flags
        words = list[str]()
        for previous, word in zip(["", *arguments], arguments, strict=False):
            is_override = _OVERRIDE.match(word) and previous not in ("--des", "--model_id", "--comment")
            (self.overrides if is_override else words).append(word)
        self.parser = self._parser_for(words)
        self.flags: dict[str, Any] = library()["flags"] | vars(self.parser.parse_args(words))
        self.typed = self.parser.typed_in(words)
        self.notes: list[str] = []

    def settings(self) -> Settings:
        """All but the seeds."""
        for flag, (value, reason) in library()["only"].items():
            if not self._is_overridden(f"trainer.{flag}"):
                self._require(flag, value, reason)
        same = {ours: self.flags[flag] for flag, ours in _SAME_MEANING.items()}
        calendar = {"dataset.calendar": calendar_of(self.flags["freq"])}
        return self._model() | self._dataset() | {"trainer": "tslib"} | same | calendar | self._protocol()

    def seeds(self) -> list[int]:
        """One for each of --itr."""
        # Left at its default, that library's --seed is for augmentation only.
        seeds = [flag for flag in _SEED_FLAGS if flag in (self.typed if flag == "seed" else self.flags)]
        first = self.flags[seeds[0]] if seeds else _SEED
        return list(range(first, first + self.flags["itr"]))

    def _parser_for(self, words: list[str]) -> FlagParser:
        """Of the fork's first script that has all these flags."""
        parsers = [self.fork.flags(script.name) for script in self.fork.scripts] or [self.fork.flags()]
        parser = min(parsers, key=lambda parser: len(parser.parse_known_args(words)[1]))
        if unknown := parser.parse_known_args(words)[1]:
            flags, owner = [f"--{flag}" for flag in parser.defaults()], parser.script or "Time-Series-Library"
            raise UserError(f"{owner} has no flag {unknown[0]}. {did_you_mean(unknown[0], flags)}")
        return parser

    def _is_overridden(self, setting: str) -> bool:
        return any(text.startswith(f"{setting}=") for text in self.overrides)

    def _require(self, flag: str, value: Any, reason: str) -> None:
        if str(given := self.flags[flag]).lower() != str(value).lower():
            raise UserError(f"--{flag}{'' if isinstance(given, bool) else f' {given}'} is refused: {reason}.")

    def _model(self) -> Settings:
        if "model" not in self.typed:
            raise UserError("Name the model, as in: tsbench tslib --model DLinear --data ETTh1")
        name = self.flags["model"]
        for path in (Path(folder, f"{name}.py") for folder in MODEL_FOLDERS):
            if path.is_file():
                return {"model": "tslib", MODEL_FILE: path.as_posix()} | self._file_flags(ModelFile(path))
        if not (ours := library()["models"].get(name)):
            here = [path.stem for folder in MODEL_FOLDERS for path in sorted(Path(folder).glob("[!_]*.py"))]
            raise UserError(
                f"--model {name}: the current folder has no models/{name}.py, and tsbench has no such model. "
                f"Run this in a checkout that has it. {did_you_mean(name, [*here, *library()['models']])}"
            )
        for flag, value in ours.get("only", {}).items():
            self._require(flag, value, f"our {ours['model']} has {value} only; run this in a checkout")
        self._refuse(self.typed - _known_flags())
        self.notes.append(f"The current folder has no models/{name}.py, so the model is our {ours['model']}.")
        self._note_unread({*ours["flags"], *ours.get("only", ())})
        flags = {setting: self.flags[flag] for flag, setting in ours["flags"].items()}
        return {"model": ours["model"]} | flags | ours.get("set", {})

    def _file_flags(self, model_file: ModelFile) -> Settings:
        flags, script = self.flags, self.parser.script
        settings: Settings = (
            {"model.script": script.name} if script in self.fork.scripts[1:] and script else {}
        )
        listed = flag_settings(model_file, settings | {"lookback": flags["seq_len"]})
        read = {key.removeprefix("model.") for key in listed} & self.parser.defaults().keys()
        settings |= {f"model.{flag}": flags[flag] for flag in sorted(read - _SAME_MEANING.keys())}
        if "c_out" in self.typed and flags["c_out"] != flags["enc_in"] and model_file.may_read("c_out"):
            settings["+model.c_out"] = flags["c_out"]
        if model_file.may_read("data_path"):  # it opens the data itself
            settings |= {f"+model.{flag}": flags[flag] for flag in ("root_path", "data_path")}
        self.notes.append(f"The model is {model_file.path}; the training loop is tsbench's, not the fork's.")
        if script:
            self._check_loop(script, read)
        self._note_unread(read)
        return settings

    def _check_loop(self, script: Path, read_by_model: set[str]) -> None:
        """The fork's script, loop and loaders do not run, so their own flags would do nothing."""
        own, in_loop, elsewhere = self.parser.defaults().keys() - _known_flags(), set[str](), set[str]()
        for path, source in self.fork.sources_from(script).items():
            if path.parent.name.startswith(("exp", "data")):
                in_loop |= own & source.mentions
            elif path.parent.name not in (*MODEL_FOLDERS, "layers"):
                elsewhere |= own & source.mentions - read_by_model
        self._refuse(self.typed & (in_loop | elsewhere))
        if in_loop:
            self.notes.append(f"That loop or its loaders read {_listed(in_loop)}, which do nothing here.")
        if computed := self.parser.computed & self.parser.defaults().keys() - _OF_DEVICES:
            self.notes.append(
                f"{script.name} may change {_listed(computed)} after parsing; tsbench does not."
            )

    def _refuse(self, flags: set[str]) -> None:
        if flags:
            raise UserError(
                f"{_listed(flags)}: refused, because this fork's own script, loop or loader reads that, "
                "and they do not run here. Leave it out; model.NAME=VALUE gives a value to the model alone."
            )

    def _note_unread(self, read: set[str]) -> None:
        if unread := self.typed & library()["model_flags"].keys() - read:
            self.notes.append(f"The model does not read {_listed(unread)}.")

    def _dataset(self) -> Settings:
        flags = self.flags
        loader, path = flags["data"], Path(flags["root_path"], flags["data_path"])
        benchmarks = {file.stem: read_yaml(file) for file in (BUILT_IN / "dataset").glob("*.yaml")}
        by_file = {config.get("file"): name for name, config in benchmarks.items()} | library()["files"]
        target = {} if flags["features"] == "M" else {"dataset.target": flags["target"]}
        if (name := by_file.get(path.name)) is None:
            if loader != "custom":
                raise UserError(
                    f"--data {loader} is refused for {path.name}: give --data custom for your own file."
                )
            return {"dataset.path": path.as_posix(), "dataset.benchmark": True} | target
        settings: Settings = {"dataset": name} | ({} if flags["target"] == "OT" else target)
        if path.is_file():
            settings |= {"data_dir": path.parent.as_posix(), "dataset.file": path.name}
        elif "root_path" in self.typed:
            self.notes.append(f"There is no {path}, so {name} is taken from data_dir, or downloaded.")
        if loader in _ETT:
            settings["dataset.borders"] = benchmarks[loader.lower()]["borders"]
        elif loader == "custom" and benchmarks[name]["borders"]:
            settings["dataset.split"] = "7:1:2"
        elif loader != "custom" and not name.startswith(loader.lower()):
            raise UserError(f"--data {loader} is refused: tsbench has no such way to read {path.name}.")
        return settings

    def _protocol(self) -> Settings:
        flags = self.flags
        settings = {} if self._is_overridden("trainer.schedule") else self._schedule()
        if flags["use_amp"]:
            settings["trainer.precision"] = "auto"
        if not flags.get("use_gpu", True):
            settings["trainer.device"] = "cpu"
        elif flags["gpu"]:
            settings["trainer.device"] = f"cuda:{flags['gpu']}"
        if flags["inverse"]:
            settings["metrics"] = ["original_mse", "original_mae"]
        if flags["use_multi_gpu"]:
            self.notes.append("--use_multi_gpu has no effect. For several GPUs, start this with torchrun.")
        if flags.get("do_predict"):
            self.notes.append("--do_predict: run tsbench predict on the finished run.")
        return settings

    def _schedule(self) -> Settings:
        name, schedules = self.flags["lradj"], library()["schedules"]
        refusal = UserError(
            f"--lradj {name} is refused: tsbench lacks that schedule. Add trainer.schedule=NAME."
        )
        if name == "TST":
            return schedules[name] | {"trainer.peak_at": self.flags.get("pct_start", 0.3)}
        try:
            rates = rates_by_epoch(self.fork, self.flags)
        except Exception as error:
            raise refusal from error
        if settings := schedules.get(name) if rates is None else schedule_with(rates):
            return settings
        raise refusal


def _known_flags() -> set[str]:
    return {*library()["flags"], *library()["harmless"], *_SEED_FLAGS, *_OF_DEVICES, "pct_start"}


def _listed(flags: set[str]) -> str:
    return ", ".join(f"--{flag}" for flag in sorted(flags))
