"""The families of extreme value theory: for excesses over a threshold, and for maxima.

Both are written in the reduced variate log(1 + shape * z) / shape of the standardised response z.
It is a standard exponential for the first, and a standard Gumbel for the second.
"""

from types import MappingProxyType

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from condens.arrays import Array, Matrix, Vector
from condens.distributions.tails import Tails
from condens.families.closed_form import ClosedForm, centre_and_spread, known
from condens.families.log_tails import LOG_NEGLIGIBLE, log_above, log_complement
from condens.families.registry import register
from condens.families.support import Support

# Below -0.5 the MLE is irregular, and below -1 there is none (Smith, 1985). A very large shape
# makes the likelihood unbounded at the least value.
SHAPE_RANGE = (-0.5, 5.0)
# A search starts from the likeliest of these shapes, with the end of the support at least this many
# times as far away as the farthest value.
FIRST_SHAPES, CLEARANCE = (0.0, 0.25, 0.5, 1.0, 2.0), 1.2
# It also starts with no value more than this many scales below a GEV's location, where the log
# density falls exponentially.
DEEPEST_FIRST_VALUE = 3.0
# Within this of 0, a GEV's moments cancel, and come from the series of log gamma(1 - shape).
SMALL_SHAPE = 0.01
_ORDERS = np.arange(2, 12)


@np.errstate(all="ignore")
def _reduced(z: Array, shape: Array) -> Array:
    """The reduced variate, which is infinite beyond an end of the support."""
    return np.where(shape == 0, z, np.log1p(np.maximum(shape * z, -1)) / shape)


@np.errstate(all="ignore")
def _standardised(reduced: Array, shape: Array) -> Array:
    return np.where(shape == 0, reduced, np.expm1(shape * reduced) / shape)


def _first_shapes(given: float | None) -> Vector:
    return np.array(FIRST_SHAPES if given is None else [given])


@register
class GeneralizedPareto(ClosedForm):
    """P(Y > y) = (1 + shape * (y - threshold) / scale)**(-1 / shape), as evd's dgpd.

    All leaves share `shape`. From 1/2 on the variance is infinite, and from 1 on the mean.

    Parameters
    ----------
    shape : float, optional
        The shape, if it is known. By default it is estimated, between -0.5 and 5.
    threshold : float, default 0
        The value that every response exceeds, which is evd's loc.

    See Also
    --------
    GEV : For maxima, where this is for the excesses over a threshold.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.GeneralizedPareto(shape=0.25).mle([0.5, 1.0, 1.5, 3.0, 9.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'scale': 2.4, 'shape': 0.25}
    """

    name = "generalized_pareto"
    aliases = ("gpd", "genpareto", "generalised_pareto")
    parameters = ("scale", "shape")
    links = ("log", "identity")
    like_mean = "scale"
    fixed = ("shape",)
    ranges = MappingProxyType({"shape": SHAPE_RANGE})

    def __init__(self, shape: float | None = None, threshold: float = 0.0) -> None:
        self.shape = known("shape", shape, low=-1)
        self.threshold = known("threshold", threshold) or 0.0

    def options(self) -> dict[str, float | None]:
        return super().options() if self.threshold else {"shape": self.shape}

    @property
    def support(self) -> Support:
        # Values at the threshold itself would let the likelihood rise for ever as the scale falls.
        return Support(f"{{y}} > {self.threshold:.15g}", lambda y: y > self.threshold)

    def start(self, y: Vector) -> Vector:
        excess = y - self.threshold
        shapes = _first_shapes(self.shape)
        scales = np.median(excess) / _standardised(np.log(2), shapes)
        scales = np.maximum(scales, -CLEARANCE * shapes * excess.max())
        return self.likeliest(y, np.column_stack([scales, shapes]))

    @np.errstate(all="ignore")
    def log_density(self, y: Array, scale: Array, shape: Array) -> Array:
        reduced = _reduced((y - self.threshold) / scale, shape)
        inside = (y > self.threshold) & (reduced != np.inf)
        return np.where(inside, -np.log(scale) - (1 + shape) * reduced, -np.inf)

    def log_survival(self, y: Array, scale: Array, shape: Array) -> Array:
        return -_reduced(np.maximum(y - self.threshold, 0) / scale, shape)

    def quantile(self, level: Tails, scale: Array, shape: Array) -> Array:
        return self.threshold + scale * _standardised(-log_above(level), shape)

    def moments(self, scale: Array, shape: Array) -> tuple[Array, Array]:
        excess = scale / np.maximum(1 - shape, 0)
        return self.threshold + excess, excess**2 / np.maximum(1 - 2 * shape, 0)

    def on_boundary(self, parameters: Matrix) -> Array:
        return parameters[:, 1] < 0


