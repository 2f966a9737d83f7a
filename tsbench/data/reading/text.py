"""A delimited text file as a table."""

import csv
import io
import re
import warnings
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd
from pandas.io.common import get_handle

from tsbench.data.reading import limits
from tsbench.data.reading.cells import MISSING_WORDS, bare_number, kind_of, sample_of
from tsbench.data.reading.layout import SAMPLE_ROWS, Layout, find_layout, middle_of_body
from tsbench.data.reading.numbers import decimal_shown_by, settle_marks
from tsbench.data.reading.options import Decimal, Options
from tsbench.data.reading.table import Table, counted
from tsbench.errors import UserError

# Left to choose among all code pages, detection takes Western headers such as "W/m²" for Central European.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
_SAMPLE_BYTES = 4_000_000
_SAMPLE_CELLS = 5_000


def read_text(path: Path, options: Options) -> Table:
    data, encoding = _read_as_utf8(path, options.encoding)
    lines = data[:_SAMPLE_BYTES].splitlines(keepends=True)[:SAMPLE_ROWS]
    separator = _separator([line.decode(errors="ignore") for line in lines], options.separator)
    rows, ends = _split(lines, separator)
    limits.check_shape(0, max(map(len, rows)))
    layout = find_layout(rows, options)
    width = max(len(row) for row in rows[layout.start if layout.header is None else layout.header :])
    skipped = ends[layout.start - 1] if layout.start else 0
    if len(data) > limits.CELLS:
        limits.check_shape(data.count(b"\n"), width)
    offset = sum(map(len, lines[:skipped]))

    cells = [cell for row in rows[layout.start :][: _SAMPLE_CELLS // width + 2] for cell in row]
    decimal = options.decimal or decimal_shown_by(cells)
    frame = _parse(data, offset, separator, decimal, width, layout)
    if decimal is None and (decimal := _decimal_further_down(frame, cells, separator)) == "comma":
        frame = _parse(data, offset, separator, decimal, width, layout)

    table = Table(frame.set_axis(frame.index + skipped + 1), "line", decimal)
    if encoding != "utf_8":
        table.understood.append(f"{encoding.replace('_', '-')} text")
    if separator != "," and width > 1:
        names = {character: name for name, character in _SEPARATORS.items()}
        table.understood.append(f"{names.get(separator, separator)}-separated")
    if decimal == "comma":
        table.understood.append("decimal comma")
    layout.report(rows, table)
    if layout.header is not None:
        _check_overhang(table, len(rows[layout.header]))
    _check_short_lines(table, data, separator, len(layout.kinds))
    table.name_columns(layout.names(rows, width))
    return table


def _read_as_utf8(path: Path, encoding: str | None) -> tuple[bytes, str]:
    with get_handle(path, "rb", compression="infer", is_text=False) as source:
        raw = source.handle.read(limits.TEXT_BYTES + 1)
    limits.check_bytes(len(raw), limits.TEXT_BYTES)
    match = charset_normalizer.from_bytes(
        raw, cp_isolation=[encoding] if encoding else _ENCODINGS, threshold=1.0, preemptive_behaviour=False
    ).best()
    if match is None:
        raise UserError(
            f"it is not {encoding or 'UTF-8, UTF-16 or Latin-1'} text. Name its encoding, such as "
            "dataset.encoding=gbk. Parquet, Excel and compressed files need their usual file ending."
        )
    if not (text := str(match)) or text.isspace():
        raise UserError("it is empty. Export it again.")
    return text.encode(), match.encoding


def _separator(lines: list[str], given: str | None) -> str:
    if given is not None:
        if len(separator := _SEPARATORS.get(given, given.replace("\\t", "\t"))) != 1:
            raise UserError(f"dataset.separator takes one character or one of: {', '.join(_SEPARATORS)}.")
        return separator
    body = middle_of_body([n for n, line in enumerate(lines) if any(map(str.isalnum, line))])
    # What is inside quotes says nothing about the separator, and misleads the sniffer.
    sample = [re.sub(r'"[^"]*"', "x", lines[n]).strip("\r\n ") for n in body]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS.values())  # commas last: they may be decimal marks
    marks = "".join(mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) > len(sample))
    if len(marks) > 1:
        try:
            return sniffer.sniff("\n".join(sample), marks).delimiter
        except csv.Error:
            pass
    return marks[:1] or (" " if any(" " in line for line in sample) else ",")


