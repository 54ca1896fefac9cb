"""The share of the rows whose PIT is below each level, when some of them are censored.

Spreading a censored row over its range would assume that the model is right there, and so pull
every share towards its level. But under a right model the PIT is independent of the PIT at which
a row is censored, whatever that depends on. So it has a Kaplan-Meier estimate, or Turnbull's.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from condens.arrays import Matrix, Vector
from condens.metrics.follow_up import WELL_FOLLOWED
from condens.metrics.pit import fractions_below, independent_rows, proportions_below
from condens.resampling import Resampling

# A range that ends this near to 0 or 1 is open, and one this narrow is a point.
NEGLIGIBLE = 1e-9
# A share is unknown if censoring leaves it worth fewer rows than this, and under half of them all.
FEWEST_ROWS = 10
# Turnbull's estimate is uniform within each of these cells, which keeps it from being as noisy as
# it is with a step at every row. It stops when no cell's share moves by the tolerance.
CELL_EDGES = np.array([0, 0.001, 0.01, 0.05, 0.15, 0.25, 0.5, 0.75, 0.85, 0.95, 0.99, 0.999, 1])
MOST_ITERATIONS = 1000
TOLERANCE = 1e-5
# The end of a range is near a level if their odds are within this factor.
NEAR_ODDS = 1.5
# The variance of a spread share is taken to be at least this fraction of a binomial one, since a
# smaller estimate of it rests on a few rows.
LEAST_VARIANCE = 0.05


@dataclass(frozen=True)
class Shares:
    """The share of the rows `below` each of the `levels`; NaN where censoring hides it.

    Under a right model, `tested` is like a binomial proportion of so many `rows`. It is `below`
    itself, except under interval censoring.
    """

    levels: Vector
    below: Vector
    tested: Vector
    rows: Vector

    def mirrored(self) -> Shares:
        """The same for 1 - PIT."""
        return Shares(1 - self.levels, 1 - self.below, 1 - self.tested, self.rows)

    def split(self, count: int) -> list[Shares]:
        """This many parts, with equal numbers of levels."""
        fields = np.array([self.levels, self.below, self.tested, self.rows])
        return [Shares(*part) for part in np.split(fields, count, axis=1)]


def pit_shares(
    ranges: Matrix, resampling: Resampling, levels: Vector, censoring: str = ""
) -> Shares:
    """Estimate the shares from the rows' `pit_ranges`, at levels between 0 and 1."""
    if censoring == "left":
        return pit_shares(1 - ranges[:, ::-1], resampling, 1 - levels, "right").mirrored()
    n = independent_rows(ranges, resampling)
    if censoring == "interval":
        return _turnbull_shares(ranges, resampling, levels, n)
    if not censoring:
        below = proportions_below(ranges, resampling, levels)
        return Shares(levels, below, below, np.full(len(levels), n))
    below, efficiency = _kaplan_meier(ranges, resampling.weights, levels)
    below[n * efficiency < min(FEWEST_ROWS, n / 2)] = np.nan
    return Shares(levels, below, below, n * efficiency)


def _kaplan_meier(ranges: Matrix, weights: Vector, levels: Vector) -> tuple[Vector, Vector]:
    """The estimate at each level, and its precision as a fraction of that without censoring.

    With G(u) the probability of being uncensored at u, Greenwood's variance at the level p under a
    right model is (1 - p)**2 / n times the integral from 0 to p of 1 / (G(u) (1 - u)**2).
    """
    least, greatest = ranges.T
    weights = weights / weights.sum()
    is_open = (greatest > 1 - NEGLIGIBLE) & (least < levels.max())
    # Nobody is censored between one knot and the next.
    knots = np.union1d(least[is_open], levels)
    censored = np.bincount(np.searchsorted(knots, least[is_open]), weights[is_open], len(knots))
    events = np.diff(_weight_below(ranges[~is_open], weights[~is_open], knots), prepend=0)
    at_risk = 1 - np.append(0, np.cumsum(events + censored)[:-1])

    def staying(leaving: Vector, among: Vector) -> Vector:
        fraction = np.divide(leaving, among, out=np.zeros(len(knots)), where=among > NEGLIGIBLE)
        return np.cumprod(1 - np.clip(fraction, 0, 1))

    survival = staying(events, at_risk)
    uncensored = np.append(1, staying(censored, at_risk - events)[:-1])
    integral = np.cumsum(
        np.diff(1 / (1 - knots), prepend=1) / np.maximum(uncensored, NEGLIGIBLE**2)
    )
    places = np.searchsorted(knots, levels)
    efficiency = levels / (1 - levels) / integral[places]
    # An estimate that ends on an event among the last few uncensored rows says nothing beyond it.
    least_followed = np.where(survival[places] > NEGLIGIBLE, NEGLIGIBLE, WELL_FOLLOWED)
    is_followed = uncensored[places] > least_followed
    return 1 - survival[places], np.where(is_followed, efficiency, 0)


