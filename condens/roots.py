"""Quantiles found by inverting many CDFs at once."""

from collections.abc import Callable

import numpy as np

from condens.arrays import Vector

# cdf(y, which) is the CDF of each problem in `which` at the matching y.
Cdf = Callable[[Vector, Vector], Vector]
# A search ends when the CDF is within this fraction of the level.
CDF_TOLERANCE = 1e-14


def invert_continuous(cdf: Cdf, p: Vector, low: Vector, high: Vector) -> Vector:
    """For each problem, the y in [low, high] at which its CDF reaches p, or the nearer end."""
    from scipy.optimize.elementwise import find_root

    largest = np.finfo(float).max / 4
    bracket = np.clip(low, -largest, largest), np.clip(high, -largest, largest)
    found = find_root(
        lambda y, which: cdf(y, which) / p[which] - 1,
        bracket,
        args=(np.arange(len(p)),),
        tolerances={"fatol": CDF_TOLERANCE},
    )
    (left, right), (at_left, _) = found.bracket, found.f_bracket
    # Rounding can leave p just outside a bracket that should hold it.
    return np.where(found.success, found.x, np.where(at_left >= 0, left, right))


def invert_discrete(cdf: Cdf, p: Vector, low: Vector, high: Vector) -> Vector:
    """For each problem, the smallest whole number in [low, high] at which its CDF reaches p."""
    low, high = low.copy(), high.copy()
    while len(which := np.flatnonzero(high - low > np.spacing(np.abs(high)))):
        middle = np.floor((low[which] + high[which]) / 2)
        reached = cdf(middle, which) >= p[which]
        high[which[reached]] = middle[reached]
        low[which[~reached]] = middle[~reached] + 1
    return high
