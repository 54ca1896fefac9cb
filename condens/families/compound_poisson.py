"""The sum of a Poisson number of gamma variables, which is what a Tweedie variable is.

The number has the mean `count`, and each variable has the given `shape` and a scale of 1. The
density and the tails of the sum x are series over the number j. The density's terms peak near
j = count**(1 / (1 + shape)) * (x / shape)**(shape / (1 + shape)), as Dunn and Smyth (2005) found.
All functions here take vectors of one length, and leave out the mass at 0.
"""

from collections.abc import Callable

import numpy as np

from condens.arrays import Array, Vector
from condens.families.interpolation import interpolated
from condens.families.large_shapes import poisson_log_probability
from condens.families.log_tails import gamma_log_quantile, gamma_log_tail

# A series ends at a term whose log is this far below the sum's.
NEGLIGIBLE = 33.0
# Few rows take several terms in one step: this many in all, and at most the second for each row.
TERMS_AT_ONCE, USUAL_TERMS = 2048, 24
# A stride of at least this share of j moves j, however large it is.
LEAST_STRIDE = 1e-12
# A quintic spline with knots this far apart in (1 + shape) log(peak) gives a log density to 1e-9.
KNOT_SPACING = 0.1
# Newton's method for log x ends after a step below the first, which leaves an error of about its
# square. Bisection needs fewer steps than the second.
LAST_STEP, MOST_STEPS = 1e-7, 100


def _log_series(
    log_term: Callable[[Vector, Vector], Vector], peak: Vector, shape: Vector
) -> Vector:
    """The log of the sum over j >= 1 of exp(log_term(j, rows)), outwards from each row's peak.

    The terms form a bell. Where it is wide, a term every half a standard deviation gives the sum
    to rounding, so the work does not grow with the peak.
    """
    centre = np.maximum(np.rint(peak), 1)
    stride = np.maximum(np.floor(np.sqrt(centre / (1 + shape)) / 2), np.ceil(LEAST_STRIDE * centre))
    total = log_term(centre, np.arange(len(peak)))
    for step in (stride, -stride):
        j, rows = centre + step, np.arange(len(peak))
        while len(rows := rows[j[rows] >= 1]):
            ahead = np.clip(TERMS_AT_ONCE // len(rows), 1, USUAL_TERMS)
            numbers = j[rows] + step[rows] * np.arange(ahead)[:, None]
            terms = np.where(numbers >= 1, log_term(np.maximum(numbers, 1), rows), -np.inf)
            total[rows] = np.logaddexp(total[rows], np.logaddexp.reduce(terms))
            j[rows] += ahead * step[rows]
            rows = rows[terms[-1] > total[rows] - NEGLIGIBLE]
    return total + np.log(stride)


def _log_peak(log_x: Vector, count: Vector, shape: Vector) -> Vector:
    return (np.log(count) + shape * (log_x - np.log(shape))) / (1 + shape)


def _log_height(peak: Vector, shape: Vector) -> Vector:
    """The log density of log x at the mean, for a count of `peak`."""

    def log_term(j: Vector, rows: Vector) -> Vector:
        of_gamma = poisson_log_probability(j * shape[rows], peak[rows] * shape[rows])
        return poisson_log_probability(j, peak[rows]) + of_gamma + np.log(j * shape[rows])

    return _log_series(log_term, peak, shape)


def _interpolated_log_height(log_peak: Vector, shape: Vector) -> Vector:
    """`_log_height`, from a spline if many points share one shape."""
    if not len(shape) or (shape != shape[0]).any():
        return _log_height(np.exp(log_peak), shape)

    def height(logs: Vector) -> Vector:
        return _log_height(np.exp(logs), shape[:1].repeat(len(logs)))

    return interpolated(height, log_peak, KNOT_SPACING / (1 + shape[0]))


def log_density(log_x: Vector, count: Vector, shape: Vector) -> Vector:
    """The log density of log x: its height if x were the mean, less half the deviance."""
    log_peak = _log_peak(log_x, count, shape)
    excess = np.log(count) - log_peak
    half_deviance = np.exp(log_peak) * (np.expm1(excess) + shape * np.expm1(-excess / shape))
    return _interpolated_log_height(log_peak, shape) - half_deviance


def log_tail(log_x: Vector, count: Vector, shape: Vector, *, upper: bool) -> Vector:
    """The log probability above x, or of lying above 0 and below x."""

    def log_term(j: Vector, rows: Vector) -> Vector:
        of_gamma = gamma_log_tail(j * shape[rows], log_x[rows], upper=upper)
        return poisson_log_probability(j, count[rows]) + of_gamma

    further = np.maximum if upper else np.minimum
    return _log_series(log_term, further(np.exp(_log_peak(log_x, count, shape)), count), shape)


def log_quantile(tail: Vector, count: Vector, shape: Vector, *, upper: bool) -> Vector:
    """The log x whose `log_tail` is log(tail), by Newton's method within a shrinking bracket."""
    log_x, sign = _first_guess(tail, count, shape, upper=upper), -1 if upper else 1
    low, high = np.full((2, len(tail)), [[-np.inf], [np.inf]])
    rows = np.flatnonzero(np.isfinite(log_x))
    for _ in range(MOST_STEPS):
        if not len(rows):
            break
        here, own = log_x[rows], (count[rows], shape[rows])
        logs = log_tail(here, *own, upper=upper)
        excess = sign * (logs - np.log(tail[rows]))
        low[rows] = np.where(excess < 0, here, low[rows])
        high[rows] = np.where(excess > 0, here, high[rows])
        # Between the humps of a density with many, the slope is nearly 0 and the step far too long.
        longest = 1 + 1 / shape[rows]
        step = np.clip(-excess * np.exp(logs - log_density(here, *own)), -longest, longest)
        done = np.abs(step) * np.sqrt(1 + count[rows]) < LAST_STEP
        within = done | ((here + step > low[rows]) & (here + step < high[rows]))
        log_x[rows] = np.where(within, here + step, (low[rows] + high[rows]) / 2)
        rows = rows[~done & (log_x[rows] != here)]
    return log_x


def _first_guess(tail: Vector, count: Vector, shape: Vector, *, upper: bool) -> Array:
    """The log quantile of the gamma with the mean and the variance of the sums above 0."""
    positive = -np.expm1(-count)
    number = count / positive
    scale = 1 + shape * (1 - number * np.exp(-count))
    level = tail / positive, 1 - tail / positive
    matched = gamma_log_quantile(level[::-1] if upper else level, number * shape / scale)
    return np.log(scale) + matched
