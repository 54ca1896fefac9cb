"""Log probabilities of counts, for a search that calls them often and takes their differences.

Each is the textbook formula, arranged so that no term which depends on the mean cancels. Only the
rows with large counts pay for the saddle-point forms of `large_shapes`.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from condens.arrays import Array
from condens.families.count_distributions import _log_rising
from condens.families.large_shapes import (
    LARGE_SHAPE,
    negative_binomial_log_probability,
    poisson_log_probability,
)


@np.errstate(all="ignore")
def poisson(count: Array, mean: Array) -> Array:
    if np.any(count >= LARGE_SHAPE):
        return poisson_log_probability(count, mean)
    return np.where(count == 0, 0, count * np.log(mean)) - _log_factorial(count) - mean


@np.errstate(all="ignore")
def binomial(successes: Array, failures: Array, prob: Array) -> Array:
    """The log probability of so many successes and failures, which need not be whole."""
    trials = successes + failures
    log_choices = _log_factorial(trials) - _log_factorial(failures) - _log_factorial(successes)
    logs = np.array(log_choices + special.xlogy(successes, prob) + special.xlog1py(failures, -prob))
    large = (trials >= LARGE_SHAPE) & (successes > 0) & (failures > 0)
    if np.any(large):
        large, *columns = np.broadcast_arrays(large, successes, failures, trials, prob)
        k, rest, n, p = (column[large] for column in columns)
        # Two Poisson counts, given their sum.
        both = poisson_log_probability(k, n * p) + poisson_log_probability(rest, n * (1 - p))
        logs[large] = both - poisson_log_probability(n, n)
    return logs


@np.errstate(all="ignore")
def negative_binomial(count: Array, size: Array, mu: Array) -> Array:
    """The log probability of a whole count."""
    of_failures = np.where(count == 0, 0, count * np.log1p(np.divide(size, mu)))
    logs = np.array(_log_coefficient(count, size) - size * np.log1p(mu / size) - of_failures)
    large = count >= LARGE_SHAPE
    if np.any(large):
        large, *columns = np.broadcast_arrays(large, count, size, mu)
        logs[large] = negative_binomial_log_probability(*(column[large] for column in columns))
    return logs


def _log_coefficient(count: Array, size: Array) -> Array:
    """log choose(size + count - 1, count)."""
    if np.ndim(size):
        return _log_rising(size, count) - _log_factorial(count)
    return _tabulated(lambda k: _log_rising(size, k) - special.gammaln(k + 1), count)


def _log_factorial(count: Array) -> Array:
    return _tabulated(lambda k: special.gammaln(k + 1), count)


def _tabulated(function: Callable[[Array], Array], count: Array) -> Array:
    """A function of counts, read from a table if they are whole and outnumber its entries."""
    whole = np.asarray(count).astype(int)
    if whole.size > 1 and (whole == count).all() and 0 <= whole.min() <= whole.max() < whole.size:
        return function(np.arange(whole.max() + 1.0))[whole]
    return function(count)
