"""A resumable Optuna search on the validation split. Nothing here can score the test split."""

import hashlib
import itertools
import json
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState

from tsbench.config.overrides import Choice, Interval
from tsbench.config.schema import COMPONENTS, RunConfig
from tsbench.core.result import TRIALS, Epoch
from tsbench.core.spec import Settings, Tuning
from tsbench.errors import UserError
from tsbench.files import WriteError, write_files
from tsbench.progress import say
from tsbench.runs import format1
from tsbench.runs.choose import choose, settled
from tsbench.runs.code import own_part
from tsbench.runs.execute import explain
from tsbench.runs.fit import Learner
from tsbench.runs.plan import Planner
from tsbench.runs.records import write_record
from tsbench.runs.store import locked, readable_name
from tsbench.training.checkpoint import Checkpoints

_NAME_CODE = (*COMPONENTS, "trainer.loss")
_SPENT = (TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL)


class _AlreadyLocked:
    """The folder's lock covers the journal, and unlike Optuna's own it does not outlive a kill."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


class _Journal(JournalFileBackend):
    """Optuna's log of trials, made to survive a line that a full disk or a kill has torn."""

    def __init__(self, path: Path, afresh: bool) -> None:
        lines = [] if afresh or not path.exists() else path.read_bytes().splitlines(keepends=True)
        whole = itertools.takewhile(_is_whole, lines)
        write_files({path: b"".join(whole)})
        super().__init__(str(path), lock_obj=_AlreadyLocked())  # type: ignore[arg-type]
        self.path = path

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        try:
            super().append_logs(logs)
        except OSError as error:
            raise WriteError(self.path, error) from error


def _is_whole(line: bytes) -> bool:
    try:
        return bool(json.loads(line)) and line.endswith(b"\n")
    except ValueError:
        return False


class Search:
    """One search. Its budget is not part of its identity, so a larger one continues it."""

    def __init__(
        self,
        planner: Planner,
        base: RunConfig,
        space: list[Choice],
        config_for: Callable[[Settings], RunConfig],
    ) -> None:
        """`base` is the untuned run, and `config_for` gives it with a trial's settings."""
        self.planner, self.base, self.space, self.config_for = planner, base, space, config_for
        tried = [config_for({c.key: value}) for c in space if c.key in _NAME_CODE for value in c.values]
        code = planner.fingerprints.of(part for config in (base, *tried) for part in config.parts)
        untuned = planner.spec(base)
        ranges = hashlib.sha256(repr([(c.key, c.values) for c in space]).encode()).hexdigest()[:6]
        settings = untuned.settings | {"search": ranges}
        self.spec = replace(untuned, settings=settings, code=code, own_code=own_part(code))
        store = planner.store(Path(base.output_dir).expanduser() / "tuning")
        self.folder = store.path / f"{readable_name(untuned)}-{format1.name_hash(untuned)}-{ranges}"
        if self.spec.own_code or self.spec.task.zone or not self.folder.exists():  # format 1 knew neither
            self.folder = store.folder_of(self.spec, lambda _, stored: stored.own_code == self.spec.own_code)

    def run(self, trials: int | None, seconds: float | None) -> tuple[Settings, Tuning]:
        """The best settings, and what the search has cost."""
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with locked(self.folder):
            write_record(self.folder, self.spec)
            study = self._open()
            while True:
                done = [t for t in study.get_trials(states=_SPENT) if "seconds" in t.user_attrs]
                spent = Tuning(trials=len(done), seconds=round(sum(t.user_attrs["seconds"] for t in done), 1))
                if (trials and spent.trials >= trials) or (seconds and spent.seconds >= seconds):
                    break
                # Seeded by position, so that a resumed search draws what an unbroken one would.
                seed = (self.base.seed * 100_003 + spent.trials) % 2**32
                study.sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=8)
                if not spent.trials:
                    study.enqueue_trial(self._untuned())
                self._try(study, f"[trial {spent.trials + 1}{f'/{trials}' if trials else ''}]")
            if not study.get_trials(states=[TrialState.COMPLETE]):
                raise UserError(f"{self.spec}: every trial failed; see the reasons above.")
            return self._decoded(study.best_params), spent

    def _open(self) -> optuna.Study:
        study = optuna.create_study(
            study_name="search",
            storage=JournalStorage(_Journal(self.folder / TRIALS, afresh=self.base.rerun)),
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
            watched = epoch.val_mse if epoch.monitored is None else epoch.monitored
            best.append(min(best[-1], learner.badness(watched)))
            trial.report(best[-1], epoch.epoch)
            if trial.should_prune():
                raise optuna.TrialPruned

        badness, state = None, TrialState.COMPLETE
        try:
            config, data = self.planner.datasets.prepared(self.config_for(settings))
            metrics = self.planner.metrics(config)
            learner = Learner(settled(config, choose(config, data, metrics)), data, metrics)
            learner.fit(Checkpoints(), report)
            value = learner.monitor.value(learner.evaluate("val").scores)
            badness, outcome = learner.badness(value), f"validation {learner.monitor.heading} {value:.4f}"
        except optuna.TrialPruned:
            state, outcome = TrialState.PRUNED, f"pruned at {best[-1]:.4f}"
        except WriteError:
            raise  # no fault of the trial
        except Exception as error:
            state, outcome = TrialState.FAIL, f"failed ({explain(error)})"
        trial.set_user_attr("seconds", time.perf_counter() - started)
        study.tell(trial, badness, state)
        say(f"{label} {outcome}: {' '.join(f'{key}={value}' for key, value in settings.items())}")

    def _untuned(self) -> dict[str, Any]:
        """The first trial takes the untuned value of every setting whose range holds it."""
        params: dict[str, Any] = {}
        for choice in self.space:
            value, first = self.base.all_settings.get(choice.key), choice.values[0]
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
