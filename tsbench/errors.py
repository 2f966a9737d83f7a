"""Mistakes that a user can mend, and help in wording them."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class UserError(ValueError):
    """Shown as a few lines that name the cause and the remedy, without a traceback."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else the choices."""
    by_lower = {name.lower(): name for name in known}
    if nearest := difflib.get_close_matches(word.lower(), by_lower, n=1):
        return f"Did you mean '{by_lower[nearest[0]]}'?"
    names = list(by_lower.values())
    return f"Choose from: {', '.join(names[:25])}{', ...' if len(names) > 25 else '.'}"


def listed(names: Iterable[str], most: int = 6, *, quoted: bool = True) -> str:
    """With a count in place of any beyond the first few."""
    items = [f"'{name}'" if quoted else name for name in names]
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise UserError(
            f"This needs '{error.name}', which is not installed. "
            f"In the tsbench checkout, run: pip install '.[{extra}]'"
        ) from error
