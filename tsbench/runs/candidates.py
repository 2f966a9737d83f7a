"""What model=auto tries, cheap models first."""

import importlib.util
from collections.abc import Callable, Iterator

import torch

from tsbench.config.schema import RunConfig
from tsbench.core.spec import Settings
from tsbench.data.prepared import PreparedData
from tsbench.data.traits import Traits
from tsbench.layers import norms  # noqa: F401 (an edit to any of these makes a new run of auto)
from tsbench.models import boosting, ets, intermittent, itransformer, mlp, ridge, theta  # noqa: F401

# Tries the settings if the seconds that one fit is expected to take can be spared, and returns their loss.
Attempt = Callable[[Settings, float], float]

_LOOKBACKS = 4
_RIDGE_SHARE = 0.3  # of the time
_CLEAR_GAIN = 0.997  # of the loss; a smaller gain does not move a setting from the plainer value
_SERIES_IN_A_STEP = 256
_LONG_HISTORY = 100  # seasons; beyond that, models of one window at a time have nothing to add


def lookbacks(traits: Traits, longest: int) -> list[int]:
    """`longest` and its halves, in whole seasons where they fit."""
    halves = (max(1, longest >> shift) for shift in range(_LOOKBACKS))
    whole = {steps - steps % traits.period if steps > traits.period else steps for steps in halves}
    return sorted({longest, *(steps for steps in whole if steps >= min(traits.period, longest // 2))})


class Candidates:
    """The order of a search. Ridge, which is nearly free, finds what the costlier models then take over."""

    def __init__(self, config: RunConfig, data: PreparedData, is_squared: bool) -> None:
        self.data, self.longest, self.is_squared = data, config.lookback, is_squared
        self.lookbacks = lookbacks(data.traits, config.lookback)
        self.has_known = bool(data.roles.known or data.options.holidays)

    def offer(self, attempt: Attempt, seconds_left: Callable[[], float]) -> None:
        attempt({"model": "seasonal_naive", "lookback": min(self.longest, self.data.traits.period)}, 0.0)
        for settings in self._local_models():
            attempt(settings, 1.0)
        enough = (1 - _RIDGE_SHARE) * seconds_left()
        best = self._best_ridge(attempt, lambda: seconds_left() > enough)
        for settings, seconds in self._costly_models(best):
            attempt(settings, seconds)

    def _local_models(self) -> Iterator[Settings]:
        traits, plain = self.data.traits, {"lookback": self.longest, "covariates": False}
        if traits.intermittent:
            yield {"model": "intermittent"} | plain
        if self.data.typical_rows < _LONG_HISTORY * max(traits.period, 12):
            yield {"model": "theta", "lookback": self.longest}
            if importlib.util.find_spec("statsmodels"):
                yield {"model": "ets"} | plain

    def _best_ridge(self, attempt: Attempt, has_time: Callable[[], bool]) -> Settings:
        """One setting at a time, each from the best so far."""
        data, traits = self.data, self.data.traits
        best: Settings = {"model": "ridge", "lookback": self.lookbacks[len(self.lookbacks) // 2]}
        best |= {"covariates": False} if self.has_known else {}
        has_inputs = self.has_known or data.targets != data.channels
        best |= {"model.exogenous": True} if has_inputs else {}
        best |= {"align": True} if data.splits.aligned else {}
        is_positive = len(traits.never_negative) == len(data.targets)
        changes: list[Settings] = [
            *(
                {"transform": name}
                for name in ("asinh", *["sqrt", "log"] * is_positive)
                if not traits.intermittent
            ),
            *[{"align": False}] * data.splits.aligned,
            *({"lookback": steps} for steps in self.lookbacks),
            *({"profile": season} for season in traits.seasons if 4 * season <= data.typical_rows),
            *[{"covariates": True}] * self.has_known,
            {"norm": "instance"},
        ]
        lowest = attempt(best, 0.0)
        for change in changes:
            if has_time() and (loss := attempt(best | change, 0.0)) < _CLEAR_GAIN * lowest:
                best, lowest = best | change, loss
        return best

    def _costly_models(self, found: Settings) -> Iterator[tuple[Settings, float]]:
        data = self.data
        shared = {key: found[key] for key in ("transform",) if key in found}
        lookback = self.lookbacks[len(self.lookbacks) // 2]
        threads = min(torch.get_num_threads(), 2)
        if importlib.util.find_spec("lightgbm"):
            trees = {"model": "lightgbm", "lookback": lookback, "model.per_step": True, "covariates": False}
            yield trees | shared | ({"model.loss": "squared"} if self.is_squared else {}), 4.0 / threads
        batch = {"trainer.batch_size": max(1, _SERIES_IN_A_STEP // len(data.channels))}
        yield {"model": "mlp", "lookback": lookback} | shared | batch, 3.0
