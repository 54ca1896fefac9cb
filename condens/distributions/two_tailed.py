"""Distributions defined by their two tails, whose moments come by quadrature."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property

import numpy as np
from scipy import special

from condens.arrays import Array, Matrix, blocks
from condens.distributions.base import Distribution
from condens.distributions.tails import Tails

ROWS_AT_ONCE = 256
# The cells of the quadrature end at these quantiles, which are even in the normal score.
CELL_LEVELS = special.ndtr(np.linspace(-7.5, 7.5, 61))[:, None]
BULK = np.searchsorted(CELL_LEVELS[:, 0], [1e-3, 1 - 1e-3])
# The bulk is also cut evenly, as quantiles would leave the gap between two modes as one wide cell.
EVEN_CUTS = np.linspace(0, 1, 32)[:, None]
NODES, WEIGHTS = special.roots_sh_legendre(3)
# A lattice is listed point by point over this many steps of the bulk, and this many to each side.
LISTED_STEPS, STEPS_BEYOND = 256, 8
# What lies beyond the last cells is left out below this fraction, the quadrature's own error.
NEGLIGIBLE_REST = 1e-5


class TwoTailed(Distribution):
    """A distribution of one number, defined by `_tails`, its inverse and its density."""

    @abstractmethod
    def _tails(self, y: Array) -> Tails: ...

    @abstractmethod
    def _invert(self, below: Array, above: Array) -> Array: ...

    def _cdf(self, y: Array) -> Array:
        return self._tails(y)[0]

    def _sf(self, y: Array) -> Array:
        return self._tails(y)[1]

    def _ppf(self, p: Array) -> Array:
        return self._invert(p, 1 - p)

    @property
    def origin_of_tails(self) -> Distribution | None:
        """The distribution whose tails these follow. None means that they are light."""
        return None

    @cached_property
    def _moments(self) -> Matrix:
        """The rows' means, and under them their variances."""
        out, origin = np.empty((2, len(self))), self.origin_of_tails
        for rows in blocks(len(self), ROWS_AT_ONCE):
            with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
                out[:, rows] = _integrate_moments(self[rows], may_be_heavy=origin is not None)
        if origin is None:
            return out
        # Quadrature would give a finite number where a heavy tail has none.
        bounded = np.isfinite(self.ppf(np.array([[0.0], [1.0]]))).all(axis=0)
        of_origin = np.array([origin.mean(), origin.var()])
        return np.where(bounded | np.isfinite(of_origin), out, of_origin)

    def mean(self) -> Array:
        return self._moments[0].copy()

    def var(self) -> Array:
        return self._moments[1].copy()


def origin_of_tails(base: Distribution) -> Distribution | None:
    """`TwoTailed.origin_of_tails` for a distribution that is built on `base`."""
    return base.origin_of_tails if isinstance(base, TwoTailed) else base


def _integrate_moments(distribution: Distribution, may_be_heavy: bool) -> Matrix:
    """The mean and variance, from the tail probabilities on either side of the median m.

    With T(y) = P(Y > y) above m and -P(Y <= y) below it, E(Y - m) is the integral of T(y), and
    E(Y - m)**2 that of 2 (y - m) T(y).
    """
    quantiles = distribution.ppf(CELL_LEVELS)
    median, edges = quantiles[len(quantiles) // 2], _cell_edges(distribution, quantiles)
    width, upper = np.diff(edges, axis=0), edges[:-1] >= median
    first, second = np.zeros((2, len(distribution)))
    for node, weight in zip(NODES, WEIGHTS, strict=True):
        points = edges[:-1] + node * width
        # 1 - cdf is all rounding error far out, where the cells are widest.
        tail = np.where(upper, 0.0, -distribution.cdf(points))
        some = upper.any(axis=1)
        tail[some] += upper[some] * distribution.sf(points[some])
        first += weight * (width * tail).sum(axis=0)
        second += weight * (2 * (edges[:-1] - median + node * width) * width * tail).sum(axis=0)
    if may_be_heavy:
        lower_rest = _power_tail(median - quantiles[[1, 0]], distribution.cdf(quantiles[[1, 0]]))
        upper_rest = _power_tail(quantiles[-2:] - median, distribution.sf(quantiles[-2:]))
        spread = quantiles[BULK[1]] - quantiles[BULK[0]]
        first += _if_above(upper_rest[0] - lower_rest[0], NEGLIGIBLE_REST * spread)
        second += _if_above(upper_rest[1] + lower_rest[1], NEGLIGIBLE_REST * second)
    return np.array([median + first, np.maximum(second - first**2, 0)])


def _power_tail(distances: Matrix, tails: Matrix) -> Matrix:
    """What lies beyond the outer of two points, of the first two moments about the median.

    The tail is taken as the power through both. At the distance d, a tail of probability T and
    index a leaves k d**k T / (a - k) of moment k.
    """
    index = np.log(tails[0] / tails[1]) / np.log(distances[1] / distances[0])
    order = np.array([[1], [2]])
    rest = order * distances[1] ** order * tails[1] / (index - order)
    return np.where(index > order, rest, 0)


def _if_above(values: Array, least: Array) -> Array:
    return np.where(np.abs(values) > least, values, 0)


def _cell_edges(distribution: Distribution, quantiles: Matrix) -> Matrix:
    step, (low, high) = distribution.measure.step, quantiles[BULK]
    first, last = quantiles[0], quantiles[-1]
    if step is None:
        atoms = np.array(distribution.measure.atoms)[:, None]
        more = [low + EVEN_CUTS * (high - low), np.clip(atoms, first, last)]
    else:
        # Cells of one step make the sum exact. Wider ones lie where the CDF barely moves.
        count = min(round((high - low).max() / step), LISTED_STEPS) + 2 * STEPS_BEYOND + 1
        stride = np.maximum(np.ceil((high - low) / (step * LISTED_STEPS)), 1) * step
        more = [np.clip(low + (np.arange(count)[:, None] - STEPS_BEYOND) * stride, first, last)]
    return np.sort(np.vstack([quantiles, *more]), axis=0)
