"""Columns of text as numbers, with the decimal mark taken from evidence and never from a guess."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest

import numpy as np
import pandas as pd

from tsbench.data.reading.cells import bare_number, missing_words, sample_of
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
_HUNDREDS = re.compile(r"\d{3}")
_BELOW = re.compile(r"< ?[\d.,]+")
_WITH_UNIT = re.compile(r"^(?P<number>[-+]?\d[\d.,]*) (?P<unit>(?:[^\W\d]|°)\S{0,7})$")


def decimal_shown_by(cells: Iterable[str]) -> Decimal | None:
    """The mark that most of the telling cells need: 1,5 and 1.234,5 tell, 1,234 and 12 do not."""
    votes: Counter[Decimal] = Counter()
    for number in filter(None, map(bare_number, cells)):
        fitting = [decimal for decimal, form in _FORMS.items() if form.fullmatch(number)]
        if len(fitting) == 1:
            votes[fitting[0]] += 1
    return votes.most_common(1)[0][0] if votes else None


def decimal_in_columns(frame: pd.DataFrame) -> Decimal | None:
    """Only cells stored as text tell: a stored number prints with a point, whatever the file's mark."""
    cells = []
    for name in (name for name, dtype in frame.dtypes.items() if dtype.kind == "O"):
        column = frame[name]
        if column.dtype == object:
            column = column[[isinstance(cell, str) for cell in column]]
        cells += sample_of(column)
    return decimal_shown_by(cells)


def decimal_in_rows(rows: list[list[str]], separator: str) -> Decimal | None:
    """Those who do not separate with commas may write 1.234 for 1234."""
    if separator == ",":
        return None
    if decimal := decimal_shown_by(cell for row in rows for cell in row):
        return decimal
    columns = [list(filter(None, map(bare_number, cells))) for cells in zip_longest(*rows, fillvalue="")]
    pointed = [column for column in columns if any("." in number for number in column)]
    suspects = [column for column in pointed if any(map(_HUNDREDS.fullmatch, column))]
    if suspects or (pointed and separator == ";"):
        return _settle_marks((suspects or pointed)[0], "this file")
    return None


def _settle_marks(numbers: list[str], where: str) -> Decimal:
    """For a column whose numbers all fit both marks, such as 987 and 1,234.

    Decimals written without trailing zeros would show one or two places now and then, so bare whole
    numbers beside many groups of exactly three digits mean thousands.
    """
    marked = [number for number in numbers if "," in number or "." in number]
    if not marked:
        return "point"
    if len(set(marked)) >= _ENOUGH_TO_TELL and any(map(_HUNDREDS.fullmatch, numbers)):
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
    cells = pd.Series(distinct.tolist(), dtype=object)  # this and its parts are indexed by code
    stored = cells.loc[cells.map(pd.api.types.is_number)].astype(np.float64)
    texts = cells.drop(stored.index).astype(str).str.strip()
    texts = texts[~texts.str.lower().isin(missing_words(options.missing) | {""})]
    if len(cells) >= _MEASURED_VALUES and stored.empty:
        texts = _without_unit(texts)
    without_limits = texts if options.below_limit is None else texts.str.removeprefix("<")
    written = without_limits.map(bare_number).dropna()

    words, numbers = texts.drop(written.index), stored.index.union(written.index)
    are_limits = len(words) <= 2 and any(map(_BELOW.fullmatch, words))
    # Words must lead in variety as well as in cells: "offline" may fill most of a numeric column.
    lead_in_variety = len(words) >= max(len(numbers), 1) and not are_limits and not required
    if lead_in_variety and (
        name in options.known or np.isin(codes, words.index).sum() > np.isin(codes, numbers).sum()
    ):
        return None

    decimal = options.decimal or _decimal_of(written.tolist(), table, name)
    fitting = written[written.map(_FORMS[decimal].fullmatch).notna()]
    if len(written) and fitting.empty and stored.empty and not required and not options.decimal:
        return None  # version numbers, addresses
    if len(strays := texts.index.difference(fitting.index)):
        cell = str(cells[strays[0]]).strip()[:40]
        mark = f" with a decimal {decimal} (see dataset.decimal)" if strays[0] in written else ""
        halve = "Give it half its limit with dataset.below_limit=0.5"
        remedy = halve if _BELOW.fullmatch(cell) else "Correct it"
        raise UserError(
            f"{table.place(codes == strays[0])}, column '{name}': '{cell}' is not a number{mark}. {remedy}, "
            f"count it as missing with \"dataset.missing=['{cell}']\", "
            f"or leave the column out with \"dataset.drop=['{name}']\"."
        )
    values = np.full(len(cells) + 1, np.nan)  # code -1, an empty cell, lands on the extra NaN
    values[stored.index] = stored
    values[texts.index] = pd.to_numeric(fitting.astype(object).str.translate(_TO_PLAIN[decimal]))
    values[texts.index[texts.str.startswith("<")]] *= options.below_limit or 0
    return values[codes]


def _without_unit(texts: pd.Series) -> pd.Series:
    """990 MiB is 990, if every cell has that same unit."""
    if texts.empty or not _WITH_UNIT.fullmatch(texts.iloc[0]):
        return texts
    parts = texts.str.extract(_WITH_UNIT)
    return parts["number"] if parts["unit"].nunique(dropna=False) == 1 else texts


def _decimal_of(numbers: list[str], table: RawTable, name: str) -> Decimal:
    if decimal := decimal_shown_by(numbers) or table.decimal:
        return decimal
    if not any("," in number for number in numbers):
        return "point"
    return _settle_marks(numbers, f"column '{name}'")
