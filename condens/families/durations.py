"""Families for durations, whose log has a location and a scale."""

from types import MappingProxyType

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from condens.arrays import Array, Vector
from condens.distributions.tails import LOG_ROOT_TWO_PI, Tails, normal_score
from condens.families.closed_form import (
    NORMAL_INTERQUARTILE_RANGE,
    ClosedForm,
    centre_and_spread,
    known,
)
from condens.families.large_shapes import LARGE_SHAPE, half_deviance, stirling_error
from condens.families.log_tails import (
    gamma_log_quantile,
    gamma_log_tail,
    log_above,
    log_positive,
)
from condens.families.registry import register
from condens.families.support import POSITIVE

# Within the first of 0, Q leaves too few digits in the gamma variate, and the tail is a shifted
# normal's to ten digits. The second stands in for a Q of 0, which it equals to rounding.
NEARLY_LOGNORMAL, LEAST_Q = 1e-6, 1e-30
# (exp(a) - 1 - a) / a**2 as a series, and the |a| below which that is exact to rounding.
REMAINDER_TERMS, REMAINDER_UP_TO = (1 / 2, 1 / 6, 1 / 24, 1 / 120, 1 / 720), 1e-3
# Below this angle, tan(angle) / angle - 1 cancels, and two terms of its series have more digits.
SMALL_ANGLE = 1e-3


@register
class LogLogistic(ClosedForm):
    """P(Y > y) = 1 / (1 + (y / scale)**shape), as flexsurv's dllogis.

    With shape <= 2 the variance is infinite, and with shape <= 1 the mean.

    See Also
    --------
    Lognormal : A similar shape with lighter tails.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.LogLogistic().mle([0.5, 1.0, 1.5, 3.0, 9.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'shape': 1.71, 'scale': 1.72}
    """

    name = "log_logistic"
    aliases = ("llogis", "fisk")
    parameters = ("shape", "scale")
    links = ("log", "log")
    like_mean = "scale"
    support = POSITIVE

    def start(self, y: Vector) -> Vector:
        centre, spread = centre_and_spread(np.log(y))
        return np.array([2 * np.log(3) / (spread * NORMAL_INTERQUARTILE_RANGE), np.exp(centre)])

    def log_density(self, y: Array, shape: Array, scale: Array) -> Array:
        distance = np.abs(shape * np.log(y / scale))
        return np.log(shape / y) - distance - 2 * np.log1p(np.exp(-distance))

    def log_survival(self, y: Array, shape: Array, scale: Array) -> Array:
        log_odds = shape * log_positive(y / scale)
        return -np.maximum(log_odds, 0) - np.log1p(np.exp(-np.abs(log_odds)))

    def quantile(self, level: Tails, shape: Array, scale: Array) -> Array:
        return scale * np.exp((log_above(level[::-1]) - log_above(level)) / shape)

    def moments(self, shape: Array, scale: Array) -> tuple[Array, Array]:
        angle = np.pi / shape
        mean = scale * angle / np.sin(angle)
        series = angle**2 / 3 + 2 * angle**4 / 15
        squared_cv = np.where(angle < SMALL_ANGLE, series, np.tan(angle) / angle - 1)
        return np.where(shape > 1, mean, np.inf), np.where(shape > 2, mean**2 * squared_cv, np.inf)


