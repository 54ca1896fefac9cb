"""A continuous distribution rounded to a lattice."""

from __future__ import annotations

import numpy as np

from condens.arrays import Array, Vector
from condens.distributions.base import Distribution
from condens.distributions.measure import LATTICE_TOLERANCE, Measure
from condens.distributions.tails import Tails, log_between
from condens.distributions.two_tailed import TwoTailed, origin_of_tails

# A level with less than this above it is compared by its upper tail.
THINNEST_FROM_BELOW = 1e-13


class Rounded(TwoTailed):
    """Each lattice point takes the mass nearest to it; `lower` and `upper` also all beyond them."""

    def __init__(self, base: Distribution, measure: Measure, lower: float, upper: float) -> None:
        assert measure.step is not None
        self.base, self.measure, self.lower, self.upper = base, measure, lower, upper
        self.step, self.origin = measure.step, measure.origin
        self.first = np.ceil(measure.steps(lower) - LATTICE_TOLERANCE)
        self.last = np.floor(measure.steps(upper) + LATTICE_TOLERANCE)

    def __len__(self) -> int:
        return len(self.base)

    def _take(self, rows: Vector) -> Rounded:
        return Rounded(self.base._take(rows), self.measure, self.lower, self.upper)

    @property
    def origin_of_tails(self) -> Distribution | None:
        return origin_of_tails(self.base)

    def _through(self, steps: Array) -> Tails:
        """The tails at the top of the cell that is this many steps from the origin."""
        edge = np.where(steps >= self.last, np.inf, self.origin + (steps + 0.5) * self.step)
        return self.base._tails(np.where(steps < self.first, -np.inf, edge))

    def _tails(self, y: Array) -> Tails:
        return self._through(np.floor(self.measure.steps(y) + LATTICE_TOLERANCE))

    def _invert(self, below: Array, above: Array) -> Array:
        steps = np.ceil(self.measure.steps(self.base._invert(below, above)) - 0.5)
        steps = np.clip(steps, self.first, self.last)
        # At the top of a step the base's quantile can round to either side of the edge.
        inner = (below > 0) & (above > 0)
        steps[inner & _reaches(self._through(steps - 1), below, above)] -= 1
        steps[inner & ~_reaches(self._through(steps), below, above)] += 1
        return self.origin + np.clip(steps, self.first, self.last) * self.step

    def _logpdf(self, y: Array) -> Array:
        steps = np.rint(self.measure.steps(y))
        start, end = self._through(steps - 1), self._through(steps)
        log_mass = log_between(start, end, self.step, lambda: self.base.logpdf(y))
        possible = self.measure.on_lattice(y) & (steps >= self.first) & (steps <= self.last)
        return np.where(possible, log_mass, -np.inf)


def _reaches(at: Tails, below: Array, above: Array) -> Array:
    return np.where(above > THINNEST_FROM_BELOW, at[0] >= below, at[1] <= above)
