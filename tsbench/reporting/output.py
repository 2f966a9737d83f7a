"""Where a command's result goes."""

import sys
from pathlib import Path
from typing import Literal

from tsbench.errors import UserError
from tsbench.store.atomic import write_text

ReportFormat = Literal["table", "markdown", "csv", "json", "latex", "html"]
_FORMATS: dict[str, ReportFormat] = {
    ".md": "markdown",
    ".tex": "latex",
    ".csv": "csv",
    ".json": "json",
    ".html": "html",
}


def format_of(out: str | None) -> ReportFormat:
    """The format that a file's name asks for."""
    return _FORMATS.get(Path(out or "").suffix.lower(), "table")


def check_destination(out: str | None, setting: str = "out") -> Path | None:
    """Called before the work, so that none is wasted."""
    if out and Path(out).expanduser().is_dir():
        raise UserError(f"{setting}={out} is a folder. Give the name of a file.")
    return Path(out).expanduser() if out else None


def deliver(text: str, out: Path | None) -> None:
    if out:
        write_text(out, text)
        print(f"Wrote {out}", file=sys.stderr)
    else:
        sys.stdout.write(text)
        sys.stdout.flush()


def refuse_overwriting(out: Path | None, data: object) -> None:
    if out and data and out.resolve() == Path(str(data)).expanduser().resolve():
        raise UserError(f"{out} is the data itself. Write to another file.")
