"""A resumable Optuna search on the validation split. Nothing here can score the test split."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState

from tsbench.config.overrides import Choice, Interval
from tsbench.errors import UserError
from tsbench.progress import say
from tsbench.runner.execute import explain
from tsbench.runner.experiment import Experiment
from tsbench.runner.job import Job
from tsbench.store.folders import locked
from tsbench.store.records import Epoch, Settings, Tuning
from tsbench.training.checkpoint import Checkpoints

_SPENT = (TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL)


class _AlreadyLocked:
    """The folder's lock covers the journal, and unlike Optuna's own it does not outlive a kill."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


@dataclass(frozen=True)
class Search:
    base: Job  # the untuned run
    space: list[Choice]
    job_for: Callable[[Settings], Job]

    @cached_property
    def folder(self) -> Path:
        """The budget is not part of the name, so a larger one continues the same search."""
        digest = hashlib.sha256(repr([(c.key, c.values) for c in self.space]).encode()).hexdigest()[:6]
        return self.base.folder.parent / "tuning" / f"{self.base.folder.name}-{digest}"

    def run(self, trials: int | None, seconds: float | None) -> tuple[Settings, Tuning]:
        """The best settings, and what the search has cost."""
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with locked(self.folder):
            study = self._open()
            while True:
                done = [t for t in study.get_trials(states=_SPENT) if "seconds" in t.user_attrs]
                spent = Tuning(trials=len(done), seconds=round(sum(t.user_attrs["seconds"] for t in done), 1))
                if (trials and spent.trials >= trials) or (seconds and spent.seconds >= seconds):
                    break
                # Seeded by position, so that a resumed search draws what an unbroken one would.
                seed = (self.base.config.seed * 100_003 + spent.trials) % 2**32
                study.sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=8)
                if not spent.trials:
                    study.enqueue_trial(self._untuned())
                self._try(study, f"[trial {spent.trials + 1}{f'/{trials}' if trials else ''}]")
            if not study.get_trials(states=[TrialState.COMPLETE]):
                raise UserError(f"{self.base}: every trial failed; see the reasons above.")
            return self._decoded(study.best_params), spent

    def _open(self) -> optuna.Study:
        backend = JournalFileBackend(str(self.folder / "trials.log"), lock_obj=_AlreadyLocked())  # type: ignore[arg-type]
        study = optuna.create_study(
            study_name="search",
            storage=JournalStorage(backend),
            pruner=optuna.pruners.MedianPruner(n_startup_trials=5, n_warmup_steps=2),
            load_if_exists=True,
        )
        for killed in study.get_trials(states=[TrialState.RUNNING]):
            study.tell(killed.number, state=TrialState.FAIL)
        return study

    def _try(self, study: optuna.Study, label: str) -> None:
        trial = study.ask({choice.key: _distribution(choice) for choice in self.space})
        settings, started, best = self._decoded(trial.params), time.perf_counter(), [float("inf")]

        def report(epoch: Epoch) -> None:
            best.append(min(best[-1], epoch.val_mse))
            trial.report(best[-1], epoch.epoch)
            if trial.should_prune():
                raise optuna.TrialPruned

        mse, state = None, TrialState.COMPLETE
        try:
            job = self.job_for(settings)
            job.check_rows()
            experiment = Experiment(job)
            experiment.train(Checkpoints(None, {}, 0), report)
            mse = experiment.evaluate("val").scores.mse
            outcome = f"validation MSE {mse:.4f}"
        except optuna.TrialPruned:
            state, outcome = TrialState.PRUNED, f"pruned at {best[-1]:.4f}"
        except Exception as error:
            state, outcome = TrialState.FAIL, f"failed ({explain(error)})"
        trial.set_user_attr("seconds", time.perf_counter() - started)
        study.tell(trial, mse, state)
        say(f"{label} {outcome}: {' '.join(f'{key}={value}' for key, value in settings.items())}")

    def _untuned(self) -> dict[str, Any]:
        """The first trial takes the untuned value of every setting whose range holds it."""
        params: dict[str, Any] = {}
        for choice in self.space:
            value, first = self.base.config.all_settings.get(choice.key), choice.values[0]
            if isinstance(first, Interval):
                if isinstance(value, int | float) and first.low <= value <= first.high:
                    params[choice.key] = value
            elif value in choice.values:
                params[choice.key] = json.dumps(choice.values[choice.values.index(value)])
        return params

    @staticmethod
    def _decoded(params: dict[str, Any]) -> Settings:
        return {key: json.loads(v) if isinstance(v, str) else float(f"{v:.3g}") for key, v in params.items()}


def _distribution(choice: Choice) -> BaseDistribution:
    if isinstance(interval := choice.values[0], Interval):
        try:
            return FloatDistribution(interval.low, interval.high, log=interval.log)
        except ValueError as error:
            raise UserError(f"{choice.text}: {error}") from error
    # As JSON, because Optuna's choices cannot be lists.
    return CategoricalDistribution([json.dumps(value) for value in choice.values])
