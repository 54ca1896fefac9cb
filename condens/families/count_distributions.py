"""Distributions of counts, as scipy distributions that are right for any mean.

scipy's own lose their log probabilities to rounding, and their quantiles are NaN from a mean of
about 3e10. The underscored methods are the ones that scipy documents for subclasses.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special, stats

from condens.arrays import Array, Vector
from condens.families.large_shapes import (
    gamma_tail,
    negative_binomial_log_probability,
    poisson_log_probability,
    stirling_error,
)
from condens.roots import invert_discrete

# A bracket about a guessed quantile widens by this factor until it holds the true one.
WIDENING = 8
# Rounding 1 - q costs q more than four of its digits below this.
SMALL_PROBABILITY = 1e-4
# Given that it is above 0, a count with this mean is 1, to rounding. It stands in for a mean of 0.
LEAST_TRUNCATED_MEAN = 1e-100
# A hurdle's quantile is guessed from one of its base's that leaves at least this in each tail.
GUESSED_TAIL = 1e-12


def _quantiles(cdf: Callable[..., Array], p: Array, guess: Array, *shapes: Array) -> Array:
    """The smallest count at which ``cdf(count, *shapes)`` reaches p, searched for from a guess."""
    arrays = np.broadcast_arrays(p, guess, *shapes)
    levels, start, *flat = (np.ravel(each).astype(float) for each in arrays)

    def cdf_of(count: Vector, which: Vector) -> Vector:
        return cdf(count, *(each[which] for each in flat))

    high = np.maximum(np.rint(start), 0)
    low = high.copy()
    is_short = cdf_of(high, np.arange(len(high))) < levels
    which, stride = np.flatnonzero(is_short), 1.0
    while len(which):
        low[which] = high[which] + 1
        high[which] += stride
        which = which[cdf_of(high[which], which) < levels[which]]
        stride *= WIDENING
    which, stride = np.flatnonzero(~is_short & (low > 0)), 1.0
    while len(which):
        which = which[cdf_of(low[which] - 1, which) >= levels[which]]
        high[which] = low[which] - 1
        low[which] = np.maximum(low[which] - stride, 0)
        which = which[low[which] > 0]
        stride *= WIDENING
    return invert_discrete(cdf_of, levels, low, high).reshape(arrays[0].shape)


class _Poisson(type(stats.poisson)):  # type: ignore[misc]
    def _logpmf(self, k: Array, mu: Array) -> Array:
        return poisson_log_probability(k, mu)

    def _cdf(self, k: Array, mu: Array) -> Array:
        return gamma_tail(np.floor(k) + 1, mu, upper=True)

    def _sf(self, k: Array, mu: Array) -> Array:
        return gamma_tail(np.floor(k) + 1, mu, upper=False)

    def _ppf(self, p: Array, mu: Array) -> Array:
        z = special.ndtri(p)
        cornish_fisher = mu + np.sqrt(mu) * z + (z**2 - 1) / 6
        return _quantiles(self._cdf, p, cornish_fisher, mu)


class _NegativeBinomial(stats.rv_discrete):
    """By its size n and its mean, since scipy's n / (n + mu) rounds a small mean away."""

    def _argcheck(self, n: Array, mu: Array) -> Array:
        return (n > 0) & (mu >= 0)

    def _logpmf(self, k: Array, n: Array, mu: Array) -> Array:
        return negative_binomial_log_probability(np.asarray(k, float), n, mu)

    def _pmf(self, k: Array, n: Array, mu: Array) -> Array:
        return np.exp(self._logpmf(k, n, mu))

    def _cdf(self, k: Array, n: Array, mu: Array) -> Array:
        return _beta_cdf(n, np.floor(k) + 1, n / (n + mu), mu / (n + mu))

    def _sf(self, k: Array, n: Array, mu: Array) -> Array:
        return _beta_cdf(np.floor(k) + 1, n, mu / (n + mu), n / (n + mu))

    def _ppf(self, p: Array, n: Array, mu: Array) -> Array:
        # The guess is the quantile of a gamma distribution with the same three moments.
        scale = 0.5 + mu / n
        shape = mu * (1 + mu / n) / scale**2
        guess = mu + scale * (special.gammaincinv(shape, p) - shape)
        return _quantiles(self._cdf, p, np.nan_to_num(guess), n, mu)

    def _rvs(self, n: Array, mu: Array, size: Any = None, random_state: Any = None) -> Array:
        return random_state.poisson(random_state.gamma(n, mu / n, size))

    def _stats(self, n: Array, mu: Array) -> tuple[Array, Array, Array, Array]:
        variance = mu * (1 + mu / n)
        with np.errstate(divide="ignore"):
            return mu, variance, (1 + 2 * mu / n) / np.sqrt(variance), 6 / n + 1 / variance


def _beta_cdf(a: Array, b: Array, x: Array, rest: Array) -> Array:
    """The beta distribution's CDF at x, read from `rest`, which is 1 - x, where that is small."""
    a, b, x, rest = np.broadcast_arrays(a, b, x, rest)
    out, near_one = np.empty(x.shape), rest < SMALL_PROBABILITY
    out[~near_one] = special.betainc(a[~near_one], b[~near_one], x[~near_one])
    out[near_one] = special.betaincc(b[near_one], a[near_one], rest[near_one])
    return out


