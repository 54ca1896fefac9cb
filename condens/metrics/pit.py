"""The probability integral transform (PIT) and quantile residuals."""

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.observations import Observations
from condens.resampling import Resampling

# The normal score of the smallest float, which marks a row outside the support.
IMPOSSIBLE = 38.5
# The slope of a log density is taken over this fraction of the way from a row to its median.
SLOPE_STEP = 1e-3
# Clusters may differ in their centre or in their spread, which these levels show.
CHECKED_LEVELS = (0.1, 0.5, 0.9)


def pit(distribution: Distribution, observations: Observations, uniforms: Vector) -> Vector:
    """Return P(Y < y) + u * P(Y = y), which is uniform if the distributions are right."""
    below, _ = distribution.pit(observations, uniforms)
    return below


def pit_ranges(distribution: Distribution, observations: Observations) -> Matrix:
    """Return each row's least and greatest PIT, P(Y < y) and P(Y <= y), as two columns."""
    (least, _), (greatest, _) = distribution.pit_bounds(observations)
    return np.column_stack([least, greatest])


def proportions_below(ranges: Matrix, resampling: Resampling, levels: Vector) -> Vector:
    """The proportion of the rows whose PIT is under each level, given their `pit_ranges`.

    A row whose PIT runs from a to b counts at the level p as (p - a) / (b - a), cut to [0, 1].
    This is the randomised PIT's expectation (Czado, Gneiting and Held, 2009), so no seed enters
    a report.
    """
    return np.array([resampling.mean(fractions_below(ranges, level)) for level in levels])


def fractions_below(ranges: Matrix, level: float) -> Vector:
    """How much each row counts in `proportions_below`."""
    least, greatest = ranges.T
    width = np.where(greatest > least, greatest - least, 1.0)
    return np.where(greatest <= level, 1.0, np.clip(level - least, 0, width) / width)


def independent_rows(ranges: Matrix, resampling: Resampling) -> float:
    """How many independent rows would give those proportions as precisely, at the worst level."""
    if resampling.clusters is None:
        return resampling.effective_rows
    return min(resampling.effective_rows_for(fractions_below(ranges, p)) for p in CHECKED_LEVELS)


def quantile_residuals(
    distribution: Distribution, observations: Observations, uniforms: Vector
) -> Vector:
    """Return the PIT's normal scores (Dunn and Smyth, 1996), finite however far out a row lies."""
    from scipy.special import ndtri_exp

    below, above = distribution.pit(observations, uniforms)
    # The nearer tail, since the PIT itself rounds to 1 beyond eight standard deviations.
    tail = np.minimum(below, above)
    underflows = tail == 0
    log_tail = np.log(np.where(underflows, 1, tail))
    if underflows.any():
        log_tail[underflows] = _far_log_tail(
            distribution[underflows], observations.take(underflows)
        )
    size = np.where(log_tail == -np.inf, IMPOSSIBLE, -ndtri_exp(log_tail))
    return np.where(below < above, -size, size)


def _far_log_tail(distribution: Distribution, observations: Observations) -> Vector:
    """Approximate the log of a tail probability that has underflowed.

    That is the row's own probability, if it has one. For a density f it is f(y) / |(log f)'(y)|,
    which is exact for an exponential tail.
    """
    log_likelihood = distribution.log_likelihood(observations)
    if distribution.measure.discrete or not observations.is_exact.any():
        return log_likelihood
    y = observations.y
    inward = SLOPE_STEP * (distribution.ppf(0.5) - y)
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = np.abs((distribution.logpdf(y + inward) - distribution.logpdf(y)) / inward)
        estimate = np.fmin(log_likelihood - np.log(slope), np.log(np.finfo(float).eps))
    return np.where(observations.is_exact & (log_likelihood > -np.inf), estimate, log_likelihood)
