"""The upper tail of the standardised errors, as heavy as the largest of them show it to be."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from condens.arrays import Array, Matrix, Vector
from condens.models.ocde.instrument.normal_mixture import NormalMixture

# The tail holds TAIL_ROWS * sqrt(n) of n rows, and no more than this fraction.
TAIL_ROWS = 2.2
LARGEST_TAIL = 0.1
# A mixture that is this many nats likelier has a mode in the tail. A tail is then tried on these
# fractions of it.
NATS_FOR_A_MODE = 4.0
FRACTIONS = (1, 1 / 4, 1 / 16)
# A lower index than this, which is half a Cauchy's, means a threshold between two modes.
LEAST_INDEX = 0.5
# The powers run from a Pareto's to a normal's. Their prior falls at this rate from the normal's, so
# that a tail is light until there is evidence.
POWERS = np.linspace(0, 2, 41)
PRIOR_RATE = 0.3
# The log of the index over the one that would leave no jump in the density has a normal prior.
LOG_INDEX_SD = 0.2
INDEX_SCORES = np.linspace(-3, 3, 13)
# The index is then held to this multiple of that one, since a higher would make a bump.
LARGEST_JUMP = 1.1
# The knots lie at these cumulative hazards, but within so many distances of the threshold. The
# first cell is wide, so that the spline smooths any jump.
KNOT_HAZARDS = np.r_[0, np.linspace(1.5, 30, 115)]
FARTHEST_KNOT = 1e6


@dataclass(frozen=True)
class Tail:
    """``P(E > e) = probability * exp(-index * (t**power - 1) / power)``, for t >= 1.

    t is e's distance from the `median`, over the `threshold`'s. A power of 0 is a Pareto tail of
    this `index`, 1 is an exponential tail, and 2 is about a normal one.
    """

    median: float
    threshold: float
    probability: float
    index: float | Array
    power: float | Array = POWERS[-1]

    @classmethod
    def fit(cls, mixture: NormalMixture, errors: Vector, weights: Vector) -> Tail | None:
        """The tail that takes over from the mixture, if any fits.

        The weights count independent rows. The index and the power are their posterior means.
        """
        rows = weights.sum()
        guards = mixture.guards(rows)
        for fraction in FRACTIONS:
            tail = cls._joined_to(mixture, fraction * min(TAIL_ROWS / np.sqrt(rows), LARGEST_TAIL))
            if not tail.index >= LEAST_INDEX:
                continue
            beyond = errors > tail.threshold
            # With the guards, a lone outlier is no evidence of a heavy tail.
            floor = guards.table(errors[beyond])[2] + np.finfo(float).tiny
            indices = tail.index * np.exp(LOG_INDEX_SD * INDEX_SCORES)
            grid = replace(tail, index=indices[:, None, None], power=POWERS[:, None])
            on_grid = np.log(grid.table(errors[beyond])[2] + floor) @ weights[beyond]
            of_mixture = np.log(mixture.table(errors[beyond])[2] + floor) @ weights[beyond]
            if on_grid.max() > of_mixture - NATS_FOR_A_MODE:
                log_prior = PRIOR_RATE * POWERS - INDEX_SCORES[:, None] ** 2 / 2
                posterior = special.softmax(on_grid + log_prior)
                index, power = indices @ posterior.sum(axis=1), POWERS @ posterior.sum(axis=0)
                return replace(tail, index=min(index, LARGEST_JUMP * tail.index), power=power)
        return None

    @classmethod
    def _joined_to(cls, mixture: NormalMixture, probability: float) -> Tail:
        knots = mixture.knots()
        median, threshold = np.interp([0.5, 1 - probability], mixture.table(knots)[0], knots)
        _, above, density = mixture.table(np.array([threshold]))[:, 0]
        return cls(median, threshold, above, index=density / above * (threshold - median))

    def knots(self) -> Vector:
        t = special.inv_boxcox(KNOT_HAZARDS / self.index, self.power)
        return self.median + t[t < FARTHEST_KNOT] * (self.threshold - self.median)

    def table(self, errors: Vector) -> Matrix:
        """As `NormalMixture.table`, at errors beyond the threshold."""
        distance = self.threshold - self.median
        t = (errors - self.median) / distance
        above = self.probability * np.exp(-self.index * special.boxcox(t, self.power))
        return np.array([1 - above, above, above * self.index * t ** (self.power - 1) / distance])
