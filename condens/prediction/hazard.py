"""The hazard f(y) / P(Y >= y), also where both have underflowed.

There its reciprocal, Mills' ratio, is the integral over t > y of f(t) / f(y), which needs only
differences of the log density.
"""

import numpy as np

from condens.arrays import Matrix, Vector, blocks
from condens.distributions import Distribution

# A survival probability below this is about to lose its digits to underflow.
LEAST_SURVIVAL = 1e-280
# One that was computed as 1 - CDF has lost half of them below this.
LEAST_COMPLEMENT = 1e-8
# Beyond this, differences of a log density are less exact than its slope is as the hazard.
LARGEST_LOG_DENSITY = 1e7
# The step of a central difference, as a fraction of the point's distance from the median.
DIFFERENCE_STEP = 1e-5
# On a lattice this many probabilities are summed, and only the rest integrated.
SUMMED_STEPS = 64
POINTS_AT_ONCE = 1024

# The exp-sinh rule on (0, inf), which suits both exponential and power tails.
_EVEN, _SPACING = np.linspace(-3.5, 4.5, 81, retstep=True)
NODES = np.exp(np.pi / 2 * np.sinh(_EVEN))
WEIGHTS = _SPACING * NODES * np.pi / 2 * np.cosh(_EVEN)


def hazard(distribution: Distribution, points: Matrix) -> Matrix:
    """Points by rows. At a point mass it is P(Y = y | Y >= y); beyond the support, NaN."""
    survival = distribution.sf(points)
    at_risk = survival + distribution.mass(points)
    is_complement = (at_risk < LEAST_COMPLEMENT) & (1 - (1 - survival) == survival)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        out = np.exp(distribution.logpdf(points) - np.log(at_risk))
        if distribution.measure.period:
            return np.where(at_risk > 0, out, np.nan)
        positions, rows = np.nonzero((at_risk < LEAST_SURVIVAL) | is_complement)
        y = np.broadcast_to(points, out.shape)[positions, rows]
        for block in blocks(len(y), POINTS_AT_ONCE):
            cells = positions[block], rows[block]
            far = _far_hazard(distribution[rows[block]], y[block])
            out[cells] = np.where(far >= 0, far, out[cells])
    return out


def _far_hazard(distribution: Distribution, y: Vector) -> Vector:
    """Each row's hazard at its own point, or NaN if the density does not fall there."""
    measure, last = distribution.measure, distribution.ppf(1.0)
    if measure.step is not None:
        between_points = np.where(y < last, 0, np.nan)
        return np.where(measure.on_lattice(y), 1 / _lattice_ratio(distribution, y), between_points)
    step = DIFFERENCE_STEP * np.minimum(y - distribution.ppf(0.5), last - y)
    before, here, after = distribution.logpdf(np.array([y - step, y, y + step]))
    rate = (before - after) / ((y + step) - (y - step))
    ratio = WEIGHTS @ np.exp(distribution.logpdf(y + NODES[:, None] / rate) - here) / rate
    found = np.where(-here > LARGEST_LOG_DENSITY, rate, 1 / ratio)
    return np.where((rate > 0) & ~distribution.has_mass(y), found, np.nan)


def _lattice_ratio(distribution: Distribution, y: Vector) -> Vector:
    """P(Y >= y) / P(Y = y).

    After the summed terms, the log probability is interpolated and integrated. Terms that fall at
    the rate r sum to r / (1 - exp(-r)) times their integral.
    """
    step, here = distribution.measure.step or 1.0, distribution.logpdf(y)

    def log_terms(steps: Matrix) -> Matrix:
        return distribution.logpdf(distribution.measure.nearest(y + step * steps)) - here

    logs = log_terms(np.arange(SUMMED_STEPS + 2.0)[:, None])
    rate = logs[-2] - logs[-1]
    fraction, whole = np.modf(SUMMED_STEPS + NODES[:, None] / rate)
    between = (1 - fraction) * log_terms(whole) + fraction * log_terms(whole + 1)
    rest = WEIGHTS @ np.nan_to_num(np.exp(between)) / -np.expm1(-rate)
    return np.exp(logs[:SUMMED_STEPS]).sum(axis=0) + np.where(logs[-2] > -np.inf, rest, 0)
