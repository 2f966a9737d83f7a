"""Which runs of a sweep gain from one core each, and how many of them fit side by side."""

import importlib.util
import os
from contextlib import suppress
from pathlib import Path

import torch

from tsbench import process
from tsbench.progress import silenced
from tsbench.runs.estimate import Estimate, estimate
from tsbench.runs.spec import PlannedRun
from tsbench.training.device import Hardware
from tsbench.training.ranks import TEAM

_SMALL_STEP = 0.25  # seconds; longer steps use several threads well, and much memory
_WORTH_STARTING_WORKERS = 15.0  # seconds of training
_SPARE_MEMORY = 2  # times this process's peak, for each worker


def packed(runs: list[PlannedRun]) -> tuple[list[PlannedRun], int]:
    """The small runs, longest first, and the number of workers for them. No runs, if one process is best."""
    threads = torch.get_num_threads()
    if len(runs) < 2 or threads < 2 or not _may_start_workers():
        return [], 1
    sizes = {run: _size_of(run) for run in runs if _trains_on_the_cpu(run)}
    one_of_each = {size: run for run, size in sizes.items()}
    by_size = {size: _estimated(run) for size, run in one_of_each.items()}
    estimates = {run: by_size[size] for run, size in sizes.items()}
    seconds = {run: each.seconds for run, each in estimates.items() if each and 0 < each.step < _SMALL_STEP}
    workers = min(threads, len(seconds), int(_free_memory_mb() / (_SPARE_MEMORY * _peak_memory_mb())))
    if workers < 2 or sum(seconds.values()) < _WORTH_STARTING_WORKERS:
        return [], 1
    return sorted(seconds, key=seconds.__getitem__, reverse=True), workers


def _may_start_workers() -> bool:
    """Not in a caller's process, and not where the user divides the cores."""
    is_divided = "OMP_NUM_THREADS" in os.environ or TEAM.has_followers
    needed = ("psutil", "hydra_plugins", "hydra_plugins.hydra_joblib_launcher")
    has_extra = all(map(importlib.util.find_spec, needed))
    return process.is_ours and not is_divided and has_extra


def _trains_on_the_cpu(run: PlannedRun) -> bool:
    trains = run.stored_result() is None and not (run.spec.weights_of or run.members or run.config.searches)
    return trains and Hardware.choose(run.config.trainer.device, "fp32").device.type == "cpu"


def _size_of(run: PlannedRun) -> str:
    """Equal for runs that cost the same."""
    return repr({key: value for key, value in run.spec.settings.items() if key not in ("seed", "trainer.lr")})


def _estimated(run: PlannedRun) -> Estimate | None:
    with silenced(), suppress(Exception):  # the run itself reports it
        return estimate(run.config, run.data)
    return None


def _peak_memory_mb() -> float:
    """With the data of all runs, and after a step of each model."""
    import psutil

    return max(process.peak_memory_mb(), psutil.Process().memory_info().rss / 2**20)


def _free_memory_mb() -> float:
    import psutil

    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # a container's limit, which psutil does not see
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return free / 2**20
