"""Gamma, Poisson and negative binomial probabilities that hold their digits at any size.

The textbook log densities are differences of terms as large as n log n, so at n = 1e15 nothing is
left of them. These are written in Loader's saddle-point form, as R's are: Stirling's error and a
deviance, both small near the centre.
"""

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from condens.arrays import Array
from condens.distributions.tails import LOG_ROOT_TWO_PI, Tails

# From this shape on, scipy's incomplete gamma function stops its series too early beyond 4.5
# standard deviations, and three terms of Temme's expansion are exact to rounding.
LARGE_SHAPE = 1e5
# The Taylor coefficients, in eta, of those three terms.
TEMME_TERMS = (
    (-1 / 3, 1 / 12, -2 / 135, 1 / 864, 1 / 2835, -139 / 777600, 1 / 25515),
    (-1 / 540, -1 / 288, 1 / 378, -77 / 77760),
    (25 / 6048,),
)
# Stirling's series, in 1 / n**2, and the n from which it is exact to rounding.
STIRLING_TERMS = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188)
STIRLING_FROM = 15
# (artanh(v) - v) / v**3 as a series in v**2, and the |v| below which it is exact to rounding.
ARTANH_TERMS = tuple(1 / k for k in range(3, 19, 2))
ARTANH_UP_TO = 0.1


def stirling_error(n: Array) -> Array:
    """log(n!) less log(sqrt(2 pi n) (n / e)**n)."""
    direct = special.gammaln(n + 1) - (n + 0.5) * np.log(n) + n - LOG_ROOT_TWO_PI
    return np.where(n < STIRLING_FROM, direct, polyval(1 / n**2, STIRLING_TERMS) / n)


def half_deviance(x: Array, mean: Array, excess: Array) -> Array:
    """x log(x / mean) - excess. The caller gives the `excess`, x - mean, with all its digits."""
    v = excess / (x + mean)
    series = excess * v + 2 * x * v**3 * polyval(v**2, ARTANH_TERMS)
    return np.where(np.abs(v) < ARTANH_UP_TO, series, special.rel_entr(x, mean) - excess)


def poisson_log_probability(count: Array, mean: Array) -> Array:
    """log(mean**count exp(-mean) / count!), for a count that need not be whole."""
    count, mean = np.broadcast_arrays(count, mean)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        out = np.array(special.xlogy(count, mean) - special.gammaln(count + 1) - mean)
        large = (count >= LARGE_SHAPE) & np.isfinite(count)
        if large.any():
            x, mean = count[large].astype(float), mean[large]
            log_peak = -stirling_error(x) - np.log(x) / 2 - LOG_ROOT_TWO_PI
            out[large] = log_peak - half_deviance(x, mean, x - mean)
    return out


def negative_binomial_log_probability(count: Array, size: Array, mu: Array) -> Array:
    """size / n times the binomial probability of `count` failures in n = size + count trials."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        trials = size + count
        success, failure = size / (size + mu), mu / (size + mu)
        excess = (count - mu) * success
        deviance = half_deviance(count, trials * failure, excess)
        deviance += half_deviance(size, trials * success, -excess)
        errors = stirling_error(trials) - stirling_error(size) - stirling_error(count)
        log_peak = errors + np.log(size / trials / count) / 2 - LOG_ROOT_TWO_PI
        return np.where(count == 0, -size * np.log1p(mu / size), log_peak - deviance)


def gamma_tail(shape: Array, x: Array, *, upper: bool) -> Array:
    """The probability below x, or above it, of a gamma distribution with a rate of 1."""
    shape, x = np.broadcast_arrays(shape, x)
    large = (shape >= LARGE_SHAPE) & np.isfinite(shape) & np.isfinite(x)
    incomplete = special.gammaincc if upper else special.gammainc
    if not large.any():
        return incomplete(shape, x)
    out = np.empty(x.shape)
    out[~large] = incomplete(shape[~large], x[~large])
    out[large] = _temme_tails(shape[large], x[large])[upper]
    return out


def _temme_tails(shape: Array, x: Array) -> Tails:
    """Temme's uniform expansion: a normal tail at the signed root of the deviance, corrected."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        exponent = half_deviance(shape, x, shape - x)
    score = np.sign(x - shape) * np.sqrt(2 * exponent)
    # The correction has underflowed long before eta leaves the reach of its series.
    eta = np.clip(score / np.sqrt(shape), -1, 1)
    series = sum(polyval(eta, terms) * (1 / shape) ** k for k, terms in enumerate(TEMME_TERMS))
    correction = np.exp(-exponent - LOG_ROOT_TWO_PI) / np.sqrt(shape) * series
    return special.ndtr(score) - correction, special.ndtr(-score) + correction
