"""Ridge regression on a line or a smooth curve in each predictor."""

from __future__ import annotations

import numpy as np

from condens.arrays import Matrix, Vector
from condens.learners.task import CrossFit, Task
from condens.state import stored

PENALTIES = 10.0 ** np.arange(-4, 4.1, 0.5)
# The basis of a standardised column x is tanh(STEEPNESS * (x - knot)) for each of the knots.
KNOTS = np.array([-1.2, -0.4, 0.4, 1.2])
STEEPNESS = 1.2
# The basis is scaled by this beside the lines, so that the one penalty shrinks curves more.
CURVE_SCALE = 0.5
# The floor on 1 - leverage, by which a residual is divided.
LEAST_LEVERAGE_GAP = 1e-9


@stored("ridge")
class Ridge:
    """A line in every column, plus a curve in each of the columns listed in `curved`."""

    curved: Vector
    coefficients: Vector
    intercept: float

    @classmethod
    def fit(cls, x: Matrix, target: Vector, task: Task, curved: Vector) -> CrossFit[Ridge]:
        """Choose the penalty by leaving out each row; or each fold, if rows come in units."""
        path = _RidgePath(design_matrix(x, curved), target, task.weights)
        if task.has_units:
            errors = np.empty((len(x), len(PENALTIES)))
            for fold in task.folds:
                train, test = fold.train, fold.test
                other = _RidgePath(
                    design_matrix(x[train], curved), target[train], task.weights[train]
                )
                errors[test] = target[test, None] - other.predict(design_matrix(x[test], curved))
        else:
            errors = path.leave_one_out_errors()
        best = (task.weights @ errors**2).argmin()
        coefficients = path.eigenvectors @ path.solutions[:, best]
        ridge = cls(curved, coefficients, path.mean - float(path.centre @ coefficients))
        return CrossFit(ridge, target - errors[:, best])

    def predict(self, x: Matrix) -> Vector:
        return design_matrix(x, self.curved) @ self.coefficients + self.intercept


class _RidgePath:
    """The fits under all `PENALTIES`, a column each, in the weighted Gram matrix's eigenvectors."""

    def __init__(self, design: Matrix, target: Vector, weights: Vector) -> None:
        """`design` is overwritten: on many rows it is a good part of the peak memory."""
        self.weights = weights
        self.mean = float(np.average(target, weights=weights))
        self.centred = target - self.mean
        self.centre = np.average(design, axis=0, weights=weights)
        design -= self.centre
        eigenvalues, self.eigenvectors = np.linalg.eigh(design.T @ (weights[:, None] * design))
        self.rotated = design @ self.eigenvectors
        self.inverse = 1 / (np.maximum(eigenvalues, 0)[:, None] + PENALTIES)
        self.solutions = self.inverse * (self.rotated.T @ (weights * self.centred))[:, None]

    def predict(self, design: Matrix) -> Matrix:
        return self.mean + (design - self.centre) @ self.eigenvectors @ self.solutions

    def leave_one_out_errors(self) -> Matrix:
        """Each row's residual over 1 - h, where h is its leverage."""
        weights = self.weights
        leverage = weights[:, None] * (self.rotated**2 @ self.inverse + 1 / weights.sum())
        residuals = self.centred[:, None] - self.rotated @ self.solutions
        return residuals / np.maximum(1 - leverage, LEAST_LEVERAGE_GAP)


def basis_functions(x: Matrix) -> Matrix:
    """Smooth steps in each standardised column. They level off, so extrapolation stays linear."""
    steps = np.tanh(STEEPNESS * (x[:, :, None] - KNOTS))
    return steps.reshape(len(x), x.shape[1] * len(KNOTS))


def design_matrix(x: Matrix, curved: Vector) -> Matrix:
    return np.column_stack([x, CURVE_SCALE * basis_functions(x[:, curved])])
