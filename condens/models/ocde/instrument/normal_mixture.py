"""A mixture of normal distributions, and the map from a value to its normal score."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from condens.arrays import Matrix, Vector
from condens.distributions.monotone import Monotone
from condens.distributions.tails import normal_score

# Wide components that give an unforeseen outlier a usable density: multiples of the mixture's
# standard deviation, and weights in rows. They are too light to move the variance.
GUARD_SDS = np.array([2.5, 7.0, 25.0])
GUARD_ROWS = np.array([0.2, 0.005, 0.0001])
# Each component has knots at these multiples of its sd.
KNOT_SCORES = np.linspace(-7, 7, 57)
# A knot is dropped if it follows another by no more than the narrowest sd over this.
KNOT_GAP_DIVISOR = 20


@dataclass(frozen=True)
class NormalMixture:
    """Each vector has an element for each component."""

    weights: Vector
    means: Vector
    sds: Vector

    def __len__(self) -> int:
        return len(self.weights)

    def log_terms(self, x: Vector) -> Matrix:
        """Components by points: the log of weight times density, plus log(2 pi) / 2."""
        return np.log(self.weights / self.sds)[:, None] - self._standardised(x) ** 2 / 2

    def _standardised(self, x: Vector) -> Matrix:
        return (x - self.means[:, None]) / self.sds[:, None]

    def _log_density(self, x: Vector) -> Vector:
        """With the same constant as `log_terms`."""
        return np.logaddexp.reduce(self.log_terms(x))

    def normal_scores(self, x: Vector) -> tuple[Vector, Vector]:
        """The standard normal quantile of the CDF at each point, and its derivative."""
        standardised = self._standardised(x)
        below = self.weights @ special.ndtr(standardised)
        above = self.weights @ special.ndtr(-standardised)
        scores = normal_score(below, above)
        with np.errstate(over="ignore"):
            return scores, np.exp(self._log_density(x) + scores**2 / 2)

    @property
    def is_unimodal(self) -> bool:
        rises = np.diff(self._log_density(self.knots())) > 0
        turns = np.count_nonzero(rises[1:] != rises[:-1])
        return bool(turns <= 1)

    def guarded(self, rows: float) -> NormalMixture:
        """With the wide components added, for a fit to this many rows."""
        mean = self.weights @ self.means
        sd = np.sqrt(self.weights @ (self.sds**2 + (self.means - mean) ** 2))
        weights = np.r_[self.weights, GUARD_ROWS / rows]
        means = np.r_[self.means, np.full(len(GUARD_SDS), mean)]
        return NormalMixture(weights / weights.sum(), means, np.r_[self.sds, sd * GUARD_SDS])

    def knots(self) -> Vector:
        """Points that resolve every component, without near repeats."""
        points = np.sort((self.means + self.sds * KNOT_SCORES[:, None]).ravel())
        return points[np.r_[True, np.diff(points) > self.sds.min() / KNOT_GAP_DIVISOR]]

    def monotone(self) -> Monotone:
        """`normal_scores` as a spline."""
        knots = self.knots()
        return Monotone.through(knots, *self.normal_scores(knots))
