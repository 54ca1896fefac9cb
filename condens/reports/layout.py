"""Tables fitted to a page's width, by wrapping their text and then splitting them in panels."""

import re
import textwrap
from dataclasses import dataclass, replace

from condens.reports.cells import cells
from condens.reports.content import Table

GAP = 2
TEXT_WIDTHS = (30, 20)
BRANCHES = re.compile(r"(?:\|   |    )*(?:[|`]-- )?")


@dataclass(frozen=True)
class Strip:
    """A column of formatted cells. Each is the branches drawn before it, and its text."""

    heading: str
    cells: list[tuple[str, str]]
    left: bool

    @property
    def width(self) -> int:
        return max([len(self.heading), *(len(lead) + len(text) for lead, text in self.cells)])


@dataclass(frozen=True)
class Panel:
    """Some columns of a table, as lines of cells. The first `headings` lines head the rest."""

    left: list[bool]
    widths: list[int]
    lines: list[list[tuple[str, str]]]
    headings: int


def strips(table: Table) -> list[Strip]:
    """Format a table's columns."""
    out = []
    for column, texts in zip(table.columns, cells(table), strict=True):
        left = column.style in ("text", "branches")
        leads = [_branches(text) if column.style == "branches" else "" for text in texts]
        pairs = [
            (lead, one_line(text[len(lead) :])) for lead, text in zip(leads, texts, strict=True)
        ]
        heading = one_line(column.heading)
        if column.errors is not None and not heading.endswith("(SE)"):
            heading += " (SE)"
        out.append(Strip(heading, pairs, left))
    return out


def one_line(text: str) -> str:
    """Replace line breaks and other control characters, which a column's name may hold."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


def wrap(text: str, width: int) -> list[str]:
    """Break text into lines, at spaces where it has them."""
    if len(text) <= width:
        return [text]
    # A comparison stays on one line with its operands where they fit.
    glued = re.sub(r" (<=|>=|!=|<|>|=) ", "\0\\1\0", re.sub(r" \*$", "\0*", text))
    if max(map(len, glued.split(" "))) > width:
        glued = text
    lines = textwrap.wrap(glued, width, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines] or [""]


def panels(table: Table, width: int) -> list[Panel]:
    """Fit a table into `width` characters. Panels after the first repeat its first column."""
    columns = strips(table)
    # Text is squeezed hard only if that saves a panel.
    options = (
        _split(columns, [_least_width(s, width, t) for s in columns], width) for t in TEXT_WIDTHS
    )
    best, spare = min(options, key=len), max((c.spare for c in table.columns), default=0)
    if len(best) == 1 or not spare:
        return best
    return panels(replace(table, columns=tuple(c for c in table.columns if c.spare < spare)), width)


def _split(columns: list[Strip], least: list[int], width: int) -> list[Panel]:
    groups: list[list[int]] = []
    for i in range(len(columns)):
        if not groups:
            groups.append([])
        elif len(groups[-1]) > 1 and sum(least[k] + GAP for k in groups[-1]) + least[i] > width:
            groups.append([0])
        groups[-1].append(i)
    return [_panel([columns[i] for i in each], [least[i] for i in each], width) for each in groups]


def _branches(text: str) -> str:
    match = BRANCHES.match(text)
    return match.group() if match else ""


def _least_width(strip: Strip, page: int, text: int) -> int:
    if strip.left:
        deepest = max((len(lead) for lead, _ in strip.cells), default=0)
        return min(strip.width, min(deepest + text, page - 24))
    longest_word = max(map(len, strip.heading.split(" ")))
    return max(replace(strip, heading="").width, min(longest_word, 16))


def _panel(columns: list[Strip], widths: list[int], page: int) -> Panel:
    spare = page - sum(widths) - GAP * (len(columns) - 1)
    # The columns that lack least are served first, so that the fewest wrap.
    for i in sorted(range(len(columns)), key=lambda i: columns[i].width - widths[i]):
        extra = max(0, min(spare, columns[i].width - widths[i]))
        if columns[i].left or widths[i] + extra == columns[i].width:
            widths[i] += extra
            spare -= extra
    sized = list(zip(columns, widths, strict=True))
    headings = [[("", line) for line in wrap(strip.heading, max(1, w))] for strip, w in sized]
    lines = _side_by_side([cell[::-1] for cell in headings])[::-1]
    if not any(strip.heading for strip in columns):
        lines = []
    n_headings = len(lines)
    for row in range(len(columns[0].cells)):
        lines += _side_by_side([_wrap_cell(*strip.cells[row], w) for strip, w in sized])
    return Panel([strip.left for strip in columns], widths, lines, n_headings)


def _wrap_cell(lead: str, text: str, width: int) -> list[tuple[str, str]]:
    if len(lead) + len(text) <= width:
        return [(lead, text)]
    room = (width - 16) // 4 * 4
    if len(lead) > room > 4:
        lead = "... " + lead[4 - room :]
    under = lead.replace("|-- ", "|   ").replace("`-- ", "    ").replace("...", "   ") + "  "
    first, *rest = wrap(text, max(1, width - len(under)))
    return [(lead, first), *((under, line) for line in rest)]


def _side_by_side(wrapped: list[list[tuple[str, str]]]) -> list[list[tuple[str, str]]]:
    height = max(map(len, wrapped))
    return [[cell[k] if k < len(cell) else ("", "") for cell in wrapped] for k in range(height)]
