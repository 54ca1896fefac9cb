"""Families for positive numbers.

Their statistics are of y over a typical value, ``constants[0]``, so that a change of units
changes no rounding. ``constants[1]`` is the floor on the standard deviation.
"""

import math

import numpy as np
from scipy import special, stats

from condens.arrays import Matrix, Vector
from condens.errors import check_positive
from condens.families import laws
from condens.families.base import Family, Law
from condens.families.registry import register
from condens.families.sample import Sample
from condens.families.scalar import (
    HALF_LOG_2PI,
    compilable,
    floored_variance,
    look_up,
    tabulate,
)
from condens.families.support import NON_NEGATIVE, POSITIVE


class Positive(Family):
    support = POSITIVE

    def constants(self, sample: Sample) -> Vector:
        """The scale, the floor on the standard deviation in its units, and its log."""
        scale = sample.centre or 1.0
        return np.array([scale, sample.least_sd / scale, math.log(scale)])


@compilable
def least_cv(least_sd: float, mean: float) -> float:
    """The floor on sd / mean.

    Below 1e-5 scipy's densities lose their accuracy. The upper limit is for values far smaller
    than the resolution, such as 1e-9 standing in for 0 among whole numbers.
    """
    return min(max(least_sd / mean, 1e-5), 0.3)


def _gamma_tables() -> tuple[Matrix, Matrix]:
    """shape * gap and the impurity's term in the shape, against log(gap).

    The gap is log(mean) - mean(log), which at the MLE equals log(shape) - digamma(shape).
    """
    a = np.geomspace(5e-4, 1e11, 6000)
    # Both differences cancel for a large shape, where Stirling's series is exact instead.
    gap = np.where(
        a < 100, np.log(a) - special.digamma(a), 1 / (2 * a) + 1 / (12 * a**2) - 1 / (120 * a**4)
    )
    stirling = HALF_LOG_2PI - np.log(a) / 2 + 1 / (12 * a) - 1 / (360 * a**3)
    term = np.where(a < 100, special.gammaln(a) - a * np.log(a) + a, stirling)
    return tabulate(np.log(gap), a * gap), tabulate(np.log(gap), term)


_SHAPE_TIMES_GAP, _SHAPE_TERM = _gamma_tables()


@register
class Gamma(Positive):
    """Density proportional to y**(shape - 1) * exp(-rate * y), as R's dgamma."""

    name = "gamma"
    parameters = ("shape", "rate")
    like_mean = "rate"

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        scaled = y / constants[0]
        return np.column_stack([scaled, np.log(scaled)])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        gap = max(math.log(means[0]) - means[1], 0.0)
        floored = max(gap, least_cv(constants[1], means[0]) ** 2 / 2)
        at = math.log(floored)
        out[0] = look_up(_SHAPE_TIMES_GAP, at) / floored
        out[1] = out[0] / (means[0] * constants[0])
        return constants[2] + means[1] + out[0] * gap + look_up(_SHAPE_TERM, at)

    def distribution(self, shape: Vector, rate: Vector) -> Law:
        return stats.gamma(shape, scale=1 / rate)


@register
class Lognormal(Positive):
    """A normal distribution of log y, as R's dlnorm."""

    name = "lognormal"
    aliases = ("lnorm",)
    parameters = ("meanlog", "sdlog")
    like_mean = "meanlog"

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        logs = np.log(y / constants[0])
        return np.column_stack([logs, logs**2])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        spread = max(means[1] - means[0] ** 2, 0.0)
        variance = floored_variance(spread, means[1], min(constants[1] * math.exp(-means[0]), 0.3))
        out[0] = constants[2] + means[0]
        out[1] = math.sqrt(variance)
        return out[0] + HALF_LOG_2PI + 0.5 * (math.log(variance) + spread / variance)

    def distribution(self, meanlog: Vector, sdlog: Vector) -> Law:
        return stats.lognorm(sdlog, scale=np.exp(meanlog))


@register
class Exponential(Positive):
    """Density rate * exp(-rate * y), as R's dexp."""

    name = "exponential"
    aliases = ("exp",)
    parameters = ("rate",)
    like_mean = "rate"
    support = NON_NEGATIVE

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        return (y / constants[0])[:, None]

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        mean = means[0] or constants[1]
        out[0] = 1 / (mean * constants[0])
        return constants[2] + math.log(mean) + means[0] / mean

    def distribution(self, rate: Vector) -> Law:
        return stats.expon(scale=1 / rate)


