"""The model matrix in the form in which it is fitted."""

from __future__ import annotations

import numpy as np

from condens.arrays import Matrix, Vector
from condens.formula import Design
from condens.formula.regression import MatrixColumn
from condens.state import stored


@stored("regressors")
class Regressors:
    """The fitted columns are an intercept and ``(model matrix - centre) @ transform``.

    Attributes
    ----------
    box
        Each fitted column's least value in training, and in a second row its greatest.
    n_split, n_local
        The numbers of predictors to split on, and of columns whose coefficients differ between
        leaves, the intercept included.
    own_columns
        For each predictor to split on, the local column that equals it, or -1.
    signs
        For each fitted column, the sign that ``monotone=`` asks of its effect on the mean, or 0.
    directions
        The same for each predictor to split on.
    """

    centre: Vector
    transform: Matrix
    box: Matrix
    n_split: int
    n_local: int
    own_columns: Vector
    signs: Vector
    directions: Vector

    @classmethod
    def of(cls, design: Design, x: Matrix, weights: Vector, directions: Vector) -> Regressors:
        """`x` is the routing matrix, and `directions` has an entry for every predictor."""
        regression, n_split = design.regression, design.n_split
        local, common = (regression.local, regression.common) if regression else ((), ())
        columns, matrix = local + common, x[:, n_split:]
        is_constant = matrix.min(axis=0) == matrix.max(axis=0)
        centre = np.where(is_constant, matrix[0], (weights / weights.sum()) @ matrix)
        signs = [_sign(column, directions) for column in columns]
        steps = _steps(columns, signs)
        centred = (matrix - centre) @ steps
        scales = np.array([_scale(each, weights) for each in centred.T])
        box = np.array([centred.min(axis=0), centred.max(axis=0)]) / scales
        plain = {column.plain: j + 1 for j, column in enumerate(local)}
        return cls(
            centre=centre,
            transform=steps / scales,
            box=np.column_stack([np.ones(2), box]),
            n_split=n_split,
            n_local=1 + len(local),
            own_columns=np.array([plain.get(j, -1) for j in range(n_split)], np.int64),
            signs=np.array([0, *signs], np.int64),
            directions=directions[:n_split].astype(np.int64),
        )

    @property
    def n_columns(self) -> int:
        return 1 + len(self.centre)

    @property
    def is_monotone(self) -> bool:
        return bool(self.signs.any() or self.directions.any())

    def matrix(self, x: Matrix) -> Matrix:
        """The fitted columns of the rows of a routing matrix."""
        fitted = np.ones((len(x), self.n_columns))
        fitted[:, 1:] = (x[:, self.n_split :] - self.centre) @ self.transform
        return fitted

    def own_values(self, columns: Vector, values: Vector) -> Vector:
        """Some values of predictors, in the units of their `own_columns`."""
        return (values - self.centre[columns - 1]) * np.diagonal(self.transform)[columns - 1]

    @property
    def to_user_units(self) -> Matrix:
        """The matrix that turns fitted coefficients into those of the user's model matrix."""
        matrix = np.eye(self.n_columns)
        matrix[0, 1:], matrix[1:, 1:] = -self.centre @ self.transform, self.transform
        return matrix


def _sign(column: MatrixColumn, directions: Vector) -> int:
    coding = column.codings[0]
    return 0 if coding.kind == "missing" else int(directions[coding.predictor])


def _steps(columns: tuple[MatrixColumn, ...], signs: list[int]) -> Matrix:
    """Recode a monotone factor by its steps from level to level, which then have one sign."""
    steps = np.eye(len(columns))
    levels = {j: columns[j].codings[0] for j, sign in enumerate(signs) if sign}
    levels = {j: coding for j, coding in levels.items() if coding.kind == "level"}
    for j, step in levels.items():
        for k, level in levels.items():
            if level.predictor == step.predictor:
                steps[k, j] = np.argmax(level.by_level) >= np.argmax(step.by_level)
    return steps


def _scale(centred: Vector, weights: Vector) -> float:
    """The standard deviation; but for two values half their gap, or a rare level would loom."""
    low, high = centred.min(), centred.max()
    half_range = high / 2 - low / 2
    if ((centred == low) | (centred == high)).all():
        return half_range or 1.0
    return half_range * np.sqrt(np.average((centred / half_range) ** 2, weights=weights))
