"""Where the table is among titles, units and footnotes."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest

from tsbench.data.reading.cells import (
    Kind,
    kind_of,
    mentions_time,
    missing_words,
    mostly,
    names_time,
    step_names,
)
from tsbench.data.reading.options import Options
from tsbench.data.reading.table import RawTable
from tsbench.errors import UserError

SAMPLE_ROWS = 400  # the header is looked for among these
_BODY_ROWS = 15
_WIDE = 200  # columns; then fewer rows say as much
_FOOTER_ROWS = 30
_FEWEST_COUNTED = 8  # a shorter 1, 2, 3 may be values
_VALUES: tuple[Kind, ...] = ("number", "date", "clock")
_SUMMARY = re.compile(r"(grand )?totals?|sum|summe|gesamt|mean|average", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """Where the names and the data lie among a file's first rows."""

    rows: list[list[str]]
    header: int | None  # positions among the rows
    start: int
    kinds: list[Kind]  # what each column mostly holds
    upper: int | None = None  # the first of two rows that name the columns together

    def names(self, width: int) -> list[str]:
        given = [] if self.header is None else self.rows[self.header]
        if self.upper is not None:
            # pandas writes the name of the index on a line of its own, below the others.
            stacks = zip_longest(self.kinds, *self.rows[self.upper : self.start], fillvalue="")
            filled = [(kind, [cell.strip() for cell in cells if cell.strip()]) for kind, *cells in stacks]
            given = [
                "/".join(cells[:2] if kind == "number" and not any(map(names_time, cells)) else cells[-1:])
                for kind, cells in filled
            ]
        return [*given, *[""] * width][:width]

    def apply(self, table: RawTable) -> None:
        """Name the columns of the data, and say what was above it."""
        table.name_columns(self.names(table.frame.shape[1]))
        word = table.row_word
        if self.header is None:
            table.understood.append("no header")
        elif self.header:
            table.understood.append(f"header in {word} {self.header + 1}")
        naming = [self.header] if self.upper is None else range(self.upper, self.start)
        skipped = [n + 1 for n in range(self.start) if n not in naming and "".join(self.rows[n]).strip()]
        if skipped:
            which = f"{word} {skipped[0]}" if len(skipped) == 1 else f"{len(skipped)} {word}s"
            table.left_out.append(f"{which} (above the data)")


def find_layout(rows: list[list[str]], options: Options) -> Layout:
    """The body shows which columns hold values; the data starts at the first row that fits it."""
    missing = missing_words(options.missing)
    filled = [n for n, row in enumerate(rows) if any(cell.strip() for cell in row)]
    body = [rows[n] for n in middle_of_body(filled)]
    if body and len(body[0]) > _WIDE:
        body = body[-3:]
    kinds = [
        _usual_kind([kind_of(row[column], missing) for row in body if column < len(row)])
        for column in range(max(map(len, body), default=0))
    ]
    # A wide file shows as much in its first and last columns as in all of them.
    valued = [column for column, kind in enumerate(kinds) if kind in _VALUES]
    valued = sorted({*valued[:20], *valued[-20:]})
    dated = next((column for column in valued if kinds[column] == "date"), None)

    def tally(n: int) -> tuple[int, int, int]:
        found = Counter(kind_of(rows[n][column], missing) for column in valued if column < len(rows[n]))
        return sum(found[kind] for kind in _VALUES), found["missing"], found["text"]

    def is_data(n: int) -> bool:
        values, absent, text = tally(n)
        if options.layout == "rows":  # a series may be short
            return values > text
        if dated is None:
            return not text and 2 * (values + absent) >= len(valued) and len(rows[n]) > valued[-1]
        has_date = dated < len(rows[n]) and kind_of(rows[n][dated]) == "date"
        return has_date and ((dated == 0 and len(rows[n]) > 1) or values > text + 1 or len(valued) == 1)

    first = next((n for n in filled if is_data(n)), None) if valued else None
    if first is None and dated is not None:
        first = next((n for n in filled if not tally(n)[2] and tally(n)[0]), None)
    if first is None:
        raise UserError(
            "no rows of numbers were found. If it has some, name the character between the columns: "
            "dataset.separator=tab"
        )
    if options.header is False:
        return Layout(rows, None, first, kinds)
    above = [n for n in filled if n < first]
    header: int | None
    if options.header in (None, True) and dated is None and _names_steps(rows, first, body):
        header = first
    elif options.header is True:
        header = _best_header(rows, above, kinds) if above else first
    elif options.header is not None:
        header = options.header - 1
        if header not in filled:
            raise UserError(f"dataset.header={options.header}: that line is empty. Lines count from 1.")
    else:
        header = _best_header(rows, above, kinds)
        if header is None and dated is None and _is_numeric_header(rows[first], body, first):
            header = first
    if header is None:
        return Layout(rows, None, first, kinds)
    # Rows of words under the header are units; a row with values is data, whatever else is wrong with it.
    units = [n for n in above if n > header and (tally(n)[2] > tally(n)[0] or not tally(n)[0])]
    start = max([header, *units]) + 1
    return Layout(rows, header, start, kinds, _upper_of_two(rows[:start], header, kinds))


