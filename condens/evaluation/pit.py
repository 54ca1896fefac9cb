"""The probability integral transform (PIT) and quantile residuals."""

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution

# The normal score of the smallest float, which marks a row outside the support.
IMPOSSIBLE = 38.5


def pit(distribution: Distribution, y: Vector, uniforms: Vector) -> Vector:
    """Return P(Y < y) + u * P(Y = y), which is uniform if the distributions are right."""
    return np.maximum(distribution.cdf(y) - (1 - uniforms) * distribution.mass(y), 0)


def quantile_residuals(distribution: Distribution, y: Vector, uniforms: Vector) -> Vector:
    """Return the PIT's normal scores (Dunn and Smyth, 1996), finite however far out y lies."""
    from scipy.special import ndtri_exp

    below = pit(distribution, y, uniforms)
    # 1 - below would round to 0 beyond eight standard deviations.
    above = distribution.sf(y) + (1 - uniforms) * distribution.mass(y)
    tail = np.minimum(below, above)
    log_tail = np.log(np.where(tail == 0, 1, tail))
    if (lost := tail == 0).any():
        log_tail[lost] = _log_tail(distribution[lost], y[lost])
    size = np.where(log_tail == -np.inf, IMPOSSIBLE, -ndtri_exp(log_tail))
    return np.where(below < above, -size, size)


def _log_tail(distribution: Distribution, y: Vector) -> Vector:
    """Approximate a tail that has underflowed by the density over its logarithmic slope."""
    height = distribution.logpdf(y)
    if distribution.measure.discrete:
        return height
    inward = 1e-3 * (distribution.ppf(0.5) - y)
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = np.abs((distribution.logpdf(y + inward) - height) / inward)
        estimate = np.fmin(height - np.log(slope), np.log(np.finfo(float).eps))
    return np.where(height == -np.inf, -np.inf, estimate)


def shares_below(bounds: Matrix, weights: Vector, levels: Vector) -> Vector:
    """The share of rows whose PIT is under each level, given P(Y < y) and P(Y <= y) for each.

    A row on a point mass counts by the part of that mass under the level. This is the randomised
    PIT's expectation (Czado, Gneiting and Held, 2009), so no seed enters a report.
    """
    lower, upper = bounds.T
    mass = np.where(upper > lower, upper - lower, 1.0)
    parts = (np.where(upper <= p, 1.0, np.clip(p - lower, 0, mass) / mass) for p in levels)
    return np.array([np.average(part, weights=weights) for part in parts])


def pit_bounds(distribution: Distribution, y: Vector) -> Matrix:
    """Return P(Y < y) and P(Y <= y), as two columns."""
    upper = distribution.cdf(y)
    return np.column_stack([np.maximum(upper - distribution.mass(y), 0), upper])
