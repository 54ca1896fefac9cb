"""Reports as a LaTeX fragment that pdflatex compiles with no package."""

import unicodedata

from condens.reports.content import Content, Table
from condens.reports.layout import Panel, one_line, panels

# At this many characters a line, a table in \footnotesize fits the article class's text width.
WIDTH = 80
# A tabular cannot break across pages, so a long table is set as several.
LINES_A_BLOCK = 45

SYMBOLS = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: f"${char}$" for char in "<>|"},
    **{char: f"{{{char}}}" for char in "[]*-"},  # or they join a ligature, or the \\ before them
    "\\": r"$\backslash$",
    "~": r"$\sim$",
    "^": r"\^{}",
    '"': r'\texttt{"}',
    "`": r"\`{}",
    "ß": r"\ss{}",
    "æ": r"\ae{}",
    "Æ": r"\AE{}",
    "œ": r"\oe{}",
    "Œ": r"\OE{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "ł": r"\l{}",
    "Ł": r"\L{}",
    "£": r"\pounds{}",
    "€": r"\texteuro{}",
    "°": r"$^\circ$",
    "²": "$^2$",
    "³": "$^3$",
    "±": r"$\pm$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "\N{MICRO SIGN}": r"$\mu$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{EN DASH}": "--",
    "\N{EM DASH}": "---",
    "\N{NO-BREAK SPACE}": "~",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
for _name in _GREEK.split():
    _case = "SMALL" if _name.islower() else "CAPITAL"
    _letter = unicodedata.lookup(f"GREEK {_case} LETTER {_name.upper().replace('MB', 'M')}")
    SYMBOLS[_letter] = f"$\\{_name}$"
ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def escape(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", one_line(text))))


def _character(char: str) -> str:
    if char in SYMBOLS or char.isascii():
        return SYMBOLS.get(char, char)
    base, *marks = list(unicodedata.normalize("NFD", char))
    if base.isascii() and len(marks) == 1 and marks[0] in ACCENTS:
        return f"\\{ACCENTS[marks[0]]}{{{base}}}"
    # pdflatex stops at a character that its fonts lack.
    return f"{{[U+{ord(char):04X}]}}"


def render(content: Content) -> str:
    lines = [r"\begin{flushleft}", rf"{{\large\bfseries {escape(content.title)}\par}}\smallskip"]
    for label, value in content.fields:
        lines.append(rf"{{\hangindent=2em \textbf{{{escape(label)}:}} {escape(value)}\par}}")
    for table in content.tables:
        lines += _table(table)
    if content.notes:
        notes = (rf"\item {escape(note)}" for note in content.notes)
        lines += [_heading("Notes"), r"\begin{enumerate}", *notes, r"\end{enumerate}"]
    return "\n".join([*lines, r"\end{flushleft}", ""])


def _heading(title: str) -> str:
    return rf"\medskip\textbf{{{escape(title)}}}\par\nopagebreak"


def _table(table: Table) -> list[str]:
    lines = [_heading(table.title) if table.title else r"\medskip"]
    lines.append(r"{\footnotesize\setlength{\tabcolsep}{3.5pt}")
    for panel in panels(table, WIDTH):
        for start in range(
            panel.headings, max(len(panel.lines), panel.headings + 1), LINES_A_BLOCK
        ):
            lines += _tabular(panel, start)
    if table.footnote:
        lines.append(escape(table.footnote) + r"\par")
    return [*lines, "}"]


def _tabular(panel: Panel, start: int) -> list[str]:
    alignment = "".join("l" if left else "r" for left in panel.left)
    return [
        rf"\smallskip\begin{{tabular}}{{@{{}}{alignment}@{{}}}}\hline",
        *map(_line, panel.lines[: panel.headings]),
        r"\hline",
        *map(_line, panel.lines[start : start + LINES_A_BLOCK]),
        r"\hline\end{tabular}\par\smallskip",
    ]


def _line(cells: list[tuple[str, str]]) -> str:
    indented = (
        (rf"\hspace*{{{len(lead) / 4}em}}" if lead else "") + escape(text) for lead, text in cells
    )
    return " & ".join(indented) + r" \\"
