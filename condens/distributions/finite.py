"""A probability for each of a few values, such as the levels of a factor."""

from __future__ import annotations

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions.base import Distribution
from condens.distributions.measure import Measure


class FiniteDistribution(Distribution):
    """`probabilities` has a column for each of the increasing, whole `values`."""

    def __init__(self, values: Vector, probabilities: Matrix, measure: Measure) -> None:
        self.values, self.probabilities, self.measure = values, probabilities, measure

    @classmethod
    def of_levels(cls, probabilities: Matrix) -> FiniteDistribution:
        """The distribution of a factor, whose levels are coded 0, 1, ..."""
        n_levels = probabilities.shape[1]
        return cls(np.arange(float(n_levels)), probabilities, Measure(step=1.0, levels=n_levels))

    def __len__(self) -> int:
        return len(self.probabilities)

    def _take(self, rows: Vector) -> FiniteDistribution:
        return FiniteDistribution(self.values, self.probabilities[rows], self.measure)

    def _cumulative(self) -> Matrix:
        """The CDF below the first value, and then at each. It ends at exactly 1."""
        sums = np.cumsum(self.probabilities, axis=1)
        return np.insert(sums / sums[:, -1:], 0, 0, axis=1)

    def _logpdf(self, y: Array) -> Array:
        position = np.minimum(np.searchsorted(self.values, y), len(self.values) - 1)
        probability = self.probabilities[np.arange(len(self)), position]
        return np.where(self.values[position] == y, np.log(probability), -np.inf)

    def _cdf(self, y: Array) -> Array:
        return self._cumulative()[np.arange(len(self)), np.searchsorted(self.values, y, "right")]

    def _ppf(self, p: Array) -> Array:
        position = np.zeros((len(p), len(self)), int)
        for reached in self._cumulative().T[1:-1]:
            position += reached < p
        return self.values[position]

    def mean(self) -> Array:
        return self.probabilities @ self.values

    def var(self) -> Array:
        return (self.probabilities * (self.values - self.mean()[:, None]) ** 2).sum(axis=1)
