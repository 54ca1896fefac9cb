"""Gaussian-process regression with a length scale for each input, and an additive trend."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from condens.arrays import Array, Matrix, Rows, Vector, blocks
from condens.learners.inputs import Inputs
from condens.learners.kernel import Kernel, matern, trend_terms
from condens.learners.task import CrossFit, Task
from condens.resampling import Fold
from condens.state import stored

# A step of tuning costs the cube of its rows.
TUNING_ROWS = 500
# A shear has a parameter for each pair of inputs, which so few rows cannot fit for more than these.
MOST_SHEARED_INPUTS = 50
# Past this many rows, the posterior mean is built on some random ones.
MOST_EXACT_ROWS = 1500
SPARSE_CENTRES = 800
# The jitter that keeps the sparse factorisation stable, as a fraction of the trace.
JITTER = 1e-13
# The floor on 1 - leverage, by which a residual is divided.
LEAST_LEVERAGE_GAP = 1e-6
FITTED_ROWS_AT_ONCE = 1024
PREDICTED_ROWS_AT_ONCE = 128


@stored("gaussian_process")
class GaussianProcess:
    """The average of some posterior means, each with its own kernel k.

    It is `intercept`, plus `line` times the leading `trend_terms`, plus the sum over k of
    ``matern(x @ metrics[k], centres @ metrics[k]) @ dual_coefficients[k]``.
    """

    centres: Matrix
    metrics: Array
    dual_coefficients: Matrix
    line: Vector
    intercept: float

    @classmethod
    def fit(
        cls, inputs: Inputs, target: Vector, task: Task, kernels: Sequence[Kernel]
    ) -> CrossFit[GaussianProcess]:
        """`kernels` come from `tuned_kernels`.

        The held-out prediction of a row is from all the others, or from the other folds.
        """
        is_exact = len(inputs) <= MOST_EXACT_ROWS
        centres = inputs.x if is_exact else inputs.x[task.random_rows(SPARSE_CENTRES, "process")]
        mean = task.mean(target)
        posteriors = []
        held_out = np.empty(len(target))
        for fold, kernel in zip(_tuning_folds(task), kernels, strict=True):
            if is_exact:
                posterior = _exact_posterior(kernel, inputs, target - mean, task)
            else:
                posterior = _sparse_posterior(kernel, inputs, target - mean, task, centres)
            held_out[fold.test] = (target - posterior.left_out_errors)[fold.test]
            posteriors.append(posterior)

        line = np.mean([each.line for each in posteriors], axis=0)
        dual_coefficients = np.array([each.dual_coefficients for each in posteriors])
        process = cls(
            centres=centres,
            metrics=np.array([kernel.metric for kernel in kernels]),
            dual_coefficients=dual_coefficients / len(posteriors),
            line=line[:-1],
            intercept=mean + line[-1],
        )
        return CrossFit(process, held_out)

    def predict(self, inputs: Inputs) -> Vector:
        prediction = trend_terms(inputs)[:, : len(self.line)] @ self.line + self.intercept
        for metric, coefficients in zip(self.metrics, self.dual_coefficients, strict=True):
            centres = self.centres @ metric
            for rows in blocks(len(inputs), PREDICTED_ROWS_AT_ONCE):
                prediction[rows] += matern(inputs.x[rows] @ metric, centres) @ coefficients
        return prediction


def tuned_kernels(
    inputs: Inputs, target: Vector, task: Task, prior: Kernel, may_shear: bool
) -> list[Kernel]:
    """A kernel for each fold, tuned without it; or one kernel, if the rows are many."""
    shuffled = task.random_rows(len(inputs), "process")
    kernels = []
    for fold in _tuning_folds(task):
        rows = shuffled[np.isin(shuffled, fold.train)][:TUNING_ROWS]
        sample = inputs.take(rows), target[rows], task.target_precisions[rows]
        kernel = prior.tuned(*sample, prior)
        if may_shear and 1 < len(prior.scales) <= MOST_SHEARED_INPUTS:
            kernel = kernel.sheared().tuned(*sample, prior)
        kernels.append(kernel)
    return kernels


def _tuning_folds(task: Task) -> list[Fold]:
    """For each kernel, the rows that it may be tuned on, and those whose errors it gives.

    Length scales that were tuned on a row flatter the error left out at that row. So each fold has
    its own kernel, unless most rows take no part in tuning.
    """
    if len(task) <= MOST_EXACT_ROWS:
        return list(task.folds)
    every_row = np.arange(len(task))
    return [Fold(0, train=every_row, test=every_row)]


@dataclass(frozen=True)
class _PosteriorMean:
    """The fit under one kernel. `line` has its intercept last."""

    dual_coefficients: Vector
    line: Vector
    left_out_errors: Vector


def _exact_posterior(kernel: Kernel, inputs: Inputs, z: Vector, task: Task) -> _PosteriorMean:
    """For a covariance K, the dual coefficients are ``alpha = inv(K) @ z``."""
    inverse = kernel.precision(inputs, task.weights)
    alpha = inverse @ z
    line = np.r_[kernel.term_variances(inputs) * (alpha @ trend_terms(inputs)), alpha.sum()]
    return _PosteriorMean(alpha, line, task.left_out_errors(inverse, z[:, None])[:, 0])


def _sparse_posterior(
    kernel: Kernel, inputs: Inputs, z: Vector, task: Task, centres: Matrix
) -> _PosteriorMean:
    """The Nystrom approximation, in time linear in the rows.

    It is a penalised regression on the Matern kernel at each centre, the trend's terms and 1.
    """
    scaled_centres, weights = centres @ kernel.metric, task.weights
    term_sds = np.sqrt(np.r_[kernel.term_variances(inputs), 1])
    count = len(centres)
    width = count + len(term_sds)

    def basis(rows: Rows) -> Matrix:
        some = inputs.take(rows)
        terms = np.column_stack([trend_terms(some), np.ones(len(some))])
        return np.column_stack([matern(some.x @ kernel.metric, scaled_centres), terms * term_sds])

    def add_rows(gram: Matrix, moment: Vector, rows: Vector, sign: int) -> None:
        for block in _in_blocks(rows):
            weighted = basis(block) * np.sqrt(weights[block, None])
            gram += sign * (weighted.T @ weighted)
            moment += sign * (z[block] * np.sqrt(weights[block])) @ weighted

    gram, moment = kernel.noise * np.eye(width), np.zeros(width)
    gram[:count, :count] = kernel.noise * matern(scaled_centres, scaled_centres)
    add_rows(gram, moment, np.arange(len(z)), sign=1)
    gram[np.diag_indices_from(gram)] += JITTER * np.trace(gram)
    root = linalg.cholesky(gram, lower=True, check_finite=False)
    solution = linalg.cho_solve((root, True), moment)

    errors = np.empty(len(z))
    if task.has_units:
        for fold in task.folds:
            other_gram, other_moment = gram.copy(), moment.copy()
            add_rows(other_gram, other_moment, fold.test, sign=-1)
            without_fold = np.linalg.solve(other_gram, other_moment)
            for rows in _in_blocks(fold.test):
                errors[rows] = z[rows] - basis(rows) @ without_fold
    else:
        for rows in _in_blocks(np.arange(len(z))):
            design = basis(rows)
            whitened = linalg.solve_triangular(root, design.T, lower=True, check_finite=False)
            leverage = weights[rows] * np.einsum("ij,ij->j", whitened, whitened)
            gap = np.maximum(1 - leverage, LEAST_LEVERAGE_GAP)
            errors[rows] = (z[rows] - design @ solution) / gap
    return _PosteriorMean(solution[:count], term_sds * solution[count:], errors)


def _in_blocks(rows: Vector) -> list[Vector]:
    return [rows[block] for block in blocks(len(rows), FITTED_ROWS_AT_ONCE)]
