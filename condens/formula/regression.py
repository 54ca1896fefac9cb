"""The model matrix of the terms before a formula's last bar, as a function of the predictors."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from condens.arrays import Matrix, Vector
from condens.errors import InputError
from condens.state import stored

# The matrix is computed by column and stored by row. A block of this many rows stays in the cache.
ROWS_A_BLOCK = 8192


@stored("regressor_coding")
class Coding:
    """One number for each value of a predictor.

    Attributes
    ----------
    predictor
        A position in ``Design.predictors``.
    kind
        "number" for the value itself, "level" for the entry of `by_level` at the level's position,
        or "missing" for 0 wherever there is a value.
    fill
        The number for a missing value: the training mean, or 1 if the kind is "missing".
    """

    predictor: int
    kind: str
    fill: float
    by_level: tuple[float, ...] = ()

    def of(self, column: Vector) -> Vector:
        coded: Vector | float = column
        if self.kind == "missing":
            coded = 0.0
        elif self.kind == "level":
            # An ordered level without training rows lies between two positions, or beyond an end.
            coded = np.interp(column, np.arange(len(self.by_level)), self.by_level)
        return np.where(np.isnan(column), self.fill, coded)


@stored("matrix_column")
class MatrixColumn:
    """A column of the model matrix, which is the product of its `codings`.

    Attributes
    ----------
    name, term
        R's names for the column and for the term that gives it, such as "x:gb" and "x:g".
    """

    name: str
    term: str
    codings: tuple[Coding, ...]

    @property
    def predictors(self) -> tuple[int, ...]:
        """The positions in ``Design.predictors`` that it reads."""
        return tuple(coding.predictor for coding in self.codings)

    @property
    def plain(self) -> int | None:
        """The position of the number or date that it equals, wherever that is not missing."""
        first, *others = self.codings
        return first.predictor if first.kind == "number" and not others else None

    def of(self, columns: Sequence[Vector]) -> Vector:
        first, *others = (coding.of(columns[coding.predictor]) for coding in self.codings)
        if not others:
            return first
        with np.errstate(over="ignore", invalid="ignore"):
            product = np.prod([first, *others], axis=0)
        if not np.isfinite(product).all():
            raise InputError(
                f'The product "{self.name}" is too large to compute.\n'
                "Check its variables' values, or give them in larger units."
            )
        return product


@stored("regression")
class Regression:
    """What the bars of ``y ~ local | common | split`` ask for.

    Attributes
    ----------
    local
        The columns whose coefficients differ between leaves. The intercept is not among them.
    common
        Those with one coefficient for all leaves.
    n_split
        How many of the first predictors stand after the last bar.
    parts
        The text of each of the formula's two or three parts, with "." written out.
    """

    local: tuple[MatrixColumn, ...]
    common: tuple[MatrixColumn, ...]
    n_split: int
    parts: tuple[str, ...]

    def matrix(self, columns: Sequence[Vector], n_rows: int) -> Matrix:
        """Rows by the local and then the common columns, from a frame's `columns`."""
        wanted = self.local + self.common
        matrix = np.empty((n_rows, len(wanted)))
        if not wanted:
            return matrix
        for start in range(0, n_rows, ROWS_A_BLOCK):
            rows = slice(start, start + ROWS_A_BLOCK)
            block = [column[rows] for column in columns]
            matrix[rows] = np.array([each.of(block) for each in wanted]).T
        return matrix
