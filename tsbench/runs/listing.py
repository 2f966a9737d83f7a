"""Stored runs as a table for people, and as fields for programs."""

import io
import re
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import humanize
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from tsbench.core.result import Failure
from tsbench.reporting.escapes import one_line
from tsbench.reporting.numbers import setting_text
from tsbench.runs.inventory import StoredRun

_OF_THE_RECORD = ("model", "dataset", "lookback", "horizon", "seed", "tags", "variant")
FIELDS = ("folder", "state", "version", "superseded", "last_run", "bytes", *_OF_THE_RECORD, "error")
_UNLIMITED = 100_000
_STYLES = {"running": "green", "interrupted": "yellow", "failed": "red", "damaged": "red"}


def fields_of(run: StoredRun) -> dict[str, Any]:
    """Those that come from the record are None without one."""
    record = run.record
    return {
        "folder": str(run.folder),
        "state": run.state,
        "version": record and record.version,
        "superseded": run.superseded,
        "last_run": datetime.fromtimestamp(run.last_run, UTC).isoformat(timespec="seconds"),
        "bytes": run.size,
        **{name: getattr(record, name, None) for name in _OF_THE_RECORD},
        "error": record.error if isinstance(record, Failure) else None,
    }


def listing(runs: list[StoredRun], root: Path) -> str:
    """One line a run, never folded or cut, so that a name can be copied and the list searched."""
    if not runs:
        return ""
    numbers = [Column(name, justify="right") for name in ("age", "size")]
    table = Table("run", "state", "version", *numbers, "tags", "settings", box=None, pad_edge=False)
    for run in runs:
        name, state, *rest = (Text(one_line(text)) for text in _line(run, root))
        state.stylize(_STYLES.get(run.state, ""))
        table.add_row(name, state, *rest, style="dim" if run.superseded else None)
    text = io.StringIO()
    Console(file=text, width=_UNLIMITED, height=1, force_terminal=sys.stdout.isatty()).print(table)
    return re.sub(r" +(\x1b\[0m)?$", r"\1", text.getvalue(), flags=re.MULTILINE)


def _line(run: StoredRun, root: Path) -> list[str]:
    record = run.record
    name = str(run.folder.relative_to(root)) if run.folder != root else run.folder.name
    version = record.version + " superseded" * run.superseded if record else ""
    age, size = humanize.naturaldelta(time.time() - run.last_run), humanize.naturalsize(run.size)
    if record is None:
        return [name, run.state, version, age, size, "", ""]
    settings = ({} if record.recipe == "none" else {"recipe": record.recipe}) | record.variant
    words = " ".join(f"{key}={setting_text(value)}" for key, value in settings.items())
    words += f" ({record.task.backtest})" if record.task.backtest else ""
    return [name, run.state, version, age, size, ",".join(record.tags), words.strip()]
