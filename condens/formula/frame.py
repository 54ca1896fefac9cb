"""The model frame: a table's rows as the numbers that a model sees."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from condens.arrays import Array, Matrix, Rows, Vector
from condens.errors import InputError
from condens.formula.tables import per_row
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

    def align(self, labels: Any, argument: str = "folds") -> Vector:
        """Cut a column, or a vector given for the user's table, down to these rows."""
        values = per_row(labels, self.table, argument).to_numpy()
        if len(values) == len(self):
            return values
        if len(values) == self.design.source_rows == len(self) + len(self.design.left_out):
            return np.delete(values, self.design.left_out)
        raise InputError(
            f"{argument} has {len(values):,} values for {self.design.source_rows:,} rows. "
            "Give one for every row."
        )

    def with_formula(self, formula: str, scope: Mapping[str, Any] | None = None) -> Frame:
        """Read another formula on these rows and weights, less any that lack its response."""
        from condens.formula.training import build_frame

        old = self.design
        known = {**(scope or {}), **old.bindings.constants, **old.bindings.functions}
        frame = build_frame(formula, self.table, self.weights, old.weights_column, known)
        if len(self) + len(old.left_out) != old.source_rows:  # a subset of the training rows
            return frame
        positions = np.delete(np.arange(old.source_rows), old.left_out)
        design = replace(
            frame.design,
            dropped=old.dropped + frame.design.dropped,
            source_rows=old.source_rows,
            left_out=np.union1d(old.left_out, positions[frame.design.left_out]),
        )
        return replace(frame, design=design)
