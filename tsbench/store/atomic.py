"""Files that are either whole or untouched."""

import os
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from tsbench.errors import UserError

PARTIAL_SUFFIX = ".partial"


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path`, then rename over it; after any failure the old content remains."""
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise WriteError(path, error) from error


def write_files(contents: dict[Path, bytes]) -> None:
    """Write them all, then rename them in order, so that a full disk replaces none."""
    with ExitStack() as renames:
        for path, content in reversed(contents.items()):
            file = renames.enter_context(atomic_write(path))
            file.write(content)
            file.flush()


def write_text(path: Path, text: str) -> None:
    write_files({path: text.encode()})


class WriteError(UserError):
    def __init__(self, path: Path, cause: OSError) -> None:
        super().__init__(
            f"Could not write {path}: {cause.strerror or cause}. Earlier results are untouched. "
            "Free some space or choose another location, then repeat the command."
        )
