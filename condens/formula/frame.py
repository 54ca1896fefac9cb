"""The model frame: a table's rows as the numbers that a model sees."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from condens.arrays import Array, Matrix, Rows, Vector
from condens.state import stored

if TYPE_CHECKING:
    from condens.formula.design import Design


@stored("frame")
class Frame:
    """Rows of a table, encoded by a `Design`.

    Attributes
    ----------
    columns
        One float64 vector for each of ``design.predictors``: a number, a level's position or
        days since 1970, and NaN for a missing value or an unseen level. It may be a read-only
        view of the user's column.
    y
        The response: a vector, rows by responses, or positions in ``design.response.levels``.
        None if it was not asked for. In new data a missing one is NaN and an unseen level -1.
    weights
        Frequency weights above 0, or None if every row counts once.
    exposure
        exp(offset), or None without an offset.
    table
        The same rows as the user gave them, with their index and all their columns.
    """

    design: Design
    columns: tuple[Vector, ...]
    y: Array | None
    weights: Vector | None
    exposure: Vector | None
    table: pd.DataFrame

    def __len__(self) -> int:
        return len(self.table)

    @property
    def index(self) -> pd.Index:
        return self.table.index

    @property
    def observed(self) -> Array:
        """The response, of a frame that is known to have one."""
        assert self.y is not None
        return self.y

    @property
    def counts(self) -> Vector:
        """The weights, as ones if there are none."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def matrix(self) -> Matrix:
        """Copy the predictors into a matrix of rows by predictors."""
        return np.column_stack(self.columns) if self.columns else np.empty((len(self), 0))

    def take(self, rows: Rows) -> Frame:
        y, weights, exposure = (
            None if part is None else part[rows] for part in (self.y, self.weights, self.exposure)
        )
        columns = tuple(column[rows] for column in self.columns)
        return Frame(self.design, columns, y, weights, exposure, self.table.iloc[rows])

    def without_predictors(self) -> Frame:
        """The frame of ``y ~ 1``, keeping any offset."""
        return replace(self, design=self.design.without_predictors(), columns=())
