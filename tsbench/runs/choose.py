"""Letting validation decide the settings that are `auto`, and building the model that it chose."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tsbench.config.resolve import restore
from tsbench.config.schema import RunConfig
from tsbench.core.metrics import Metric
from tsbench.core.spec import AUTO, MEMBERS, Settings
from tsbench.data.prepared import PreparedData
from tsbench.errors import UserError
from tsbench.progress import say
from tsbench.runs.candidates import lookbacks
from tsbench.runs.fit import Learner
from tsbench.runs.trials import built_in_tree

_DECIDED = ("transform", "profile", "lookback")
_TRIAL_EPOCHS = 5  # at most, where an epoch is a number of steps


def settled(config: RunConfig, choices: Settings) -> RunConfig:
    if MEMBERS in choices:
        config = replace(config, members=tuple(restore(built_in_tree(), each) for each in choices[MEMBERS]))
    return config.with_values(**{key: choices[key] for key in _DECIDED if key in choices})


def choose(config: RunConfig, data: PreparedData, metrics: Sequence[Metric]) -> Settings:
    """For a named model: one setting at a time, by a training with each of its values."""
    traits = data.traits
    options: dict[str, list[Any]] = {
        "transform": ["none", *["log"] * bool(traits.never_negative and not traits.intermittent)],
        "profile": [False, *[True] * (traits.period > 1)],
        "lookback": lookbacks(traits, config.lookback)[::-1],
    }
    options = {key: values for key, values in options.items() if config.all_settings[key] == AUTO}
    best = {key: values[0] for key, values in options.items()}
    if config.longest_lookback and (config.members or "lookback" not in options):
        best["lookback"], options["lookback"] = config.lookback, []
    if not (open_ones := {key: values for key, values in options.items() if len(values) > 1}):
        return best
    if config.trainer.epoch_steps:
        epochs = min(config.trainer.max_epochs, _TRIAL_EPOCHS)
        config = replace(config, trainer=replace(config.trainer, max_epochs=epochs))
    lowest = _badness(settled(config, best), data, metrics)
    for key, (_, *others) in open_ones.items():
        for value in others:
            badness = _badness(settled(config, best | {key: value}), data, metrics)
            if badness < lowest or (
                badness == lowest < math.inf and key == "lookback"
            ):  # a shorter one is cheaper
                best, lowest = best | {key: value}, badness
    say(f"  Validation chose {' '.join(f'{key}={str(best[key]).lower()}' for key in open_ones)}.")
    return best


def _badness(config: RunConfig, data: PreparedData, metrics: Sequence[Metric]) -> float:
    """Infinite where the model cannot take these values. If it can take none, the run itself says why."""
    try:
        learner = Learner(config, data, metrics)
        progress = learner.fit()
        if progress.history:
            return progress.best_badness
        return learner.badness(learner.monitor.value(learner.evaluate("val").scores))
    except UserError:
        return math.inf
