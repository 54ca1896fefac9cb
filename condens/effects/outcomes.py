"""Functions of the response in one arm: as the model expects them, and as they were observed.

A right-censored row's are augmented inverse probability of censoring weighted. With W(t) the weight
of a row whose status at t is known and S the model's survival function, 1{Y > t} is replaced by

    W(t) 1{Y > t} - S(t) (integral up to t of dW(u) / S(u)).

Its mean is right if either censoring is independent of the predictors in the arm, or S is right.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.effects.arm import Arm
from condens.metrics.follow_up import FollowUp
from condens.observations import Observations
from condens.prediction.partial_means import limited_mean
from condens.prediction.shared_rows import once_for_each_leaf

# Integrals over a censored arm's times are summed over at most this many cells.
MOST_TIMES = 256


class Paired(NamedTuple):
    """Functions by rows, and the same functions by the arm's members."""

    predicted: Matrix
    observed: Matrix


@dataclass(frozen=True)
class Outcomes:
    """`distribution` is that of all the rows, out of sample; `observations` are the members'."""

    arm: Arm
    distribution: Distribution
    observations: Observations

    @property
    def end(self) -> float:
        """The value beyond which nothing was seen."""
        return np.inf

    def _on_lattice(self, values: Vector) -> Vector:
        """Take out the rounding errors of values that are points of a lattice, such as 0.3."""
        measure = self.distribution.measure
        if not measure.discrete:
            return values
        with np.errstate(invalid="ignore"):
            return np.where(measure.on_lattice(values), measure.nearest(values), values)

    @cached_property
    def y(self) -> Vector:
        return self._on_lattice(self.observations.y)

    def survival(self, points: Vector) -> Paired:
        exceeds = self.y > self._on_lattice(points)[:, None]
        return Paired(self.distribution.sf(points[:, None]), exceeds.astype(float))

    def cdf(self, points: Vector) -> Paired:
        return Paired(*(1 - each for each in self.survival(points)))

    def probability(self, points: Vector) -> Paired:
        equals = self.y == self._on_lattice(points)[:, None]
        return Paired(self.distribution.pdf(points[:, None]), equals.astype(float))

    def limited_mean(self, limits: Vector) -> Paired:
        return Paired(self._limited_means(limits), np.minimum(self.y, limits[:, None]))

    def mean(self) -> Paired:
        return self.limited_mean(np.array([np.inf]))

    def _limited_means(self, limits: Vector) -> Matrix:
        if (limits == np.inf).all():
            return np.tile(self.distribution.mean(), (len(limits), 1))
        return once_for_each_leaf(limited_mean, self.distribution, limits[:, None])

    def variance(self) -> Paired:
        means = self.mean()
        centre = self.arm.estimate(*means)[0]
        predicted = self.distribution.var() + (means.predicted - centre) ** 2
        return Paired(predicted, (means.observed - centre) ** 2)

    def tail_mean(self, levels: Vector, quantiles: Vector) -> Paired:
        """The quantile plus the mean excess over it, divided by the probability above."""
        pairs = zip(self.mean(), self.limited_mean(quantiles), strict=True)
        start, above = quantiles[:, None], 1 - levels[:, None]
        return Paired(*(start + (whole - limited) / above for whole, limited in pairs))


class CensoredOutcomes(Outcomes):
    """Under right censoring. Only `survival`, `cdf`, `limited_mean` and `mean` allow for it."""

    @property
    def end(self) -> float:
        last = self.y.max()
        return np.inf if self.observations.is_exact[self.y == last].all() else float(last)

    @cached_property
    def _follow_up(self) -> FollowUp:
        return FollowUp.of([self.observations], self.arm.own.weights, "right")

    @cached_property
    def _times(self) -> Vector:
        return thinned(np.unique(self.y), MOST_TIMES)

    @cached_property
    def _own_distribution(self) -> Distribution:
        return self.distribution[self.arm.members]

    @cached_property
    def _at_times(self) -> tuple[Matrix, Matrix, Matrix]:
        """Times by members: W, S, and the term that augments W 1{Y > t}."""
        known = self._follow_up.factors(self.observations, self._times)
        survival = self._own_distribution.sf(self._times[:, None])
        added = np.zeros(known.shape)
        for k in range(1, len(known)):
            lost = known[k - 1] - known[k]
            added[k] = (added[k - 1] + lost) * _ratio(survival[k], survival[k - 1])
        return known, survival, added

    def survival(self, points: Vector) -> Paired:
        predicted = self.distribution.sf(points[:, None])
        return Paired(predicted, self._exceeds(points, predicted[:, self.arm.members]))

    def _exceeds(self, points: Vector, survival: Matrix) -> Matrix:
        """Points by members: what replaces 1{Y > t}, given the model's `survival` there."""
        before = np.searchsorted(self._times, points, side="right") - 1
        known_before, survival_before, added_before = (each[before] for each in self._at_times)
        known = self._follow_up.factors(self.observations, points)
        added = (added_before + known_before - known) * _ratio(survival, survival_before)
        t = points[:, None]
        is_beyond = (self.y > t) | ((self.y == t) & ~self.observations.is_exact)
        return np.where(before[:, None] < 0, 1, known * is_beyond + added)

    def limited_mean(self, limits: Vector) -> Paired:
        """The area under `survival`. After the arm's last time it has the model's shape."""
        times, predicted = self._times, self._limited_means(limits)
        points = np.append((times[:-1] + times[1:]) / 2, times[-1])
        survival = self._own_distribution.sf(points[:, None])
        exceeds = self._exceeds(points, survival)
        widths = np.diff(np.minimum(times, limits[:, None]))
        observed = np.minimum(times[0], limits[:, None]) + widths @ exceeds[:-1]
        if (limits > self.end).any():
            so_far = self._limited_means(times[-1:])
            later = np.maximum(predicted - so_far, 0)[:, self.arm.members]
            observed += exceeds[-1] * later / np.maximum(survival[-1], np.finfo(float).eps)
        return Paired(predicted, observed)


def thinned(values: Vector, most: int) -> Vector:
    """At most so many of some sorted values, evenly spaced in rank, with the first and last."""
    return values[np.unique(np.linspace(0, len(values) - 1, most).round().astype(int))]


def _ratio(later: Matrix, earlier: Matrix) -> Matrix:
    """A conditional probability of survival. It is 0 if the condition has none."""
    return np.minimum(later, earlier) / np.maximum(earlier, np.finfo(float).tiny)
