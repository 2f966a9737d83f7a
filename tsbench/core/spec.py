"""What identifies a run: its task, its settings, and the code that can affect it."""

import functools
import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tsbench.core.task import Task

Settings = dict[str, Any]  # flat, by dotted name: {"model": "informer", "model.d_model": 512, ...}
Code = dict[str, str]  # each module's fingerprint, and each component's target under "group=name"

AUTO = "auto"  # the value of a setting that validation decides
MEMBERS = "members"  # in an ensemble's settings: those of each member
MODEL_FILE = "model.file"  # the setting that names a Time-Series-Library model file
RELEASED_CODE = Path(__file__).with_name("released_code.json")


@dataclass(kw_only=True)
class Tuning:
    """What a search has spent."""

    trials: int
    seconds: float


@dataclass(kw_only=True)
class RunSpec:
    """A run as it was asked for. Its result or its failure adds to this."""

    task: Task
    settings: Settings  # everything that affects the result
    chosen: list[str]  # the settings that are not at their built-in default
    variant: Settings  # the user's departures from the model's and the recipe's own settings
    source: Settings = field(default_factory=dict)  # how the data was read; `task` says what came of it
    code: Code = field(default_factory=dict)
    own_code: Code = field(default_factory=dict)  # the user's files, and edits to tsbench's own
    tuned: Tuning | None = None
    choices: Settings = field(default_factory=dict)  # the values that validation gave to `auto` settings
    parent: str | None = None  # the folder name of the run that `update` continued
    root: str | None = None  # that of the first run in a line of updates
    weights_of: str | None = None  # the folder name of the run whose weights `evaluate` scored
    trained_on: str = ""  # the data that those weights learned from, if it is not this task's
    starts_from: list[str] = field(default_factory=list)  # the weights of those runs, or of members
    started: float = 0.0  # seconds since 1970; format 1 has none
    repeated: float = 0.0  # when a command last found it finished; stored beside the record
    tags: list[str] = field(default_factory=list)  # the user's labels; stored beside the record

    @property
    def model(self) -> str:
        return model_name(self.settings)

    @property
    def settled(self) -> Settings:
        """The settings, with what validation chose."""
        return self.settings | self.choices

    @property
    def dataset(self) -> str:
        return self.task.dataset

    @property
    def lookback(self) -> int:
        """The one that the model uses. The task has the longest that it was allowed."""
        return self.choices.get("lookback", self.task.lookback)

    @property
    def chooses_lookback(self) -> bool:
        return self.settings["lookback"] in (None, AUTO)

    @property
    def horizon(self) -> int:
        return self.task.horizon

    @property
    def recipe(self) -> str:
        return self.settings["recipe"]

    @property
    def seed(self) -> int:
        return self.settings["seed"]

    @property
    def last_run(self) -> float:
        return max(self.started, self.repeated)

    @property
    def version(self) -> str:
        """Names the state of the user's code. Upgrading tsbench leaves it as it is."""
        return digest(self.own_code)[:7] if self.own_code else "released"

    @property
    def outdated(self) -> bool:
        """Whether another release of tsbench, with other code for this run, made it."""
        released = released_code()
        return any(
            released.get(name) != state and name not in self.own_code for name, state in self.code.items()
        )

    def settings_unlike(self, other: "RunSpec") -> set[str]:
        """A setting that one run predates counts only if the other has moved it from its default."""
        unlike = {key for key, value in self.settings.items() if other.settings.get(key, value) != value}
        one_sided = self.settings.keys() ^ other.settings.keys()
        return unlike | one_sided.intersection([*self.chosen, *other.chosen])

    def __str__(self) -> str:
        return describe_run(self.settings, self.task.label, self.variant)


def model_name(settings: Settings) -> str:
    """The chosen config file's, except that a Time-Series-Library model goes by its own file's."""
    return Path(settings.get(MODEL_FILE, "tslib")).stem if settings["model"] == "tslib" else settings["model"]


def describe_run(settings: Settings, label: str, variant: Settings) -> str:
    words = f"{model_name(settings)} on {label}, horizon {settings['horizon']}, seed {settings['seed']}"
    return f"{words}, {' '.join(f'{key}={value}' for key, value in variant.items())}" if variant else words


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


@functools.cache
def released_code() -> Code:
    """tsbench's code as it was released. Whatever differs from it is the user's edit."""
    return json.loads(RELEASED_CODE.read_bytes())
