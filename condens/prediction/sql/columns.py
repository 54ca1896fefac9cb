"""A table's columns in SQL, read as `read_column` reads those of the same type."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

import numpy as np

from condens.formula.columns import level_label
from condens.formula.decimals import as_printed
from condens.formula.reading import NARROW_FLOATS, NUMBER_TYPES
from condens.formula.text import PLAIN_NUMBER
from condens.prediction.sql import text
from condens.prediction.sql.values import (
    COMPARISONS,
    WHOLE_NUMBER,
    Factor,
    Logical,
    Number,
    Untranslatable,
    Value,
    numbers_among,
)

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_BOOLEAN_SPELLINGS = {"True": ("1", "true"), "False": ("0", "false")}


def column_value(name: str, held: str | None, levels: Collection[str]) -> Value:
    """`held` is the column's type in training, and `levels` are any that it is known to have."""
    column = text.name(name)
    if held in NUMBER_TYPES:
        return NumberColumn(name, held if held in NARROW_FLOATS else None)
    if held == "boolean":
        return Logical(f"{column} = TRUE", f"{column} = FALSE")
    if held == "text":
        return Factor(lambda wanted: _text_among(column, wanted, levels), f"{column} IS NOT NULL")
    contents = {"date": "dates", "duration": "durations"}.get(held or "", "unknown type")
    raise Untranslatable(f'databases have no common way to compute with the {contents} in "{name}"')


class NumberColumn(Number):
    """`predict` reads a float32 as the decimal that it prints as, and a database does not."""

    def __init__(self, name: str, narrow: str | None) -> None:
        self._column, self._narrow = text.name(name), narrow
        reason = f'"{name}" is {narrow}, whose last digits a database reads differently'
        super().__init__(f"CAST({self._column} AS DOUBLE PRECISION)", reason if narrow else "")

    @property
    def operand(self) -> str:
        return self._column

    def _compared(self, comparison: str, constant: float) -> str:
        test = self._written(comparison, text.number(constant))
        # Only the narrow float that is nearest to the constant can print on its other side.
        stored, printed = self._nearest(constant)
        holds = COMPARISONS[comparison]
        if holds(stored, constant) == holds(printed, constant):
            return test
        if holds(printed, constant):
            return text.any_of([test, f"{self._column} = {text.number(stored)}"])
        return text.all_of([test, f"{self._column} <> {text.number(stored)}"])

    def among(self, levels: Sequence[str]) -> str:
        literals = []
        for level in numbers_among(levels):
            # A whole number stays one, since as floats two long codes could merge.
            literals.append(level if WHOLE_NUMBER.fullmatch(level) else text.number(float(level)))
            stored, printed = self._nearest(float(level))
            if printed == float(level) != stored:
                literals.append(text.number(stored))
        return text.is_in(self._column, literals)

    @np.errstate(over="ignore")
    def _nearest(self, value: float) -> tuple[float, float]:
        """The column's nearest value, as a database holds it and as `predict` reads it."""
        if self._narrow is None:
            return value, value
        narrow = np.array([value]).astype(self._narrow)
        return narrow.item(), as_printed(narrow).item()


def _text_among(column: str, wanted: Sequence[str], levels: Collection[str]) -> str:
    spellings = {level: _spellings(level) for level in wanted}
    others = [each for own in spellings.values() for each in own if each not in levels]
    literals = [text.string(each) for each in dict.fromkeys([*wanted, *others])]
    is_text = not any(spellings.values())
    return text.is_in(column if is_text else f"CAST({column} AS VARCHAR)", literals)


def _spellings(level: str) -> tuple[str, ...]:
    """How databases write a category that is a number, a boolean or a date as text."""
    if _DAY.fullmatch(level):
        return (f"{level} 00:00:00",)
    if not PLAIN_NUMBER.fullmatch(level):
        return _BOOLEAN_SPELLINGS.get(level, ())
    value = float(level)
    if level != level_label(value):
        return (level,)  # a code such as "007"
    with np.errstate(over="ignore"):
        narrow = np.float32(value)
    values = [value, float(narrow)] if float(str(narrow)) == value else [value]
    return tuple(spelled for each in values for spelled in (repr(each), _as_in_sqlite(each)))


def _as_in_sqlite(value: float) -> str:
    """SQLite writes a float with 15 digits, and always with a point."""
    mantissa, marker, exponent = f"{value:.15g}".partition("e")
    return mantissa + ("" if "." in mantissa else ".0") + marker + exponent
