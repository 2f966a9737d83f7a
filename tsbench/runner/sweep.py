"""Many jobs: check them all, run what is missing, and gather the outcome."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from tsbench.config.datasets import Tasks
from tsbench.config.schema import RunConfig
from tsbench.errors import UserError, import_extra
from tsbench.progress import say
from tsbench.reporting.comparison import summary
from tsbench.runner.ensembles import job_for
from tsbench.runner.job import Job
from tsbench.store.records import Failure, Runs, read_runs

Launch = Callable[[list[Job]], dict[Job, str]]  # runs the jobs; returns the reason for each failure


def plan(configs: Iterable[RunConfig], tasks: Tasks | None = None) -> list[Job]:
    """One job for each distinct run. Any mistake in any of them is raised before work starts."""
    tasks, configs = tasks or Tasks(), list(configs)
    for note in dict.fromkeys(note for config in configs for note in config.notes):
        say(note)
    jobs = list({job.folder: job for job in (job_for(config, tasks(config)) for config in configs)}.values())
    check(jobs)
    return jobs


def check(jobs: list[Job]) -> None:
    checked = set()
    for test in (Job.check_rows, _check_model):
        for job in jobs:
            key = (test, job.task, repr(job.config.settings | {"seed": None}))
            if key not in checked and not job.is_finished():
                checked.add(key)
                try:
                    test(job)
                except UserError as error:
                    raise UserError(f"{job}: {error}") from error


def _check_model(job: Job) -> None:
    from tsbench.config.models import build_model, shape_of

    if job.config.trainer.tensorboard:
        import_extra("tensorboard", "tensorboard")
    try:
        build_model(job.config, shape_of(job.config, job.task))
    except UserError:
        raise
    except Exception:
        return  # not a mistake in the settings, such as too little memory: it fails that cell alone


def in_this_process(jobs: list[Job]) -> dict[Job, str]:
    from tsbench.runner.execute import execute
    from tsbench.training.device import Hardware

    for device in {job.config.trainer.device for job in jobs}:
        Hardware.choose(device, "fp32")
    failures = {}
    for number, job in enumerate(jobs, start=1):
        say(f"[{number}/{len(jobs)}] {job}")
        if reason := execute(job):
            failures[job] = reason
            say("  failed")
        elif result := job.stored_result():
            epochs = f"{result.epochs} epochs in " if result.epochs else ""
            say(
                f"  validation MSE {result.val.mse:.4f}; "
                f"{epochs}{result.cost.train_seconds:.1f} s; {job.folder}"
            )
            if job.config.score_test and result.test and (interval := result.test.intervals.get("90")):
                covered = f"{interval.coverage:.1%} of the test values"
                say(f"  90% intervals cover {covered}; width {interval.width:.2f}")
    return failures


@dataclass
class Outcome:
    runs: Runs
    failures: dict[Job, str]

    def show(self) -> None:
        """Print the models-by-horizons table, then raise the failures."""
        print(summary(self.runs, "auto"), flush=True)
        self.raise_failures()

    def raise_failures(self) -> None:
        if self.failures:
            lines = [f"  {job}: {reason}" for job, reason in self.failures.items()]
            count = f"{len(lines)} run{'s' if len(lines) > 1 else ''}"
            raise UserError("\n".join([f"{count} failed; repeating the command tries again.", *lines]))


def run_jobs(jobs: list[Job], launch: Launch = in_this_process) -> Outcome:
    missing = [job for job in jobs if not job.is_finished()]
    if len(missing) < len(jobs):
        where = f": {jobs[0].folder}" if len(jobs) == 1 else "."
        say(f"{len(jobs) - len(missing)} of {len(jobs)} already finished{where}")
    failures = launch(missing) if missing else {}
    runs = read_runs(job.folder for job in jobs if job not in failures)
    for job in jobs:
        if job in failures:
            runs.failures[job.folder] = Failure(**vars(job.cell), error=failures[job])
        elif not job.config.score_test and job.folder in runs.results:
            runs.results[job.folder] = replace(runs.results[job.folder], test=None)
    return Outcome(runs, failures)
