"""What a report says, as plain data that every output format renders."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Column:
    """A column of unformatted values. NaN and None print as blanks.

    Attributes
    ----------
    style
        "number" shows about four significant digits, "count" a whole number or a sum of weights,
        and "percent" a share. "branches" is text that starts with a tree's drawn branches.
    errors
        Standard errors, shown in brackets after the values.
    spare
        Above 0, a page too narrow for the table leaves the column out, the highest first.
    """

    heading: str
    values: Sequence[Any]
    style: Literal["text", "branches", "number", "count", "percent"] = "number"
    errors: Sequence[float] | None = None
    spare: int = 0


@dataclass(frozen=True)
class Table:
    """A titled table. `name` is its key among a report's data frames.

    With `across`, the numbers of a row share their unit, and so their decimals; otherwise those
    of a column do. A table too wide for the page is split, and its first column repeated.
    """

    name: str
    title: str
    columns: tuple[Column, ...]
    footnote: str = ""
    across: bool = False


@dataclass(frozen=True)
class Content:
    """A title, labelled lines, tables and numbered notes, in that order.

    As text, `compact` content has no rule under its title, and its fields share lines.
    """

    title: str
    fields: tuple[tuple[str, str], ...] = ()
    tables: tuple[Table, ...] = ()
    notes: tuple[str, ...] = ()
    compact: bool = False
