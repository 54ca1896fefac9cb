"""What a report says, as plain data that every output format renders."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Style: TypeAlias = Literal[
    "text", "branches", "number", "coefficient", "ratio", "count", "percent", "p-value"
]


@dataclass(frozen=True)
class Column:
    """A column of unformatted values. NaN and None print as blanks.

    Attributes
    ----------
    style
        "number" shows about four significant digits, "count" a whole number or a sum of weights,
        and "percent" a proportion. "coefficient" is a number with a unit of its own, and so its own
        decimals. The "ratio" columns of a line are one ratio and its interval, and share theirs.
        "branches" is text that starts with a tree's drawn branches.
    errors
        Standard errors, shown in brackets after the values.
    spare
        Above 0, a page too narrow for the table leaves the column out, the highest first.
    """

    heading: str
    values: Sequence[Any]
    style: Style = "number"
    errors: Sequence[float] | None = None
    spare: int = 0


@dataclass(frozen=True)
class Table:
    """A titled table. `name` is its key among a report's data frames.

    With `across`, the numbers of a row have one unit, and so the same decimals; otherwise those
    of a column do. A table too wide for the page is split, and its first column repeated.
    The columns from `terms_from` on are those of an equation, which are kept together.
    """

    name: str
    title: str
    columns: tuple[Column, ...]
    footnote: str = ""
    across: bool = False
    terms_from: int | None = None


@dataclass(frozen=True)
class Content:
    """A title, labelled lines, tables and numbered notes, in that order.

    As text, `compact` content has no rule under its title, and several fields to a line.
    """

    title: str
    fields: tuple[tuple[str, str], ...] = ()
    tables: tuple[Table, ...] = ()
    notes: tuple[str, ...] = ()
    compact: bool = False
