"""Running a sweep's jobs side by side, or on a cluster, through Hydra's launchers."""

import functools
import shutil
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager

from tqdm import tqdm

from tsbench.config.launchers import HydraLauncher
from tsbench.config.tree import ConfigTree
from tsbench.errors import UserError
from tsbench.progress import progress_bar, say
from tsbench.runner.job import OUT_OF_MEMORY, Job
from tsbench.runner.sweep import Launch, in_this_process
from tsbench.runner.worker import Board, Worker

_KILLED = f"Its process was killed, often for lack of memory. {OUT_OF_MEMORY}"


def launcher(tree: ConfigTree, hydra_overrides: list[str]) -> Launch:
    if not hydra_overrides:
        return in_this_process
    hydra = HydraLauncher(tree, hydra_overrides)
    if hydra.kind == "SlurmLauncher" and not shutil.which("sbatch"):
        raise UserError("Slurm's sbatch is not on the PATH. Run this on the cluster's login node.")
    return in_this_process if hydra.kind == "BasicLauncher" else functools.partial(_launch, hydra)


def _launch(hydra: HydraLauncher, jobs: list[Job]) -> dict[Job, str]:
    board = Board(jobs[0].folder.parent.resolve() / ".launch" / uuid.uuid4().hex[:12])
    board.post(jobs)
    on_this_machine = hydra.kind == "JoblibLauncher"
    worker = Worker(board, sys.path, shares_gpus=on_this_machine)
    try:
        with _progress(board, len(jobs)):
            (_side_by_side if on_this_machine else _on_cluster)(hydra, worker, jobs)
        return {jobs[cell]: reason for cell, reason in sorted(board.failures().items())}
    finally:
        if on_this_machine:
            shutil.rmtree(board.folder, ignore_errors=True)


def _unfinished(board: Board, count: int) -> list[int]:
    return sorted(set(range(count)) - board.marked("done") - board.marked("failed"))


def _side_by_side(hydra: HydraLauncher, worker: Worker, jobs: list[Job]) -> None:
    """joblib divides the cores among its workers. When one of them dies, it stops them all."""
    from joblib import effective_n_jobs

    board = worker.board
    workers = min(effective_n_jobs(hydra.settings.n_jobs), max(2, len(jobs)))

    def survives(cells: list[int]) -> bool:
        try:
            hydra(worker, cells, board.folder, n_jobs=workers, batch_size="1")
        except BrokenExecutor:
            return False
        return True

    while (cells := _unfinished(board, len(jobs))) and not survives(cells):
        suspects = sorted(board.marked("started").intersection(_unfinished(board, len(jobs)))) or cells[:1]
        say("A worker died. The cells that were running now resume one at a time.")
        for cell in suspects:
            if not survives([cell]) and cell in _unfinished(board, len(jobs)):
                board.mark(cell, "failed", jobs[cell].fail(_KILLED))


def _on_cluster(hydra: HydraLauncher, worker: Worker, jobs: list[Job]) -> None:
    import submitit
    from submitit.core.utils import FailedJobError, UncompletedJobError

    board, logs = worker.board, worker.board.folder / ".submitit"
    say(f"Submitting {len(jobs)} jobs; their logs go to {logs}. They go on if you stop this command.")
    try:
        hydra(worker, list(range(len(jobs))), board.folder)
    except UncompletedJobError as error:
        submitted = [path.parent.name for path in logs.glob("*/*_submitted.pkl")]
        if isinstance(error, FailedJobError) and not submitted:
            raise UserError(f"The jobs could not be submitted: {error}") from error
        # Hydra stops waiting at the first job that dies; the others are still at work.
        for job_id in submitted if hydra.kind == "SlurmLauncher" else []:
            submitit.SlurmJob(logs / "%j", job_id).wait()
    for cell in _unfinished(board, len(jobs)):
        board.mark(cell, "failed", jobs[cell].fail(f"{_KILLED} See the logs in {logs}."))
    board.withdraw()


@contextmanager
def _progress(board: Board, total: int) -> Iterator[None]:
    stop, started_at = threading.Event(), time.monotonic()

    def watch() -> None:
        shown, last = 0, False
        with progress_bar(total, 0, "run") as bar:
            while not last:
                last = stop.wait(0.5)
                done, failed, started = (len(board.marked(state)) for state in ("done", "failed", "started"))
                ended = done + failed
                status = f"{done} done, {max(0, started - ended)} running, {failed} failed"
                bar.update(ended - shown)
                bar.set_postfix_str(status)
                if bar.disable and ended > shown:
                    left = (time.monotonic() - started_at) * (total - ended) / ended
                    say(f"[{ended}/{total}] {status}, {tqdm.format_interval(left)} left")
                shown = ended

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()
