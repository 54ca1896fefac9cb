"""A continuous distribution rounded to a lattice."""

from __future__ import annotations

import numpy as np

from condens.arrays import Array, Vector
from condens.distributions.base import Distribution, Measure
from condens.distributions.tails import Tails, TwoTailed, between, invert, tails

# How far from a lattice point, in steps, a number may lie and still be that point.
TOLERANCE = 1e-6


class Rounded(TwoTailed):
    """Each lattice point takes the mass nearest to it; `lower` and `upper` also all beyond them."""

    def __init__(self, base: Distribution, measure: Measure, lower: float, upper: float) -> None:
        assert measure.step is not None
        self.base, self.measure, self.lower, self.upper = base, measure, lower, upper
        self.step, self.origin = measure.step, measure.origin
        self.first = np.ceil(self._steps(lower) - TOLERANCE)
        self.last = np.floor(self._steps(upper) + TOLERANCE)

    def __len__(self) -> int:
        return len(self.base)

    def _take(self, rows: Vector) -> Rounded:
        return Rounded(self.base._take(rows), self.measure, self.lower, self.upper)

    def _steps(self, y: Array | float) -> Array:
        return (np.asarray(y) - self.origin) / self.step

    def _through(self, steps: Array) -> Tails:
        edge = np.where(steps >= self.last, np.inf, self.origin + (steps + 0.5) * self.step)
        return tails(self.base, np.where(steps < self.first, -np.inf, edge))

    def tails(self, y: Array) -> Tails:
        return self._through(np.floor(self._steps(y) + TOLERANCE))

    def invert(self, below: Array, above: Array) -> Array:
        steps = np.ceil(self._steps(invert(self.base, below, above)) - 0.5)
        steps = np.clip(steps, self.first, self.last)
        # At the top of a step the base's quantile can round to either side of the edge.
        inner = (below > 0) & (above > 0)
        steps -= inner & _reaches(self._through(steps - 1), below, above)
        steps += inner & ~_reaches(self._through(steps), below, above)
        return self.origin + np.clip(steps, self.first, self.last) * self.step

    def _logpdf(self, y: Array) -> Array:
        steps = np.rint(self._steps(y))
        mass = between(self._through(steps - 1), self._through(steps))
        log_mass = np.log(mass)
        if (mass == 0).any():
            log_mass = np.where(mass > 0, log_mass, self.base.logpdf(y) + np.log(self.step))
        on_lattice = np.abs(self._steps(y) - steps) <= TOLERANCE
        return np.where(
            on_lattice & (steps >= self.first) & (steps <= self.last), log_mass, -np.inf
        )


def _reaches(at: Tails, below: Array, above: Array) -> Array:
    return np.where(above > 1e-13, at[0] >= below, at[1] <= above)
