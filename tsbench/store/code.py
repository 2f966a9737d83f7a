"""Fingerprints of the source that made a result, so that results of older code can be flagged."""

import functools
import hashlib
import sys
from collections.abc import Iterable
from pathlib import Path

_INSTALL_ROOT = Path(__file__).parents[2]


def fingerprint(modules: Iterable[str]) -> dict[str, str]:
    return {module: digest for module in sorted(modules) if (digest := _digest(module))}


def is_outdated(code: dict[str, str]) -> bool:
    """Whether any recorded module that can be found here has changed since."""
    return any(_digest(module) not in (None, digest) for module, digest in code.items())


@functools.cache
def _digest(module: str) -> str | None:
    # Names come from records, which may be a stranger's: find the file without importing anything.
    parts = module.split(".")
    if not all(part.isidentifier() for part in parts):
        return None
    for root in (str(_INSTALL_ROOT), *sys.path):
        source = Path(root, *parts).with_suffix(".py")
        if source.is_file():
            return hashlib.sha256(b"\n".join(source.read_bytes().splitlines())).hexdigest()[:12]
    return None
