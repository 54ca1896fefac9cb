"""Logs of tail probabilities, which keep their digits near 0 and where the tail underflows."""

import numpy as np
from scipy import special

from condens.arrays import Array
from condens.distributions.tails import LOG_ROOT_TWO_PI, Tails
from condens.families.large_shapes import gamma_tail, half_deviance, stirling_error

# Below this a probability is about to lose digits to underflow, so its log comes from a series.
UNDERFLOWING = 1e-290
# So far out, these many terms of a series or a continued fraction are exact to rounding.
FAR_TERMS = 12
# Above this probability, the log is taken from the complement, which has more digits.
NEARLY_CERTAIN = 0.99
# Below this log of x, exp(-x) is 1 to rounding, and a gamma's lower tail is a power of x.
LOG_NEGLIGIBLE = -40.0
# Beyond this, a difference of two values of erfcx is taken from its asymptotic series.
FAR_ERFCX = 100.0


@np.errstate(all="ignore")
def log_complement(log_p: Array) -> Array:
    """log(1 - p), from log p."""
    return np.where(log_p < -np.log(2), np.log1p(-np.exp(log_p)), np.log(-np.expm1(log_p)))


@np.errstate(all="ignore")
def log_above(level: Tails) -> Array:
    """The log of the probability above a point, from whichever side has more digits."""
    below, above = level
    return np.where(below < above, np.log1p(-below), np.log(above))


@np.errstate(all="ignore")
def log_positive(y: Array) -> Array:
    """log y, and -inf for a y below 0 too."""
    return np.log(np.maximum(y, 0.0))


@np.errstate(over="ignore")
def normal_log_density(z: Array) -> Array:
    return -z * z / 2 - LOG_ROOT_TWO_PI


def normal_log_survival(z: Array) -> Array:
    return special.log_ndtr(-z)


def t_log_peak(df: Array) -> Array:
    """The log density of Student's t at 0, in a form that does not cancel at a large df."""
    errors = stirling_error((df + 1) / 2) - stirling_error(df / 2)
    return errors + (df * np.log1p(1 / df) - 1) / 2 - LOG_ROOT_TWO_PI


@np.errstate(all="ignore")
def t_log_density(z: Array, df: Array) -> Array:
    logs = np.log1p(z * z / df)
    if np.isinf(logs).any():
        logs = np.where(np.isinf(logs), 2 * np.log(np.abs(z)) - np.log(df), logs)
    return t_log_peak(df) - (df + 1) / 2 * logs


@np.errstate(all="ignore")
def t_log_survival(z: Array, df: Array) -> Array:
    smaller = special.stdtr(df, -np.abs(z))
    logs = np.log(smaller)
    if (smaller < UNDERFLOWING).any():
        logs = np.where(smaller < UNDERFLOWING, _t_log_far_tail(np.abs(z), df), logs)
        smaller = np.exp(logs)
    return np.where(z > 0, logs, np.log1p(-smaller))


def _t_log_far_tail(z: Array, df: Array) -> Array:
    """The density times (df + z**2) / (df z) times the series 2F1(1/2, 1; df/2 + 1; -df/z**2)."""
    series = np.ones(())
    for k in range(FAR_TERMS, 0, -1):
        series = 1 - series * (2 * k - 1) / (df + 2 * k) * df / z**2
    logs = t_log_density(z, df) + np.log(z) + np.log((1 / df + 1 / z**2) * series)
    return np.where(np.isinf(z), -np.inf, logs)


@np.errstate(all="ignore")
def t_quantile(level: Tails, df: Array) -> Array:
    below, above = level
    smaller = np.minimum(below, above)
    # With x = df / (df + z**2), the tail is a multiple of x**(df / 2) once x is negligible.
    log_x = 2 * (np.log(smaller) - t_log_peak(df) + np.log(df) / 2) / df
    is_far = log_x < LOG_NEGLIGIBLE
    near = -special.stdtrit(df, np.where(is_far, 0.25, smaller))
    return np.where(below < above, -1, 1) * np.where(is_far, np.sqrt(df) * np.exp(-log_x / 2), near)


@np.errstate(all="ignore")
def gamma_log_tail(shape: Array, log_x: Array, *, upper: bool) -> Array:
    """The log probability below x, or above it, of a gamma distribution with a rate of 1."""
    shape, log_x = np.broadcast_arrays(shape, np.atleast_1d(log_x))
    x = np.exp(log_x)
    tail = gamma_tail(shape, x, upper=upper)
    logs, certain = np.log(tail), tail > NEARLY_CERTAIN
    logs[certain] = np.log1p(-gamma_tail(shape[certain], x[certain], upper=not upper))
    tiny = log_x < LOG_NEGLIGIBLE
    far = (tail < UNDERFLOWING) & ~tiny & np.isfinite(x)
    if far.any():
        logs[far] = _gamma_log_far_tail(shape[far], x[far], upper=upper)
    lower = shape[tiny] * log_x[tiny] - special.gammaln(shape[tiny] + 1)
    logs[tiny] = log_complement(lower) if upper else lower
    return logs


def _gamma_log_far_tail(a: Array, x: Array, *, upper: bool) -> Array:
    """x**a exp(-x) / gamma(a), over the continued fraction of that tail (DLMF 8.9)."""
    rest = np.zeros(len(x))
    for k in range(FAR_TERMS, 0, -1):
        top, bottom = (k * (a - k), x - a + 2 * k + 1) if upper else (k * x, a - x + k)
        rest = top / (bottom + rest)
    fraction = x - a + 1 + rest if upper else a - x + rest
    log_peak = np.log(a) / 2 - LOG_ROOT_TWO_PI - stirling_error(a)
    return log_peak - half_deviance(a, x, a - x) - np.log(fraction)


@np.errstate(all="ignore")
def gamma_log_quantile(level: Tails, shape: Array) -> Array:
    """The log of a quantile of a gamma distribution with a rate of 1, which may underflow."""
    below, above, shape = np.broadcast_arrays(*level, shape)
    x, low = np.empty(shape.shape), below < above
    x[low] = special.gammaincinv(shape[low], below[low])
    x[~low] = special.gammainccinv(shape[~low], above[~low])
    of_power = (log_above((above, below)) + special.gammaln(shape + 1)) / shape
    return np.where(of_power < LOG_NEGLIGIBLE, of_power, np.log(x))


@np.errstate(all="ignore")
def inverse_gaussian_log_survival(y: Array, shape: Array) -> Array:
    """For a mean of 1. Each tail is exp(-a**2) / 2 times a sum or a difference of erfcx."""
    root = np.sqrt(shape / (2 * y))
    a, b = root * np.abs(y - 1), root * (y + 1)
    near, far = special.erfcx(a), special.erfcx(b)
    difference = np.where(a < FAR_ERFCX, near - far, 2 * root / (np.sqrt(np.pi) * (a * b + 1.5)))
    below = np.exp(-a * a) * (near + far) / 2
    return np.where(y > 1, np.log(difference / 2) - a * a, np.log1p(-below))