def _weight_below(ranges: Matrix, weights: Vector, knots: Vector) -> Vector:
    """The weighted total of `fractions_below` at each of many sorted knots."""
    least, greatest = ranges.T

    def total(positions: Vector, values: Vector) -> Vector:
        places = np.searchsorted(knots, positions)
        return np.cumsum(np.bincount(places, values, len(knots) + 1))[:-1]

    wide = greatest - least > NEGLIGIBLE**0.5
    slope = weights[wide] / (greatest - least)[wide]
    begun, ended = (knots * total(end, slope) - total(end, slope * end) for end in ranges[wide].T)
    return total(greatest[~wide], weights[~wide]) + begun - ended


def _turnbull_shares(ranges: Matrix, resampling: Resampling, levels: Vector, n: float) -> Shares:
    """Turnbull's estimate, which has no simple variance; so the test is of the spread shares.

    Under a right model a row's `fractions_below`, f, has the mean p and the variance
    p (1 - p) - E f (1 - f). The larger of two estimates of that variance is taken.
    """
    below = np.interp(levels, CELL_EDGES, _turnbull(ranges, resampling.weights))
    below[[not _is_resolved(ranges, resampling, level) for level in levels]] = np.nan

    variances = []
    for level in levels:
        fractions = fractions_below(ranges, level)
        seen = resampling.mean((fractions - level) ** 2)
        hidden = resampling.mean(fractions * (1 - fractions))
        estimates = seen / (seen + hidden), 1 - hidden / (level * (1 - level))
        variances.append(max(*estimates, LEAST_VARIANCE))
    spread = proportions_below(ranges, resampling, levels)
    return Shares(levels, below, spread, n / np.array(variances))


def _is_resolved(ranges: Matrix, resampling: Resampling, level: float) -> bool:
    """Whether enough ranges end near the level, or few hold it: nothing is seen within a range."""
    low, high = special.expit(special.logit(level) + np.log(NEAR_ODDS) * np.array([-1, 1]))
    ends_near = ((ranges > low) & (ranges < high)).any(axis=1)
    holds_it = (ranges[:, 0] < low) & (ranges[:, 1] > high)
    few = min(FEWEST_ROWS, resampling.draws.sum() / 2)
    return bool(resampling.draws[ends_near].sum() >= few or resampling.draws[holds_it].sum() < few)


def _turnbull(ranges: Matrix, weights: Vector) -> Vector:
    """The CDF at `CELL_EDGES`, by the EM algorithm from the uniform distribution."""
    inner = [fractions_below(ranges, edge) for edge in CELL_EDGES[1:-1]]
    in_cell = np.diff(inner, axis=0, prepend=0, append=1)
    shares = np.diff(CELL_EDGES)
    likelihoods = in_cell / shares[:, None]
    weights = weights / weights.sum()
    for _ in range(MOST_ITERATIONS):
        previous, shares = shares, shares * (likelihoods @ (weights / (shares @ likelihoods)))
        if np.abs(shares - previous).max() < TOLERANCE:
            break
    return np.minimum(np.append(0, np.cumsum(shares)), 1)
