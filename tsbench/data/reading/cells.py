"""What a single cell, or a column's name, looks like."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from itertools import pairwise
from typing import Literal

import pandas as pd

from tsbench.data.reading.options import Missing, as_list

Kind = Literal["blank", "missing", "number", "date", "clock", "text"]

MISSING_WORDS = (
    *("NA", "N/A", "N.A.", "NaN", "-NaN", "<NA>", "NaT", "null", "None", "nil", "missing", "\\N"),
    *("-", "--", "---", "–", "—", "?", ".", "..", "...", ":"),
    *("#N/A", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_MONTH_NAME = (
    r"(?<![a-z])(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)(?![a-z])"
)
_DATE = re.compile(
    r"\d{1,4}([-/.]) ?\d{1,2}\1 ?\d{1,4}\.?(,?[ t_:] *\d.*)?"
    r"|\d{4}[-/m]\d{1,2}|\d{1,2}[-/]\d{4}|\d{8}[ t]\d.*|\d{4}-?w\d\d|\d{4}[- ]?q[1-4]|q[1-4][- ]?\d{4}"
    r"|\d{4} ?[年년] ?\d\d? ?[月월].*"
    rf"|([a-z]{{3,9}},? )?(\d{{1,4}}[a-z]{{0,2}}[-/. ]*)?{_MONTH_NAME}[-/., ]*\d.*|\d{{4}}[-/ ]{_MONTH_NAME}",
    re.IGNORECASE,
)
CLOCK = re.compile(
    r"(\d{1,2})[:.](\d\d)(?:[:.](\d\d(?:\.\d+)?))? ?([ap]m)?(?: ?[-–] ?\d{1,2}:\d\d)?", re.IGNORECASE
)
_NUMBER = re.compile(r"[-+]?((\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE | re.ASCII)
_DECORATION = re.compile(r"^([-+(]?) ?[$€£¥₹] ?| ?[$€£¥₹%](?=\)?$)|(?<=\d)[ '’](?=\d{3}(?!\d))")
_NEGATIVE = re.compile(r"\((.+)\)|(.*\d)-")
_YEAR_OR_DAY = re.compile(r"(1[7-9]|20)\d\d((0[1-9]|1[0-2])([0-3]\d)?)?|[34]\d{4}")  # or a serial date
_TRUTH = {"true": "1", "false": "0"}

_TIME_NAMES = {"date", "datetime", "timestamp", "ds", "datum", "fecha", "zeitstempel", "日期"}
_TIME_WORDS = _TIME_NAMES | {"time", "ts", "dt", "epoch", "unix", "utc", "zeit", "uhrzeit", "hora", "时间"}


def missing_words(extra: Missing | None) -> frozenset[str]:
    """In lower case. Numbers among `extra` are not here: they are matched by value, however written."""
    words = [word for word in as_list(extra) if bare_number(word) is None]
    return frozenset(word.strip().lower() for word in (*MISSING_WORDS, *words))


def bare_number(cell: str) -> str | None:
    """The digits, marks and sign of a number without its dress ($, %, brackets); None for other text."""
    if _NUMBER.fullmatch(cell):
        return cell
    cell = unicodedata.normalize("NFKC", cell).strip().replace("−", "-").replace("–", "-")
    cell = _DECORATION.sub(r"\1", _TRUTH.get(cell.lower(), cell))
    if negative := _NEGATIVE.fullmatch(cell):
        cell = f"-{negative[1] or negative[2]}"
    return cell if _NUMBER.fullmatch(cell) else None


def kind_of(cell: str, missing: frozenset[str] = frozenset()) -> Kind:
    cell = cell.strip()
    if not cell:
        return "blank"
    if cell.lower() in missing:
        return "missing"
    if cell.replace(".", "", 1).isdecimal():  # the usual case, spared the patterns
        return "number"
    if _DATE.fullmatch(cell):
        return "date"
    if bare_number(cell) is not None:
        return "number"
    return "clock" if CLOCK.fullmatch(cell) else "text"


def step_names(names: list[str]) -> dict[int, str]:
    """The dates or successive years among a header's cells, by position, if there are three or more."""
    names = [re.sub(r" \[YR\d{4}\]$", "", name.strip()) for name in names]  # as the World Bank writes years
    dates = {n: name for n, name in enumerate(names) if name[-1:].isalnum() and _DATE.fullmatch(name)}
    numbers = {n: name for n, name in enumerate(names) if n not in dates and _NUMBER.fullmatch(name)}
    if len(dates) >= 3 and not numbers:
        return dates
    if not 3 <= len(numbers) < len(names) or not all(map(_YEAR_OR_DAY.fullmatch, numbers.values())):
        return {}
    moves = Counter(int(later) - int(earlier) for earlier, later in pairwise(numbers.values()))
    usual, count = moves.most_common(1)[0]
    return numbers if abs(usual) in (1, 5, 7, 10) and count > 0.7 * moves.total() else {}


def sample_of(column: pd.Series) -> list[str]:
    """Up to a few hundred filled cells from all over the column, as text."""
    filled = column.dropna() if column.hasnans else column
    spread = pd.concat([filled.iloc[:50], filled.iloc[50 :: len(filled) // 150 + 1]])
    return [cell for value in spread if (cell := str(value).strip())]


def mostly(column: pd.Series, kind: Kind) -> bool:
    kinds = [kind_of(cell) for cell in sample_of(column)]
    return 2 * kinds.count(kind) > len(kinds)


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def names_time(name: str) -> bool:
    """The name can mean nothing but the time of the row."""
    return "".join(words_of(name)) in _TIME_NAMES


def mentions_time(name: str) -> bool:
    return names_time(name) or not _TIME_WORDS.isdisjoint(words_of(name))