def _upper_of_two(rows: list[list[str]], header: int, kinds: list[Kind]) -> int | None:
    """Where the header repeats names, as tickers do under each field, a row beside it may tell them apart."""

    def names_in(row: list[str]) -> list[str]:
        return [cell.strip() for cell, kind in zip(row, kinds, strict=False) if kind == "number"]

    names = names_in(rows[header])
    if len(set(names)) == len(names) or not all(names):
        return None
    filled = [n for n, row in enumerate(rows) if n != header and any(names_in(row))]
    for other in sorted(filled, key=lambda n: abs(n - header))[:2]:
        parts = names_in(rows[other])
        if len(parts) == len(names) == len(set(zip(names, parts, strict=False))) and all(parts):
            return min(header, other)
    return None


def _names_steps(rows: list[list[str]], first: int, body: list[list[str]]) -> bool:
    """Whether what looks like the first row of values is a header of dates, years or 1, 2, 3."""

    def names_steps(row: list[str]) -> bool:
        counts = [cell.strip() for cell in row[1:]] == [str(n) for n in range(1, len(row))]
        return bool(step_names(row)) or (counts and len(row) > _FEWEST_COUNTED)

    row = rows[first]
    if not names_steps(row) or any(len(set(above)) >= len(set(row)) for above in rows[:first]):
        return False
    return not any(names_steps(other) for other in body if other is not row)


def middle_of_body(positions: list[int]) -> list[int]:
    """Rows late enough to be past any title, and early enough to be before the footnotes."""
    end = len(positions) - min(len(positions) // 5, _FOOTER_ROWS)
    return positions[max(end - _BODY_ROWS, end // 2) : end]


def _usual_kind(kinds: list[Kind]) -> Kind:
    found = Counter(kind for kind in kinds if kind not in ("blank", "missing"))
    return found.most_common(1)[0][0] if found else "blank"


def _best_header(rows: list[list[str]], above: list[int], kinds: list[Kind]) -> int | None:
    """Of the rows above the data, the one that names most columns: titles and groups name few."""
    used = [column for column, kind in enumerate(kinds) if kind != "blank"]

    @cache
    def merit(n: int) -> tuple[int, bool, int, int]:
        names = {rows[n][column].strip() for column in used if column < len(rows[n])} - {""}
        plain = [name for name in names if name[0] not in "[("]
        words = sum(kind_of(name) == "text" for name in plain)
        return len(plain), any(map(mentions_time, plain)), words, n

    def labels_time(n: int) -> bool:
        return any(kinds[c] == "date" and c < len(rows[n]) and mentions_time(rows[n][c]) for c in used)

    wide = [n for n in above if 2 * merit(n)[0] >= len(used)]
    best = max([n for n in wide if labels_time(n)] or wide, key=merit, default=None)
    if best is None and above:
        raise UserError(
            f"line {above[-1] + 1} ('{' '.join(rows[above[-1]]).strip()[:40]}') does not name the "
            f"{len(used)} columns below it. Give the line of the column names as dataset.header=N, or "
            "dataset.header=false if there are none; or check dataset.separator."
        )
    return best


def _is_numeric_header(row: list[str], body: list[list[str]], position: int) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    if not all(cell.isdecimal() for cell in cells) or len(set(cells)) < len(cells):
        return False
    below = [cell.strip() for line in body for cell in line[-len(cells) :]]
    fractional = not any(cell.lstrip("-").isdecimal() for cell in below)
    if cells == [str(n) for n in range(len(cells))] and (fractional or len(cells) > 2):
        return True
    if fractional and len(cells) > 1:
        raise UserError(
            f"line {position + 1} holds whole numbers above columns of fractions, so it may be names or "
            f"data. Say which: dataset.header={position + 1} or dataset.header=false"
        )
    return False


def drop_footer(table: RawTable) -> None:
    """Remove empty rows, totals and footnotes from the end."""
    frame = table.frame
    if frame.iloc[-1].isna().all():
        frame = frame.loc[: frame.last_valid_index()]
    body = max(len(frame) - _FOOTER_ROWS, len(frame) // 2 + 1)
    worded = {
        str(name): frame[name].iloc[:body] for name, dtype in frame.dtypes.items() if dtype.kind in "OM"
    }
    dates = [name for name in list(worded)[:20] if mostly(worded[name], "date")]
    leads_with_numbers = frame.columns[0] in worded and mostly(worded[frame.columns[0]], "number")

    def is_footer(position: int) -> bool:
        if dates:
            # A cell that starts with a digit is a damaged date: an error later, not a footnote.
            cells = [str(frame[name].iloc[position]).strip() for name in dates]
            return not any(kind_of(cell) == "date" or re.match(r"\d[-/.\d]{3}", cell) for cell in cells)
        row = frame.iloc[position].dropna()
        words = {str(name): cell for name, cell in row.items() if isinstance(cell, str)}
        for name, cell in words.items():
            if _SUMMARY.fullmatch(cell.strip(" :")) and not (worded[name] == cell).any():
                return True
        is_alone = leads_with_numbers and frame.shape[1] > 1 and len(row) == 1 == len(words)
        return row.empty or (is_alone and kind_of(row.iloc[0], missing_words(None)) == "text")

    end = len(frame)
    while end > body and is_footer(end - 1):
        end -= 1
    if end < len(frame):
        footer = frame.iloc[end:].dropna(how="all")
        first_cell = str(footer.iloc[0].dropna().iloc[0])[:30]
        table.left_out.append(f"the end from {table.row_word} {footer.index[0]} ('{first_cell}')")
        frame = frame.iloc[:end]
    table.frame = frame