def _split(lines: list[bytes], separator: str) -> tuple[list[list[str]], list[int]]:
    """Rows of cells, and the line on which each ends: a quoted cell can span lines."""
    texts = [line.decode(errors="ignore") for line in lines]
    if separator == " ":
        texts = [" ".join(text.split()) for text in texts]
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    numbered = [(row, reader.line_num) for row in reader]
    return [row for row, _ in numbered], [end for _, end in numbered]


def _parse(
    data: bytes, offset: int, separator: str, decimal: Decimal | None, width: int, layout: Layout
) -> pd.DataFrame:
    worded = {column for column, kind in enumerate(layout.kinds) if kind in ("text", "date", "clock")}
    gaps = ["", *MISSING_WORDS, *(word.lower() for word in MISSING_WORDS)]
    body = io.BytesIO(data)
    body.seek(offset)
    try:
        # Columns that mix numbers and words are sorted out cell by cell later.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                body,
                sep=r"\s+" if separator == " " else separator,
                decimal="," if decimal == "comma" else ".",
                header=None,
                names=range(width),
                dtype=dict.fromkeys(worded, str),
                # In a column of names, "NA" is a name.
                na_values={column: [""] if column in worded else gaps for column in range(width)},
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            line = int(found[1]) + len(data[:offset].splitlines())
            raise _too_many_cells(line, width) from error
        raise UserError(f"a quotation mark may be left open ({str(error).strip()}).") from error


def _decimal_further_down(frame: pd.DataFrame, first_cells: list[str], separator: str) -> Decimal | None:
    """For a file whose first rows do not show the decimal mark."""
    worded = [frame[name] for name, dtype in frame.dtypes.items() if dtype.kind == "O"]
    later = [cell for column in worded for cell in sample_of(column) if kind_of(cell) == "number"]
    if decimal := decimal_shown_by(later):
        return decimal
    # Those who separate with semicolons often write 1.234 for 1234.
    numbers = list(filter(None, map(bare_number, first_cells)))
    if separator == ";" and any("." in number for number in numbers):
        return settle_marks(numbers, "this semicolon-separated file")
    return None


def _check_overhang(table: Table, named: int) -> None:
    """Cells beyond the header mean that the columns have slipped."""
    overhang = table.frame.iloc[:, named:].notna().any(axis="columns")
    # A remark below the table may hold any number of commas.
    overhang &= table.frame.iloc[:, :named].map(_is_value).any(axis="columns") if overhang.any() else False
    if overhang.any():
        raise _too_many_cells(int(overhang.idxmax()), named)


def _is_value(cell: object) -> bool:
    return kind_of(str(cell)) in ("number", "date")


def _too_many_cells(line: int, expected: int) -> UserError:
    return UserError(
        f"line {line} has more cells than the {expected} expected. Put quotes around values that hold "
        "the separator, or check dataset.separator and dataset.header."
    )


def _check_short_lines(table: Table, data: bytes, separator: str, width: int) -> None:
    """Drop blank lines, and point out lines that end early. In a single column, a blank is a missing value."""
    frame = table.frame
    suspects = frame.index[frame.iloc[:, min(width, frame.shape[1]) - 1].isna()]
    if width == 1 or suspects.empty:
        return
    lines = data.splitlines()
    empty = frame.loc[suspects].isna().all(axis="columns").to_numpy()
    table.frame = frame.drop([n for n in suspects[empty] if not lines[n - 1].strip()])

    def cells_in(line: bytes) -> int:
        return len(line.split()) if separator == " " else line.count(separator.encode()) + 1

    usual = np.median([cells_in(lines[n - 1]) for n in frame.index[:SAMPLE_ROWS]])
    if short := [n for n in suspects[~empty] if 1 < cells_in(lines[n - 1]) < min(usual, width)]:
        table.warnings.append(
            f"Too few cells in {counted(len(short), 'line')} (first: line {short[0]}); "
            "the last columns count as missing there."
        )
