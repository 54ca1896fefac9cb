"""The limited mean E min(Y, u), and the tail mean (tail value at risk).

Both are areas under the survival function S. Below the median m the area is taken over the CDF F,
so that each integrand is a tail and keeps its digits:

    E min(Y, u) = min(u, m) - (integral of F up to min(u, m)) + (integral of S from m to u)
    tail mean = q + (integral of S from q on) / (1 - p), where q is the quantile at the level p
"""

import numpy as np

from condens.arrays import Matrix, Vector, blocks
from condens.distributions import Distribution
from condens.distributions.mixture import Mixture
from condens.metrics.tail_areas import TOLERANCE, TailAreas
from condens.metrics.tail_integrand import floor
from condens.prediction.shared_rows import once_for_each_leaf

VALUES_AT_ONCE = 2**17
# Each row's areas take about this many values besides one for each point.
VALUES_A_ROW = 32


def limited_mean(distribution: Distribution, limits: Matrix) -> Matrix:
    """Limits by rows."""
    if isinstance(distribution, Mixture) and limits.shape[1] == 1:
        # A forest's rows share their leaves, and this mean is the average of the leaves' own.
        used, index = np.unique(distribution.index, return_inverse=True)
        of_each = once_for_each_leaf(limited_mean, distribution.components[used], limits)
        index = index.reshape(distribution.index.shape)
        return np.array([distribution.weigh(values[index]) for values in of_each])
    limits = np.broadcast_to(limits, (len(limits), len(distribution)))
    out = np.empty(limits.shape)
    for rows in _chunks(limits):
        out[:, rows] = _limited_mean(distribution[rows], limits[:, rows])
    return out


def tail_mean(distribution: Distribution, levels: Matrix) -> Matrix:
    """Levels by rows: the average of the quantiles above each level.

    A point mass at the quantile counts with the part of its probability that is above the level.
    """
    quantiles, mean = distribution.ppf(levels), distribution.mean()
    is_inner = (levels > 0) & (levels < 1) & np.isfinite(quantiles)
    points = np.where(is_inner, quantiles, 0)
    excess = np.empty(points.shape)
    for rows in _chunks(points):
        excess[:, rows] = _stop_loss(distribution[rows], points[:, rows], mean[rows])
    with np.errstate(divide="ignore", invalid="ignore"):
        inner = quantiles + excess / (1 - levels)
    return np.select([levels == 0, is_inner], [mean, inner], quantiles)


def _chunks(points: Matrix) -> list[slice]:
    return blocks(points.shape[1], max(VALUES_AT_ONCE // (len(points) + VALUES_A_ROW), 1))


def _limited_mean(distribution: Distribution, limits: Matrix) -> Matrix:
    measure, areas = distribution.measure, TailAreas(distribution)
    finite = np.where(np.isfinite(limits), limits, areas.median)
    # From a point of a lattice to the next, the mean rises in a straight line.
    floors = floor(measure, finite)
    lower, upper = np.minimum(floors, areas.median), np.maximum(floors, areas.median)
    out = lower - areas.below(lower) + areas.from_median(upper)
    if measure.step is not None:
        out += (finite - floors) * distribution.sf(floors + measure.step / 2)
    if (limits == np.inf).any():
        out = np.where(limits == np.inf, distribution.mean(), out)
    return np.where(limits == -np.inf, -np.inf, out)


def _stop_loss(distribution: Distribution, points: Matrix, mean: Vector) -> Matrix:
    """E max(Y - point, 0), at points of the support."""
    areas = TailAreas(distribution)
    lower, upper = np.minimum(points, areas.median), np.maximum(points, areas.median)
    beyond, extrapolated = areas.above(upper)
    out = (areas.median - lower) - areas.from_median(lower) + beyond
    # Where the tail outruns the quadrature, the distribution's own mean says how much it holds.
    outruns = np.isfinite(mean) & ~(extrapolated <= TOLERANCE * np.nan_to_num(out, posinf=0))
    rows = np.flatnonzero(outruns.any(axis=0))
    if len(rows):
        by_difference = mean[rows] - _limited_mean(distribution[rows], points[:, rows])
        out[:, rows] = np.where(outruns[:, rows], np.maximum(by_difference, 0), out[:, rows])
    return np.where(mean == np.inf, np.inf, out)
