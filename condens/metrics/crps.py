"""The continuous ranked probability score (CRPS) of any distribution of one number.

With F the CDF and y the observation, it is the integral over t of (F(t) - 1{t >= y})**2.
"""

import numpy as np

from condens.arrays import Array, Vector
from condens.distributions import Distribution
from condens.metrics.crps_formulas import crps_by_formula
from condens.metrics.quadrature import integrate
from condens.metrics.tail_integrand import (
    BULK_LEVELS,
    FAR_SCALES,
    LARGEST_BULK,
    NEGLIGIBLE_ERROR,
    TailIntegrand,
    beyond_last_edge,
    floor,
    positive_scale,
)
from condens.observations import Observations

TOLERANCE = 1e-6
# A tail under this probability adds less than that times the mean, if there is one.
NEGLIGIBLE_TAIL = 1e-16


def crps(
    distribution: Distribution, observations: Observations, tolerance: float = TOLERANCE
) -> Vector:
    """Return each row's CRPS, to within about `tolerance` of its size."""
    out = crps_by_formula(distribution, observations.y)
    left = np.isnan(out)
    if left.any():
        out[left] = crps_by_quadrature(distribution[left], observations.take(left), tolerance)
    return out


def crps_by_quadrature(
    distribution: Distribution, observations: Observations, tolerance: float = TOLERANCE
) -> Vector:
    y = observations.y
    first, low, high, last = distribution.ppf(np.array([0, *BULK_LEVELS, 1])[:, None])
    # A tail so heavy that its bulk overflows has no integral.
    overflows = np.maximum(-low, high) > LARGEST_BULK
    if overflows.any():
        total, rest = np.full(len(y), np.inf), ~overflows
        if rest.any():
            total[rest] = crps_by_quadrature(distribution[rest], observations.take(rest), tolerance)
        return total
    centre = low / 2 + high / 2
    scale = positive_scale(distribution, high / 2 - low / 2)
    jump = floor(distribution.measure, y)
    integrand = TailIntegrand(distribution, jump, centre, scale, power=2)
    integrand.least_tail = _least_tail(integrand)

    edges = integrand.first_edges(first, last)
    # fmin carries a tail's last 0 past the far point where a library gives NaN.
    below = np.fmin.accumulate(integrand.below(edges)[::-1])[::-1]
    above = np.fmin.accumulate(integrand.above(edges))
    at_start = np.where(edges[:-1] >= jump, above[:-1], below[:-1])
    at_end = np.where(edges[:-1] >= jump, above[1:], below[1:])

    # The integrand is monotone on each side of y, so a panel's ends bound its integral.
    width = np.diff(edges, axis=0)
    least_total = (width * np.minimum(at_start, at_end)).sum(axis=0)
    wanted = width * np.abs(at_start - at_end) > NEGLIGIBLE_ERROR * tolerance * least_total
    known = np.where(wanted, 0, width * (at_start + at_end) / 2).sum(axis=0)
    # A y between two points of a lattice is counted at the lower, which this makes good.
    known += (y - jump) * (integrand.below(jump) - integrand.above(jump))

    total, _ = integrate(integrand, edges, wanted=wanted, known=known, tolerance=tolerance)
    total += beyond_last_edge(np.abs(edges[[1, 0]] - centre), below[[1, 0]], scale)
    total += beyond_last_edge(np.abs(edges[-2:] - centre), above[-2:], scale)
    return total


def sampled_crps(
    distribution: Distribution, observations: Observations, draws: int, rng: np.random.Generator
) -> Array:
    """Estimate the CRPS, E|Y - y| - E|Y - Y'| / 2, without bias from `draws` draws a row.

    With e the draws less y, in increasing order, and p evenly spaced from 0 to 1, that is the mean
    of 2 e (1{e > 0} - p). A vector response gives a column for each of its margins.
    """
    excess = np.sort(distribution.rvs(draws, rng), axis=0) - observations.y
    levels = np.linspace(0, 1, draws)[:, None]
    if observations.is_vector:
        levels = levels[..., None]
    return 2 * (excess * np.where(excess > 0, 1 - levels, -levels)).mean(axis=0)


def _least_tail(integrand: TailIntegrand) -> Vector:
    """The upper tail probability that counts as 0.

    A Box-Cox normal's mean leaves out a power tail of negligible probability. So must its CRPS,
    which cannot be infinite where the mean is finite.
    """
    distribution, centre, scale = integrand.distribution, integrand.centre, integrand.scale
    least = np.zeros(len(centre))
    far_tail = distribution.sf(centre + FAR_SCALES * scale) - integrand.shortfall
    faint = (far_tail > 0) & (far_tail < NEGLIGIBLE_TAIL)
    if faint.any():
        reach = np.abs(distribution[faint].mean() - centre[faint])
        is_harmless = NEGLIGIBLE_TAIL * reach < TOLERANCE * scale[faint]
        least[faint] = np.where(is_harmless, NEGLIGIBLE_TAIL, 0)
    return least
