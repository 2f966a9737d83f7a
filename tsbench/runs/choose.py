"""Letting validation decide the settings that are `auto`, and building the model that it chose."""

import math
from dataclasses import replace

import torch

from tsbench.config.resolve import restore
from tsbench.config.schema import RunConfig
from tsbench.core.spec import AUTO, MEMBERS, Settings
from tsbench.data.prepared import PreparedData
from tsbench.errors import UserError
from tsbench.progress import say
from tsbench.runs.candidates import lookbacks
from tsbench.runs.fit import Learner
from tsbench.runs.trials import Trials, built_in_tree

_CLEAR_GAIN = 0.99  # of the loss; the profile is only left out for a gain that is more than noise
_PROFILE_BLOCKS = 3
_PROFILE_LOOKBACK = 192  # at most, to keep the test cheap


def settled(config: RunConfig, choices: Settings) -> RunConfig:
    if MEMBERS in choices:
        config = replace(config, members=tuple(restore(built_in_tree(), each) for each in choices[MEMBERS]))
    return config.with_values(**{key: choices[key] for key in ("lookback", "profile") if key in choices})


def choose(config: RunConfig, data: PreparedData) -> Settings:
    """The values of `profile=auto` and `lookback=auto` for a named model."""
    choices: Settings = {}
    if config.profile == AUTO:
        choices["profile"] = _profile_helps(config, data)
    if config.all_settings["lookback"] == AUTO:
        choices["lookback"] = _best_lookback(settled(config, choices), data)
    return choices


def _profile_helps(config: RunConfig, data: PreparedData) -> bool:
    """Ridge stands in for the model, which would take two trainings to ask."""
    if data.traits.period == 1:
        return False
    lookback = min(config.lookback, _PROFILE_LOOKBACK)
    trials = Trials(replace(config, lookback=lookback), data, _PROFILE_BLOCKS)
    ridge = {"model": "ridge", "lookback": lookback, "covariates": False}
    both = [trials.complete(trials.candidate(ridge | {"profile": each})) for each in (False, True)]
    without, with_it = (trials.loss(torch.cat(trial.errors)) for trial in both)
    return not without < _CLEAR_GAIN * with_it


def _best_lookback(config: RunConfig, data: PreparedData) -> int:
    """By a training with each."""
    badness, refusal = {}, None
    for lookback in lookbacks(data.traits, config.lookback):
        try:
            learner = Learner(config.with_values(lookback=lookback), data)
        except UserError as error:  # too short for this model
            refusal = error
            continue
        learner.fit()
        value = learner.monitor.value(learner.evaluate("val").scores)
        badness[lookback] = math.inf if value is None else learner.badness(value)
        say(f"  lookback {lookback}: validation {learner.monitor.heading} {value or math.nan:.4f}")
    if not badness and refusal:
        raise refusal
    return min(badness, key=badness.__getitem__)
