"""A mixture of normal distributions, and the map from a value to its normal score."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from condens.arrays import Matrix, Vector
from condens.distributions.monotone import Monotone
from condens.distributions.tails import LOG_ROOT_TWO_PI, normal_score

# Wide components that give an unforeseen outlier a usable density: multiples of the mixture's
# standard deviation, and weights in rows. The first stands for what few rows cannot rule out.
GUARD_SDS = np.array([2.0, 5.0, 25.0])
GUARD_ROWS = np.array([3.0, 0.05, 0.0001])
# Each component has knots at these multiples of its sd.
KNOT_SCORES = np.linspace(-7, 7, 57)
# A knot is dropped if it follows another by no more than the narrowest sd over this.
KNOT_GAP_DIVISOR = 20
# A dip of less than this fraction of the highest density parts no modes.
RIPPLE = 0.002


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

    def table(self, x: Vector) -> Matrix:
        """Three rows: the probability below each point, that above it, and the density."""
        standardised = self._standardised(x)
        below = self.weights @ special.ndtr(standardised)
        above = self.weights @ special.ndtr(-standardised)
        return np.array([below, above, np.exp(self.log_terms(x) - LOG_ROOT_TWO_PI).sum(axis=0)])

    @property
    def is_unimodal(self) -> bool:
        return has_one_mode(self.table(self.knots())[2])

    def guards(self, rows: float) -> NormalMixture:
        """The wide components to add for a fit to this many rows. Their weights sum to little."""
        mean = self.weights @ self.means
        sd = np.sqrt(self.weights @ (self.sds**2 + (self.means - mean) ** 2))
        return NormalMixture(GUARD_ROWS / rows, np.full(len(GUARD_SDS), mean), sd * GUARD_SDS)

    def knots(self, *further: Vector) -> Vector:
        """Points that resolve every component, and any further ones, without near repeats."""
        own = (self.means + self.sds * KNOT_SCORES[:, None]).ravel()
        points = np.sort(np.concatenate([own, *further]))
        return points[np.r_[True, np.diff(points) > self.sds.min() / KNOT_GAP_DIVISOR]]

    def guarded_shape(self, rows: float) -> Monotone:
        """The map to normal scores of this mixture with its `guards`."""
        guards = self.guards(rows)
        knots = self.knots(guards.knots())
        return Monotone.through(knots, *normal_scores(self.table(knots) + guards.table(knots)))


STANDARD_NORMAL = NormalMixture(np.ones(1), np.zeros(1), np.ones(1))


def has_one_mode(density: Vector) -> bool:
    """Whether the density dips between higher points by no more than a ripple."""
    peaks = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    return bool((peaks - density).max() < RIPPLE * density.max())


def normal_scores(table: Matrix) -> tuple[Vector, Vector]:
    """The normal scores in a sum of `NormalMixture.table`s, and their derivatives."""
    below, above, density = table / (table[0] + table[1])
    scores = normal_score(below, above)
    with np.errstate(over="ignore", invalid="ignore"):
        return scores, density * np.exp(scores**2 / 2 + LOG_ROOT_TWO_PI)
