"""A user's own file or DataFrame as a series. docs/data.md states the rules."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from tsbench.core.panel import Panel
from tsbench.data.reading.files import open_table, table_of
from tsbench.data.reading.grid import fill_from_past
from tsbench.data.reading.interpret import interpret
from tsbench.data.reading.options import Absent, Decimal, Gaps, Missing, Names, Options, Orientation, Outliers
from tsbench.errors import UserError, did_you_mean

__all__ = ["fill_from_past", "from_frame", "read_file"]


def read_file(
    *,
    path: str,
    sheet: str | int | None,
    encoding: str | None,
    separator: str | None,
    header: int | bool | None,
    decimal: Decimal | None,
    missing: Missing | None,
    outliers: Outliers | None = None,
    below_limit: float | None = None,
    time: Names | bool | None,
    time_format: str | None,
    dayfirst: bool | None,
    timezone: str | None,
    step: str | None,
    gaps: Gaps | None,
    absent: Absent | None = None,
    layout: Orientation | None = None,
    series_id: Names | None,
    series: Names | None,
    columns: Names | None,
    drop: Names | None,
    used: Sequence[str] = (),
    known: Sequence[str] = (),
    is_newer: bool = False,
) -> Panel:
    """conf/dataset/file.yaml explains the options, except the last three, which are no settings.

    `used` names the columns that the task asks for, as targets or known inputs. They are always kept, and
    one of text becomes a category. `known` names the known inputs among them, which `absent="zero"` leaves
    missing. Names that the file lacks are ignored. A file that `is_newer` than a stored run's may lack
    what `drop` names.
    """
    arguments = locals()
    options = Options(**{field.name: arguments[field.name] for field in fields(Options)})
    file = Path(path).expanduser()
    with _naming(str(path)):
        return interpret(open_table(file, options), file.name, options)


def from_frame(frame: pd.DataFrame, *, label: str, **options: Any) -> Panel:
    """Takes any of `read_file`'s options; those about the file itself have no effect."""
    known = [field.name for field in fields(Options)]
    if unknown := [name for name in options if name not in known]:
        raise UserError(f"There is no reading option '{unknown[0]}'. {did_you_mean(unknown[0], known)}")
    with _naming(label):
        return interpret(table_of(frame), label, Options(**options))


@contextmanager
def _naming(source: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"Cannot read {source}: {error}") from error