@register
class InverseGaussian(Positive):
    """The inverse Gaussian with variance mean**3 / shape, as statmod's dinvgauss."""

    name = "inverse_gaussian"
    aliases = ("invgauss", "wald")
    parameters = ("mean", "shape")
    like_mean = "mean"

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        scaled = y / constants[0]
        return np.column_stack([scaled, 1 / scaled, np.log(scaled)])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        spread = max(means[1] - 1 / means[0], 0.0)
        dispersion = max(spread, least_cv(constants[1], means[0]) ** 2 / means[0])
        out[0] = means[0] * constants[0]
        out[1] = constants[0] / dispersion
        varying = 3 * means[2] + math.log(dispersion) + spread / dispersion
        return constants[2] + HALF_LOG_2PI + varying / 2

    def distribution(self, mean: Vector, shape: Vector) -> Law:
        return laws.inverse_gaussian(mean / shape, scale=shape)


@register
class Rayleigh(Positive):
    """Density y * exp(-y**2 / (2 * scale**2)) / scale**2, as VGAM's drayleigh."""

    name = "rayleigh"
    parameters = ("scale",)
    like_mean = "scale"

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        scaled = y / constants[0]
        return np.column_stack([scaled**2 / 2, np.log(scaled)])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        out[0] = constants[0] * math.sqrt(means[0])
        return constants[2] + math.log(means[0]) - means[1] + 1

    def distribution(self, scale: Vector) -> Law:
        return stats.rayleigh(scale=scale)


@register
class Pareto(Positive):
    """Density shape * scale**shape / y**(shape + 1) from `scale` up, as VGAM's dpareto."""

    name = "pareto"
    parameters = ("shape", "scale")
    maxima = 1

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        return np.column_stack([np.log(y / constants[0]), -y])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        least = -means[1] / constants[0]
        excess = max(means[0] - math.log(least), 0.0)
        out[0] = 1 / max(excess, least_cv(constants[1], least))
        out[1] = -means[1]
        return constants[2] + means[0] - math.log(out[0]) + out[0] * excess

    def distribution(self, shape: Vector, scale: Vector) -> Law:
        return laws.pareto(shape, scale=scale)

    def on_boundary(self, parameters: Matrix) -> bool:
        return True

    def standard_errors(self, parameters: Matrix, n: Vector) -> Matrix:
        shape, scale = parameters.T
        return np.column_stack([shape / np.sqrt(n), scale / (n * shape)])

    @classmethod
    def automatic(cls) -> None:
        return None


@register
class Weibull(Positive):
    """The Weibull distribution, as R's dweibull, with one shape for all leaves.

    Parameters
    ----------
    shape
        The shape, if it is known. By default it is estimated.
    """

    name = "weibull"
    parameters = ("shape", "scale")
    like_mean = "scale"
    fixed = ("shape",)

    def __init__(self, shape: float | None = None) -> None:
        if shape is not None:
            check_positive("shape", shape)
        self.shape = None if shape is None else float(shape)

    def constants(self, sample: Sample) -> Vector:
        return np.append(super().constants(sample), self.shape or 1.0)

    def shared_range(self, sample: Sample) -> tuple[float, float] | None:
        if self.shape:
            return None
        # A larger shape would overflow y**shape, or be narrower than the resolution.
        reach = np.abs(np.log(sample.distinct[[0, -1]] / sample.centre)).max()
        return 0.01, 1 / max(reach / 600, least_cv(sample.least_sd, sample.centre))

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        logs = np.log(y / constants[0])
        return np.column_stack([np.exp(constants[3] * logs), logs])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        shape, log_mean = constants[3], math.log(means[0])
        out[0] = shape
        out[1] = constants[0] * math.exp(log_mean / shape)
        return constants[2] + log_mean - math.log(shape) - (shape - 1) * means[1] + 1

    def distribution(self, shape: Vector, scale: Vector) -> Law:
        return stats.weibull_min(shape, scale=scale)
