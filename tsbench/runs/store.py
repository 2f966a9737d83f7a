"""Which folder holds a run."""

import glob
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple
from pathlib import Path

from tsbench.core.result import LOCK, RESULT, Failure, Result
from tsbench.core.spec import MEMBERS, RunSpec, digest
from tsbench.errors import UserError
from tsbench.files import PARTIAL_SUFFIX, holding
from tsbench.reporting.versions import Versions
from tsbench.runs import format1
from tsbench.runs.records import read_record, read_runs

_MAX_LISTED = 10


class Store:
    """A folder of runs, as it was when first looked at."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._folders = defaultdict[str, list[Path]](list)  # by the readable part of their names
        for folder in sorted(path.glob("*-*")):
            self._folders[folder.name.rpartition("-")[0]].append(folder)
        self._stored: dict[str, dict[frozenset[str], dict[Path, RunSpec]]] = {}

    def folder_of(self, spec: RunSpec, is_same_code: Callable[[Path, RunSpec], bool]) -> Path:
        """Where this run is stored, or else will be. `is_same_code` judges one that is otherwise equal."""
        name = readable_name(spec)
        folder = self.path / f"{name}-{_hash(spec)}"
        if folder in self._folders[name]:
            return folder
        # An earlier release, with fewer settings or another format, gave the run another hash.
        for keys, stored_runs in self._stored_under(name).items():
            for place, stored in stored_runs.items() if keys != spec.settings.keys() else ():
                same_settings = not spec.settings_unlike(stored) - {MEMBERS}
                if _identity(stored) == _identity(spec) and same_settings and is_same_code(place, stored):
                    return place
        interrupted = self.path / f"{name}-{format1.name_hash(spec)}"
        if not _read_spec(interrupted) and format1.can_resume(interrupted, spec.own_code):
            return interrupted
        return folder

    def has_own_code_like(self, spec: RunSpec) -> bool:
        """Whether a stored run with the same readable name was made with code of the user's."""
        groups = self._stored_under(readable_name(spec)).values()
        return any(stored.own_code for runs in groups for stored in runs.values())

    def _stored_under(self, name: str) -> dict[frozenset[str], dict[Path, RunSpec]]:
        """By the settings that today's hash would cover; for a folder with an older hash, by none."""
        if name not in self._stored:
            self._stored[name] = defaultdict(dict)
            for folder in self._folders[name]:
                if spec := _read_spec(folder):
                    has_todays_hash = folder.name.endswith(_hash(spec))
                    self._stored[name][frozenset(spec.settings if has_todays_hash else ())][folder] = spec
        return self._stored[name]


def readable_name(spec: RunSpec) -> str:
    name = f"{spec.dataset}-{spec.model}-L{spec.task.lookback}-H{spec.horizon}-s{spec.seed}"
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def _hash(spec: RunSpec) -> str:
    return digest([spec.settings, *_identity(spec), spec.own_code, spec.starts_from])


def _identity(spec: RunSpec) -> list[object]:
    """All of it but the settings and the code."""
    task = spec.task
    origin = [spec.parent, spec.weights_of]
    return [task.fingerprint, task.zone, task.borders, *origin, spec.tuned and astuple(spec.tuned)]


def _read_spec(folder: Path) -> RunSpec | None:
    for kind in (Result, RunSpec, Failure):
        with suppress(UserError):
            return read_record(folder, kind)
    return None


def places_matching(pattern: str | Path) -> list[Path]:
    """A path that exists is never read as a pattern."""
    path = Path(pattern).expanduser()
    return [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207 (may be absolute)


def locate_runs(place: str | Path) -> list[Path]:
    """The finished runs that `place` names: a folder or record, the folder above them, or a pattern."""
    if not (places := places_matching(place)):
        raise UserError(f"There is no run at {place}. Training prints each run's folder.")
    folders = [path.parent if path.name == RESULT else path for path in places]
    found = sorted({run for folder in folders for run in _finished_runs(folder)})
    if not found:
        raise UserError(f"{place} holds no finished run: there is no {RESULT} in it.")
    return found


def locate_run(place: str | Path) -> Path:
    """Of one job's runs over time, the newest."""
    if len(found := locate_runs(place)) > 1:
        results = read_runs(found).results
        if len(results) == len(found) and _are_one_job(results):
            return max(found, key=lambda folder: results[folder].started)
        listed = [*_with_versions(found[:_MAX_LISTED]), *["..."] * (len(found) > _MAX_LISTED)]
        raise UserError("\n  ".join([f"{place} holds {len(found)} runs. Name one:", *listed]))
    return found[0]


def _are_one_job(results: dict[Path, Result]) -> bool:
    """A run and its updates, or one model's runs on a file as it grew."""
    if any(result.weights_of for result in results.values()):
        return False
    if len({result.root or result.parent or folder.name for folder, result in results.items()}) == 1:
        return True
    jobs = {
        (each.source.get("dataset.path"), each.model, each.horizon, each.task.known)
        for each in results.values()
    }
    is_one_file = len(jobs) == 1 and Path(next(iter(jobs))[0] or "").is_file()
    firsts = [each.task.fingerprint for each in results.values() if not each.parent]
    return is_one_file and len(set(firsts)) == len(firsts)


def _with_versions(folders: list[Path]) -> list[str]:
    results = read_runs(folders).results
    versions = Versions(results.values())
    labels = {folder: versions.of(result).label for folder, result in results.items()}
    return [f"{folder} ({labels[folder]})" if labels.get(folder) else str(folder) for folder in folders]


def _finished_runs(folder: Path) -> list[Path]:
    return [folder] if (folder / RESULT).is_file() else [path.parent for path in folder.glob(f"*/{RESULT}")]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes this process the folder's only writer, and clears what a killed one left."""
    with holding(folder / LOCK):
        for leftover in folder.glob(f".*{PARTIAL_SUFFIX}"):
            leftover.unlink()
        yield
