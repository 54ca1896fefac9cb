"""Distributions made from scipy's, so that these tests rest on no family of the package."""

import numpy as np
from scipy import stats

from condens.distributions import Distribution, Measure


class FromScipy(Distribution):
    """A scipy distribution with one entry of each parameter a row."""

    def __init__(self, family, *parameters):
        self.family = family
        self.parameters = np.broadcast_arrays(*map(np.atleast_1d, parameters))
        self.measure = Measure(step=1.0 if isinstance(family, stats.rv_discrete) else None)

    def __len__(self):
        return len(self.parameters[0])

    def _take(self, rows):
        return FromScipy(self.family, *(each[rows] for each in self.parameters))

    def _logpdf(self, y):
        return (self.family.logpmf if self.measure.discrete else self.family.logpdf)(
            y, *self.parameters
        )

    def _cdf(self, y):
        return self.family.cdf(y, *self.parameters)

    def _sf(self, y):
        return self.family.sf(y, *self.parameters)

    def _ppf(self, p):
        return np.maximum(
            self.family.ppf(p, *self.parameters), self.family.support(*self.parameters)[0]
        )

    def mean(self):
        return self.family.mean(*self.parameters)

    def var(self):
        return self.family.var(*self.parameters)


class TwoParts(Distribution):
    """`weight` of one distribution and the rest of another, or of a point mass at a number."""

    def __init__(self, weight, first, second):
        self.weight, self.first, self.second = weight, first, second
        self.is_atom = not isinstance(second, Distribution)
        self.measure = Measure(atoms=(second,) if self.is_atom else ())

    def __len__(self):
        return len(self.first)

    def _take(self, rows):
        return TwoParts(
            self.weight, self.first[rows], self.second if self.is_atom else self.second[rows]
        )

    def _logpdf(self, y):
        first = self.weight * self.first.pdf(y)
        if self.is_atom:
            return np.log(np.where(y == self.second, 1 - self.weight, first))
        return np.log(first + (1 - self.weight) * self.second.pdf(y))

    def _cdf(self, y):
        second = y >= self.second if self.is_atom else self.second.cdf(y)
        return self.weight * self.first.cdf(y) + (1 - self.weight) * second

    def _ppf(self, p):
        ends = self.first.ppf(p), self.second if self.is_atom else self.second.ppf(p)
        low, high = np.minimum(*ends), np.maximum(*ends)
        exact = np.where(p == 1, high, low)
        settled = (p == 0) | (p == 1) | (self._cdf(low) >= p)
        low, high = np.where(settled, 0, low), np.where(settled, 0, high)
        for _ in range(64):
            middle = (low + high) / 2
            reached = self._cdf(middle) >= p
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return np.where(settled, exact, high)

    def mean(self):
        raise NotImplementedError

    var = mean


def rows_of(n, family, *parameters):
    """The same distribution for `n` rows."""
    return FromScipy(family, *(np.full(n, each) for each in parameters))
