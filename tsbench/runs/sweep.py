"""Carrying out the runs that are missing, and gathering the outcome."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from tsbench.core.result import Result, Runs
from tsbench.errors import UserError
from tsbench.progress import say
from tsbench.reporting.output import deliver
from tsbench.reporting.report import summary
from tsbench.runs.records import note_repeated, read_record, read_runs
from tsbench.runs.spec import PlannedRun
from tsbench.runs.tags import change_tags

Reasons = dict[PlannedRun, str]  # why each failed run failed
Launch = Callable[[list[PlannedRun]], Reasons]


def in_this_process(runs: list[PlannedRun]) -> Reasons:
    from tsbench.runs.execute import execute
    from tsbench.training.device import Hardware
    from tsbench.training.ranks import TEAM

    for device in {run.config.trainer.device for run in runs}:
        Hardware.choose(device, "fp32")
    failures = {}
    for number, run in enumerate(runs, start=1):
        say(f"[{number}/{len(runs)}] {run}")
        trains = run.stored_result() is None and not run.source
        if reason := execute(run):
            failures[run] = reason
            say(f"  failed: {reason}" if TEAM.is_out_of_step else "  failed")
            TEAM.check()
        else:
            _announce(run, read_record(run.folder, Result), trains)
    return failures


def _announce(run: PlannedRun, result: Result, trained: bool) -> None:
    epochs = f"{result.epochs} epoch{'s' * (result.epochs > 1)} in " if result.epochs else ""
    effort = f"{epochs}{result.cost.train_seconds:.1f} s" if trained else "scored with stored weights"
    where = f" on {result.environment['device']}" if trained else ""
    if trained and (processes := result.environment["processes"]) != "1":
        where += f" in {processes} processes"
    say(f"  {_validation(run, result)}; {effort}{where}; {run.folder}")
    if run.config.score_test and result.test and (interval := result.test.intervals.get("90")):
        width = f"; width {interval.width:.2f}" * run.config.data.benchmark  # standardised, as its errors are
        say(f"  90% intervals cover {interval.coverage:.1%} of the test values{width}")


def _validation(run: PlannedRun, result: Result) -> str:
    scores = result.val
    if run.config.data.benchmark or not scores.seasonal_naive_original_mae:
        return f"validation MSE {scores.mse:.4f}"
    where = "on the newest block," if run.config.searches else "validation"
    where = "on the new rows," if run.data.splits.is_update else where
    change = scores.original.mae / scores.seasonal_naive_original_mae - 1
    against = f"{abs(change):.0%} {'below' if change < 0 else 'above'}" if round(change, 2) else "level with"
    return f"{where} MAE {scores.original.mae:.4g}, {against} seasonal naive"


@dataclass
class Outcome:
    """The records of a command's runs, those finished earlier included."""

    runs: Runs
    metrics: Sequence[str] = ("mse", "mae")

    def conclude(self, prints: bool) -> Runs:
        """Print the models-by-horizons table if asked to, then raise the failures."""
        if prints:
            deliver(summary(self.runs, "auto", self.metrics) + "\n", None)
        self.raise_failures()
        return self.runs

    def raise_failures(self) -> None:
        if lines := [f"  {failure}: {failure.error}" for failure in self.runs.failures.values()]:
            count = f"{len(lines)} run{'s' if len(lines) > 1 else ''}"
            raise UserError("\n".join([f"{count} failed; repeating the command tries again.", *lines]))


def complete(runs: list[PlannedRun], launch: Launch = in_this_process) -> Outcome:
    missing = [run for run in runs if not run.was_finished]
    if len(missing) < len(runs):
        where = f": {runs[0].folder}" if len(runs) == 1 else "."
        say(f"{len(runs) - len(missing)} of {len(runs)} already finished{where}")
    for run in runs:
        if run.was_finished:
            change_tags(run.folder, add=run.config.tag)
        if run.has_versions and run.stored_result():
            note_repeated(run.folder)
    with advising_on_interrupt(any(run.config.rerun for run in runs)):
        failures = launch(missing) if missing else {}
    stored = read_runs(run.folder for run in runs if run not in failures)
    for run in runs:
        if run in failures:
            stored.failures[run.folder] = run.failure(failures[run])
        elif not run.config.score_test and run.folder in stored.results:
            stored.results[run.folder] = replace(stored.results[run.folder], test=None)
    return Outcome(stored, list(dict.fromkeys(name for run in runs for name in run.config.metrics)))


@contextmanager
def advising_on_interrupt(rerun: bool) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(
            "With rerun=true, the same command does what has finished again. Without it, whatever was not "
            "reached keeps its earlier result."
            if rerun
            else "The same command carries on from here."
        )
        raise
