"""A base distribution times odds that are a function of its own probability transform."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property

import numpy as np

from condens.arrays import Array, Vector
from condens.distributions.base import Distribution
from condens.distributions.monotone import Monotone
from condens.distributions.tails import FARTHEST, Tails, between, normal_score, normal_tails
from condens.distributions.two_tailed import TwoTailed, origin_of_tails

# A level is lowered by this fraction of its nearer tail, and by two floats, before it is inverted.
STEP_SLACK, TWO_FLOATS = 1e-12, 4e-16
# A point mass is a sliver if it is under this fraction of its tail, or close to underflow.
SLIVER, LEAST_MASS = 1e-7, 1e-290


class Reweighted(TwoTailed):
    """The CDF is ``forward(base.cdf(y))``, so quantiles are exact and need no grid in y."""

    def __init__(self, base: Distribution) -> None:
        self.base, self.measure = base, base.measure

    @abstractmethod
    def forward(self, below: Array, above: Array) -> Tails:
        """From the base's tails at a point to this distribution's."""

    @abstractmethod
    def backward(self, below: Array, above: Array) -> Tails:
        """The inverse of `forward`."""

    @abstractmethod
    def log_odds(self, below: Array, above: Array) -> Array:
        """The log of the derivative of `forward`."""

    def __len__(self) -> int:
        return len(self.base)

    def _tails(self, y: Array) -> Tails:
        return self.forward(*self.base._tails(y))

    def _invert(self, below: Array, above: Array) -> Array:
        if self.measure.has_point_masses:
            # A level that is exactly the top of a step must not round onto the next step.
            slack = np.where(
                above > 0, STEP_SLACK * np.minimum(below, above) + TWO_FLOATS * below, 0
            )
            below, above = below - slack, above + slack
        return self.base._invert(*self.backward(below, above))

    def _logpdf(self, y: Array) -> Array:
        log_base, (below, above) = self.base.logpdf(y), self.base._tails(y)
        out = log_base + self.log_odds(below, above)
        massive = self.measure.has_mass(y)
        if massive.any():
            mass, step = np.where(massive, np.exp(log_base), 0), self.measure.step
            start = self._tails(np.nextafter(y, -np.inf) if step is None else y - step)
            # The odds are constant over a sliver, whose difference of CDFs would cancel.
            wide = mass > np.maximum(SLIVER * np.minimum(below, above), LEAST_MASS)
            out = np.where(wide, np.log(between(start, self.forward(below, above))), out)
        return out

    @property
    def origin_of_tails(self) -> Distribution | None:
        return origin_of_tails(self.base)


class Truncated(Reweighted):
    """A continuous distribution given that it lies from `lower` to `upper`."""

    def __init__(self, base: Distribution, lower: float | Vector, upper: float | Vector) -> None:
        super().__init__(base)
        self.lower, self.upper = (np.broadcast_to(end, len(base)) for end in (lower, upper))

    def _take(self, rows: Vector) -> Truncated:
        return Truncated(self.base._take(rows), self.lower[rows], self.upper[rows])

    @cached_property
    def _ends(self) -> tuple[Tails, Tails, Array]:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            start, end = (self.base._tails(y[None]) for y in (self.lower, self.upper))
        return start, end, between(start, end)

    def forward(self, below: Array, above: Array) -> Tails:
        start, end, mass = self._ends
        point = below, above
        below, above = between(start, point) / mass, between(point, end) / mass
        return np.minimum(below, 1), np.minimum(above, 1)

    def backward(self, below: Array, above: Array) -> Tails:
        start, end, mass = self._ends
        return start[0] + below * mass, end[1] + above * mass

    def log_odds(self, below: Array, above: Array) -> Array:
        return -np.log(self._ends[2])

    def _invert(self, below: Array, above: Array) -> Array:
        return np.clip(super()._invert(below, above), self.lower, self.upper)

    def _logpdf(self, y: Array) -> Array:
        inside = (y >= self.lower) & (y <= self.upper)
        return np.where(inside, self.base.logpdf(y) - np.log(self._ends[2]), -np.inf)


class Recalibrated(Reweighted):
    """The base's normal score passed through `correction` is standard normal."""

    def __init__(self, base: Distribution, correction: Monotone) -> None:
        super().__init__(base)
        self.correction = correction

    def _take(self, rows: Vector) -> Recalibrated:
        return Recalibrated(self.base._take(rows), self.correction)

    def forward(self, below: Array, above: Array) -> Tails:
        return normal_tails(self.correction(normal_score(below, above)))

    def backward(self, below: Array, above: Array) -> Tails:
        return normal_tails(self.correction.inverse(normal_score(below, above)))

    def log_odds(self, below: Array, above: Array) -> Array:
        score = np.clip(normal_score(below, above), -FARTHEST, FARTHEST)
        return self.correction.log_slope(score) + (score**2 - self.correction(score) ** 2) / 2
