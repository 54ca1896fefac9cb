"""Weighted means of losses, and their standard errors."""

import numpy as np

from condens.arrays import Vector


def mean(values: Vector, weights: Vector) -> float:
    """The weighted mean: infinite if a loss is, and NaN if there are no rows."""
    if not len(values):
        return np.nan
    # One impossible row outweighs any gain, even the infinite one of a density's pole.
    return np.inf if (values == np.inf).any() else float(np.average(values, weights=weights))


def mean_and_error(values: Vector, weights: Vector) -> tuple[float, float]:
    """The weighted mean and its standard error, in which a row is one unit whatever its weight."""
    centre, n = mean(values, weights), len(values)
    if n < 2 or not np.isfinite(centre):
        return centre, np.nan
    # hypot, since squares of losses in extreme units would overflow or vanish.
    spread = np.hypot.reduce(weights / weights.sum() * (values - centre))
    return centre, float(spread * np.sqrt(n / (n - 1)))


def difference(losses: Vector, reference: Vector, weights: Vector) -> tuple[float, float]:
    """The mean of paired differences, and its standard error. NaN if both means are infinite."""
    if np.isfinite(losses).all() and np.isfinite(reference).all():
        return mean_and_error(losses - reference, weights)
    return mean(losses, weights) - mean(reference, weights), np.nan


def effective_rows(weights: Vector) -> float:
    """Kish's number of equally weighted rows that would be as precise."""
    return float(1 / ((weights / weights.sum()) ** 2).sum())
