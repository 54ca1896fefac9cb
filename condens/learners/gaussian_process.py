"""Gaussian-process regression with a length scale for each predictor."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from condens.arrays import Matrix, Rows, Vector, blocks
from condens.learners.kernel import Kernel, invert_with_noise, matern
from condens.learners.task import CrossFit, Task
from condens.resampling import Fold
from condens.state import stored

TUNING_ROWS = 500
# On fewer rows, length scales tuned on a row would flatter the error left out at that row, so
# each fold gets a kernel that was tuned without it.
ROWS_FOR_ONE_KERNEL = 1500
# Past this many rows, the posterior mean is built on some random ones.
MOST_EXACT_ROWS = 1500
SPARSE_CENTRES = 1000
# These keep the factorisations stable: the least noise of a row, and the jitter as a fraction of
# the trace.
LEAST_NOISE = 1e-7
JITTER = 1e-13
# The floor on 1 - leverage, by which a residual is divided.
LEAST_LEVERAGE_GAP = 1e-6
FITTED_ROWS_AT_ONCE = 1024
PREDICTED_ROWS_AT_ONCE = 128


@stored("gaussian_process")
class GaussianProcess:
    """The average of some posterior means, each with its own kernel k.

    It is ``intercept + x @ line`` plus the sum over k of
    ``matern(x * scales[k], centres * scales[k]) @ dual_coefficients[k]``.
    """

    centres: Matrix
    scales: Matrix
    dual_coefficients: Matrix
    line: Vector
    intercept: float

    @classmethod
    def fit(cls, x: Matrix, target: Vector, task: Task, prior: Kernel) -> CrossFit[GaussianProcess]:
        """The held-out prediction of a row is from all the others, or from the other folds."""
        shuffled = task.random_rows(len(x), "process")
        is_exact = len(x) <= MOST_EXACT_ROWS
        centres = np.arange(len(x)) if is_exact else shuffled[:SPARSE_CENTRES]
        mean = task.mean(target)

        posteriors = []
        held_out = np.empty(len(x))
        for fold in _tuning_folds(task):
            rows = shuffled[np.isin(shuffled, fold.train)][:TUNING_ROWS]
            precisions = None if task.precisions is None else task.precisions[rows]
            kernel = prior.tuned(x[rows], target[rows], prior, precisions)
            if is_exact:
                posterior = _exact_posterior(kernel, x, target - mean, task)
            else:
                posterior = _sparse_posterior(kernel, x, target - mean, task, x[centres])
            held_out[fold.test] = (target - posterior.left_out_errors)[fold.test]
            posteriors.append(posterior)

        line = np.mean([each.line for each in posteriors], axis=0)
        dual_coefficients = np.array([each.dual_coefficients for each in posteriors])
        process = cls(
            centres=x[centres],
            scales=np.array([each.scales for each in posteriors]),
            dual_coefficients=dual_coefficients / len(posteriors),
            line=line[:-1],
            intercept=mean + line[-1],
        )
        return CrossFit(process, held_out)

    def predict(self, x: Matrix) -> Vector:
        prediction = x @ self.line + self.intercept
        for rows in blocks(len(x), PREDICTED_ROWS_AT_ONCE):
            for scales, coefficients in zip(self.scales, self.dual_coefficients, strict=True):
                prediction[rows] += matern(x[rows] * scales, self.centres * scales) @ coefficients
        return prediction


def _tuning_folds(task: Task) -> list[Fold]:
    """For each kernel, the rows that it may be tuned on, and those whose errors it gives."""
    if len(task) < ROWS_FOR_ONE_KERNEL:
        return list(task.folds)
    every_row = np.arange(len(task))
    return [Fold(0, train=every_row, test=every_row)]


@dataclass(frozen=True)
class _PosteriorMean:
    """The fit under one kernel. `line` has its intercept last."""

    scales: Vector
    dual_coefficients: Vector
    line: Vector
    left_out_errors: Vector


def _exact_posterior(kernel: Kernel, x: Matrix, z: Vector, task: Task) -> _PosteriorMean:
    """For a covariance K, the dual coefficients are ``alpha = inv(K) @ z``."""
    noise = np.maximum(kernel.noise / task.weights, LEAST_NOISE)
    inverse, _ = invert_with_noise(kernel.covariance(x), noise)
    alpha = inverse @ z
    line = kernel.line * np.r_[alpha @ x, alpha.sum()]
    errors = task.left_out_errors(inverse, z[:, None])[:, 0]
    return _PosteriorMean(kernel.scales, alpha, line, errors)


def _sparse_posterior(
    kernel: Kernel, x: Matrix, z: Vector, task: Task, centres: Matrix
) -> _PosteriorMean:
    """The Nystrom approximation, in time linear in the rows.

    It is a penalised regression on the Matern kernel at each centre, the predictors and 1.
    """
    scaled_centres = centres * kernel.scales
    count = len(centres)
    width = count + x.shape[1] + 1

    weights = task.weights

    def basis(rows: Rows) -> Matrix:
        at_centres = matern(x[rows] * kernel.scales, scaled_centres)
        return np.column_stack([at_centres, x[rows], np.ones(len(at_centres))])

    def add_rows(gram: Matrix, moment: Vector, rows: Vector, sign: int) -> None:
        for block in _in_blocks(rows):
            weighted = basis(block) * np.sqrt(weights[block, None])
            gram += sign * (weighted.T @ weighted)
            moment += sign * (z[block] * np.sqrt(weights[block])) @ weighted

    gram, moment = np.zeros((width, width)), np.zeros(width)
    gram[:count, :count] = kernel.noise * matern(scaled_centres, scaled_centres)
    add_rows(gram, moment, np.arange(len(x)), sign=1)
    line_penalty = np.r_[np.zeros(count), np.full(width - count, kernel.noise / kernel.line)]
    gram[np.diag_indices_from(gram)] += line_penalty + JITTER * np.trace(gram)
    root = linalg.cholesky(gram, lower=True, check_finite=False)
    solution = linalg.cho_solve((root, True), moment)

    errors = np.empty(len(x))
    if task.has_units:
        for fold in task.folds:
            other_gram, other_moment = gram.copy(), moment.copy()
            add_rows(other_gram, other_moment, fold.test, sign=-1)
            without_fold = np.linalg.solve(other_gram, other_moment)
            for rows in _in_blocks(fold.test):
                errors[rows] = z[rows] - basis(rows) @ without_fold
    else:
        for rows in _in_blocks(np.arange(len(x))):
            design = basis(rows)
            whitened = linalg.solve_triangular(root, design.T, lower=True, check_finite=False)
            leverage = weights[rows] * np.einsum("ij,ij->j", whitened, whitened)
            gap = np.maximum(1 - leverage, LEAST_LEVERAGE_GAP)
            errors[rows] = (z[rows] - design @ solution) / gap
    return _PosteriorMean(kernel.scales, solution[:count], solution[count:], errors)


def _in_blocks(rows: Vector) -> list[Vector]:
    return [rows[block] for block in blocks(len(rows), FITTED_ROWS_AT_ONCE)]
