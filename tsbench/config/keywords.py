"""Python keywords as overrides."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from tsbench.config.overrides import Choice, as_typed
from tsbench.config.tree import GROUPS
from tsbench.errors import UserError

# One run's value is a list here, so a plain list is no sweep.
_LISTS = (
    "metrics",
    "tag",
    "quantiles",
    "dataset.known",
    "model.runs",
    "model.candidates",
    "model.pretrained",
)


def as_choices(keywords: Mapping[str, Any], sweeps: bool) -> list[Choice]:
    """Values are taken as they are, never parsed. If `sweeps`, a list stands for a,b,c."""
    choices = []
    for typed, given in _dotted({key.replace("__", "."): value for key, value in keywords.items()}):
        key, value = typed.lstrip("+"), _plain(typed, given)
        is_swept = sweeps and isinstance(value, list)
        if is_swept and key in _LISTS:
            is_swept = any(isinstance(item, list) for item in value)
        values = value if is_swept else [value]
        choices.append(Choice(key, values, f"{typed}={','.join(map(as_typed, values))}"))
    return choices


def _dotted(settings: Mapping[Any, Any], parent: str = "") -> Iterator[tuple[str, Any]]:
    """As in the output of --cfg, a group's `name` is its chosen file."""
    for name, value in settings.items():
        key = parent if parent in GROUPS and name == "name" else f"{parent}.{name}".removeprefix(".")
        if isinstance(value, Mapping):
            yield from _dotted(value, key)
        else:
            yield key, value


def _plain(key: str, value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's and pandas' numbers and arrays
        value = value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple | range):
        return [_plain(key, item) for item in value]
    if isinstance(value, Mapping):  # within a list
        return {str(name): _plain(key, item) for name, item in value.items()}
    if value is None or isinstance(value, str | int | float):
        return value
    raise UserError(f"{key} has the type {type(value).__name__}. Give a number, text, a path or a list.")
