"""Distributions of an angle, cut open opposite their mean direction."""

from __future__ import annotations

import numpy as np
from scipy import special

from condens.arrays import Array, Vector
from condens.distributions.base import Distribution
from condens.roots import invert_continuous

VARIANCE_NODES = 96


def nearest_turn(angles: Array, centre: Array, period: float) -> Array:
    """Move angles by whole turns to within half a turn of the centre."""
    return angles - period * np.round((angles - centre) / period)


class Circular(Distribution):
    """The turn of a circle from ``centre - period / 2`` to ``centre + period / 2``.

    The density repeats with each turn. The CDF of `turns` gains 1 with each, as scipy's von Mises
    does; this one, the quantiles and the moments belong to the one turn.
    """

    def __init__(self, turns: Distribution, centre: Vector) -> None:
        assert turns.measure.period
        self.turns, self.centre, self.measure = turns, centre, turns.measure
        self.half = turns.measure.period / 2

    def __len__(self) -> int:
        return len(self.turns)

    def _take(self, rows: Vector) -> Circular:
        return Circular(self.turns._take(rows), self.centre[rows])

    def _logpdf(self, y: Array) -> Array:
        return self.turns._logpdf(y)

    def _cdf(self, y: Array) -> Array:
        start, end = self.centre - self.half, self.centre + self.half
        return self.turns._cdf(np.clip(y, start, end)) - self.turns._cdf(start[None])

    def _ppf(self, p: Array) -> Array:
        p = np.broadcast_to(p, (len(p), len(self)))
        out, inner = self.centre + self.half * (2 * p - 1), (p > 0) & (p < 1)
        row = np.nonzero(inner)[1]

        def cdf(y: Vector, which: Vector) -> Vector:
            return self._take(row[which])._cdf(y[None])[0] if len(y) else y

        centre = self.centre[row]
        out[inner] = invert_continuous(cdf, p[inner], centre - self.half, centre + self.half)
        return out

    def _rvs(self, size: int, rng: np.random.Generator) -> Array:
        return nearest_turn(self.turns._rvs(size, rng), self.centre, 2 * self.half)

    def mean(self) -> Array:
        """The mean direction."""
        return self.centre

    def var(self) -> Array:
        """The mean squared angle from the mean direction."""
        # The integral of 2 d P(|angle| > d), on nodes that crowd towards 0 for a narrow peak.
        nodes, weights = special.roots_legendre(VARIANCE_NODES)
        t = (nodes[:, None] + 1) / 2
        d = self.half * t**4
        beyond = 1 - self._cdf(self.centre + d) + self._cdf(self.centre - d)
        return weights @ (4 * self.half * t**3 * d * beyond)
