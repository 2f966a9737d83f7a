"""What model=auto tries, cheap models first."""

import importlib.util
import itertools
from collections.abc import Callable, Iterator

from tsbench.config.schema import RunConfig
from tsbench.core.spec import Settings
from tsbench.data.prepared import PreparedData
from tsbench.data.traits import Traits
from tsbench.layers import norms  # noqa: F401 (an edit to any of these makes a new run of auto)
from tsbench.models import boosting, ets, intermittent, itransformer, mlp, patchtst, ridge, theta  # noqa: F401

# Tries the settings if the seconds that one fit is expected to take can be spared, and returns their loss.
Attempt = Callable[[Settings, float], float]

PLAIN_MODELS = ("naive", "seasonal_naive", "theta", "ets", "intermittent")
_EXTRAS = {"ets": ("statsmodels", "stats"), "lightgbm": ("lightgbm", "lightgbm")}
_FEWEST_VALUES = 40  # that train, for any other model
_LOOKBACKS = 4
_RIDGE_SHARE = 0.3  # of the time
_CLEAR_GAIN = 0.997  # of the loss; a smaller gain does not move a setting from the plainer value
_SERIES_IN_A_STEP = 256
_SHORT = 200  # steps; up to there, such models are cheap enough to try at a second lookback
_COMPACT_LOOKBACK = 96
_LONG_MEMORY = 14  # seasons; where ridge gains from a long lookback, the others get up to this much
_LONG_HISTORY = 100  # seasons; beyond that, ETS is not worth its time


def missing_extra(model: str) -> str | None:
    """The extra that a candidate needs, if it is not installed."""
    module, extra = _EXTRAS.get(model, ("torch", None))
    return None if importlib.util.find_spec(module) else extra


