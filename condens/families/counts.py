"""Families for counts and for yes or no."""

import math

import numpy as np
from scipy import special, stats

from condens.arrays import Matrix, Vector
from condens.errors import check_positive
from condens.families.base import Family, Law
from condens.families.registry import register
from condens.families.sample import Sample
from condens.families.scalar import xlogx
from condens.families.support import BINARY, COUNTS


@register
class Poisson(Family):
    """Counts with mean and variance lambda * exposure, as R's dpois."""

    name = "poisson"
    aliases = ("pois",)
    parameters = ("lambda",)
    like_mean = "lambda"
    support = COUNTS
    takes_exposure = True

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        return np.column_stack([y, exposure, special.gammaln(y + 1) - y * np.log(exposure)])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        out[0] = means[0] / means[1]
        return means[0] - means[1] * xlogx(out[0]) + means[2]

    def distribution(self, rate: Vector) -> Law:
        return stats.poisson(rate)

    def on_boundary(self, parameters: Matrix) -> Vector:
        return parameters[:, 0] == 0


@register
class NegativeBinomial(Family):
    """Counts with variance mu + mu**2 / size, as R's dnbinom, with one size for all leaves.

    An exposure multiplies both `mu` and `size`, as adding up independent periods does. R's glm.nb
    multiplies `mu` alone.

    Parameters
    ----------
    size
        The size, if it is known. By default it is estimated.
    """

    name = "negative_binomial"
    aliases = ("nbinom", "negbin", "nb")
    parameters = ("size", "mu")
    like_mean = "mu"
    fixed = ("size",)
    support = COUNTS
    takes_exposure = True

    def __init__(self, size: float | None = None) -> None:
        if size is not None:
            check_positive("size", size)
        self.size = None if size is None else float(size)

    def constants(self, sample: Sample) -> Vector:
        return np.array([self.size or 1.0])

    def shared_range(self, sample: Sample) -> tuple[float, float] | None:
        # At the top it is a Poisson in all but name, and scipy's probabilities are still accurate.
        typical = float(np.average(sample.exposure, weights=sample.weights))
        top = np.clip(1e3 * np.average(sample.y, weights=sample.weights), 1e6, 1e11)
        return None if self.size else (1e-4 / typical, top / typical)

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

    def distribution(self, size: Vector, mu: Vector) -> Law:
        return stats.nbinom(size, size / (size + mu))

    def on_boundary(self, parameters: Matrix) -> Vector:
        return parameters[:, 1] == 0


@register
class Geometric(Family):
    """Failures before the first success, as R's dgeom."""

    name = "geometric"
    aliases = ("geom",)
    parameters = ("prob",)
    like_mean = "prob"
    support = COUNTS

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        return y[:, None]

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        out[0] = 1 / (1 + means[0])
        return math.log1p(means[0]) + means[0] * math.log1p(1 / means[0]) if means[0] else 0.0

    def distribution(self, prob: Vector) -> Law:
        return stats.nbinom(1, prob)

    def on_boundary(self, parameters: Matrix) -> Vector:
        return parameters[:, 0] == 1


@register
class Bernoulli(Family):
    """1, or a factor's second level, with probability `prob`."""

    name = "bernoulli"
    aliases = ("binomial",)
    parameters = ("prob",)
    like_mean = "prob"
    support = BINARY

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        # Counting both outcomes keeps a pure leaf's probability exactly 0 or 1.
        return np.column_stack([y, 1 - y])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        out[0] = means[0] / (means[0] + means[1])
        return -xlogx(out[0]) - xlogx(1 - out[0])

    def distribution(self, prob: Vector) -> Law:
        return stats.bernoulli(prob)

    def on_boundary(self, parameters: Matrix) -> Vector:
        return (parameters[:, 0] == 0) | (parameters[:, 0] == 1)
