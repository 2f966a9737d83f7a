"""Trying a built-in model on several blocks of validation rows."""

import functools
import time
from dataclasses import dataclass, field

import torch
from torch import Tensor

from tsbench.config.resolve import resolve
from tsbench.config.schema import RunConfig
from tsbench.config.tree import ConfigTree
from tsbench.core.spec import Settings
from tsbench.data.prepared import PreparedData
from tsbench.data.splits import Splits
from tsbench.data.windows import Windows
from tsbench.evaluation import calibration
from tsbench.evaluation.metrics import all_forecasts
from tsbench.evaluation.scales import inverse_scales
from tsbench.models.pipeline import Pipeline
from tsbench.runs.fit import Learner
from tsbench.training.loop import Diverged

_FEWEST_ROWS = 1 / 3  # of the training rows, that must precede a block
_FEWEST_WINDOWS = 64
_PRETRAINED_SERIES = 256  # of a block, where a pretrained model has to forecast them too
_SQUARED = ("mse", "rmse", "rse", "original_mse", "original_rmse")
_NOT_SHOWN = ("model", "model.per_step", "trainer.batch_size", "trainer.loss")
_INHERITED = ("horizon", "seed", "trainer.device", "trainer.precision", "dataset.calendar")

built_in_tree = functools.cache(ConfigTree)


@dataclass(eq=False)
class Trial:
    """One candidate, with what it gave on each block so far, newest block first."""

    settings: Settings  # as a user would type them
    config: RunConfig
    model: Pipeline | None = None  # as fitted before the newest block
    epochs: list[int] = field(default_factory=list)
    forecasts: list[Tensor] = field(default_factory=list)  # [windows, gap + horizon, channels]
    errors: list[Tensor] = field(default_factory=list)  # scaled, one for each true value
    fit_seconds: float = 0.0  # the longest
    window_seconds: float = 0.0

    def __str__(self) -> str:
        shown = {key: value for key, value in self.settings.items() if key not in _NOT_SHOWN and value}
        words = {
            key.removeprefix("model."): "" if value is True else f" {value}" for key, value in shown.items()
        }
        options = ", ".join(map("".join, words.items()))
        return f"{self.settings['model']} ({options})"


class Trials:
    """The run's own validation block and those before it. Each is forecast by a fit on all rows before it."""

    def __init__(self, config: RunConfig, data: PreparedData, blocks: int) -> None:
        self.config, self.data = config, data
        # Zeros are the median of intermittent demand, so absolute errors would forecast too little of it.
        self.is_squared = config.trainer.monitor in _SQUARED or data.traits.intermittent
        train, val, _ = data.splits.borders
        rows = data.typical_rows
        count = min(blocks, 1 + int((1 - _FEWEST_ROWS) * rows / (val - train)))
        self.splits: list[Splits] = [data.splits.earlier(block) for block in range(count)]
        naive = self.candidate({"model": "naive", "lookback": 1}).config
        learners = [Learner(naive, data, splits=splits) for splits in self.splits[:1]]
        learners += [Learner(naive, data, splits=each) for each in self.splits[1:] if self._suits(each)]
        learners = [each for each in learners if each.windows("val").counts.any()]
        self.splits = [each.splits for each in learners]
        windows = [self.windows(each) for each in learners]
        self._weights = [self._weights_of(each) for each in windows]
        alike = max(4, config.horizon / 2)  # neighbouring true values, whose errors say about the same
        self.independent_errors = [int(each.counts.sum()) * each.distinct_share / alike for each in windows]

    def candidate(self, settings: Settings) -> Trial:
        run = self.config.all_settings
        inherited = {key: run[key] for key in _INHERITED} | {
            "recipe": "general",
            "profile": False,
            "transform": "none",
        }
        inherited |= {"dataset.known": self.data.roles.known, "dataset.holidays": self.data.options.holidays}
        loss = {"trainer.loss": "mse", "trainer.monitor": "mse"} if self.is_squared else {}
        return Trial(settings, resolve(built_in_tree(), inherited | loss | settings))

    def windows(self, learner: Learner) -> Windows:
        windows = learner.windows("val", clean=True)
        if self.config.model.options["pretrained"]:
            return windows.thinned(max(1, _PRETRAINED_SERIES // len(self.data.channels)))
        return windows if len(windows) <= _FEWEST_WINDOWS else calibration.thinned(windows)

    def advance(self, trial: Trial) -> None:
        """Fit and forecast the next block."""
        block, started = len(trial.errors), time.perf_counter()
        learner = Learner(trial.config, self.data, splits=self.splits[block])
        trial.epochs.append(learner.fit().best_epoch)
        windows, fitted = self.windows(learner), time.perf_counter()
        forecasts = all_forecasts(learner.model.eval(), windows)
        if not forecasts.isfinite().all():
            raise Diverged("on a validation block")
        trial.fit_seconds = max(trial.fit_seconds, fitted - started)
        trial.window_seconds = (time.perf_counter() - fitted) / len(windows)
        trial.model = trial.model or learner.model
        trial.forecasts.append(forecasts)
        truth = torch.cat([windows.scored(target) for _, target in windows])
        errors = (windows.scored(forecasts) - truth) * self._weights[block]
        trial.errors.append(errors[~truth.isnan() & (self._weights[block] > 0)].cpu())

    def complete(self, trial: Trial) -> Trial:
        while len(trial.errors) < len(self.splits):
            self.advance(trial)
        return trial

    def loss(self, errors: Tensor) -> Tensor:
        """Over the last axis: the MASE, or the standardised MSE."""
        return (errors.square() if self.is_squared else errors.abs()).mean(-1)

    def _suits(self, splits: Splits) -> bool:
        needed = splits.backtest.gap + (
            2 if splits.padded else self.config.lookback + 2 * self.config.horizon
        )
        return splits.training_rows(self.config.lookback) >= needed

    def _weights_of(self, windows: Windows) -> Tensor:
        """[windows, 1, targets]"""
        weights = None if self.is_squared else inverse_scales(windows)[:, None]
        if weights is None or not weights.any():
            weights = windows.standardised_weights(torch.arange(len(windows), device=windows.device))
        return torch.ones(1, 1, 1, device=windows.device) if weights is None else weights