def lookbacks(traits: Traits, longest: int) -> list[int]:
    """`longest` and its halves, in whole seasons where they fit."""
    halves = (max(1, longest >> shift) for shift in range(_LOOKBACKS))
    whole = {steps - steps % traits.period if steps > traits.period else steps for steps in halves}
    return sorted({longest, *(steps for steps in whole if steps >= min(traits.period, longest // 2))})


class Candidates:
    """The order of a search. Ridge, which is nearly free, finds what the costlier models then take over."""

    def __init__(self, config: RunConfig, data: PreparedData, is_squared: bool) -> None:
        self.data, self.traits, self.is_squared = data, data.traits, is_squared
        self.pretrained = config.model.options["pretrained"]
        self.longest, self.lookbacks = config.lookback, lookbacks(data.traits, config.lookback)
        period, longest_season = data.traits.period, max(data.traits.seasons, default=1)
        # What suits most data: six main seasons, or two of the longest.
        usual = max(6 * period, 2 * longest_season, 2 * config.horizon, 24)
        self.usual = min(self.longest, usual)
        self.has_known = bool(data.roles.known or data.options.holidays)
        self.is_positive = (
            len(data.traits.never_negative) == len(data.targets) and not data.traits.intermittent
        )
        self.aligned: Settings = {"align": True} if data.splits.aligned else {}
        self.no_effect: Settings = {"covariates": False} if self.has_known else {}

    def offer(self, attempt: Attempt, seconds_left: Callable[[], float]) -> None:
        attempt({"model": "seasonal_naive", "lookback": min(self.longest, self.traits.period)}, 0.0)
        for settings, seconds in self._plain_models():
            attempt(settings, seconds)
        for name in self.pretrained:
            attempt({"model": name, "lookback": self.longest}, 0.0)
        if self.data.typical_rows * self.data.ends.size < _FEWEST_VALUES and not self.has_known:
            return
        enough = (1 - _RIDGE_SHARE) * seconds_left()
        found = self._best_ridge(attempt, lambda: seconds_left() > enough)
        for settings, seconds in self._costly_models(found):
            attempt(settings, seconds)

    def _best_ridge(self, attempt: Attempt, has_time: Callable[[], bool]) -> Settings:
        """One change at a time, each from the best so far."""
        data = self.data
        best = {"model": "ridge", "lookback": self.lookbacks[-2:][0]} | self.no_effect | self.aligned
        best |= {"model.exogenous": True} if self.has_known or data.targets != data.channels else {}
        changes: list[Settings] = [
            *({"norm": name} for name in ("robust", "instance") if not self.traits.intermittent),
            *({"transform": name} for name in ("sqrt", "log") if self.is_positive),
            *({"lookback": steps} for steps in self.lookbacks),
            *({"profile": season} for season in self.traits.seasons if 4 * season <= data.typical_rows),
            *[{"align": False}] * bool(self.aligned),
        ]
        lowest = attempt(best, 0.0)
        for change in changes:
            if has_time() and (loss := attempt(best | change, 0.0)) < _CLEAR_GAIN * lowest:
                best, lowest = best | change, loss
        return best

    def _plain_models(self) -> Iterator[tuple[Settings, float]]:
        """Those that forecast a window from itself."""
        is_short = self.data.typical_rows < _LONG_HISTORY * max(self.traits.period, 12)
        yield {"model": "naive", "lookback": 1}, 0.0
        if self.traits.intermittent:
            yield {"model": "intermittent", "lookback": self.usual} | self.no_effect, 0.0
        for lookback in dict.fromkeys([self.usual, self.longest if self.longest <= _SHORT else self.usual]):
            yield {"model": "theta", "lookback": lookback} | self.no_effect, 0.0
            if is_short:
                yield {"model": "ets", "lookback": lookback} | self.no_effect, 0.5

    def _costly_models(self, found: Settings) -> Iterator[tuple[Settings, float]]:
        """With the least seconds that a fit is likely to take."""
        transform = {"transform": found["transform"]} if "transform" in found else {}
        lookback = max(self.usual, min(found["lookback"], _LONG_MEMORY * self.traits.period))
        trees = {"model": "lightgbm", "lookback": lookback} | self.aligned | self.no_effect
        trees |= {"model.per_step": True} | ({"model.loss": "squared"} if self.is_squared else {})
        effect = {"covariates": True} | transform
        shorter = max(lookback // 2, min(self.usual, 2 * self.traits.period))
        batch_size = max(1, _SERIES_IN_A_STEP // len(self.data.channels) // (4 if self.has_known else 1))
        network = {"model": "mlp", "lookback": lookback, "trainer.batch_size": batch_size}
        is_wide = len(self.data.channels) > 1 and self.data.options.benchmark
        is_robust = found.get("norm") == "robust"
        robust = {"norm": "robust"} if not self.traits.intermittent else {}
        plain = robust if is_robust else transform
        order = [
            *((settings, 4.0, self.is_squared and is_wide) for settings in self._compact_models(found)),
            (trees | plain, 2.0, True),
            (trees | effect, 3.0, self.has_known),
            (trees | {"profile": found.get("profile")}, 2.0, "profile" in found and bool(self.aligned)),
            (network | transform, 4.0, not self.has_known),
            (trees | (transform if is_robust else robust), 2.0, True),
            (trees | plain | {"lookback": shorter}, 2.0, True),
            ({"model": "ridge", "lookback": shorter} | effect, 1.5, self.has_known),
            (network | {"lookback": shorter}, 4.0, not self.has_known),
            (trees | plain | {"align": False}, 4.0, bool(self.aligned)),
            (network | transform | {"lookback": shorter}, 12.0, self.has_known),
        ]
        return ((settings, seconds) for settings, seconds, is_suited in order if is_suited)

    def _compact_models(self, found: Settings) -> Iterator[Settings]:
        """Those that lead on the long-horizon benchmarks, with the profile that ridge liked."""
        lookbacks = dict.fromkeys([min(self.longest, _COMPACT_LOOKBACK), found["lookback"]])
        shared = {"recipe": "compact", "profile": found.get("profile", False), "trainer.loss": "mae"}
        for lookback, model in itertools.product(lookbacks, ("itransformer", "patchtst")):
            yield {"model": model, "lookback": lookback} | shared
