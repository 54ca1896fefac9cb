"""Families for any real number."""

import math

import numpy as np
from scipy import stats

from condens.arrays import Matrix, Vector
from condens.distributions.parametric import ScipyFrozen
from condens.errors import check_positive
from condens.families.base import Family
from condens.families.log_tails import normal_log_density, normal_log_survival
from condens.families.multivariate import MultivariateGaussian
from condens.families.registry import register
from condens.families.scalar import HALF_LOG_2PI, floored_variance
from condens.observations import Observations


@register
class Gaussian(Family):
    """The normal distribution, as R's dnorm.

    Parameters
    ----------
    sd : float, optional
        A standard deviation for every leaf. With one, the tree is a least-squares regression
        tree; without, each leaf estimates its own.

    See Also
    --------
    StudentT : For heavy tails.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Gaussian().mle([-1.2, 0.3, 0.8, 1.1, 4.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'mean': 1.0, 'sd': 1.7}
    """

    name = "gaussian"
    aliases = ("normal", "norm")
    parameters = ("mean", "sd")
    links = ("identity", "log")
    like_mean = "mean"

    def __init__(self, sd: float | None = None) -> None:
        if sd is not None:
            check_positive("sd", sd)
        self.sd = None if sd is None else float(sd)

    @property
    def fixed(self) -> tuple[str, ...]:
        return ("sd",) if self.sd else ()

    def constants(self, sample: Observations) -> Vector:
        return np.array([sample.centre, sample.least_sd, self.sd or 0.0])

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        centred = y - constants[0]
        return np.column_stack([centred, centred**2])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        spread = max(means[1] - means[0] ** 2, 0.0)
        variance = constants[2] ** 2 or floored_variance(spread, means[1], constants[1])
        out[0] = constants[0] + means[0]
        out[1] = math.sqrt(variance)
        return HALF_LOG_2PI + 0.5 * (math.log(variance) + spread / variance)

    def distribution(self, mean: Vector, sd: Vector) -> ScipyFrozen:
        return stats.norm(mean, sd)

    def log_density(self, y: Vector, mean: Vector, sd: Vector) -> Vector:
        return normal_log_density((y - mean) / sd) - np.log(sd)

    def log_survival(self, y: Vector, mean: Vector, sd: Vector) -> Vector:
        return normal_log_survival((y - mean) / sd)

    def for_sample(self, sample: Observations) -> Family:
        if sample.is_vector and self.sd is None:
            return MultivariateGaussian().for_sample(sample)
        return super().for_sample(sample)


@register
class Uniform(Family):
    """The uniform distribution between the extremes, as R's dunif.

    See Also
    --------
    Beta : For a response that is known to lie between 0 and 1.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Uniform().mle([-1.2, 0.3, 0.8, 1.1, 4.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'min': -1.2, 'max': 4.0}
    """

    name = "uniform"
    aliases = ("unif",)
    parameters = ("min", "max")
    maxima = 2

    def constants(self, sample: Observations) -> Vector:
        return np.array([sample.resolution])

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        return np.column_stack([-y, y])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        padding = max(constants[0] - (means[1] + means[0]), 0.0) / 2
        out[0] = -means[0] - padding
        out[1] = means[1] + padding
        return math.log(out[1] - out[0])

    def distribution(self, low: Vector, high: Vector) -> ScipyFrozen:
        return stats.uniform(low, high - low)

    def on_boundary(self, parameters: Matrix) -> bool:
        return True

    def standard_errors(self, parameters: Matrix, n: Vector) -> Matrix:
        """Those of the extreme order statistics."""
        error = np.ptp(parameters, axis=1) * np.sqrt(n / (n + 2)) / (n + 1)
        return np.column_stack([error, error])

    @classmethod
    def automatic(cls) -> None:
        return None
