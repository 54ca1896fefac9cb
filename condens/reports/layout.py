"""Tables fitted to a page's width, by wrapping their text and then splitting them in panels."""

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
from condens.reports.wrapping import longest_word, wrap

# Every width is in characters.
GAP = 2
# Text is wrapped to no less than the first of these, or the second if that saves a panel.
TEXT_WIDTHS = (30, 20)
# What a column of text leaves of the page for other columns.
LEFT_FOR_OTHERS = 24
# Branches are cut short if they would leave less than this for the text after them.
LEAST_AFTER_BRANCHES = 16
CUT_BRANCHES = "... "
# Cut branches keep this many levels: the dots, and the cell's own branch.
FEWEST_LEVELS = 2
# A column is widened for a long word after up to this many levels. Deeper branches are cut instead.
LEVELS_KEPT = 8
HANGING_INDENT = "  "

TableLine: TypeAlias = tuple[TableCell, ...]


@dataclass(frozen=True)
class Panel:
    """Some columns of a table as lines of cells, with each column's alignment and width."""

    left: list[bool]
    widths: list[int]
    head: list[TableLine]
    body: list[TableLine]


def panels(table: Table, page: int) -> list[Panel]:
    """Fit a table into `page` characters. Panels after the first repeat its first column."""
    columns, start = formatted_columns(table), table.terms_from
    fewest = _fewest(columns, page)
    if len(fewest) > 1 and start is not None and start > 1:
        parts = columns[:start], columns[:1] + columns[start:]
        return [panel for part in parts for panel in _fewest(part, page)]
    most_spare = max((column.spare for column in table.columns), default=0)
    if len(fewest) == 1 or most_spare == 0:
        return fewest
    kept = tuple(column for column in table.columns if column.spare < most_spare)
    return panels(replace(table, columns=kept), page)


def _fewest(columns: list[FormattedColumn], page: int) -> list[Panel]:
    return min((_split(columns, page, each) for each in TEXT_WIDTHS), key=len)


def _split(columns: list[FormattedColumn], page: int, text_width: int) -> list[Panel]:
    """Fill each panel with as many columns as fit at their least widths."""
    if not columns:
        return []
    first = _least_width(columns[0], page, text_width, room=page - LEFT_FOR_OTHERS)
    room = page - first - GAP
    least = [first, *(_least_width(column, page, text_width, room) for column in columns[1:])]
    groups = [[0]]
    for k in range(1, len(columns)):
        used = sum(least[other] + GAP for other in groups[-1])
        if len(groups[-1]) > 1 and used + least[k] > page:
            groups.append([0])
        groups[-1].append(k)
    return [
        _panel([columns[k] for k in group], [least[k] for k in group], page) for group in groups
    ]


def _least_width(column: FormattedColumn, page: int, text_width: int, room: int) -> int:
    """The narrowest that a column may be. It holds its longest word, if that fits in `room`."""
    heading = min(longest_word(column.heading), room)
    if not column.left:
        return max(column.cell_width, heading)
    deepest = max((len(cell.branches) for cell in column.cells), default=0)
    readable = min(column.width, deepest + text_width, page - LEFT_FOR_OTHERS)
    whole_words = [
        min(len(cell.branches), LEVELS_KEPT * LEVEL_WIDTH) + _word_width(cell)
        for cell in column.cells
    ]
    return min(max(readable, heading, *whole_words), room)


def _word_width(cell: TableCell) -> int:
    """The width after its branches at which a cell wraps with no word divided."""
    return min(len(cell.text), longest_word(cell.text) + len(HANGING_INDENT))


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
    for_text = max(LEAST_AFTER_BRANCHES, _word_width(cell))
    room = max((width - for_text) // LEVEL_WIDTH, FEWEST_LEVELS) * LEVEL_WIDTH
    if len(branches) > room:
        n_kept = room - len(CUT_BRANCHES)
        branches = CUT_BRANCHES + branches[-n_kept:]
    under = branches.replace("|-- ", "|   ").replace("`-- ", "    ").replace(CUT_BRANCHES, "    ")
    under += HANGING_INDENT
    first, *rest = wrap(cell.text, max(1, width - len(under)))
    return [TableCell(first, branches), *(TableCell(line, under) for line in rest)]


def _side_by_side(wrapped: list[list[TableCell]]) -> list[TableLine]:
    return list(zip_longest(*wrapped, fillvalue=TableCell("")))