@register
class GEV(ClosedForm):
    """P(Y <= y) = exp(-(1 + shape * (y - loc) / scale)**(-1 / shape)), as evd's dgev.

    All leaves share `shape`. From 1/2 on the variance is infinite, and from 1 on the mean.

    Parameters
    ----------
    shape : float, optional
        The shape, if it is known: 0 gives Gumbel's distribution. By default it is estimated,
        between -0.5 and 5. scipy's genextreme gives it the opposite sign.

    See Also
    --------
    GeneralizedPareto : For the excesses over a threshold, where this is for maxima.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.GEV(shape=0).mle([-1.2, 0.3, 0.8, 1.1, 4.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'loc': 0.21, 'scale': 1.36, 'shape': 0.0}
    """

    name = "gev"
    aliases = ("generalized_extreme_value", "generalised_extreme_value")
    parameters = ("loc", "scale", "shape")
    links = ("identity", "log", "identity")
    like_mean = "loc"
    fixed = ("shape",)
    ranges = MappingProxyType({"shape": SHAPE_RANGE})

    def __init__(self, shape: float | None = None) -> None:
        self.shape = known("shape", shape, low=-1)

    def start(self, y: Vector) -> Vector:
        # At these two quantiles the reduced variate is 0 and log 2.
        loc, higher = np.quantile(y, np.exp([-1, -0.5]))
        starts = []
        for shape in _first_shapes(self.shape):
            scale = (higher - loc) / _standardised(np.log(2), shape) or centre_and_spread(y)[1]
            clear = CLEARANCE * np.max(-shape * (y - loc)), (loc - y.min()) / DEEPEST_FIRST_VALUE
            starts.append(np.array([loc, max(scale, *clear), shape]))
        return self.likeliest(y, starts)

    @np.errstate(all="ignore")
    def log_density(self, y: Array, loc: Array, scale: Array, shape: Array) -> Array:
        reduced = _reduced((y - loc) / scale, shape)
        logs = -np.log(scale) - (1 + shape) * reduced - np.exp(-reduced)
        return np.where(np.isinf(reduced), -np.inf, logs)

    @np.errstate(all="ignore")
    def log_survival(self, y: Array, loc: Array, scale: Array, shape: Array) -> Array:
        reduced = _reduced((y - loc) / scale, shape)
        return np.where(-reduced < LOG_NEGLIGIBLE, -reduced, log_complement(-np.exp(-reduced)))

    def quantile(self, level: Tails, loc: Array, scale: Array, shape: Array) -> Array:
        return loc + scale * _standardised(-np.log(-log_above(level[::-1])), shape)

    def moments(self, loc: Array, scale: Array, shape: Array) -> tuple[Array, Array]:
        # With g(s) = log gamma(1 - s), these are g(s) / s and (g(2 s) - 2 g(s)) / s**2.
        is_small, terms = np.abs(shape) < SMALL_SHAPE, special.zeta(_ORDERS) / _ORDERS
        once, twice = special.gammaln(1 - shape), special.gammaln(1 - 2 * shape)
        first = np.where(is_small, np.euler_gamma + shape * polyval(shape, terms), once / shape)
        series = polyval(shape, terms * (2**_ORDERS - 2))
        second = np.where(is_small, series, (twice - 2 * once) / shape**2)
        mean = loc + scale * _standardised(first, shape)
        variance = (scale * np.exp(once)) ** 2 * _standardised(second, shape**2)
        return np.where(shape < 1, mean, np.inf), np.where(shape < 0.5, variance, np.inf)

    def on_boundary(self, parameters: Matrix) -> Array:
        return parameters[:, 2] != 0
