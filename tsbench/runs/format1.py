"""Runs stored in format 1. They are migrated as they are read, and their files stay as they are.

Format 1 fingerprinted only the files that define a model's classes, and did so by their text.
"""

import hashlib
import json
import pickle
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from tsbench.core.result import CHECKPOINT, MODEL
from tsbench.core.spec import Code, RunSpec, digest
from tsbench.core.task import HANDICAPS
from tsbench.errors import UserError
from tsbench.files import write_text

VERIFIED = "own_code.json"  # the user's code, once it has been shown to be what made the run
# Settings that format 1 lacked, in runs of the models that it had.
_LATER = {"model.exogenous", "trainer.monitor", *(f"dataset.{name}" for name in HANDICAPS)}
_LATER |= {"dataset.outliers", "dataset.below_limit", "dataset.absent", "dataset.layout"}
_LATER |= {"transform", "covariates", "model.per_step", "model.loss"}
_LATER |= {"align", "quantiles", "trainer.epoch_steps", "dataset.season", "dataset.benchmark"}
_LATER |= {f"backtest.{name}" for name in ("origins", "stride", "gap", "refit_every")}
_LATER |= {"test_stride", "start_from", "model.joint", "model.finetune"}
OUTDATED: Code = {"tsbench": "format 1"}


def migrated(fields: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A record's fields in today's format."""
    data, settings, horizon = fields["data"], fields["settings"], fields["horizon"]
    known = settings.get("dataset.known", [])
    known = {str(name) for name in (known if isinstance(known, list) else [known])}
    starts = [max(row, fields["lookback"]) for row in (0, *data["borders"][:2])]
    spans = [(start, end - horizon + 1) for start, end in zip(starts, data["borders"], strict=True)]
    data = data | {
        "zone": _zone(folder, fields.get("source", {})),
        "past_inputs": sorted(set(data["columns"]).difference(data["targets"], known)),
        "known": sorted(known),
        "holidays": settings.get("dataset.holidays") or "",
        "folds": [dict(zip(("train", "val", "test"), spans, strict=True))],
        "scale": "a parent's" if fields.get("parent") else "",
    }
    own = {name: value for name, value in fields.get("code", {}).items() if not name.startswith("tsbench.")}
    with suppress(FileNotFoundError):
        own = json.loads((folder / VERIFIED).read_bytes())
    code = fields.get("code", {}) | OUTDATED
    return fields | {"data": data, "chosen": list(settings), "code": code, "own_code": own}


def is_format1(spec: RunSpec) -> bool:
    return not spec.started


def name_hash(spec: RunSpec) -> str:
    """The end of the folder name that format 1 gave this run."""
    tuned = spec.tuned and [spec.tuned.trials, spec.tuned.seconds]
    settings = {key: value for key, value in spec.settings.items() if key not in _LATER or key in spec.chosen}
    return digest([settings, spec.task.fingerprint, spec.task.borders, spec.weights_of or spec.parent, tuned])


def may_have_made(stored: Code, own_code: Code, folder: Path) -> bool:
    """False if the user's code is known to have changed since it made the run in `folder`."""
    from tsbench.runs.code import source_file

    if (folder / VERIFIED).exists() or any(name.startswith("tsbench.") for name in own_code):
        return False
    texts = {name: path.read_bytes() for name in stored.keys() & own_code if (path := source_file(name))}
    hashes = {name: hashlib.sha256(b"\n".join(text.splitlines())).hexdigest() for name, text in texts.items()}
    return all(found.startswith(stored[name]) for name, found in hashes.items())


def note_verified(folder: Path, own_code: Code) -> None:
    with suppress(UserError):  # a read-only run is verified each time
        write_text(folder / VERIFIED, json.dumps(own_code, indent=1))


def can_resume(folder: Path, own_code: Code) -> bool:
    """A checkpoint holds no forecast to test code against, so files that it does not name must be older."""
    from tsbench.runs.code import source_file

    if not (checkpoint := folder / CHECKPOINT).exists():
        return False
    stored = _plain_values(checkpoint).get("code", {})
    others = filter(None, map(source_file, own_code.keys() - stored.keys()))
    unchanged = all(path.stat().st_mtime <= checkpoint.stat().st_mtime for path in others)
    return unchanged and may_have_made(stored, own_code, folder)


def _zone(folder: Path, source: dict[str, Any]) -> str:
    """Only model.pt holds the zone. Benchmarks have none."""
    stored = {} if "dataset.sha256" in source else _plain_values(folder / MODEL)
    return stored.get("zone", source.get("dataset.timezone")) or ""


class _WithoutTensors(pickle.Unpickler):
    """Imports and calls nothing: every class and function that a file names is taken to be this stand-in."""

    class StandIn(dict):
        def __init__(self, *arguments: object) -> None:
            pass

    def find_class(self, module: str, name: str) -> type:
        return self.StandIn

    def persistent_load(self, storage: object) -> None:
        return None


def _plain_values(path: Path) -> dict[str, Any]:
    """Of a tensor file, without waiting for torch. Empty if the file is missing or damaged."""
    with suppress(Exception), zipfile.ZipFile(path) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))
        return dict(_WithoutTensors(archive.open(name)).load())
    return {}
