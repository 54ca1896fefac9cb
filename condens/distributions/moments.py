"""The mean and variance of distributions that have them in no closed form."""

import numpy as np
from scipy import special

from condens.arrays import Matrix
from condens.distributions.base import Distribution

ROWS_AT_ONCE = 256
LEVELS = special.ndtr(np.linspace(-7.5, 7.5, 61))[:, None]
# Quantiles alone would leave the gap between two humps as one wide cell.
EVEN = np.linspace(0, 1, 32)[:, None]
BULK = np.searchsorted(LEVELS[:, 0], [1e-3, 1 - 1e-3])
NODES, WEIGHTS = special.roots_sh_legendre(3)
LISTED_STEPS = 256


def moments(distribution: Distribution) -> Matrix:
    """Return the rows' means, and under them their variances."""
    out = np.empty((2, len(distribution)))
    for start in range(0, len(distribution), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        with np.errstate(over="ignore", invalid="ignore"):
            out[:, rows] = _moments(distribution[rows])
    return out


def _moments(distribution: Distribution) -> Matrix:
    """Integrate the two tail probabilities outwards from the median."""
    step, edges = distribution.measure.step, distribution.ppf(LEVELS)
    median, (low, high) = edges[len(edges) // 2], edges[BULK]
    if step is None:
        atoms = np.array(distribution.measure.atoms)[:, None]
        more = [low + EVEN * (high - low), np.clip(atoms, edges[0], edges[-1])]
    else:
        # Cells of one step make the sum exact. Wider ones lie where the CDF barely moves.
        count = min(round((high - low).max() / step), LISTED_STEPS) + 17
        stride = np.maximum(np.ceil((high - low) / (step * LISTED_STEPS)), 1) * step
        more = [np.clip(low + (np.arange(count)[:, None] - 8) * stride, edges[0], edges[-1])]
    edges = np.sort(np.vstack([edges, *more]), axis=0)
    width, upper = np.diff(edges, axis=0), edges[:-1] >= median
    first, second = np.zeros((2, len(distribution)))
    for node, weight in zip(NODES, WEIGHTS, strict=True):
        points = edges[:-1] + node * width
        # 1 - cdf is all rounding error far out, where the cells are widest.
        tail = np.where(upper, 0.0, -distribution.cdf(points))
        some = upper.any(axis=1)
        tail[some] += upper[some] * distribution.sf(points[some])
        first += weight * (width * tail).sum(axis=0)
        second += weight * (2 * (edges[:-1] - median + node * width) * width * tail).sum(axis=0)
    return np.array([median + first, np.maximum(second - first**2, 0)])