class _Hurdle(stats.rv_discrete):
    """0 with the first parameter's probability, and otherwise `base` given that it is above 0."""

    base: Any

    def _argcheck(self, p_zero: Array, *shapes: Array) -> Array:
        return (p_zero >= 0) & (p_zero <= 1) & self.base._argcheck(*shapes)

    def _truncated(self, shapes: tuple[Array, ...]) -> tuple[tuple[Array, ...], Array]:
        """The base's parameters, of which the last is its mean, and its probability above 0."""
        shapes = (*shapes[:-1], np.maximum(shapes[-1], LEAST_TRUNCATED_MEAN))
        return shapes, -np.expm1(self.base._logpmf(np.zeros(1), *shapes))

    def _logpmf(self, k: Array, p_zero: Array, *shapes: Array) -> Array:
        own, positive = self._truncated(shapes)
        with np.errstate(divide="ignore"):
            above_zero = self.base._logpmf(k, *own) - np.log(positive)
            above_zero = np.where(shapes[-1] == 0, np.log(k == 1, dtype=float), above_zero)
            return np.where(k == 0, np.log(p_zero), np.log1p(-p_zero) + above_zero)

    def _pmf(self, k: Array, *parameters: Array) -> Array:
        return np.exp(self._logpmf(k, *parameters))

    def _sf(self, k: Array, p_zero: Array, *shapes: Array) -> Array:
        own, positive = self._truncated(shapes)
        beyond = np.where(shapes[-1] == 0, 0, self.base._sf(k, *own) / positive)
        return (1 - p_zero) * np.where(k < 1, 1, beyond)

    def _cdf(self, k: Array, p_zero: Array, *shapes: Array) -> Array:
        own, positive = self._truncated(shapes)
        above = self._sf(k, p_zero, *shapes)
        from_one = (self.base._cdf(k, *own) - self.base._cdf(0 * k, *own)) / positive
        below = np.where(above < 0.5, 1 - above, p_zero + (1 - p_zero) * from_one)
        return np.where(k < 1, p_zero, below)

    def _ppf(self, p: Array, p_zero: Array, *shapes: Array) -> Array:
        own, positive = self._truncated(shapes)
        level = 1 - positive * (1 - p) / np.maximum(1 - p_zero, 1 - p)
        guess = self.base._ppf(np.clip(level, GUESSED_TAIL, 1 - GUESSED_TAIL), *own)
        return _quantiles(self._cdf, p, guess, p_zero, *shapes)

    def _stats(self, p_zero: Array, *shapes: Array) -> tuple[Array, Array, None, None]:
        own, positive = self._truncated(shapes)
        mean, variance = (moment / positive for moment in self.base._stats(*own)[:2])
        variance = np.maximum(variance - (1 - positive) * mean**2, 0)
        return (1 - p_zero) * mean, (1 - p_zero) * (variance + p_zero * mean**2), None, None


def beta_binomial_log_probability(k: Array, n: Array | int, a: Array, b: Array) -> Array:
    log_choices = -special.betaln(k + 1, n - k + 1) - np.log1p(n)
    return log_choices + _log_rising(a, k) + _log_rising(b, n - k) - _log_rising(a + b, n)


def _log_rising(x: Array, n: Array | int) -> Array:
    """log(x (x + 1) ... (x + n - 1)). A difference of log gammas loses it for a large x."""
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = stirling_error(x + n) - stirling_error(x)
        return (x - 0.5) * np.log1p(n / x) + n * (np.log(x + n) - 1) + errors


class _BetaBinomial(type(stats.betabinom)):  # type: ignore[misc]
    """scipy sums the probabilities in a Python loop over the points, and has no upper tail."""

    def _logpmf(self, k: Array, n: Array, a: Array, b: Array) -> Array:
        return beta_binomial_log_probability(k, n, a, b)

    def _cdf(self, k: Array, n: Array, a: Array, b: Array) -> Array:
        return _by_table(_sum_up_to, np.floor(k), n, a, b)

    def _sf(self, k: Array, n: Array, a: Array, b: Array) -> Array:
        return _by_table(_sum_up_to, n - np.floor(k) - 1, n, b, a)

    def _ppf(self, p: Array, n: Array, a: Array, b: Array) -> Array:
        return _by_table(np.searchsorted, p, n, a, b)

    def _rvs(
        self, n: Array, a: Array, b: Array, size: Any = None, random_state: Any = None
    ) -> Array:
        return random_state.binomial(n.astype(int), random_state.beta(a, b, size))


def _sum_up_to(cumulative: Vector, k: Vector) -> Vector:
    return cumulative[k.astype(int)]


def _by_table(read: Callable[[Vector, Vector], Vector], points: Array, *shapes: Array) -> Array:
    """Sum the CDF of each distinct beta-binomial once, and `read` it at all of its points."""
    arrays = np.broadcast_arrays(points, *shapes)
    at, *columns = (np.ravel(each) for each in arrays)
    order, out = np.lexsort(columns), np.empty(len(at))
    changes = np.diff(np.array(columns)[:, order]).any(axis=0)
    for rows in np.split(order, np.flatnonzero(changes) + 1) if len(at) else ():
        n, a, b = (column[rows[0]] for column in columns)
        k = np.arange(n)
        # The ratios of successive probabilities.
        logs = np.append(0, np.log((n - k) * (k + a) / ((k + 1) * (n - k - 1 + b))).cumsum())
        sums = np.exp(logs - logs.max()).cumsum()
        out[rows] = read(sums / sums[-1], at[rows])
    return out.reshape(arrays[0].shape)


poisson = _Poisson(name="poisson")
negative_binomial = _NegativeBinomial(name="negative_binomial")
beta_binomial = _BetaBinomial(name="beta_binomial")


class _HurdlePoisson(_Hurdle):
    base = poisson


class _HurdleNegativeBinomial(_Hurdle):
    base = negative_binomial


hurdle_poisson = _HurdlePoisson(name="hurdle_poisson", shapes="p_zero, mu")
hurdle_negative_binomial = _HurdleNegativeBinomial(name="hurdle_nbinom", shapes="p_zero, n, mu")
