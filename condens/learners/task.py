"""What every learner is given, and what it returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from condens.arrays import Array, Matrix, Rows, Vector
from condens.learners.work import Work
from condens.resampling import Folds, Resampling

FOLDS = 4
# A learner that makes steps in a curve must gain more than its price, by this many standard errors.
STEP_STANDARD_ERRORS = 2.0

Learner = TypeVar("Learner", covariant=True)


@dataclass(frozen=True)
class Task:
    """The training rows' weights, capped and with a mean of 1, and the folds of every stage.

    Attributes
    ----------
    precisions
        Given if the rows' targets differ in their noise. They are then in the weights too.
    price_of_steps
        The nats a row that trees or neighbours must gain, since they put steps into every curve.
        It is infinite if curves must be smooth.
    """

    resampling: Resampling
    folds: Folds
    work: Work
    precisions: Vector | None = None
    price_of_steps: float = 0.0

    @classmethod
    def of(cls, resampling: Resampling, work: Work, *, cap: bool = True) -> Task:
        weights = resampling.capped.weights if cap else resampling.weights
        # Single precision, since the learners would magnify the rounding that a unit leaves.
        weights = (weights / weights.mean()).astype(np.float32).astype(float)
        scaled = Resampling(weights, resampling.sampling)
        return cls(scaled, scaled.folds(FOLDS, work.rng("folds")), work)

    def __len__(self) -> int:
        return len(self.resampling)

    @property
    def weights(self) -> Vector:
        return self.resampling.weights

    @property
    def target_precisions(self) -> Vector:
        return np.ones(len(self)) if self.precisions is None else self.precisions

    @property
    def has_units(self) -> bool:
        """Whether some rows must be held out together, so that leaving one out will not do."""
        return self.resampling.units is not None

    @property
    def quiet(self) -> Task:
        """The same task for a further fit, which has no room in the progress bar."""
        return replace(self, work=replace(self.work, bar=None))

    def accepts_steps(self, gains: Vector) -> bool:
        """Whether these gains in the rows' log-likelihood pay for steps, if those have a price."""
        if not self.price_of_steps:
            return True
        if np.isinf(self.price_of_steps):
            return False
        return self.resampling.is_significant(gains - self.price_of_steps, STEP_STANDARD_ERRORS)

    def evidence(self, values: Vector) -> float:
        """How many independent rows would say as much of these values' mean and spread."""
        resampling = self.resampling
        if resampling.clusters is None:
            return len(self)
        sizes = np.abs(values - np.median(values))
        effect = max(resampling.design_effect(values), resampling.design_effect(sizes))
        return max(len(self) / effect, 1.0)

    def left_out_errors(self, precision: Matrix, targets: Matrix) -> Matrix:
        """A linear smoother's errors at each row when it is left out, with its fold if need be.

        For A the inverse of a Gaussian process's covariance, or 1 less a regression's hat matrix,
        the errors of a block B of rows are ``inv(A[B, B]) @ (A @ targets)[B]``.
        """
        residuals = precision @ targets
        if not self.has_units:
            return residuals / np.diag(precision)[:, None]
        for fold in self.folds:
            block = precision[np.ix_(fold.test, fold.test)]
            residuals[fold.test] = np.linalg.solve(block, residuals[fold.test])
        return residuals

    def take(self, rows: Rows) -> Task:
        """Some of the rows, each with the weight and the fold that it has here."""
        precisions = None if self.precisions is None else self.precisions[rows]
        resampling, folds = self.resampling.take(rows), self.folds.take(rows)
        return replace(self, resampling=resampling, folds=folds, precisions=precisions)

    def with_precisions(self, precisions: Vector) -> Task:
        """The same rows and folds, for targets whose noise has these relative precisions."""
        precisions = precisions / self.mean(precisions)
        resampling = replace(self.resampling, weights=self.weights * precisions)
        return replace(self, resampling=resampling, precisions=precisions)

    def mean(self, values: Vector) -> float:
        return self.resampling.mean(values)

    def random_rows(self, size: int, purpose: str) -> Vector:
        """The positions of at most `size` rows, in random order."""
        return self.resampling.sample(size, self.work.rng(purpose))


@dataclass(frozen=True)
class CrossFit(Generic[Learner]):
    """A fitted learner, and each training row's output from a fit that did not see that row."""

    learner: Learner
    held_out: Array


def as_columns(vectors: Sequence[Vector], rows: int) -> Matrix:
    """The vectors side by side. There may be none."""
    return np.column_stack([np.empty((rows, 0)), *vectors])
