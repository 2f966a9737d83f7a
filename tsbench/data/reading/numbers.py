"""Columns of text as numbers, with the decimal mark taken from evidence and never from a guess."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from tsbench.data.reading.cells import bare_number, missing_words
from tsbench.data.reading.options import Decimal, Options
from tsbench.data.reading.table import RawTable
from tsbench.errors import UserError


def _written_with(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"\d*|[1-9]\d{{0,2}}([{group}]\d{{2,3}})*[{group}]\d{{3}}"  # groups of two are Indian
    return re.compile(rf"[-+]?(({whole})([{decimal}]\d*)?(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE)


_FORMS: dict[Decimal, re.Pattern[str]] = {"point": _written_with(".", ","), "comma": _written_with(",", ".")}
_TO_PLAIN = {"point": str.maketrans("", "", ","), "comma": str.maketrans(",", ".", ".")}
_ENOUGH_TO_TELL = 50
_MEASURED_VALUES = 10  # fewer, such as "250 ml" and "500 ml", are labels
_BELOW = re.compile(r"< ?[\d.,]+")
_WITH_UNIT = re.compile(r"([-+]?\d[\d.,]*) ((?:[^\W\d]|°)[^\s]{0,7})")


def decimal_shown_by(cells: Iterable[str]) -> Decimal | None:
    """The mark that most of the telling cells need: 1,5 and 1.234,5 tell, 1,234 and 12 do not."""
    votes: Counter[Decimal] = Counter()
    for number in filter(None, map(bare_number, cells)):
        fitting = [decimal for decimal, form in _FORMS.items() if form.fullmatch(number)]
        if len(fitting) == 1:
            votes[fitting[0]] += 1
    return votes.most_common(1)[0][0] if votes else None


def is_hundreds(number: str) -> bool:
    return len(number) == 3 and number.isdecimal()


def settle_marks(numbers: list[str], where: str) -> Decimal:
    """For a column whose numbers all fit both marks, such as 987 and 1,234.

    Decimals written without trailing zeros would show one or two places now and then, so bare whole
    numbers beside many groups of exactly three digits mean thousands.
    """
    marked = [number for number in numbers if "," in number or "." in number]
    if not marked:
        return "point"
    if len(set(marked)) >= _ENOUGH_TO_TELL and any(map(is_hundreds, numbers)):
        return "point" if "," in marked[0] else "comma"
    raise UserError(
        f"in {where}, '{marked[0]}' may have a decimal mark or a thousands separator. "
        "Name the decimal mark: dataset.decimal=point or dataset.decimal=comma"
    )


def to_numbers(table: RawTable, name: str, options: Options, *, required: bool = False) -> np.ndarray | None:
    """The column as float64, or None if it holds text. Numbers with a few stray words are an error."""
    column = table.frame[name]
    if column.dtype == np.float64:
        return column.to_numpy()
    if column.dtype.kind in "fiub":
        return column.to_numpy(np.float64, na_value=np.nan)
    codes, distinct = pd.factorize(column)
    missing = missing_words(options.missing) | {""}
    values = np.full(len(distinct) + 1, np.nan)  # code -1, an empty cell, lands on the extra NaN
    written: dict[int, str] = {}
    stray: list[int] = []
    below: list[int] = []
    stored = 0
    cells = distinct.tolist()
    if len(cells) >= _MEASURED_VALUES:
        cells = _without_unit(cells, missing)
    for code, cell in enumerate(cells):
        if pd.api.types.is_number(cell):
            values[code], stored = cell, stored + 1
        elif (text := str(cell).strip()).lower() in missing:
            continue
        elif text[0] == "<" and options.below_limit is not None and (number := bare_number(text[1:])):
            written[code] = number
            below.append(code)
        elif (number := bare_number(text)) is None:
            stray.append(code)
        else:
            written[code] = number
    # Words must lead in variety as well as in cells: "offline" may fill most of a numeric column.
    has_limits = any(_BELOW.fullmatch(str(cells[code])) for code in stray) and len(stray) <= 2
    if stray and not required and not has_limits and len(stray) >= stored + len(written):
        word_cells = np.isin(codes, stray).sum()
        if (
            name in options.known
            or word_cells > np.isin(codes, list(written)).sum() + (~np.isnan(values[codes])).sum()
        ):
            return None
    if written:
        decimal = options.decimal or _decimal_of(list(written.values()), table, name)
        plain = {
            code: number.translate(_TO_PLAIN[decimal])
            for code, number in written.items()
            if _FORMS[decimal].fullmatch(number)
        }
        if not plain and not stored and not required and not options.decimal:
            return None  # version numbers, addresses
        stray += written.keys() - plain.keys()
        values[list(plain)] = pd.to_numeric(pd.Series(list(plain.values()), dtype=object))
        values[below] *= options.below_limit or 0
    if stray:
        cell = str(distinct[min(stray)]).strip()[:40]
        raise UserError(
            f"{table.place(int(np.argmax(codes == min(stray))))}, column '{name}': '{cell}' is not a number"
            + (f" with a decimal {decimal} (see dataset.decimal)" if min(stray) in written else "")
            + (
                ". Give it half its limit with dataset.below_limit=0.5"
                if _BELOW.fullmatch(cell)
                else ". Correct it"
            )
            + f", count it as missing with \"dataset.missing=['{cell}']\", "
            f"or leave the column out with \"dataset.drop=['{name}']\"."
        )
    return values[codes]


def _without_unit(cells: list[Any], missing: frozenset[str]) -> list[Any]:
    """990 MiB is 990, if every cell has that same unit."""
    filled = (text for cell in cells if (text := str(cell).strip()).lower() not in missing)
    if not (first := _WITH_UNIT.fullmatch(next(filled, ""))):
        return cells
    if not all((match := _WITH_UNIT.fullmatch(text)) and match[2] == first[2] for text in filled):
        return cells
    return [str(cell).strip().removesuffix(f" {first[2]}") for cell in cells]


def _decimal_of(numbers: list[str], table: RawTable, name: str) -> Decimal:
    if decimal := decimal_shown_by(numbers) or table.decimal:
        return decimal
    if not any("," in number for number in numbers):
        return "point"
    return settle_marks(numbers, f"column '{name}'")
