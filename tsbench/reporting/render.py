"""Tables as text in each output format."""

import csv
import html
import io
import re
from collections.abc import Sequence
from typing import Literal

from tsbench.reporting.latex import latex_table
from tsbench.reporting.page import Section, page
from tsbench.reporting.table import Entry, Table, one_line
from tsbench.reporting.terminal import PLAIN, Screen, terminal_table

Format = Literal["table", "markdown", "latex", "csv", "html"]

# An underscore inside a word is not emphasis, and setting names read better without a backslash.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])")
_NUMBER = re.compile(r"[+-]?[\d.]+(e[+-]?\d+)?%?")


def render(tables: Sequence[Table], format: Format, screen: Screen = PLAIN) -> str:
    """The text ends with a newline. `screen` matters to the terminal table alone."""
    match format:
        case "table":
            return "\n".join(terminal_table(table, screen) for table in tables)
        case "markdown":
            return "\n".join(map(_markdown_table, tables))
        case "latex":
            return "\n".join(map(latex_table, tables))
        case "csv":
            return _csv(tables)
        case "html":
            return page("tsbench", [Section(table.title, html_table(table)) for table in tables])


def html_table(table: Table) -> str:
    """The grid and its footnotes; the title is left to the section that holds it."""
    left = table.left_aligned()

    def row(entries: list[Entry], tag: str, ruled: bool = False) -> str:
        cells, column = [], 0
        for entry in entries:
            text = html.escape(entry.text)
            text = f"<b>{text}</b>" if entry.bold else text
            text = f"<u>{text}</u>" if entry.underline else text
            text += f"<small>{html.escape(entry.suffix)}</small>" if entry.suffix else ""
            attributes = ' class="left"' if left[column] and entry.span == 1 else ""
            attributes += f' colspan="{entry.span}"' if entry.span > 1 else ""
            cells.append(f"<{tag}{attributes}>{text}</{tag}>")
            column += entry.span
        return ('<tr class="ruled">' if ruled else "<tr>") + "".join(cells) + "</tr>\n"

    header = "".join(row(line, "th") for line in table.header_entries())
    body = "".join(row(line, "td", index in table.rules) for index, line in enumerate(table.body_entries()))
    notes = "".join(f'<p class="note">{html.escape(note)}</p>\n' for note in table.notes())
    return f'<div class="wide"><table>\n<thead>{header}</thead>\n<tbody>{body}</tbody></table></div>\n{notes}'


def _markdown_table(table: Table) -> str:
    def cell(entry: Entry) -> str:
        text = _escape_markdown(entry.text)
        text = f"**{text}**" if entry.bold else text
        text = f"<ins>{text}</ins>" if entry.underline else text  # GitHub strips <u>
        return text + _escape_markdown(entry.suffix)

    grid = [
        [_escape_markdown(name) for name in table.flat_header()],
        [":--" if left else "--:" for left in table.left_aligned()],
        *([cell(entry) for entry in line] for line in table.body_entries()),
    ]
    paragraphs = [
        f"### {_escape_markdown(table.title)}" if table.title else "",
        "\n".join(f"| {' | '.join(cells)} |" for cells in grid),
        "\n".join(f"- {_escape_markdown(note)}" for note in table.notes()),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", html.escape(one_line(text), quote=False))


def _csv(tables: Sequence[Table]) -> str:
    """Grids alone, so that the file stays data. Several tables get a first column that holds the title."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    written = None
    for table in tables:
        name, title = (["table"], [table.title]) if len(tables) > 1 else ([], [])
        if (header := name + table.flat_header()) != written:
            writer.writerow(map(escape_formula, header))
            written = header
        for line in table.body_entries():
            writer.writerow(map(escape_formula, title + [entry.text + entry.suffix for entry in line]))
    return out.getvalue()


def escape_formula(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = one_line(text)
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text
