"""A distribution held within limits that differ from row to row."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions.base import Distribution
from condens.distributions.tails import Tails
from condens.distributions.two_tailed import TwoTailed


class Clipped(TwoTailed):
    """``clip(Y, lower, upper)``: a limit takes all the probability beyond it, as a point mass."""

    def __init__(self, base: Distribution, lower: Vector, upper: Vector) -> None:
        self.base, self.lower, self.upper = base, lower, upper
        self.measure = replace(base.measure, has_limits=not base.measure.discrete)

    def __len__(self) -> int:
        return len(self.base)

    def _take(self, rows: Vector) -> Clipped:
        return Clipped(self.base._take(rows), self.lower[rows], self.upper[rows])

    @cached_property
    def _beyond(self) -> Matrix:
        """P(Y < lower), and under it P(Y > upper)."""
        below = self.base.cdf(self.lower) - self.base.mass(self.lower)
        return np.array([np.maximum(below, 0), self.base.sf(self.upper)])

    def own_atoms(self) -> Matrix:
        if self.measure.discrete:
            return super().own_atoms()
        limits = np.array([self.lower, self.upper])
        return np.where((self._beyond > 0) & ~self.measure.has_mass(limits), limits, np.nan)

    def _tails(self, y: Array) -> Tails:
        below, above = self.base._tails(y)
        outside = [y < self.lower, y >= self.upper]
        return np.select(outside, [0, 1], below), np.select(outside, [1, 0], above)

    def _invert(self, below: Array, above: Array) -> Array:
        return np.clip(self.base._invert(below, above), self.lower, self.upper)

    def _logpdf(self, y: Array) -> Array:
        out = np.where((y < self.lower) | (y > self.upper), -np.inf, self.base._logpdf(y))
        for limit, beyond in zip((self.lower, self.upper), self._beyond, strict=True):
            at_limit = (y == limit) & (beyond > 0)
            if at_limit.any():
                out = np.where(at_limit, np.log(beyond + self.base.mass(limit)), out)
        return out
