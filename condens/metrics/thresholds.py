"""The Brier score at thresholds, and its integral up to a horizon, which is a part of the CRPS.

Neither needs to know a response beyond those values, so both can be weighted for censoring.
"""

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions import Distribution
from condens.distributions.ordered_levels import OrderedLevels
from condens.distributions.tails import between
from condens.metrics.crps import TOLERANCE, crps, sampled_crps
from condens.metrics.follow_up import FollowUp
from condens.observations import Observations


def brier_score(
    distribution: Distribution,
    observations: Observations,
    at: Vector,
    follow_up: FollowUp | None = None,
) -> Vector:
    """(F(t) - 1{y <= t})**2, averaged over the thresholds t in `at`.

    A factor with no order has no CDF, so it takes (P(Y = t) - 1{y = t})**2 at the levels t.
    """
    if distribution.measure.levels and not isinstance(distribution, OrderedLevels):
        levels = at[:, None]
        return ((distribution.pdf(levels) - (observations.y == levels)) ** 2).mean(axis=0)
    if follow_up is None:
        return _squared_errors(distribution, observations, at).mean(axis=0)
    errors = _squared_errors(_Window(distribution, follow_up.start), observations, at)
    return (follow_up.factors(observations, at) * errors).mean(axis=0)


def crps_to_horizon(
    distribution: Distribution,
    observations: Observations,
    at: float | None = None,
    follow_up: FollowUp | None = None,
    tolerance: float = TOLERANCE,
    draws: tuple[int, np.random.Generator] | None = None,
) -> Array:
    """The integral of the Brier score up to `at`; or under left censoring, down to it.

    It is the whole CRPS of the response held back at the horizon: integrated to a `tolerance`, or
    estimated from a number of `draws` and their generator.
    """

    def method(distribution: Distribution, observations: Observations) -> Array:
        if draws is None:
            return crps(distribution, observations, tolerance)
        return sampled_crps(distribution, observations, *draws)

    if at is None:
        return method(distribution, observations)
    start, side, factors = -np.inf, 1, np.ones(len(observations))
    if follow_up is not None:
        start, side = follow_up.start, follow_up.sign
        factors = follow_up.factors(observations, np.array([at]))[0]
    losses, known = np.zeros(len(observations)), factors > 0
    if not known.any():
        return losses
    if not known.all():
        distribution, observations = distribution[known], observations.take(known)

    end, step = at, distribution.measure.step
    if step is not None and np.isfinite(at):
        end = float(distribution.measure.nearest(np.array(at)))
        if end > at and not distribution.measure.on_lattice(np.array(at)):
            end -= step
        # The Brier score is constant from the last point of the lattice to the horizon.
        errors = _squared_errors(_Window(distribution, start), observations, np.array([at]))
        losses[known] = side * (at - end) * errors[0]
    lower, upper = (-np.inf, end) if side > 0 else (end, np.inf)
    held_back = Observations.of(np.clip(observations.y, lower, upper))
    losses[known] += method(_Window(distribution, start, lower, upper), held_back)
    return factors * losses


def _squared_errors(distribution: Distribution, observations: Observations, at: Vector) -> Matrix:
    thresholds = at[:, None]
    return (distribution.cdf(thresholds) - (observations.limits[:, 1] <= thresholds)) ** 2


class _Window(Distribution):
    """Y given that it exceeds `start`, and then moved to the nearest of `lower` to `upper`.

    It has only what the scores here need.
    """

    def __init__(
        self, whole: Distribution, start: float, lower: float = -np.inf, upper: float = np.inf
    ):
        self.whole = whole
        self.measure = whole.measure
        self.start, self.lower, self.upper = start, lower, upper

    def __len__(self) -> int:
        return len(self.whole)

    def _take(self, rows: Vector) -> Distribution:
        return _Window(self.whole[rows], self.start, self.lower, self.upper)

    def _cdf(self, y: Array) -> Array:
        if self.start == -np.inf:
            below = self.whole.cdf(y)
        else:
            first = self.whole.cdf(self.start), self.whole.sf(self.start)
            within = between(first, (self.whole.cdf(y), self.whole.sf(y)))
            below = np.where(first[1] > 0, within / first[1], y > self.start)
        return np.where(y >= self.upper, 1, np.where(y < self.lower, 0, below))

    def _sf(self, y: Array) -> Array:
        above = self.whole.sf(y)
        if self.start > -np.inf:
            seen = self.whole.sf(self.start)
            above = np.where(seen > 0, above / seen, y <= self.start)
        return np.where(y >= self.upper, 0, np.where(y < self.lower, 1, above))

    def _ppf(self, p: Array) -> Array:
        if self.start == -np.inf:
            return np.clip(self.whole.ppf(p), self.lower, self.upper)
        seen = self.whole.sf(self.start)
        y = self.whole._invert(self.whole.cdf(self.start) + p * seen, (1 - p) * seen)
        return np.clip(np.where((p > 0) & (seen > 0), y, self.start), self.start, self.upper)

    def _rvs(self, size: int, rng: np.random.Generator) -> Array:
        if self.start > -np.inf:
            return super()._rvs(size, rng)
        return np.clip(self.whole.rvs(size, rng), self.lower, self.upper)

    def mean(self) -> Array:
        """The whole's mean, by which `crps` tells a faint tail from a divergent one."""
        return self.whole.mean()

    def var(self) -> Array:
        raise NotImplementedError

    def _logpdf(self, y: Array) -> Array:
        raise NotImplementedError
