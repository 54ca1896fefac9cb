"""Maximum likelihood for a location and a log scale that are each linear in some columns."""

from __future__ import annotations

import numpy as np
from scipy import optimize, special

from condens.arrays import Matrix, Vector
from condens.models.ocde.learners.task import Task
from condens.state import stored

LEAST_SCALE = 1e-6
# Stands for the open end of a first or last cell.
FAR = 1e3


@stored("ocde.blend")
class Blend:
    """Coefficients, each vector with its intercept first. The log scale keeps within `limits`."""

    location: Vector
    log_scale: Vector
    limits: tuple[float, float]

    @classmethod
    def learn(
        cls,
        guesses: Matrix,
        signs: Matrix,
        penalties: Vector,
        cells: tuple[Vector, Vector],
        task: Task,
        least: float,
    ) -> Blend:
        """Fit logistic errors, which an outlier cannot dominate, to responses known to `cells`.

        `guesses` get shares of at least 0. The coefficients of `signs`, the columns that predict
        the log scale, are shrunk by ridge `penalties`.
        """
        low, high = cells
        weights, count = task.weights / task.weights.sum(), guesses.shape[1] + 1
        middle = np.where(low < -FAR / 2, high, np.where(high > FAR / 2, low, (low + high) / 2))
        a, b = _with_ones(guesses), _with_ones(signs - weights @ signs)
        start = np.r_[0, np.full(count - 1, 1 / max(count - 1, 1))]
        start[0] = weights @ (middle - a @ start)
        unit = max(float(weights @ np.abs(middle - a @ start)), least, LEAST_SCALE)
        ridge = np.r_[0, penalties] / len(task)

        def cost(theta: Vector) -> tuple[float, Vector]:
            # Shares move in units of the error, or a sharp fit would stall the search.
            centre, gamma = a @ (start + unit * theta[:count]), theta[count:]
            free = unit * np.exp(np.clip(b @ gamma, -30, 30))
            scale = free + max(least, LEAST_SCALE)
            loss, by_centre, by_scale = _logistic((low - centre) / scale, (high - centre) / scale)
            loss += np.log(scale) * (low == high)
            by_scale += low == high
            gradient = np.r_[
                unit * (weights * by_centre / scale) @ a,
                (weights * by_scale * free / scale) @ b + ridge * gamma,
            ]
            return weights @ loss + ridge @ gamma**2 / 2, gradient

        bounds: list[tuple[float | None, float | None]] = [
            (None, None),
            *((-each / unit, None) for each in start[1:]),
        ]
        bounds += [(-15, 15)] * b.shape[1]
        options = {"maxiter": 100, "ftol": 1e-8}
        theta = optimize.minimize(
            cost, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds, options=options
        ).x
        gamma = theta[count:]
        logs = np.log(unit) + b @ gamma
        floor = np.log(max(least, LEAST_SCALE))
        limits = float(max(logs.min(), floor)), float(max(logs.max() + 0.5, floor))
        log_scale = np.r_[np.log(unit) + gamma[0] - weights @ signs @ gamma[1:], gamma[1:]]
        return cls(start + unit * theta[:count], log_scale, limits)

    def centre(self, guesses: Matrix) -> Vector:
        return self.location[0] + guesses @ self.location[1:]

    def scale(self, signs: Matrix) -> Vector:
        return np.exp(np.clip(self.log_scale[0] + signs @ self.log_scale[1:], *self.limits))


def _with_ones(columns: Matrix) -> Matrix:
    return np.column_stack([np.ones(len(columns)), columns])


def _logistic(low: Vector, high: Vector) -> tuple[Vector, Vector, Vector]:
    """Minus the log probability of a cell, or log density of a point; and its derivatives.

    Those are in the centre, times the scale, and in the log scale.
    """
    rising, falling, width = special.expit(low), special.expit(-high), high - low
    loss = np.logaddexp(0, low) + np.logaddexp(0, -high)
    by_scale = high * falling - low * rising
    wide = width > 0
    inside = -np.expm1(-width[wide])
    loss[wide] -= np.log(inside)
    by_scale[wide] += width[wide] * (1 - inside) / inside
    return loss, falling - rising, by_scale
