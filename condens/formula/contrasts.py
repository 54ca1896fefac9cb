"""R's contrasts: the columns by which a factor enters a model matrix."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from condens.arrays import Matrix
from condens.errors import InputError
from condens.formula.syntax import CONTRASTS, Node


class Contrasts(NamedTuple):
    """A matrix of levels by columns, and what each column adds to the factor's name."""

    matrix: Matrix
    suffixes: Sequence[str]


class RequestedContrasts(NamedTuple):
    """What ``C(g, contr, base=)`` asks for.

    Attributes
    ----------
    base
        The position of the reference level, from 1.
    """

    kind: str = "treatment"
    base: int = 1

    @property
    def is_default(self) -> bool:
        return self.kind == "treatment" and self.base == 1

    def contrasts(self, levels: Sequence[str]) -> Contrasts:
        """One column fewer than there are levels, of which there are at least two."""
        count = len(levels)
        numbers = [str(k + 1) for k in range(count - 1)]
        if self.kind == "sum":
            return Contrasts(np.vstack([np.eye(count - 1), -np.ones(count - 1)]), numbers)
        if self.kind == "helmert":
            matrix = np.diag(np.arange(count)) - np.triu(np.ones((count, count)), 1)
            return Contrasts(matrix[:, 1:], numbers)
        if self.kind == "poly":
            names = [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, count))]
            return Contrasts(_orthonormal_polynomials(count), names[: count - 1])
        if self.base > count:
            raise InputError(
                f"C() is given base={self.base}, but its factor has {count} levels.\n"
                f"Give the position of a level, from 1 to {count}."
            )
        base = count if self.kind == "SAS" else self.base
        kept = [k for k in range(count) if k != base - 1]
        return Contrasts(np.eye(count)[:, kept], [levels[k] for k in kept])


def dummies(levels: Sequence[str]) -> Contrasts:
    return Contrasts(np.eye(len(levels)), levels)


def requested_contrasts(variable: Node) -> RequestedContrasts:
    """Read the contrasts from a variable's expression. Any but a call of C() has the default."""
    while variable.calls("I"):
        variable = variable.arguments[0]
    if not variable.calls("C"):
        return RequestedContrasts()
    options = {
        each.value: each.arguments[0] for each in variable.arguments if each.kind == "keyword"
    }
    contr, base = options.get("contr"), options.get("base")
    kind = "treatment" if contr is None else str(contr.value).removeprefix("contr.")
    is_position = base is None or (isinstance(base.value, int) and base.value >= 1)
    if kind not in CONTRASTS or not is_position or (base is not None and kind != "treatment"):
        raise InputError(
            f'"{variable.label}" asks for contrasts that are not known.\nGive C() one of '
            f"{', '.join(f'contr.{each}' for each in CONTRASTS)}.\n"
            "Treatment contrasts also take the reference level's position, as in base=2."
        )
    return RequestedContrasts(kind, 1 if base is None else base.value)


def _orthonormal_polynomials(count: int) -> Matrix:
    """Those of degree 1 to count - 1 on equally spaced points, by Arnoldi's iteration."""
    points = np.arange(count) - (count - 1) / 2
    columns = np.full((count, count), 1 / np.sqrt(count))
    for degree in range(1, count):
        lower = columns[:, :degree]
        column = points * lower[:, -1]
        column -= lower @ (lower.T @ column)
        column -= lower @ (lower.T @ column)  # a second pass removes the first one's rounding
        columns[:, degree] = column / np.linalg.norm(column)
    return columns[:, 1:]
