"""Families for counts and for yes or no."""

import math

import numpy as np
from scipy import special, stats

from condens.arrays import Matrix, Vector
from condens.distributions.parametric import ScipyFrozen
from condens.errors import check_positive
from condens.families import count_distributions, count_formulas
from condens.families.base import Family
from condens.families.registry import register
from condens.families.scalar import xlogx
from condens.families.support import BINARY, COUNTS
from condens.observations import Observations

# The negative binomial's size is sought from the first up to the second times the mean, with that
# upper end kept within LARGEST_SIZES.
LEAST_SIZE, POISSON_SIZE = 1e-4, 1e3
LARGEST_SIZES = 1e6, 1e11


@register
class Poisson(Family):
    """Counts with mean and variance lambda * exposure, as R's dpois.

    See Also
    --------
    NegativeBinomial : For counts whose variance exceeds their mean.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Poisson().mle([0, 0, 1, 3, 6])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'lambda': 2.0}
    """

    name = "poisson"
    aliases = ("pois",)
    parameters = ("lambda",)
    links = ("log",)
    like_mean = "lambda"
    support = COUNTS
    takes_exposure = True

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        return np.column_stack([y, exposure, special.gammaln(y + 1) - y * np.log(exposure)])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        out[0] = means[0] / means[1]
        return means[0] - means[1] * xlogx(out[0]) + means[2]

    def distribution(self, rate: Vector) -> ScipyFrozen:
        return count_distributions.poisson(rate)

    def log_density(self, y: Vector, rate: Vector) -> Vector:
        return count_formulas.poisson(y, rate)

    def on_boundary(self, parameters: Matrix) -> Vector:
        return parameters[:, 0] == 0


@register
class NegativeBinomial(Family):
    """Counts with variance mu + mu**2 / size, as R's dnbinom, with one size for all leaves.

    An exposure multiplies both `mu` and `size`, as adding up independent periods does. R's glm.nb
    multiplies `mu` alone.

    Parameters
    ----------
    size : float, optional
        The size, if it is known. By default it is estimated.

    See Also
    --------
    Poisson : For a variance that equals the mean.
    ZeroNegativeBinomial : For more zeros than this allows.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.NegativeBinomial().mle([0, 0, 1, 3, 6])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'size': 0.77, 'mu': 2.0}
    """

    name = "negative_binomial"
    aliases = ("nbinom", "negbin", "nb")
    parameters = ("size", "mu")
    links = ("log", "log")
    like_mean = "mu"
    fixed = ("size",)
    support = COUNTS
    takes_exposure = True

    def __init__(self, size: float | None = None) -> None:
        if size is not None:
            check_positive("size", size)
        self.size = None if size is None else float(size)

    def constants(self, sample: Observations) -> Vector:
        return np.array([self.size or 1.0])

    def shared_range(self, sample: Observations) -> tuple[float, float] | None:
        # At the top it is a Poisson in all but name, and the sums of statistics still hold digits.
        typical = float(np.average(sample.exposure, weights=sample.weights))
        top = np.clip(POISSON_SIZE * np.average(sample.y, weights=sample.weights), *LARGEST_SIZES)
        return None if self.size else (LEAST_SIZE / typical, top / typical)

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        size = constants[0] * exposure
        return np.column_stack([y, exposure, special.betaln(size, y + 1) + np.log(size + y)])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        size, mu = constants[0], means[0] / means[1]
        out[0] = size
        out[1] = mu
        if mu == 0:
            return 0.0
        return means[2] + means[1] * (size * math.log1p(mu / size) + mu * math.log1p(size / mu))

    def distribution(self, size: Vector, mu: Vector) -> ScipyFrozen:
        return count_distributions.negative_binomial(size, mu)

    def log_density(self, y: Vector, size: Vector, mu: Vector) -> Vector:
        return count_formulas.negative_binomial(y, size, mu)

    def on_boundary(self, parameters: Matrix) -> Vector:
        return parameters[:, 1] == 0


@register
class Geometric(Family):
    """Failures before the first success, as R's dgeom.

    See Also
    --------
    NegativeBinomial : The family of which this is the case of size 1.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Geometric().mle([0, 0, 1, 3, 6])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'prob': 0.33}
    """

    name = "geometric"
    aliases = ("geom",)
    parameters = ("prob",)
    links = ("logit",)
    like_mean = "prob"
    support = COUNTS

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        return y[:, None]

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        out[0] = 1 / (1 + means[0])
        if means[0] == 0:
            return 0.0
        return math.log1p(means[0]) + means[0] * math.log1p(1 / means[0])

    def distribution(self, prob: Vector) -> ScipyFrozen:
        return count_distributions.negative_binomial(1.0, (1 - prob) / prob)

    @np.errstate(divide="ignore")
    def log_density(self, y: Vector, prob: Vector) -> Vector:
        return np.log(prob) + special.xlog1py(y, -prob)

    def on_boundary(self, parameters: Matrix) -> Vector:
        return parameters[:, 0] == 1


@register
class Bernoulli(Family):
    """1, or a factor's second level, with probability `prob`.

    See Also
    --------
    Binomial : For rows that count several trials.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Bernoulli().mle([0, 0, 0, 1])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'prob': 0.25}
    """

    name = "bernoulli"
    parameters = ("prob",)
    links = ("logit",)
    like_mean = "prob"
    support = BINARY

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        # Counting both outcomes keeps a pure leaf's probability exactly 0 or 1.
        return np.column_stack([y, 1 - y])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        out[0] = means[0] / (means[0] + means[1])
        return -xlogx(out[0]) - xlogx(1 - out[0])

    def distribution(self, prob: Vector) -> ScipyFrozen:
        return stats.bernoulli(prob)

    @np.errstate(divide="ignore")
    def log_density(self, y: Vector, prob: Vector) -> Vector:
        return np.where(y == 1, np.log(prob), np.log1p(-prob))

    def on_boundary(self, parameters: Matrix) -> Vector:
        return (parameters[:, 0] == 0) | (parameters[:, 0] == 1)
