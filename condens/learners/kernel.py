"""The Gaussian process's covariance, and its tuning by marginal likelihood."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

from condens.arrays import Matrix, Vector
from condens.learners.task import Task

# Before tuning, a predictor's scale is INITIAL_SCALE * sqrt(importance + EVEN_IMPORTANCE / p),
# for p predictors whose importances sum to 1.
INITIAL_SCALE = 0.8
EVEN_IMPORTANCE = 0.02
INITIAL_LINE = 0.02
INITIAL_NOISE = 0.1
# The precisions of the normal priors on the parameters' logs, and the limits of those logs.
SCALE_PRECISION = 0.5
LINE_PRECISION = 0.05
NOISE_PRECISION = 0.02
LOG_SCALE_LIMITS = (-7, 3)
LOG_LINE_LIMITS = (-12, 5)
LOG_NOISE_LIMITS = (-13, 7)
TUNING_OPTIONS = {"maxfun": 25, "ftol": 1e-4}
# A constant target has no variance, whose log is needed.
LEAST_SUM_OF_SQUARES = 1e-300


@dataclass(frozen=True)
class Kernel:
    """``k(a, b) = matern(a * scales, b * scales) + line * (a @ b + 1)``, plus `noise` if a is b."""

    scales: Vector
    line: float
    noise: float

    @classmethod
    def from_importance(cls, importance: Vector) -> Kernel:
        scales = INITIAL_SCALE * np.sqrt(importance + EVEN_IMPORTANCE / len(importance))
        return cls(scales, INITIAL_LINE, INITIAL_NOISE)

    @classmethod
    def from_logs(cls, logs: Vector) -> Kernel:
        line, noise = np.exp(logs[-2:])
        return cls(np.exp(logs[:-2]), line, noise)

    @property
    def logs(self) -> Vector:
        return np.log(np.r_[self.scales, self.line, self.noise])

    def covariance(self, x: Matrix) -> Matrix:
        """Rows by rows, without the noise."""
        scaled = x * self.scales
        return matern(scaled, scaled) + self.line * (x @ x.T + 1)

    def left_out_errors(self, x: Matrix, task: Task, targets: Matrix) -> Matrix:
        """Each row's error when predicted from the others, for several targets at once."""
        inverse, _ = invert_with_noise(self.covariance(x), self.noise)
        return task.left_out_errors(inverse, targets - targets.mean(axis=0))

    def tuned(
        self, x: Matrix, target: Vector, prior: Kernel, precisions: Vector | None = None
    ) -> Kernel:
        """Climb the marginal likelihood from here, under a weak prior centred on `prior`.

        Each row's noise is divided by its entry in `precisions`, if there are any.
        """
        centre = prior.logs
        precision = np.r_[np.full(x.shape[1], SCALE_PRECISION), LINE_PRECISION, NOISE_PRECISION]
        linear_kernel = x @ x.T + 1
        centred = target - np.average(target, weights=precisions)

        def penalised_loss(logs: Vector) -> tuple[float, Vector]:
            loss, gradient = Kernel.from_logs(logs)._marginal_loss(
                x, centred, linear_kernel, precisions
            )
            prior_gradient = precision * (logs - centre)
            return loss + prior_gradient @ (logs - centre) / 2, gradient + prior_gradient

        limits = [LOG_SCALE_LIMITS] * x.shape[1] + [LOG_LINE_LIMITS, LOG_NOISE_LIMITS]
        result = optimize.minimize(
            penalised_loss,
            self.logs,
            jac=True,
            method="L-BFGS-B",
            bounds=limits,
            options=TUNING_OPTIONS,
        )
        return Kernel.from_logs(result.x)

    def _marginal_loss(
        self, x: Matrix, z: Vector, linear_kernel: Matrix, precisions: Vector | None
    ) -> tuple[float, Vector]:
        """Minus the log marginal likelihood at the best overall variance v, and its gradient.

        For n rows of covariance K, and ``alpha = inv(K) @ z``, v is ``alpha @ z / n`` and the loss
        is ``(n log v + log det K) / 2``. Its derivative in a parameter's log is
        ``sum(W * dK) / 2``, where ``W = inv(K) - outer(alpha, alpha) / v``.
        """
        scaled = x * self.scales
        r = _matern_distances(scaled, scaled)
        decay = np.exp(-r)
        slope = (1 + r) * decay
        covariance = slope + r * r / 3 * decay + self.line * linear_kernel
        noise = self.noise if precisions is None else self.noise / precisions
        inverse, log_det = invert_with_noise(covariance, noise)
        alpha = inverse @ z
        variance = max(float(alpha @ z), LEAST_SUM_OF_SQUARES) / len(z)

        w = inverse
        w -= np.outer(alpha, alpha / variance)
        # In the log of scale j, dK is -5/3 * slope * (scaled[a, j] - scaled[b, j])**2.
        slope *= w
        half_squares = slope.sum(axis=1) @ scaled**2 - (scaled * (slope @ scaled)).sum(axis=0)
        by_scale = -5 / 3 * half_squares
        by_line = self.line * np.vdot(w, linear_kernel) / 2
        by_noise = (
            self.noise * (np.trace(w) if precisions is None else np.diag(w) @ (1 / precisions)) / 2
        )
        return (len(z) * np.log(variance) + log_det) / 2, np.r_[by_scale, by_line, by_noise]


def matern(a: Matrix, b: Matrix) -> Matrix:
    """The Matern 5/2 kernel, ``(1 + r + r**2 / 3) * exp(-r)``, between the rows of a and of b."""
    r = _matern_distances(a, b)
    # In place, since these are the largest arrays of a fit.
    kernel = r / 3
    kernel += 1
    kernel *= r
    kernel += 1
    kernel *= np.exp(np.negative(r, out=r), out=r)
    return kernel


def _matern_distances(a: Matrix, b: Matrix) -> Matrix:
    """The r of `matern`: sqrt(5) times the Euclidean distance."""
    squares = a @ (-10 * b.T)
    squares += 5 * (a * a).sum(axis=1)[:, None]
    squares += 5 * (b * b).sum(axis=1)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def invert_with_noise(covariance: Matrix, noise: float | Vector) -> tuple[Matrix, float]:
    """The inverse and log determinant with `noise` on the diagonal. It overwrites `covariance`."""
    covariance[np.diag_indices_from(covariance)] += noise
    root = linalg.cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    log_det = 2 * float(np.log(np.diag(root)).sum())
    lower, _ = linalg.lapack.dpotri(root, lower=True, overwrite_c=True)
    inverse = lower + lower.T
    inverse[np.diag_indices_from(inverse)] /= 2
    return inverse, log_det
