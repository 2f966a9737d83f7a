"""A run's identity, its folder, and the lock that gives the folder one writer."""

import glob
import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from tsbench.errors import UserError
from tsbench.progress import say
from tsbench.store.atomic import PARTIAL_SUFFIX, WriteError
from tsbench.store.records import RESULT, Cell

_LOCK = ".lock"
_MAX_LISTED = 10


def folder_name(cell: Cell) -> str:
    """Readable, and unique to the settings and the data."""
    tuned = cell.tuned and [cell.tuned.trials, cell.tuned.seconds]
    identity = [cell.settings, cell.data.fingerprint, cell.data.borders, cell.parent, tuned]
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:12]
    readable = f"{cell.dataset}-{cell.model}-L{cell.lookback}-H{cell.horizon}-s{cell.seed}"
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', readable)}-{digest}"


def places_matching(pattern: str | Path) -> list[Path]:
    """A path that exists is never read as a pattern."""
    path = Path(pattern).expanduser()
    return [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207 (may be absolute)


def locate_run(place: str | Path) -> Path:
    """The one finished run that `place` names: its folder or record, the folder above it, or a pattern."""
    if not (places := places_matching(place)):
        raise UserError(f"There is no run at {place}. Training prints each run's folder.")
    folders = [path.parent if path.name == RESULT else path for path in places]
    found = sorted({run for folder in folders for run in _finished_runs(folder)})
    if not found:
        raise UserError(f"{place} holds no finished run: there is no {RESULT} in it.")
    if len(found) > 1:
        listed = [*map(str, found[:_MAX_LISTED]), *["..."] * (len(found) > _MAX_LISTED)]
        raise UserError("\n  ".join([f"{place} holds {len(found)} runs. Name one:", *listed]))
    return found[0]


def _finished_runs(folder: Path) -> list[Path]:
    return [folder] if (folder / RESULT).is_file() else [path.parent for path in folder.glob(f"*/{RESULT}")]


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
