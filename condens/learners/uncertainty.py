"""How much less is known of the response where the training rows are sparse, or absent."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import linalg

from condens.arrays import Matrix, Vector, blocks
from condens.learners.inputs import Inputs
from condens.learners.kernel import Kernel, root_with_noise
from condens.learners.task import CrossFit, Task
from condens.state import stored

# A prediction costs the square of this. Of more rows, each one that is kept stands for several.
MOST_ROWS = 400
ROWS_AT_ONCE = 1024
# Where rows are nearly exact, noise cannot be told from a rough surface. It is taken as at least
# this fraction of a typical row's variance, or a training row's own x would get no spread at all.
LEAST_NOISE_FRACTION = 0.5


@stored("uncertainty")
class Uncertainty:
    """The log of a Gaussian process's predictive sd over the sd of its noise.

    It depends on where the training `rows` lie and not on their responses. It is near 0 among many
    rows, and grows with the distance from them.
    """

    kernel: Kernel
    rows: Inputs
    weights: Vector
    noise: float

    @classmethod
    def fit(cls, kernels: Sequence[Kernel], inputs: Inputs, task: Task) -> CrossFit[Uncertainty]:
        kernel = kernels[0].with_parameters(np.mean([each.parameters for each in kernels], axis=0))
        rows = task.random_rows(MOST_ROWS, "uncertainty")
        weights = task.weights[rows] * len(inputs) / len(rows)
        whole = cls(kernel, inputs.take(rows), weights, kernel.noise)
        variances = whole._variances(inputs)
        if task.has_units:
            for fold in task.folds:
                others = np.isin(rows, fold.train)
                if others.any():
                    without = replace(whole, rows=whole.rows.take(others), weights=weights[others])
                    variances[fold.test] = without._variances(inputs.take(fold.test))
        else:
            variances[rows] = 1 / (whole._whitening**2).sum(axis=0) - kernel.noise / weights
        least_noise = LEAST_NOISE_FRACTION * float(np.median(variances))
        fitted = replace(whole, noise=max(kernel.noise, least_noise))
        return CrossFit(fitted, fitted._log_ratio(variances))

    def predict(self, inputs: Inputs) -> Vector:
        return self._log_ratio(self._variances(inputs))

    def _variances(self, inputs: Inputs) -> Vector:
        variances = self.kernel.variance(inputs)
        for block in blocks(len(inputs), ROWS_AT_ONCE):
            covariance = self.kernel.covariance(inputs.take(block), self.rows)
            variances[block] -= ((covariance @ self._whitening.T) ** 2).sum(axis=1)
        return variances

    @cached_property
    def _whitening(self) -> Matrix:
        """The inverse of the Cholesky factor of the rows' covariance.

        With little noise, the covariance's own inverse would lose twice as many digits.
        """
        covariance = self.kernel.covariance(self.rows, self.rows)
        root = root_with_noise(covariance, self.kernel.noise / self.weights)
        return linalg.solve_triangular(root, np.eye(len(root)), lower=True)

    def _log_ratio(self, variances: Vector) -> Vector:
        return np.log1p(np.maximum(variances, 0) / self.noise) / 2
