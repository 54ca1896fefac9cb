"""The values of a formula's expressions in SQL: numbers, conditions and factors.

Each can say where it is `present`, that is not missing, and where it is `among` some levels.
"""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from condens.arrays import Vector
from condens.formula.columns import level_label
from condens.formula.text import PLAIN_NUMBER
from condens.prediction.sql import text

COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
# Each round of a search tries this many values at once.
POINTS_A_ROUND = 1024
LARGEST_FLOAT = float(text.LARGEST)
WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d*")


class Untranslatable(Exception):
    """SQL cannot compute an expression as `predict` does. The message is a clause that says why."""


class Number:
    """A number for each row. A missing one is NULL or NaN.

    Attributes
    ----------
    inexact
        Why SQL's value may differ in its last digits, if it may. A regression can bear that, but a
        comparison cannot.
    has_poles
        Whether it may be infinite, as a / b is where b is 0. In SQL it is NULL there.
    """

    def __init__(self, sql: str, inexact: str = "", has_poles: bool = False) -> None:
        self._sql, self.inexact, self.has_poles = sql, inexact, has_poles

    @property
    def sql(self) -> str:
        return self._sql

    @property
    def operand(self) -> str:
        """As `sql`, for a comparison, in which an integer need not be made a float."""
        return self.sql

    @property
    def present(self) -> str:
        return f"{self.operand} <= {text.LARGEST}"

    def exact(self) -> Number:
        if self.inexact:
            raise Untranslatable(self.inexact)
        return self

    def finite(self) -> Number:
        """For a function that makes an infinite value a finite one, where SQL would give NULL."""
        if self.has_poles:
            raise Untranslatable("a part of it can be infinite, and SQL has no such number")
        return self

    def comparable(self) -> Number:
        """For a comparison within an expression, which an infinite value too can meet."""
        return self.finite()

    def compared(self, comparison: str, constant: float) -> str:
        if math.isnan(constant):
            return text.NEVER
        if math.isinf(constant):
            return self.present if COMPARISONS[comparison](0, constant) else text.NEVER
        return self._compared(comparison, constant)

    def _compared(self, comparison: str, constant: float) -> str:
        return self.exact()._written(comparison, text.number(constant))

    def _written(self, comparison: str, other: str) -> str:
        if comparison == ">=":
            return f"{self.operand} BETWEEN {other} AND {text.LARGEST}"
        test = f"{self.operand} {comparison.replace('==', '=').replace('!=', '<>')} {other}"
        return text.all_of([test, self.present]) if comparison in (">", "!=") else test

    def compared_with(self, comparison: str, other: Number) -> str:
        test = self.exact()._written(comparison, other.exact().operand)
        return text.all_of([test, other.present])

    def among(self, levels: Sequence[str]) -> str:
        number = self.comparable()
        return text.any_of(number.compared("==", float(each)) for each in numbers_among(levels))


class Rising(Number):
    """A function of one column that never falls, such as log(x + 1).

    It is compared by way of the column. That is exact, however a database rounds its logs.
    `translate` gives the function itself, which only a regression needs.
    """

    def __init__(
        self, column: Number, function: Callable[[Vector], Vector], translate: Callable[[], Number]
    ) -> None:
        self._column, self._function, self._translate = column, function, translate
        self._cuts: dict[tuple[str, float], float] = {}

    @cached_property
    def _translated(self) -> Number:
        return self._translate()

    @property
    def sql(self) -> str:
        return self._translated.sql

    @property
    def inexact(self) -> str:  # type: ignore[override]
        return self._translated.inexact

    @property
    def has_poles(self) -> bool:  # type: ignore[override]
        return self._translated.has_poles

    @cached_property
    def _start(self) -> float:
        return least_float(lambda x: ~np.isnan(self._function(x)))

    def _first(self, comparison: str, constant: float) -> float:
        """The least value of the column at which the function meets a comparison."""
        key, holds = (comparison, constant), COMPARISONS[comparison]
        if key not in self._cuts:
            self._cuts[key] = least_float(lambda x: holds(self._function(x), constant))
        return self._cuts[key]

    @property
    def present(self) -> str:
        return self._column.compared(">=", self._start)

    def comparable(self) -> Number:
        return self

    def compared(self, comparison: str, constant: float) -> str:
        if comparison == "==":
            return text.all_of(self.compared(each, constant) for each in (">=", "<="))
        if comparison == "!=":
            return text.any_of(self.compared(each, constant) for each in "<>")
        if math.isnan(constant):
            return text.NEVER
        cut = self._first(">=" if comparison in ("<", ">=") else ">", constant)
        if comparison in (">", ">="):
            return self._column.compared(">=", cut)
        is_defined = self.present if np.isfinite(self._start) else text.ALWAYS
        return text.all_of([is_defined, self._column.compared("<", cut)])


@dataclass(frozen=True)
class Logical:
    """R's three values: a row is `true`, `false`, or neither and so missing."""

    true: str
    false: str

    @property
    def present(self) -> str:
        return text.any_of([self.true, self.false])

    def among(self, levels: Sequence[str]) -> str:
        sides = {"True": self.true, "TRUE": self.true, "False": self.false, "FALSE": self.false}
        return text.any_of(sides[level] for level in levels if level in sides)


@dataclass(frozen=True)
class Factor:
    among: Callable[[Sequence[str]], str]
    present: str


Value = Number | Logical | Factor


def numbers_among(levels: Sequence[str]) -> list[str]:
    """The levels that a number can have: "7" and "0.5", but not "007"."""
    numbers = filter(PLAIN_NUMBER.fullmatch, levels)
    return [n for n in numbers if WHOLE_NUMBER.fullmatch(n) or n == level_label(float(n))]


def least_integer(holds: Callable[[Vector], Vector], low: int, high: int) -> int:
    """The first integer after `low` at which a rising condition holds; or else `high`."""
    while high - low > 1:
        step = max((high - low) // POINTS_A_ROUND, 1)
        points = [*range(low, high, step), high]
        first = np.append(holds(np.array(points[1:-1])), True).argmax()
        low, high = points[first], points[first + 1]
    return high


def least_float(holds: Callable[[Vector], Vector]) -> float:
    """As `least_integer`, among all floats. It is infinite if the condition never changes."""

    def floats(ranks: Vector) -> Vector:
        return np.sign(ranks) * np.abs(ranks).view(float)  # floats sort as their bits do

    end = int(np.float64(LARGEST_FLOAT).view(np.int64))
    rank = least_integer(lambda ranks: holds(floats(ranks)), -end - 1, end)
    return math.copysign(math.inf, rank) if abs(rank) == end else floats(np.array([rank])).item()
