"""Tables fitted to a page's width, by wrapping their text and then splitting them in panels."""

import re
import textwrap
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import TypeAlias

from condens.reports.cells import (
    LEVEL_WIDTH,
    FormattedColumn,
    TableCell,
    formatted_columns,
    table_rows,
)
from condens.reports.content import Table

# Every width is in characters.
GAP = 2
# Text is wrapped to no less than the first of these, or the second if that saves a panel.
TEXT_WIDTHS = (30, 20)
# What a column of text leaves of the page for other columns.
LEFT_FOR_OTHERS = 24
# A longer word in the heading of a column of numbers may be broken; and a longer name of a term.
LONGEST_WORD = 16
LONGEST_TERM = 34
# Branches are cut short if they would leave less than this for the text after them.
LEAST_AFTER_BRANCHES = 16
CUT_BRANCHES = "... "
# Stands for a space at which no line may break.
GLUE = "\0"

TableLine: TypeAlias = tuple[TableCell, ...]


@dataclass(frozen=True)
class Panel:
    """Some columns of a table as lines of cells, with each column's alignment and width."""

    left: list[bool]
    widths: list[int]
    head: list[TableLine]
    body: list[TableLine]


def wrap(text: str, width: int) -> list[str]:
    """Break text into lines, at spaces where it has them."""
    if len(text) <= width:
        return [text]
    # A leaf keeps its star, and a comparison its operands, where they fit on one line.
    glued = re.sub(r" \*$", f"{GLUE}*", text)
    glued = re.sub(r" (<=|>=|!=|<|>|=) ", rf"{GLUE}\1{GLUE}", glued)
    if max(map(len, glued.split(" "))) > width:
        glued = text
    lines = textwrap.wrap(glued, width, break_on_hyphens=False)
    return [line.replace(GLUE, " ") for line in lines] or [""]


def panels(table: Table, page: int) -> list[Panel]:
    """Fit a table into `page` characters. Panels after the first repeat its first column."""
    columns, start = formatted_columns(table), table.terms_from
    fewest = _fewest(columns, page, LONGEST_WORD if start is None else LONGEST_TERM)
    if len(fewest) > 1 and start is not None and start > 1:
        parts = columns[:start], columns[:1] + columns[start:]
        return [panel for part in parts for panel in _fewest(part, page, LONGEST_TERM)]
    most_spare = max((column.spare for column in table.columns), default=0)
    if len(fewest) == 1 or most_spare == 0:
        return fewest
    kept = tuple(column for column in table.columns if column.spare < most_spare)
    return panels(replace(table, columns=kept), page)


def _fewest(columns: list[FormattedColumn], page: int, longest_word: int) -> list[Panel]:
    return min((_split(columns, page, each, longest_word) for each in TEXT_WIDTHS), key=len)


def _split(
    columns: list[FormattedColumn], page: int, text_width: int, longest_word: int
) -> list[Panel]:
    """Fill each panel with as many columns as fit at their least widths."""
    if not columns:
        return []
    least = [_least_width(column, page, text_width, longest_word) for column in columns]
    groups = [[0]]
    for k in range(1, len(columns)):
        used = sum(least[other] + GAP for other in groups[-1])
        if len(groups[-1]) > 1 and used + least[k] > page:
            groups.append([0])
        groups[-1].append(k)
    return [
        _panel([columns[k] for k in group], [least[k] for k in group], page) for group in groups
    ]


def _least_width(column: FormattedColumn, page: int, text_width: int, longest_word: int) -> int:
    if column.left:
        deepest = max((len(cell.branches) for cell in column.cells), default=0)
        return min(column.width, deepest + text_width, page - LEFT_FOR_OTHERS)
    word = max(map(len, column.heading.split(" ")))
    return max(column.cell_width, min(word, longest_word))


def _panel(columns: list[FormattedColumn], least: list[int], page: int) -> Panel:
    widths = _widened(columns, least, page)
    body = []
    for row in table_rows(columns):
        wrapped = [_wrap_cell(cell, width) for cell, width in zip(row, widths, strict=True)]
        body += _side_by_side(wrapped)
    return Panel([column.left for column in columns], widths, _head(columns, widths), body)


def _widened(columns: list[FormattedColumn], least: list[int], page: int) -> list[int]:
    """Hand out the rest of the page, first to the columns that lack least, so that few wrap."""
    widths = list(least)
    lacking = [column.width - width for column, width in zip(columns, least, strict=True)]
    room = page - sum(least) - GAP * (len(columns) - 1)
    for k in sorted(range(len(columns)), key=lambda k: lacking[k]):
        extra = max(0, min(room, lacking[k]))
        # A column of numbers is widened only if its heading then fits on one line.
        if columns[k].left or extra == lacking[k]:
            widths[k] += extra
            room -= extra
    return widths


def _head(columns: list[FormattedColumn], widths: list[int]) -> list[TableLine]:
    """The wrapped headings, which all end on the last line."""
    if not any(column.heading for column in columns):
        return []
    upside_down = [
        [TableCell(line) for line in reversed(wrap(column.heading, max(1, width)))]
        for column, width in zip(columns, widths, strict=True)
    ]
    return _side_by_side(upside_down)[::-1]


def _wrap_cell(cell: TableCell, width: int) -> list[TableCell]:
    """Break a cell into lines, down which the tree's branches run on."""
    if cell.width <= width:
        return [cell]
    branches = cell.branches
    room = (width - LEAST_AFTER_BRANCHES) // LEVEL_WIDTH * LEVEL_WIDTH
    if len(branches) > room > len(CUT_BRANCHES):
        n_kept = room - len(CUT_BRANCHES)
        branches = CUT_BRANCHES + branches[-n_kept:]
    under = branches.replace("|-- ", "|   ").replace("`-- ", "    ").replace(CUT_BRANCHES, "    ")
    under += "  "
    first, *rest = wrap(cell.text, max(1, width - len(under)))
    return [TableCell(first, branches), *(TableCell(line, under) for line in rest)]


def _side_by_side(wrapped: list[list[TableCell]]) -> list[TableLine]:
    return list(zip_longest(*wrapped, fillvalue=TableCell("")))