@register
class GeneralizedGamma(ClosedForm):
    """Prentice's generalized gamma, as flexsurv's dgengamma.

    With w = (log y - mu) / sigma, exp(Q w) / Q**2 has a gamma distribution of shape 1 / Q**2.
    Q = 0 is the lognormal, Q = 1 the Weibull, and Q = sigma the gamma. All leaves share `Q`.
    With Q * sigma <= -1/2 the variance is infinite, and with Q * sigma <= -1 the mean.

    Parameters
    ----------
    Q : float, optional
        The shape, if it is known. By default it is estimated, between -5 and 5.

    See Also
    --------
    Gamma, Lognormal, Weibull : Its special cases.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.GeneralizedGamma(Q=1).mle([0.5, 1.0, 1.5, 3.0, 9.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'mu': 1.11, 'sigma': 0.97, 'Q': 1.0}
    """

    name = "generalized_gamma"
    aliases = ("gengamma", "generalised_gamma")
    parameters = ("mu", "sigma", "Q")
    links = ("identity", "log", "identity")
    like_mean = "mu"
    support = POSITIVE
    fixed = ("Q",)
    # Beyond these, log y is all but an exponential with a sharp end, which Q would chase for ever.
    ranges = MappingProxyType({"Q": (-5.0, 5.0)})

    def __init__(self, Q: float | None = None) -> None:
        self.Q = known("Q", Q)

    def start(self, y: Vector) -> Vector:
        logs, q = np.log(y), self.Q or 0.0
        centre, spread = centre_and_spread(logs)
        # On its short side the log density falls as exp(Q w), so no value starts far out there.
        return np.array([centre, max(spread, np.max(q * (logs - centre)) / 3), q])

    @np.errstate(all="ignore")
    def log_density(self, y: Array, mu: Array, sigma: Array, q: Array) -> Array:
        logs, q = np.log(y), _nonzero(q)
        log_peak = -stirling_error(q**-2.0) - LOG_ROOT_TWO_PI
        return log_peak - np.log(sigma) - logs - _exponent((logs - mu) / sigma, q)

    @np.errstate(all="ignore")
    def log_survival(self, y: Array, mu: Array, sigma: Array, q: Array) -> Array:
        w, q = np.broadcast_arrays((log_positive(y) - mu) / sigma, q)
        logs, near = np.empty(w.shape), np.abs(q) < NEARLY_LOGNORMAL
        for upper, rows in ((True, ~near & (q > 0)), (False, ~near & ~(q > 0))):
            shape = q[rows] ** -2.0
            logs[rows] = gamma_log_tail(shape, np.log(shape) + q[rows] * w[rows], upper=upper)
        w, q = w[near], _nonzero(q[near])
        score = np.where(np.isinf(w), w, np.sign(w) * np.sqrt(2 * _exponent(w, q)))
        logs[near] = special.log_ndtr(-score - q / 3)
        return logs

    def quantile(self, level: Tails, mu: Array, sigma: Array, q: Array) -> Array:
        (below, above), q = level, _nonzero(q)
        shape = np.minimum(q**-2.0, LARGE_SHAPE)
        own = np.where(q > 0, below, above), np.where(q > 0, above, below)
        w = (gamma_log_quantile(own, shape) - np.log(shape)) / q
        w = np.where(shape < LARGE_SHAPE, w, _nearly_normal_quantile(normal_score(*level), q))
        return np.exp(mu + sigma * w)

    def moments(self, mu: Array, sigma: Array, q: Array) -> tuple[Array, Array]:
        first, second = (_log_moment(order * sigma, _nonzero(q)) for order in (1, 2))
        mean = np.exp(mu + first)
        return mean, np.where(np.isinf(second), np.inf, mean**2 * np.expm1(second - 2 * first))


def _nonzero(q: Array) -> Array:
    return np.where(np.abs(q) < LEAST_Q, LEAST_Q, q)


def _exponent(w: Array, q: Array) -> Array:
    """(exp(q w) - 1 - q w) / q**2, by which the log density of w falls short of its peak."""
    a = np.asarray(q * w)
    out, small = np.asarray(np.expm1(a) - a), np.abs(a) < REMAINDER_UP_TO
    out[small] = a[small] ** 2 * polyval(a[small], REMAINDER_TERMS)
    return out / q**2


def _nearly_normal_quantile(z: Array, q: Array) -> Array:
    """The w at the normal score z, for a small q, by Temme's (1992) inversion."""
    root = z + q * polyval(q * z, (-1 / 3, 1 / 36, 1 / 1620, -7 / 6480)) - 7 * q**3 / 405
    w = root * polyval(q * root, (1, -1 / 6, 1 / 36, -1 / 270, 1 / 4320, 1 / 17010))
    return np.where(np.isinf(z), z, w)


def _log_moment(t: Array, q: Array) -> Array:
    """log E exp(t w), a ratio of gamma functions, in Stirling's form so that nothing cancels."""
    shape, b = q**-2.0, t * q
    errors = stirling_error(shape * (1 + b)) - stirling_error(shape)
    logs = shape * half_deviance(1 + b, np.ones(()), b) - np.log1p(b) / 2 + errors
    return np.where(b > -1, logs, np.inf)
