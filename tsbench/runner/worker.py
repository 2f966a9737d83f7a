"""The side of a launched sweep that runs in another process or on another node."""

import functools
import itertools
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from tsbench.runner.job import Job
from tsbench.store.atomic import write_files, write_text


@dataclass(frozen=True)
class Board:
    """A scratch folder through which a sweep hands out jobs, with their data, and hears back."""

    folder: Path

    def post(self, jobs: list[Job]) -> None:
        write_files({self.folder / "jobs.pickle": pickle.dumps(jobs, pickle.HIGHEST_PROTOCOL)})

    def withdraw(self) -> None:
        (self.folder / "jobs.pickle").unlink()

    def mark(self, cell: int, state: str, text: str = "") -> None:
        write_text(self.folder / f"{cell}.{state}", text)

    def marked(self, state: str) -> set[int]:
        return {int(path.stem) for path in self.folder.glob(f"*.{state}")}

    def failures(self) -> dict[int, str]:
        return {cell: (self.folder / f"{cell}.failed").read_text("utf-8") for cell in self.marked("failed")}


@dataclass(frozen=True)
class Worker:
    board: Board
    import_paths: list[str]  # where the user's own components are
    shares_gpus: bool

    def __call__(self, config: Any) -> None:
        from tsbench.runner.execute import execute

        sys.path.extend(path for path in self.import_paths if path not in sys.path)
        self.board.mark(config.cell, "started")
        if self.shares_gpus:
            _take_gpu(self.board.folder)
        reason = execute(_jobs(self.board.folder)[config.cell])
        self.board.mark(config.cell, "failed" if reason else "done", reason or "")


@functools.lru_cache(maxsize=1)
def _jobs(folder: Path) -> list[Job]:
    return pickle.loads((folder / "jobs.pickle").read_bytes())


@functools.lru_cache(maxsize=1)
def _take_gpu(folder: Path) -> BaseFileLock:
    """Each worker holds the lowest free seat for as long as it lives; seats go round the visible GPUs."""
    import torch

    for seat in itertools.count():
        lock = FileLock(folder / f"seat-{seat}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        if gpus := torch.cuda.device_count():
            torch.cuda.set_device(seat % gpus)
        break
    return lock
