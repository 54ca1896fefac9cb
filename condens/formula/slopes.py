"""Whether an expression rises or falls with the one column that it reads, wherever it is defined.

The answer comes from the expression's form, and not from any rows, so it holds for new data too.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from condens.formula.design import Design
from condens.formula.evaluate import Evaluator
from condens.formula.operators import INEQUALITIES
from condens.formula.summaries import BASIC_SUMMARIES, FURTHER_SUMMARIES
from condens.formula.syntax import Node

# 1 if it never falls, -1 if it never rises, 0 if it is constant, and None if it may do both.
Slope = int | None

_RISING = (
    "I identity as.vector as.numeric as.double as.integer ordered as.ordered log log2 log10 log1p "
    "sqrt cbrt exp exp2 expm1 floor ceil ceiling trunc sign sinh tanh asinh arcsinh atan arctan "
    "plogis qlogis pnorm qnorm"
)
# These rise with their first argument, whatever constants follow it.
_RISING_WITH_OPTIONS = ("center", "round", "signif", "findInterval")
_EXTREMES = ("pmin", "pmax", "minimum", "maximum")
_SUMMARIES = {*BASIC_SUMMARIES, *FURTHER_SUMMARIES} - {"scale", "center"}


def slope(expression: Node, design: Design) -> Slope:
    return _Slopes(design).of(expression)


def has_labels(call: Node) -> bool:
    """Whether cut() or factor() has its third argument, labels, which may merge its levels."""
    by_position = [each for each in call.arguments if each.kind != "keyword"]
    names = [each.value for each in call.arguments if each.kind == "keyword"]
    return len(by_position) > 2 or any("labels".startswith(name) for name in names)


def _times(first: Slope, second: Slope) -> Slope:
    return None if first is None or second is None else first * second


def _agreed(slopes: Iterable[Slope]) -> Slope:
    moving = set(slopes) - {0}
    return None if len(moving) > 1 else next(iter(moving), 0)


@dataclass(frozen=True)
class _Slopes:
    design: Design

    def of(self, node: Node) -> Slope:
        if self._is_constant(node):
            return 0
        if node.kind == "name":
            return 1
        if node.kind == "sum":
            signed = zip(node.value, node.arguments, strict=True)
            return _agreed(_times(self.of(each), 1 if sign == "+" else -1) for sign, each in signed)
        if node.kind == "operator":
            return self._of_operation(node.value, *node.arguments)
        if node.kind == "call" and node.value not in self.design.bindings.functions:
            return self._of_call(node)
        return None

    def _of_operation(self, operator: str, left: Node, right: Node | None = None) -> Slope:
        if right is None:  # "!"
            return _times(self.of(left), -1) if self._is_boolean(left) else None
        if operator in INEQUALITIES:
            of_difference = _agreed([self.of(left), _times(self.of(right), -1)])
            return _times(of_difference, 1 if ">" in operator else -1)
        if operator in ("*", "/", "%/%") and self._is_constant(right):
            return _times(self.of(left), self._side_of(right, 0))
        if operator == "*":
            return _times(self.of(right), self._side_of(left, 0))
        if operator == "^" and self._number(left) > 0:
            return _times(self.of(right), self._side_of(left, 1))
        if operator == "^":
            # An odd power rises everywhere, and a fractional one is undefined below 0.
            power = self._number(right)
            return self.of(left) if power > 0 and power % 2 != 0 else None
        return None

    def _of_call(self, call: Node) -> Slope:
        name = call.value.removeprefix("np.")
        first, *others = call.arguments
        if name in _EXTREMES:
            return _agreed(map(self.of, call.arguments))
        if not all(map(self._is_constant, others)):
            return None
        if name == "is.na":
            return 0 if first.kind == "name" else None
        if name == "cut":
            return None if has_labels(call) else self.of(first)
        if name == "scale":
            divisor = self.design.bindings.state[call.text]["scale"]
            return _times(self.of(first), int(np.sign(divisor)))
        if name == "log" and len(others) == 1:
            base = others[0].arguments[0] if others[0].kind == "keyword" else others[0]
            return _times(self.of(first), self._side_of(base, 1))
        if name in _RISING_WITH_OPTIONS or (name in _RISING.split() and not others):
            return self.of(first)
        return None

    def _is_constant(self, node: Node) -> bool:
        """A summary such as mean(x) is one, since it is the training rows'."""
        bindings = self.design.bindings
        if node.kind == "name":
            return node.value in bindings.constants
        if node.kind == "call" and node.value in bindings.functions:
            return False
        if node.kind == "call" and node.value in _SUMMARIES:
            return True
        return all(map(self._is_constant, node.arguments))

    def _is_boolean(self, node: Node) -> bool:
        if node.kind == "name":
            return self.design.training_columns.types.get(node.value) == "boolean"
        return node.kind == "operator" and node.value in INEQUALITIES

    def _number(self, node: Node) -> float:
        """The value of a constant number, and NaN for anything else."""
        if not self._is_constant(node):
            return np.nan
        no_rows = pd.DataFrame(columns=list(self.design.variables), dtype=float)
        value = Evaluator(self.design.bindings).value(node, no_rows)
        return float(value) if isinstance(value, int | float) else np.nan

    def _side_of(self, node: Node, pivot: float) -> Slope:
        """1 for a constant above the pivot, and -1 for one below it."""
        value = self._number(node)
        return None if np.isnan(value) else int(np.sign(value - pivot))
