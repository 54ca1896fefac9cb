"""A table's cells as text, which every output format starts from."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.notation import count, percent
from condens.reports.content import Column, Table
from condens.reports.decimals import (
    NumberText,
    coefficient_texts,
    column_texts,
    line_texts,
    p_value,
    ratio_texts,
)

# The drawn branches at the start of a tree's line, and their characters for each level of depth.
BRANCHES = re.compile(r"(?:\|   |    )*(?:[|`]-- )?")
LEVEL_WIDTH = 4


class TableCell(NamedTuple):
    """A cell's text, and any branches of a tree that are drawn before it."""

    text: str
    branches: str = ""

    @property
    def width(self) -> int:
        return len(self.branches) + len(self.text)

    @property
    def depth(self) -> float:
        """The levels to indent it by, in a format that draws no branches."""
        return len(self.branches) / LEVEL_WIDTH


@dataclass(frozen=True)
class FormattedColumn:
    """A column as text. One of words is aligned to the `left`, and one of numbers is not."""

    heading: str
    cells: list[TableCell]
    left: bool

    @property
    def cell_width(self) -> int:
        return max((cell.width for cell in self.cells), default=0)

    @property
    def width(self) -> int:
        return max(len(self.heading), self.cell_width)


def formatted_columns(table: Table) -> list[FormattedColumn]:
    """Format a table's columns, with their headings and alignment."""
    formatted = []
    for column, texts in zip(table.columns, cell_texts(table), strict=True):
        heading = one_line(column.heading)
        if column.errors is not None and not heading.endswith("(SE)"):
            heading += " (SE)"
        if column.style == "branches":
            cells = [_with_branches(text) for text in texts]
        else:
            cells = [TableCell(one_line(text)) for text in texts]
        formatted.append(FormattedColumn(heading, cells, column.style in ("text", "branches")))
    return formatted


def table_rows(columns: list[FormattedColumn]) -> Iterator[tuple[TableCell, ...]]:
    return zip(*(column.cells for column in columns), strict=True)


def one_line(text: str) -> str:
    """Replace line breaks and other control characters, which a column's name may hold."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


def cell_texts(table: Table) -> list[list[str]]:
    """Format each column's values, with any standard errors in brackets."""
    numbers, ratios = iter(_number_texts(table)), iter(_ratio_texts(table))
    texts = []
    for column in table.columns:
        if column.style == "number":
            texts.append(_joined(next(numbers)))
        elif column.style == "coefficient":
            texts.append(_joined(coefficient_texts(_floats(column.values), _errors(column))))
        elif column.style == "ratio":
            texts.append(next(ratios))
        elif column.style == "p-value":
            texts.append(_joined(_each_alone(column, p_value)))
        elif column.style == "count":
            texts.append(_joined(_each_alone(column, count)))
        elif column.style == "percent":
            texts.append(_joined(_each_alone(column, percent)))
        else:
            # pd.isna gives an array for a value that is a list.
            texts.append(["" if pd.isna(value) is True else str(value) for value in column.values])
    return texts


def _number_texts(table: Table) -> list[list[NumberText]]:
    """Format the columns of the style "number", whose decimals depend on each other."""
    columns = [column for column in table.columns if column.style == "number"]
    values = np.array([_floats(column.values) for column in columns])
    errors = np.array([_errors(column) for column in columns])
    if table.across:
        lines = [line_texts(*line) for line in zip(values.T, errors.T, strict=True)]
        return [[line[k] for line in lines] for k in range(len(columns))]
    return [column_texts(values[k], errors[k], values.ravel()) for k in range(len(columns))]


def _ratio_texts(table: Table) -> list[list[str]]:
    """Format the columns of the style "ratio", a line at a time."""
    values = np.array([_floats(each.values) for each in table.columns if each.style == "ratio"])
    lines = [ratio_texts(line) for line in values.T]
    return [[line[k] for line in lines] for k in range(len(values))]


def _each_alone(column: Column, show: Callable[[float], str]) -> list[NumberText]:
    return [
        NumberText(show(value), "" if np.isnan(value + error) else f"({show(error)})")
        for value, error in zip(_floats(column.values), _errors(column), strict=True)
    ]


def _joined(texts: list[NumberText]) -> list[str]:
    """Put each error after its value, padded so that the values line up."""
    width = max((len(text.error) for text in texts), default=0)
    if width == 0:
        return [text.value for text in texts]
    return [f"{text.value} {text.error:>{width}}" for text in texts]


def _errors(column: Column) -> Vector:
    if column.errors is None:
        return np.full(len(column.values), np.nan)
    return _floats(column.errors)


def _floats(values: Sequence[Any]) -> Vector:
    return np.array([np.nan if pd.isna(value) else value for value in values], float)


def _with_branches(text: str) -> TableCell:
    match = BRANCHES.match(text)
    branches = match.group() if match else ""
    return TableCell(one_line(text.removeprefix(branches)), branches)
