"""Ridge regression on a line or a smooth curve in each predictor."""

from __future__ import annotations

import numpy as np

from condens.arrays import Matrix, Vector
from condens.models.ocde.learners.task import Task
from condens.state import stored

PENALTIES = 10.0 ** np.arange(-4, 4.1, 0.5)
BENDS = np.array([-1.2, -0.4, 0.4, 1.2])
MOST_CURVES = 40


@stored("ocde.ridge")
class Ridge:
    """`curved` lists the columns that may bend."""

    curved: Vector
    coefficients: Vector
    intercept: float

    @classmethod
    def learn(cls, x: Matrix, z: Vector, task: Task, curved: Vector) -> tuple[Ridge, Vector]:
        """Choose the penalty by leaving one row out, and return those predictions too."""
        weights, basis = task.weights, _basis(x, curved)
        centre, mean = np.average(basis, axis=0, weights=weights), task.mean(z)
        basis -= centre
        values, vectors = np.linalg.eigh(basis.T @ (weights[:, None] * basis))
        basis = basis @ vectors
        inverse = 1 / (np.maximum(values, 0)[:, None] + PENALTIES)
        turned = inverse * (basis.T @ (weights * (z - mean)))[:, None]
        leverage = weights[:, None] * (basis**2 @ inverse + 1 / weights.sum())
        errors = ((z - mean)[:, None] - basis @ turned) / np.maximum(1 - leverage, 1e-9)
        best = (weights @ errors**2).argmin()
        coefficients = vectors @ turned[:, best]
        return cls(curved, coefficients, mean - float(centre @ coefficients)), z - errors[:, best]

    def predict(self, x: Matrix) -> Vector:
        return _basis(x, self.curved) @ self.coefficients + self.intercept


def bends(x: Matrix) -> Matrix:
    """Smooth steps in each standardised column. They level off, so extrapolation stays linear."""
    return np.tanh(1.2 * (x[:, :, None] - BENDS)).reshape(len(x), x.shape[1] * len(BENDS))


def _basis(x: Matrix, curved: Vector) -> Matrix:
    return np.column_stack([x, bends(x[:, curved]) / 2])
