"""A delimited text file as a table.

Only the head of the file is examined here. pandas is then given the path, which lets it use several cores.
"""

import csv
import io
import itertools
import re
import warnings
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsbench.data.reading import limits
from tsbench.data.reading.cells import MISSING_WORDS, kind_of, step_names
from tsbench.data.reading.layout import SAMPLE_ROWS, Layout, find_layout, middle_of_body
from tsbench.data.reading.long import names_an_id
from tsbench.data.reading.numbers import decimal_in_columns, decimal_in_rows, decimal_shown_by
from tsbench.data.reading.options import Decimal, Options, as_list
from tsbench.data.reading.source import NAME_THE_ENCODING, TextFile
from tsbench.data.reading.table import RawTable
from tsbench.errors import UserError, counted

_SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
_HEAD_CHARACTERS = 1_000_000
_SAMPLE_CHARACTERS = 200_000
_SAMPLE_CELLS = 1_000
_LARGE_BYTES = 2_000_000  # a column
_GAPS = ["", *MISSING_WORDS, *(word.lower() for word in MISSING_WORDS)]


@dataclass(frozen=True)
class _Source:
    file: TextFile
    separator: str
    skipped: int  # lines above the data
    padded: bool  # skipping spaces after separators is slow, so it is done only where some are seen
    plain: bool  # False for lone carriage returns or odd quotes, over which pandas miscounts lines to skip
    labels: frozenset[int]  # the columns to read as text, however they look


