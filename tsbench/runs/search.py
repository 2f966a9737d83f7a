"""model=auto: trying candidates while the time lasts, and combining the best."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from tsbench.config.schema import RunConfig
from tsbench.core.metrics import Metric
from tsbench.core.spec import MEMBERS, Settings
from tsbench.data.prepared import PreparedData
from tsbench.errors import UserError
from tsbench.evaluation.calibration import calibrate
from tsbench.models.ensemble import Auto
from tsbench.models.spread import Spread
from tsbench.progress import Heartbeat, progress_bar
from tsbench.runs.candidates import Candidates, missing_extra
from tsbench.runs.choose import settled
from tsbench.runs.fit import Learner
from tsbench.runs.refit import set_phase
from tsbench.runs.trials import Trial, Trials
from tsbench.runs.weighting import Weighting

_FEW_ERRORS = 10  # independent ones
_OVERHEAD = 0.1  # of the time, for starting, calibrating and storing


class Found(NamedTuple):
    """The combined model as it was fitted before the run's validation rows, and what made it."""

    learner: Learner
    choices: Settings
    epochs: list[int]  # of each member
    spread: Spread


class Search:
    """One run's search. Given `model.candidates`, it only fits and weights those."""

    def __init__(self, config: RunConfig, data: PreparedData) -> None:
        self.config, self.data, self.started = config, data, time.perf_counter()
        self.seconds = config.model.options["seconds"]
        self.trials = Trials(config, data, config.model.options["blocks"])
        self.tried: dict[str, Trial | None] = {}  # None for one that was given up
        self.too_slow: list[str] = []
        self.extras: set[str] = set()  # that candidates lacked
        self.members: list[Trial] = []  # of the best combination so far
        folds = data.splits.folds(config.lookback, config.horizon)
        self.fits_to_come = (len(folds) - 1) * config.score_test + config.refits
        origins = sum(
            len(fold.origins("val")) + config.score_test * len(fold.origins("test")) for fold in folds
        )
        self.windows_to_come = origins * len(data.series.ids)

    def run(self, metrics: Sequence[Metric]) -> Found:
        trials, given = self.trials, self.config.model.options["candidates"]
        if given:
            self.members = [trials.complete(self._given(settings)) for settings in given]
        else:
            self.heartbeat = Heartbeat()
            with progress_bar(round(self.seconds), 0, "s") as self.bar:
                Candidates(self.config, self.data, trials.is_squared).offer(self.attempt, self.seconds_left)
        return self._combined(metrics)

    def seconds_left(self) -> float:
        """For trials, after what the members so far will need."""
        spent = time.perf_counter() - self.started
        return (1 - _OVERHEAD) * self.seconds - spent - sum(map(self._seconds_to_come, self.members))

    def attempt(self, settings: Settings, expected_seconds: float = 0.0) -> float:
        """The candidate's loss over all blocks; infinite if it fails or takes too long."""
        if extra := missing_extra(settings["model"]):
            self.extras.add(extra)
            return float("inf")
        key = repr(sorted(settings.items()))
        if key not in self.tried:
            fits = len(self.trials.splits) + self.fits_to_come
            has_time = not self.members or self.seconds_left() > expected_seconds * fits
            self.too_slow += [] if has_time else [settings["model"]]
            self.tried[key] = self._raced(self.trials.candidate(settings)) if has_time else None
            if self.tried[key]:
                self.members = Weighting(
                    self.trials, [each for each in self.tried.values() if each]
                ).selected()
                self.heartbeat.offer(
                    f"  {len(self.tried)} candidates tried, {self.seconds_left():.0f} s left"
                )
        trial = self.tried[key]
        return float(self.trials.loss(torch.cat(trial.errors))) if trial else float("inf")

    def _raced(self, trial: Trial) -> Trial | None:
        """Earlier blocks are only fitted while there is time for them and for what a member costs."""
        self.bar.set_postfix_str(trial.settings["model"])
        for blocks_left in reversed(range(len(self.trials.splits))):
            try:
                self.trials.advance(trial)
            except UserError:
                if not self.members or trial.settings["model"] in self.config.model.options["pretrained"]:
                    raise
                return None
            self.bar.update(round(min(self.seconds, time.perf_counter() - self.started)) - self.bar.n)
            needed = blocks_left * trial.fit_seconds + self._seconds_to_come(trial)
            if self.members and needed > self.seconds_left():
                self.too_slow.append(trial.settings["model"])
                return None
        return trial

    def _seconds_to_come(self, trial: Trial) -> float:
        return self.fits_to_come * trial.fit_seconds + self.windows_to_come * trial.window_seconds

    def _given(self, settings: Settings) -> Trial:
        trial = self.trials.candidate({"lookback": self.config.lookback} | settings)
        if not 0 < trial.config.lookback <= self.config.lookback or trial.config.searches:
            raise UserError(
                f"model.candidates: {trial} must be a named model, "
                f"with a lookback of at most {self.config.lookback}."
            )
        return trial

    def _combined(self, metrics: Sequence[Metric]) -> Found:
        members, weighting = self.members, Weighting(self.trials, self.members)
        choices: Settings = {"model.candidates": [trial.settings for trial in members]}
        choices[MEMBERS] = [trial.config.settings for trial in members]
        if self.config.longest_lookback:
            choices["lookback"] = max(self._least_lookback(), *(trial.config.lookback for trial in members))
        learner = Learner(settled(self.config, choices), self.data, metrics)
        auto = learner.model.model
        assert isinstance(auto, Auto)
        for member, trial in zip(auto.members, members, strict=True):
            assert trial.model is not None
            member.load_state_dict(trial.model.state_dict())
        auto.weights.copy_(weighting.weights())
        auto.other_weights.copy_(auto.weights)
        if 0 < len(unaligned := [trial for trial in members if not trial.config.align]) < len(members):
            auto.other_weights.zero_()
            weights = Weighting(self.trials, unaligned).weights().to(auto.weights)
            auto.other_weights[[members.index(trial) for trial in unaligned]] = weights
        set_phase(learner)
        # Each block is judged with weights from the others, as a real forecast is.
        unseen = [weighting.weights(without=block) for block in range(len(self.trials.splits))]
        auto.notes = self._notes(auto.weights.tolist(), unseen)
        epochs = [round(sum(trial.epochs) / len(trial.epochs)) for trial in members]
        return Found(learner, choices, epochs, self._spread(learner, unseen))

    def _least_lookback(self) -> int:
        """Intervals and the seasonal naive forecast need two seasons, whatever the members do."""
        return min(self.config.lookback, max(2 * self.data.traits.period, 16))

    def _spread(self, learner: Learner, weights: list[Tensor]) -> Spread:
        blocks = []
        for block, splits in enumerate(self.trials.splits):
            forecasts = torch.stack([trial.forecasts[block] for trial in self.members], -1)
            windows = self.trials.windows(Learner(learner.config, self.data, splits=splits))
            blocks.append((windows, forecasts @ weights[block].to(forecasts)))
        start = Spread(learner.model.shape).to(learner.hardware.device)
        return calibrate(start, blocks, self.data.traits.intermittent)

    def _notes(self, weights: list[float], unseen: list[Tensor]) -> tuple[str, ...]:
        trials, blocks = self.trials, len(unseen)
        reference = trials.complete(
            trials.candidate({"model": "seasonal_naive", "lookback": self._least_lookback()})
        )
        errors = [
            each @ torch.stack([trial.errors[i] for trial in self.members]) for i, each in enumerate(unseen)
        ]
        ours, theirs = (trials.loss(torch.cat(each)) for each in (errors, reference.errors))
        ranked = sorted(zip(weights, map(str, self.members), strict=True), reverse=True)
        untried = sorted(
            set(self.too_slow) - {each.settings["model"] for each in self.tried.values() if each}
        )
        is_rough = sum(trials.independent_errors) < _FEW_ERRORS
        among = f" among {sum(map(bool, self.tried.values()))} candidates" if self.tried else ""
        return (
            f"Chose{among}: {'; '.join(f'{weight:.0%} {name}' for weight, name in ranked if weight)}.",
            f"On {blocks} validation block{'s' * (blocks > 1)}, its {'MSE' if trials.is_squared else 'MASE'} "
            f"is {ours:.3g}; seasonal naive has {theirs:.3g}.",
            *["Few rows validate this, so the choice and the intervals are rough."] * is_rough,
            *[f"model.seconds left no time for {', '.join(untried)}."] * bool(untried),
            *[f"More models need: pip install '.[{','.join(sorted(self.extras))}]'"] * bool(self.extras),
        )
