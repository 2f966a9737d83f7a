"""A run's identity, its folder, and the lock that gives the folder one writer."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from tsbench.progress import say
from tsbench.store.atomic import PARTIAL_SUFFIX, WriteError
from tsbench.store.records import Cell

_LOCK = ".lock"


def folder_name(cell: Cell) -> str:
    """Readable, and unique to the settings and the data."""
    tuned = cell.tuned and [cell.tuned.trials, cell.tuned.seconds]
    identity = [cell.settings, cell.data.fingerprint, cell.data.borders, cell.parent, tuned]
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:12]
    readable = f"{cell.dataset}-{cell.model}-L{cell.lookback}-H{cell.horizon}-s{cell.seed}"
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', readable)}-{digest}"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Waits for any other writer. The system frees the lock when its holder dies."""
    lock = FileLock(folder / _LOCK)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            say(f"  another process is working in {folder}; waiting for it")
            lock.acquire()
    except OSError as error:
        raise WriteError(folder, error) from error
    try:
        for leftover in folder.glob(f".*{PARTIAL_SUFFIX}"):
            leftover.unlink()
        yield
    finally:
        lock.release()
