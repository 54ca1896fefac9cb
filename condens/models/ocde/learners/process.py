"""Gaussian-process regression with a length scale for each predictor."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

from condens.arrays import Matrix, Vector
from condens.models.ocde.learners.task import Task
from condens.state import stored

TUNING_ROWS, TUNING_STEPS = 500, 25
MOST_CENTRES = 1000
ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Kernel:
    """Matern 5/2 on ``x * scales``, plus `line` times a linear kernel, plus `noise`."""

    scales: Vector
    line: float
    noise: float

    @classmethod
    def guess(cls, importance: Vector) -> Kernel:
        return cls(0.8 * np.sqrt(importance + 0.02 / len(importance)), 0.02, 0.1)

    @classmethod
    def from_logs(cls, logs: Vector) -> Kernel:
        return cls(np.exp(logs[:-2]), *np.exp(logs[-2:]))

    @property
    def logs(self) -> Vector:
        return np.log(np.r_[self.scales, self.line, self.noise])

    def tuned(self, x: Matrix, z: Vector, prior: Kernel, steps: int = TUNING_STEPS) -> Kernel:
        """Climb the marginal likelihood from here, under a weak prior on the log scale."""
        centre, products = prior.logs, x @ x.T + 1
        precision = np.r_[np.full(len(self.scales), 0.5), 0.05, 0.02]
        z = z - z.mean()

        def cost(logs: Vector) -> tuple[float, Vector]:
            value, gradient = Kernel.from_logs(logs)._cost(x, z, products)
            pull = precision * (logs - centre)
            return value + pull @ (logs - centre) / 2, gradient + pull

        limits = [(-7, 3)] * len(self.scales) + [(-12, 5), (-13, 7)]
        options = {"maxfun": steps, "ftol": 1e-4}
        found = optimize.minimize(
            cost, self.logs, jac=True, method="L-BFGS-B", bounds=limits, options=options
        )
        return Kernel.from_logs(found.x)

    def _cost(self, x: Matrix, z: Vector, products: Matrix) -> tuple[float, Vector]:
        """Minus the log marginal likelihood at the best overall variance, and its gradient."""
        scaled = x * self.scales
        r = _distances(scaled, scaled)
        decay = np.exp(-r)
        slope = (1 + r) * decay
        inverse, log_det = _inverse(slope + r * r / 3 * decay + self.line * products, self.noise)
        alpha = inverse @ z
        size = max(float(alpha @ z), 1e-300) / len(z)
        inverse -= np.outer(alpha, alpha / size)
        slope *= inverse
        by_scale = (
            -5 / 3 * (slope.sum(axis=1) @ scaled**2 - (scaled * (slope @ scaled)).sum(axis=0))
        )
        others = self.line * np.vdot(inverse, products) / 2, self.noise * np.trace(inverse) / 2
        return (len(z) * np.log(size) + log_det) / 2, np.r_[by_scale, others]

    def left_out_errors(self, x: Matrix, targets: Matrix) -> Matrix:
        """Each row's error when predicted from all the others, for several targets at once."""
        scaled = x * self.scales
        inverse = _inverse(_matern(scaled, scaled) + self.line * (x @ x.T + 1), self.noise)[0]
        return inverse @ (targets - targets.mean(axis=0)) / np.diag(inverse)[:, None]


def _distances(a: Matrix, b: Matrix) -> Matrix:
    squares = a @ (-10 * b.T)
    squares += 5 * (a * a).sum(axis=1)[:, None]
    squares += 5 * (b * b).sum(axis=1)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def _matern(a: Matrix, b: Matrix) -> Matrix:
    r = _distances(a, b)
    out = r / 3
    out += 1
    out *= r
    out += 1
    out *= np.exp(np.negative(r, out=r), out=r)
    return out


def _inverse(covariance: Matrix, noise: float | Vector) -> tuple[Matrix, float]:
    """The inverse and log determinant, after adding `noise` to the diagonal in place."""
    covariance[np.diag_indices_from(covariance)] += noise
    root = linalg.cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    log_det = 2 * float(np.log(np.diag(root)).sum())
    lower = linalg.lapack.dpotri(root, lower=True, overwrite_c=True)[0]
    whole = lower + lower.T
    whole[np.diag_indices_from(whole)] /= 2
    return whole, log_det


