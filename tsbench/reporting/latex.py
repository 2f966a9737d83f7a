"""Tables as booktabs floats that compile with pdflatex, whatever the names in them."""

import unicodedata

from tsbench.reporting.table import Entry, Table, one_line

_COMMANDS = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: f"${char}$" for char in "<>|"},
    # At the start of a row these would be read as arguments of the \\ before them.
    **{char: f"{{{char}}}" for char in "[*"},
    "\\": r"$\backslash$",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\`{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "·": r"$\cdot$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "–": "--",
    "—": "---",
    "…": r"\dots{}",
    "°": r"$^\circ$",
    "²": "$^2$",
    "³": "$^3$",
    "µ": r"$\mu$",
    "Δ": r"$\Delta$",
    "λ": r"$\lambda$",
    "τ": r"$\tau$",
    "ß": r"\ss{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def latex_table(table: Table) -> str:
    alignment = "".join("l" if left else "r" for left in table.left_aligned())
    lines = [
        r"% Needs \usepackage{booktabs} and \usepackage{graphicx}.",
        r"\begin{table}[htbp]",
        r"\centering",
        *([rf"\caption{{{_escape(table.title)}}}", r"\smallskip"] if table.title else []),
        r"\setlength{\tabcolsep}{4pt}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
    ]
    for line in table.header_entries():
        lines += [_row(line), *_group_rules(line)]
    for index, line in enumerate(table.body_entries()):
        if index == 0 or index in table.rules:
            lines.append(r"\midrule")
        lines.append(_row(line))
    lines += [r"\bottomrule", r"\end{tabular}}"]
    if table.notes():
        notes = [rf"{_escape(note)}\par" for note in table.notes()]
        lines += [r"\par\smallskip", r"{\footnotesize\raggedright", *notes, "}"]
    return "\n".join([*lines, r"\end{table}", ""])


def _row(entries: list[Entry]) -> str:
    return " & ".join(map(_cell, entries)) + r" \\"


def _cell(entry: Entry) -> str:
    text = _escape(entry.text)
    text = rf"\textbf{{{text}}}" if entry.bold else text
    text = rf"\underline{{{text}}}" if entry.underline else text
    text += rf"{{\scriptsize {_escape(entry.suffix)}}}" if entry.suffix else ""
    return rf"\multicolumn{{{entry.span}}}{{c}}{{{text}}}" if entry.span > 1 else text


def _group_rules(entries: list[Entry]) -> list[str]:
    rules, column = [], 0
    for entry in entries:
        if entry.span > 1 and entry.text:
            rules.append(rf"\cmidrule(lr){{{column + 1}-{column + entry.span}}}")
        column += entry.span
    return [" ".join(rules)] if rules else []


def _escape(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", one_line(text))))


def _character(char: str) -> str:
    if char in _COMMANDS or char.isascii():
        return _COMMANDS.get(char, char)
    parts = unicodedata.normalize("NFD", char)
    letter, accent = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and accent in _ACCENTS:
        return rf"\{_ACCENTS[accent]}{{{letter}}}"
    # pdflatex stops at a character that its fonts lack.
    return f"(U+{ord(char):04X})"
