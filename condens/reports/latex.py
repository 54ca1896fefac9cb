"""Reports as a LaTeX fragment that pdflatex compiles with no package."""

from condens.reports.cells import TableCell
from condens.reports.content import Content, Table
from condens.reports.latex_escape import escape
from condens.reports.layout import Panel, TableLine, panels

# At this many characters a line, a table in \footnotesize fits the article class's text width.
WIDTH = 80
# A tabular cannot break across pages, so a long table is set as several.
MOST_LINES = 45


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
        # A panel with no rows still shows its headings.
        for start in range(0, max(len(panel.body), 1), MOST_LINES):
            lines += _tabular(panel, panel.body[start : start + MOST_LINES])
    if table.footnote:
        lines.append(escape(table.footnote) + r"\par")
    return [*lines, "}"]


def _tabular(panel: Panel, body: list[TableLine]) -> list[str]:
    alignment = "".join("l" if left else "r" for left in panel.left)
    return [
        rf"\smallskip\begin{{tabular}}{{@{{}}{alignment}@{{}}}}\hline",
        *map(_line, panel.head),
        r"\hline",
        *map(_line, body),
        r"\hline\end{tabular}\par\smallskip",
    ]


def _line(line: TableLine) -> str:
    return " & ".join(map(_cell, line)) + r" \\"


def _cell(cell: TableCell) -> str:
    indent = rf"\hspace*{{{cell.depth}em}}" if cell.branches else ""
    return indent + escape(cell.text)