@stored("ocde.process")
class Process:
    """The average of some posterior means: each a line plus weighted bumps at `centres`.

    `scales` and `bumps` have a row for each of them.
    """

    centres: Matrix
    scales: Matrix
    bumps: Matrix
    line: Vector
    intercept: float

    @classmethod
    def learn(
        cls, x: Matrix, z: Vector, task: Task, start: Kernel, prior: Kernel
    ) -> tuple[Process, Vector]:
        """Also return each row's prediction from all the other rows."""
        order, mean = task.sample(len(x), "process"), task.mean(z)
        centres = order[:MOST_CENTRES] if len(x) > 1.5 * MOST_CENTRES else np.arange(len(x))
        # On few rows, length scales tuned on a row would flatter the error left out at that row.
        groups = task.folds if len(x) < 3 * TUNING_ROWS else np.full(len(x), -1)
        fits, left_out = [], np.empty(len(x))
        for group in np.unique(groups):
            rows = order[task.folds[order] != group][:TUNING_ROWS]
            kernel = start.tuned(x[rows], z[rows], prior)
            solve = _exact if len(centres) == len(x) else _sparse
            bumps, line, errors = solve(kernel, x, z - mean, task.weights, x[centres])
            left_out[groups == group] = (z - errors)[groups == group]
            fits.append((kernel.scales, bumps, line))
        scales, bumps, lines = map(np.array, zip(*fits, strict=True))
        line = lines.mean(axis=0)
        return cls(x[centres], scales, bumps / len(fits), line[:-1], mean + line[-1]), left_out

    def predict(self, x: Matrix) -> Vector:
        out = x @ self.line + self.intercept
        for rows in _blocks(len(x), 128):
            for scales, bumps in zip(self.scales, self.bumps, strict=True):
                out[rows] += _matern(x[rows] * scales, self.centres * scales) @ bumps
        return out


def _blocks(length: int, size: int = ROWS_AT_ONCE) -> list[slice]:
    return [slice(start, start + size) for start in range(0, length, size)]


def _exact(
    kernel: Kernel, x: Matrix, z: Vector, weights: Vector, centres: Matrix
) -> tuple[Vector, Vector, Vector]:
    """The bumps' weights, the line with its intercept last, and the errors left out."""
    scaled = x * kernel.scales
    covariance = _matern(scaled, scaled) + kernel.line * (x @ x.T + 1)
    inverse = _inverse(covariance, np.maximum(kernel.noise / weights, 1e-7))[0]
    alpha = inverse @ z
    return alpha, kernel.line * np.r_[alpha @ x, alpha.sum()], alpha / np.diag(inverse)


def _sparse(
    kernel: Kernel, x: Matrix, z: Vector, weights: Vector, centres: Matrix
) -> tuple[Vector, Vector, Vector]:
    """As `_exact`, with bumps at the centres alone (Nystrom), in time linear in the rows."""
    scaled, count = centres * kernel.scales, len(centres)

    def basis(rows: slice) -> Matrix:
        bumps = _matern(x[rows] * kernel.scales, scaled)
        return np.column_stack([bumps, x[rows], np.ones(len(bumps))])

    ridge = np.full(count + x.shape[1] + 1, kernel.noise / kernel.line)
    gram, moment = np.zeros((len(ridge), len(ridge))), np.zeros(len(ridge))
    gram[:count, :count] = kernel.noise * _matern(scaled, scaled)
    for rows in _blocks(len(x)):
        part = basis(rows) * np.sqrt(weights[rows, None])
        gram += part.T @ part
        moment += (z[rows] * np.sqrt(weights[rows])) @ part
    ridge[:count] = 0
    gram[np.diag_indices_from(gram)] += ridge + 1e-13 * np.trace(gram)
    root = linalg.cholesky(gram, lower=True, check_finite=False)
    solution, errors = linalg.cho_solve((root, True), moment), np.empty(len(x))
    for rows in _blocks(len(x)):
        part = basis(rows)
        whitened = linalg.solve_triangular(root, part.T, lower=True, check_finite=False)
        leverage = weights[rows] * np.einsum("ij,ij->j", whitened, whitened)
        errors[rows] = (z[rows] - part @ solution) / np.maximum(1 - leverage, 1e-6)
    return solution[:count], solution[count:], errors
