"""A run's record as a JSON file. docs/runs.md describes it for users."""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from tsbench.core.result import (
    FAILURE,
    FORMAT,
    REPEATED,
    RESULT,
    STARTED,
    Failure,
    Result,
    Runs,
    check_format,
)
from tsbench.core.spec import AUTO, RunSpec
from tsbench.errors import UserError
from tsbench.files import write_files
from tsbench.runs import format1
from tsbench.runs.tags import read_tags

_FILES: dict[type, str] = {RunSpec: STARTED, Result: RESULT, Failure: FAILURE}
_HEADLINE = ("model", "dataset", "lookback", "horizon", "seed", "features", "recipe")


def write_record(folder: Path, record: RunSpec, files: dict[str, bytes] | None = None) -> None:
    """The record is renamed into place after the other files, so it vouches for them."""
    rest = {key: value for key, value in msgspec.to_builtins(record).items() if value is not None}
    del rest["repeated"], rest["tags"]
    data = {key: value for key, value in rest.pop("task").items() if key not in _HEADLINE}
    data["lookback"] = record.task.lookback
    fields = {"format": FORMAT, **_headline(record), "data": data, **rest}
    text = json.dumps(fields, indent=1, allow_nan=False) + "\n"
    files = {**(files or {}), _FILES[type(record)]: text.encode()}
    write_files({folder / name: content for name, content in files.items()})


def read_record[Record: RunSpec](folder: Path, kind: type[Record]) -> Record:
    path = folder / _FILES[kind]
    try:
        fields = msgspec.json.decode(path.read_bytes(), type=dict)
        check_format(path, fields.get("format"))
        if "folds" not in fields["data"]:
            fields = format1.migrated(fields, folder)
        task = {key: fields[key] for key in _HEADLINE} | fields["data"]
        record = msgspec.convert(fields | {"task": task}, kind)
        _check_consistent(record, fields)
        record.tags = read_tags(folder)
        with suppress(OSError, ValueError):
            record.repeated = float((folder / REPEATED).read_bytes())
    except UserError:
        raise
    except KeyError as error:
        raise UserError(f"{path} is damaged: it lacks {error}") from error
    except (OSError, ValueError, TypeError, AttributeError, IndexError, msgspec.MsgspecError) as error:
        raise UserError(f"{path} is damaged: {error}") from error
    return record


def _headline(record: RunSpec) -> dict[str, Any]:
    return {key: record.settings[key] for key in _HEADLINE} | {
        "model": record.model,
        "lookback": record.lookback,
    }


def _check_consistent(record: RunSpec, fields: dict[str, Any]) -> None:
    task = record.task
    for key, value in _headline(record).items():
        if fields[key] != value:
            raise ValueError(f"it gives {key} as both {fields[key]} and {value}")
    if record.settings["lookback"] not in (task.lookback, AUTO, None):
        raise ValueError(f"it gives lookback as both {task.lookback} and {record.settings['lookback']}")
    if not task.targets:
        raise ValueError("it has no targets")
    first = task.folds[0]
    if (
        first.test
        and not record.parent
        and first.test[:2] != (task.borders[1], task.borders[2] - task.horizon + 1)
    ):
        raise ValueError("its windows do not fit its split")


def note_repeated(folder: Path) -> None:
    """After an undo, this makes the older version of the code the one that was run last."""
    with suppress(UserError):  # a read-only folder
        write_files({folder / REPEATED: f"{time.time()}\n".encode()})


def read_runs(folders: Iterable[Path]) -> Runs:
    runs = Runs()
    for folder in folders:
        try:
            if (folder / RESULT).is_file():
                runs.results[folder] = read_record(folder, Result)
            elif (folder / FAILURE).is_file():
                runs.failures[folder] = read_record(folder, Failure)
        except UserError as error:
            runs.damaged.append(str(error))
    return runs


def find_runs(output_dir: Path) -> Runs:
    """Every record at any depth below `output_dir`."""
    folders = (folder for folder, _, names in os.walk(output_dir) if RESULT in names or FAILURE in names)
    return read_runs(sorted(map(Path, folders)))
