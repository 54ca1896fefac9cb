"""Distributions that carry P(Y <= y) and P(Y > y) together, so that neither tail rounds away."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import special

from condens.arrays import Array, Matrix
from condens.distributions.base import Distribution
from condens.distributions.moments import moments

Tails: TypeAlias = tuple[Array, Array]  # the probability at or below a point, and above it

# Beyond this normal score a tail probability underflows.
FARTHEST = 37.0
# Below this, 1 - p has lost too many digits to stand for an upper tail.
THIN = 1e-6


class TwoTailed(Distribution):
    """A distribution of one number, defined by `tails`, its inverse and its density."""

    @abstractmethod
    def tails(self, y: Array) -> Tails: ...

    @abstractmethod
    def invert(self, below: Array, above: Array) -> Array:
        """The quantile at a level given from both sides."""

    def _cdf(self, y: Array) -> Array:
        return self.tails(y)[0]

    def _sf(self, y: Array) -> Array:
        return self.tails(y)[1]

    def _ppf(self, p: Array) -> Array:
        return self.invert(p, 1 - p)

    @cached_property
    def _moments(self) -> Matrix:
        return moments(self)

    def mean(self) -> Array:
        return self._moments[0].copy()

    def var(self) -> Array:
        return self._moments[1].copy()


def tails(distribution: Distribution, y: Array) -> Tails:
    if isinstance(distribution, TwoTailed):
        return distribution.tails(y)
    return distribution.cdf(y), distribution.sf(y)


def invert(distribution: Distribution, below: Array, above: Array) -> Array:
    if isinstance(distribution, TwoTailed):
        return distribution.invert(below, above)
    y = distribution.ppf(np.where(above > 0, np.minimum(below, 1 - THIN), 1))
    above = np.broadcast_to(above, y.shape)
    if (far := (above > 0) & (above < THIN)).any():
        y[far] = _far_quantile(distribution[np.nonzero(far)[1]], y[far], above[far])
        return np.minimum(y, distribution.ppf(1.0))
    return y


def _far_quantile(distribution: Distribution, start: Array, above: Array) -> Array:
    """Solve sf(y) = above upwards of `start`, by doubling and then bisection."""
    step = distribution.measure.step
    reach = np.maximum(start - distribution.ppf(0.5), step or np.spacing(np.abs(start)))
    low = start - (step or 0)
    while (short := (distribution.sf(low + reach) > above) & (reach < 1e300)).any():
        low, reach = np.where(short, low + reach, low), np.where(short, 2 * reach, reach)
    high = low + reach
    for _ in range(45):
        middle = low + (np.ceil((high - low) / (2 * step)) * step if step else (high - low) / 2)
        short = distribution.sf(middle) > above
        low, high = np.where(short, middle, low), np.where(short, high, middle)
        if (high - low <= (step or 0)).all():
            break
    return high


def normal_score(below: Array, above: Array) -> Array:
    """The standard normal quantile of a level given from both sides."""
    return np.where(below < above, 1, -1) * special.ndtri(np.minimum(below, above))


def normal_tails(score: Array) -> Tails:
    smaller = special.ndtr(-np.abs(score))
    return np.where(score < 0, smaller, 1 - smaller), np.where(score < 0, 1 - smaller, smaller)


def between(start: Tails, end: Tails) -> Array:
    """The probability from one point to a higher one, taken from the nearer tail."""
    return np.maximum(np.where(end[0] < start[1], end[0] - start[0], start[1] - end[1]), 0)
