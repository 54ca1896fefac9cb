"""The doubly robust estimate of a mean, had every row been given one value of the treatment.

For a function g of the response, whose expectation under the model is m, the estimate is

    (sum over all rows of w m) + (sum over the arm's rows of a (g - m)).

The rows' weights w sum to 1. The weights a start as w over the propensity, and are calibrated by a
ridge regression so that the arm's covariates average to those of all the rows.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from condens.arrays import Matrix, Vector
from condens.resampling import Resampling
from condens.seeds import stream

# Standard errors use the residuals of regressions that each leave out one of this many folds.
FOLDS = 20
# No propensity is below this times the arm's proportion, over sqrt(n) log(n). For equal arms that
# is the bound of Gruber, Phillips, Lee and van der Laan (2022).
PROPENSITY_BOUND = 10
# The ridge is at least this fraction of the one that would predict best if the covariates explained
# half of the variance. It is light, since an interval allows for noise and not for bias.
LEAST_PENALTY = 0.3
# It grows in these steps until there are this many rows for each degree of freedom.
PENALTY_STEP, ROWS_A_TERM = 1.25, 5
# The standard deviation given to a column of the basis that is out of balance.
UNBALANCED_SCALE = 2
MOST_UNBALANCED = 20
# Among standardised numbers, this is a rounding error.
NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Arm:
    """The rows of a subgroup, of which the `members` had this value of the treatment.

    `basis` and `propensity` are as in `Covariates`.
    """

    resampling: Resampling
    members: Vector
    basis: Matrix
    propensity: Vector
    seed: int

    @cached_property
    def _row_weights(self) -> Vector:
        return self.resampling.weights / self.resampling.weights.sum()

    @property
    def proportion(self) -> float:
        return float(self._row_weights[self.members].sum())

    @cached_property
    def own(self) -> Resampling:
        """The members, with weights that are inverse to their propensities and sum to 1."""
        n = self.resampling.effective_rows
        least = self.proportion * min(PROPENSITY_BOUND / (np.sqrt(n) * np.log(n + 1)), 0.5)
        weights = self._row_weights[self.members] / np.maximum(self.propensity[self.members], least)
        return self.resampling.take(self.members).reweighted(weights / weights.sum())

    @cached_property
    def _covariates(self) -> Matrix:
        """A column of ones and the basis, centred on the mean of all the rows.

        Columns in which the members evidently differ from the rest are scaled up, so that among
        many idle ones the ridge spares them. The response has no part in that choice.
        """
        centred = self.basis - self._row_weights @ self.basis
        is_member = np.isin(np.arange(len(centred)), self.members)
        root = np.sqrt(self._row_weights)
        unbalanced = _selected(
            root[:, None] * centred,
            root * (is_member - self.proportion),
            self.resampling.effective_rows,
        )
        sd = np.sqrt(self._row_weights @ centred[:, unbalanced] ** 2)
        centred[:, unbalanced] *= UNBALANCED_SCALE / sd
        return np.column_stack([np.ones(len(centred)), centred])

    @cached_property
    def _gram(self) -> Matrix:
        """The members' weighted cross products, with the ridge penalty on all but the intercept."""
        x, weights = self._covariates[self.members], self.own.weights
        gram = x.T @ (weights[:, None] * x)
        covariance = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:])
        variances = np.linalg.eigvalsh(covariance).clip(0)
        rows = self.own.effective_rows
        penalty = LEAST_PENALTY * max(self.basis.var(axis=0).sum(), 1) / rows
        while (variances / (variances + penalty)).sum() > rows / ROWS_A_TERM:
            penalty *= PENALTY_STEP
        return gram + penalty * np.diag(np.arange(len(gram)) > 0)

    @cached_property
    def weights(self) -> Vector:
        """The members' calibrated weights, by which the regression's intercept sums residuals."""
        to_intercept = np.linalg.solve(self._gram, np.eye(len(self._gram))[0])
        return self.own.weights * (self._covariates[self.members] @ to_intercept)

    def estimate(self, predicted: Matrix, observed: Matrix) -> Vector:
        """`predicted` is functions by rows, and `observed` is functions by members."""
        residuals = observed - predicted[:, self.members]
        return predicted @ self._row_weights + residuals @ self.weights

    def scores(self, predicted: Matrix, observed: Matrix) -> Matrix:
        """Functions by rows: values whose mean has the `estimate`'s standard error."""
        x, weights = self._covariates[self.members], self.own.weights
        residuals = (observed - predicted[:, self.members]).T
        products = x.T @ (weights[:, None] * residuals)
        coefficients = np.linalg.solve(self._gram, products)
        errors = residuals - x @ coefficients
        folds = self.own.folds(FOLDS, stream(self.seed, "effects"))
        for fold in folds if len(folds) > 1 else ():
            left_out = weights[fold.test] * (
                1 if fold.test_fractions is None else fold.test_fractions
            )
            weighted = left_out[:, None] * x[fold.test]
            without = np.linalg.solve(
                self._gram - weighted.T @ x[fold.test], products - weighted.T @ residuals[fold.test]
            )
            rows = folds.predicted_by(fold.number)
            errors[rows] = residuals[rows] - x[rows] @ without
        scores = predicted + (self._covariates @ coefficients).T
        scores[:, self.members] += errors.T * self.weights / self._row_weights[self.members]
        return scores

    @cached_property
    def _calibrated(self) -> Resampling:
        return self.own.reweighted(np.abs(self.weights))

    @property
    def effective_rows(self) -> float:
        return self._calibrated.effective_rows

    @property
    def df(self) -> float:
        """The degrees of freedom of a standard error; NaN if the members are all of one group."""
        if len(self.own.independent_terms()[0]) == 1 and self.own.sampling.is_dependent:
            return np.nan
        return max(self._calibrated.effective_clusters - 1, 1)


def _selected(x: Matrix, target: Vector, rows: float) -> list[int]:
    """Forward selection of the columns whose z statistic is beyond the largest that noise gives."""
    chosen: list[int] = []
    lengths, residuals = np.linalg.norm(x, axis=0), target
    while x.shape[1] and len(chosen) < MOST_UNBALANCED and residuals @ residuals > NEGLIGIBLE:
        products = np.abs(residuals @ x) / np.maximum(lengths, NEGLIGIBLE)
        if rows * products.max() ** 2 < 2 * np.log(x.shape[1] + 1) * (residuals @ residuals):
            break
        chosen.append(int(products.argmax()))
        residuals = target - x[:, chosen] @ np.linalg.lstsq(x[:, chosen], target)[0]
    return chosen
