"""`tsbench tslib`: run a Time-Series-Library command line."""

import shlex
from dataclasses import dataclass

from tsbench.config.invocation import Invocation
from tsbench.config.overrides import as_typed
from tsbench.config.resolve import resolve
from tsbench.config.translation import Translation
from tsbench.config.tree import GROUPS, ConfigTree
from tsbench.core.result import Runs
from tsbench.core.spec import MODEL_FILE, Settings
from tsbench.progress import say

_ALWAYS_SHOWN = {*GROUPS, MODEL_FILE, "model.script", "lookback", "horizon"}
_ALWAYS_SHOWN |= {"dataset.path", "dataset.target", "dataset.benchmark"}


@dataclass
class Options:
    """conf/tslib.yaml holds the defaults and says what each option means."""

    dry_run: bool


def main(arguments: list[str], prints: bool = True) -> Runs | str:
    """Returns the runs, or with dry_run the command that would make them."""
    translation = Translation(arguments)
    given = Invocation("tslib", translation.overrides)
    options = given.options(Options, takes_more=True)
    settings, seeds = _unusual(translation.settings(), given.tree), translation.seeds()
    words = [f"{key}={as_typed(value)}" for key, value in settings.items()]
    words.append(f"seed={','.join(map(str, seeds))}")
    words += [*(choice.text for choice in given.choices), *given.hydra_overrides]
    multirun = len(seeds) > 1 or any(len(choice.values) > 1 for choice in given.choices)
    invocation = Invocation("train", words, multirun, prints=prints)
    invocation.tree = given.tree  # it has composed these files already
    invocation.preview()  # so that a command which is printed also works
    for note in translation.notes:
        say(note)
    command = shlex.join(["tsbench", *["-m"] * multirun, *words])
    if prints:
        print(command, flush=True)
    if options.dry_run:
        return command
    from tsbench.runs.launch import train

    return train(invocation).conclude(prints)


def _unusual(settings: Settings, tree: ConfigTree) -> Settings:
    """Less those that the chosen files give anyway."""
    usual = resolve(tree, {key: settings[key] for key in _ALWAYS_SHOWN if key in settings}).all_settings
    return {k: v for k, v in settings.items() if k in _ALWAYS_SHOWN or k not in usual or usual[k] != v}