def read_text(file: TextFile, options: Options) -> RawTable:
    with file.lines(newline="") as stream:
        text = stream.read(_HEAD_CHARACTERS) + stream.readline()
    if not text.strip():
        raise UserError("it is empty. Export it again.")
    if "\0" in text:
        raise UserError(f"it is not {file.encoding} text. {NAME_THE_ENCODING}")
    lines = _first_lines(text)
    separator = _separator(lines, options.separator)
    rows, ends = _split(lines, separator)
    limits.check_shape(0, max(map(len, rows)))
    layout = find_layout(rows, options)
    body = rows[layout.start :]
    width = max(map(len, body if layout.header is None else rows[layout.header :]))
    if options.layout == "rows":  # the longest series may come anywhere
        with file.lines() as stream:
            width = max(width, *(len(_split([line], separator)[0][0]) for line in stream))
    if file.size > limits.CELLS:  # only then can it hold too many
        limits.check_shape(file.size * text.count("\n") // len(text), width)

    skipped = ends[layout.start - 1] if layout.start else 0
    padded = any(f"{separator} " in line for line in lines)
    has_odd_quotes = any(line.count('"') % 2 for line in lines[:skipped])
    plain = text.count("\r") == text.count("\r\n") and not has_odd_quotes
    labels = _label_columns(layout.names(width), body, options)
    source = _Source(file, separator, skipped, padded, plain, labels)

    first_cells = itertools.chain(*body[: _SAMPLE_CELLS // width + 1])
    decimal = options.decimal or decimal_shown_by(first_cells)
    frame = _parse(source, decimal, width, layout)
    if decimal is None:
        decimal = decimal_in_columns(frame) or decimal_in_rows(body, separator)
        if decimal == "comma":
            frame = _parse(source, decimal, width, layout)
    frame.index += skipped + 1

    table = RawTable(frame, "line", decimal)
    if separator != "," and width > 1:
        names = {character: name for name, character in _SEPARATORS.items()}
        table.understood.append(f"{names.get(separator, separator)}-separated")
    if decimal == "comma":
        table.understood.append("decimal comma")
    if layout.header is not None:
        _check_overhang(table, len(rows[layout.header]))
    _check_short_lines(table, source, len(layout.kinds))
    layout.apply(table)
    return table


def _label_columns(names: list[str], body: list[list[str]], options: Options) -> frozenset[int]:
    """Columns that may name series by digits, such as 00501."""
    named = {name.casefold() for name in as_list(options.series_id)}
    leads_rows = options.layout == "rows" or bool(step_names(names)) or names[0] == "V1"
    return frozenset(
        column
        for column, name in enumerate(names)
        if (name.strip().casefold() or str(column)) in named
        or (names_an_id(name) and all(row[column].strip().isdecimal() for row in body[:20] if row[column:]))
        or (column == 0 and leads_rows and any(re.fullmatch(r"0\d+", row[0]) for row in body if row))
    )


def _first_lines(text: str) -> list[str]:
    lines = list(itertools.islice(io.StringIO(text, newline=None), SAMPLE_ROWS))
    sizes = itertools.accumulate(map(len, lines))
    return lines[: max(sum(size < _SAMPLE_CHARACTERS for size in sizes), 20)]


def _separator(lines: list[str], given: str | None) -> str:
    if given is not None:
        if len(separator := _SEPARATORS.get(given, given.replace("\\t", "\t"))) != 1:
            raise UserError(f"dataset.separator takes one character or one of: {', '.join(_SEPARATORS)}.")
        return separator
    body = middle_of_body([n for n, line in enumerate(lines) if any(map(str.isalnum, line))])
    # What is inside quotes says nothing about the separator, and misleads the sniffer.
    sample = [re.sub(r'"[^"]*"', "x", lines[n]).strip("\n ") for n in body]
    marks = "".join(mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) > len(sample))
    if len(marks) < 2:
        return marks or (" " if any(" " in line for line in sample) else ",")
    sniffer = csv.Sniffer()
    sniffer.preferred = list(marks)  # commas last: they may be decimal marks
    try:
        return sniffer.sniff("\n".join(sample), marks).delimiter
    except csv.Error as error:
        raise UserError("its separator is unclear. Name it, as in dataset.separator=semicolon") from error


def _split(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Rows of cells, and the line on which each ends: a quoted cell can span lines."""
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    numbered = [(row, reader.line_num) for row in reader]
    return [row for row, _ in numbered], [end for _, end in numbered]


def _parse(source: _Source, decimal: Decimal | None, width: int, layout: Layout) -> pd.DataFrame:
    worded = {column for column, kind in enumerate(layout.kinds) if kind == "text"} | source.labels
    # A long file repeats its names and dates, which as categories take a tenth of the memory.
    dated = {column for column, kind in enumerate(layout.kinds) if kind == "date"}
    as_text: dict[int, Any] = dict.fromkeys(worded, str)
    is_long = source.file.size > _LARGE_BYTES * width
    if is_long:  # but pandas makes numbers of categories that are all digits
        as_text |= dict.fromkeys((worded | dated) - source.labels, "category")
    # In a column that names series, "NA" is a name. Lists by column cost too much time on wide files.
    by_column: dict[Any, list[str]] = {column: [""] if column in worded else _GAPS for column in range(width)}
    try:
        # Columns that mix numbers and words are sorted out cell by cell later.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning), ExitStack() as stack:
            file = None if source.plain else stack.enter_context(source.file.lines())
            if file:
                for _ in range(source.skipped):
                    file.readline()
            frame = pd.read_csv(
                file or source.file.path,
                encoding=None if file else source.file.encoding,
                sep=r"\s+" if source.separator == " " else source.separator,
                decimal="," if decimal == "comma" else ".",
                skiprows=0 if file else source.skipped,
                # Keeps pandas to one core: it would read everything again if its cores' categories differed.
                nrows=limits.CELLS if is_long else None,
                header=None,
                names=range(width),
                dtype=as_text or None,
                na_values=by_column if worded else _GAPS,
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=source.padded,
            )
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw", str(error)):
            raise _too_many_cells(int(found[1]) + (0 if source.plain else source.skipped), width) from error
        raise UserError(f"a quotation mark may be left open ({str(error).strip()}).") from error
    limits.check_shape(*frame.shape)
    return frame.astype(dict.fromkeys(source.labels, "category")) if source.labels else frame


def _check_overhang(table: RawTable, named: int) -> None:
    """Cells beyond the header mean that the columns have slipped, except in a remark without values."""
    if table.frame.shape[1] <= named:
        return
    overhanging = table.frame.iloc[:, named:].notna().any(axis="columns")
    for line in table.frame.index[overhanging]:
        if any(kind_of(str(cell)) in ("number", "date") for cell in table.frame.loc[line].iloc[:named]):
            raise _too_many_cells(line, named)


def _too_many_cells(line: int, expected: int) -> UserError:
    return UserError(
        f"line {line} has more cells than the {expected} expected. Put quotes around values that hold "
        "the separator, or check dataset.separator and dataset.header."
    )


def _check_short_lines(table: RawTable, source: _Source, width: int) -> None:
    """Drop blank lines and point out lines that end early. In a single column, a blank is a missing value."""
    frame = table.frame
    suspects = frame.index[frame.iloc[:, min(width, frame.shape[1]) - 1].isna()]
    if width == 1 or suspects.empty:
        return

    def count(line: str) -> int:
        is_spaced = source.separator == " " or line.isspace()
        return len(line.split()) if is_spaced else line.count(source.separator) + 1

    with source.file.lines() as file:
        cells = np.fromiter(itertools.chain([0], map(count, file)), np.int32)
    empty = frame.loc[suspects].iloc[:, 1:].isna().all(axis="columns").to_numpy()
    if blank := [line for line in suspects[empty] if not cells[line]]:
        table.frame = frame.drop(blank)
    usual = min(np.median(cells[frame.index[:SAMPLE_ROWS]]), width)
    if short := [line for line in suspects[~empty] if 1 < cells[line] < usual]:
        table.warnings.append(
            f"Too few cells in {counted(len(short), 'line')} (first: line {short[0]}); "
            "the last columns count as missing there."
        )
