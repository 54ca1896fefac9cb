"""Families for positive numbers.

Their statistics are of y over a typical value, ``constants[0]``, so that a change of units
changes no rounding. ``constants[1]`` is the floor on the standard deviation in those units, and
``constants[2]`` the log of the typical value, which is the Jacobian in every log loss.
"""

import math

import numpy as np
from scipy import special, stats

from condens.arrays import Matrix, Vector
from condens.distributions.parametric import ScipyFrozen
from condens.errors import check_positive
from condens.families import scipy_fixes
from condens.families.base import Family
from condens.families.large_shapes import poisson_log_probability
from condens.families.log_tails import (
    gamma_log_tail,
    inverse_gaussian_log_survival,
    log_positive,
    normal_log_density,
    normal_log_survival,
)
from condens.families.registry import register
from condens.families.scalar import (
    HALF_LOG_2PI,
    HIGHEST_CV_FLOOR,
    compilable,
    floored_variance,
    least_cv,
    look_up,
    tabulate,
)
from condens.families.support import NON_NEGATIVE, POSITIVE
from condens.observations import Observations

# The search for Weibull's shape begins here, and ends where log(y**shape) would reach the second.
LEAST_WEIBULL_SHAPE, LARGEST_LOG_POWER = 0.01, 600


class Positive(Family):
    support = POSITIVE

    def constants(self, sample: Observations) -> Vector:
        """The scale, the floor on the standard deviation in its units, and its log."""
        scale = sample.centre or 1.0
        return np.array([scale, sample.least_sd / scale, math.log(scale)])


class ScaledByExposure(Positive):
    """A family whose rows are their exposure times a draw from one distribution.

    Its statistics are those of y / exposure. With an offset, log(exposure) follows as a third, for
    the Jacobian.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # A user's subclass may have its own statistics or fit, which know nothing of exposures.
        cls.takes_exposure = vars(cls).get("takes_exposure", False)

    def constants(self, sample: Observations) -> Vector:
        if sample.given_exposure is None:
            return super().constants(sample)
        scale = Observations.of(sample.y / sample.exposure).centre
        least_sd = sample.least_sd / np.median(sample.exposure)
        return np.array([scale, least_sd / scale, math.log(scale)])

    def row_statistics(self, sample: Observations, constants: Vector) -> Matrix:
        statistics = super().row_statistics(sample, constants)
        if sample.given_exposure is None:
            return statistics
        return np.column_stack([statistics, np.log(sample.exposure)])


@compilable
def _mean_log_exposure(means: Vector) -> float:
    return means[2] if len(means) > 2 else 0.0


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
class Gamma(ScaledByExposure):
    """Density proportional to y**(shape - 1) * exp(-rate * y), as R's dgamma.

    See Also
    --------
    Lognormal : For a heavier upper tail.
    ZeroGamma : For a response that may be 0.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Gamma().mle([0.5, 1.0, 1.5, 3.0, 9.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'shape': 1.14, 'rate': 0.38}
    """

    name = "gamma"
    parameters = ("shape", "rate")
    links = ("log", "log")
    like_mean = "rate"
    takes_exposure = True

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        scaled = y / exposure / constants[0]
        return np.column_stack([scaled, np.log(scaled)])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        mean, mean_log = means[0], means[1]
        gap = max(math.log(mean) - mean_log, 0.0)
        floored = max(gap, least_cv(constants[1], mean) ** 2 / 2)
        log_gap = math.log(floored)
        shape = look_up(_SHAPE_TIMES_GAP, log_gap) / floored
        out[0] = shape
        out[1] = shape / (mean * constants[0])
        loss = constants[2] + mean_log + shape * gap + look_up(_SHAPE_TERM, log_gap)
        return loss + _mean_log_exposure(means)

    def exposed(self, parameters: Matrix, exposure: Vector) -> Matrix:
        return np.column_stack([parameters[:, 0], parameters[:, 1] / exposure])

    def distribution(self, shape: Vector, rate: Vector) -> ScipyFrozen:
        return scipy_fixes.gamma(shape, scale=1 / rate)

    def log_density(self, y: Vector, shape: Vector, rate: Vector) -> Vector:
        return poisson_log_probability(shape - 1, rate * y) + np.log(rate)

    def log_survival(self, y: Vector, shape: Vector, rate: Vector) -> Vector:
        return gamma_log_tail(shape, log_positive(rate * y), upper=True)


@register
class Lognormal(ScaledByExposure):
    """A normal distribution of log y, as R's dlnorm.

    See Also
    --------
    Gamma : For a lighter upper tail.
    ZeroLognormal : For a response that may be 0.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Lognormal().mle([0.5, 1.0, 1.5, 3.0, 9.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'meanlog': 0.6, 'sdlog': 0.99}
    """

    name = "lognormal"
    aliases = ("lnorm",)
    parameters = ("meanlog", "sdlog")
    links = ("identity", "log")
    like_mean = "meanlog"
    takes_exposure = True

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        logs = np.log(y / exposure / constants[0])
        return np.column_stack([logs, logs**2])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        spread = max(means[1] - means[0] ** 2, 0.0)
        least_sd = min(constants[1] * math.exp(-means[0]), HIGHEST_CV_FLOOR)
        variance = floored_variance(spread, means[1], least_sd)
        out[0] = constants[2] + means[0]
        out[1] = math.sqrt(variance)
        loss = out[0] + HALF_LOG_2PI + 0.5 * (math.log(variance) + spread / variance)
        return loss + _mean_log_exposure(means)

    def exposed(self, parameters: Matrix, exposure: Vector) -> Matrix:
        return np.column_stack([parameters[:, 0] + np.log(exposure), parameters[:, 1]])

    def distribution(self, meanlog: Vector, sdlog: Vector) -> ScipyFrozen:
        return scipy_fixes.lognormal(sdlog, scale=np.exp(meanlog))

    def log_density(self, y: Vector, meanlog: Vector, sdlog: Vector) -> Vector:
        logs = np.log(y)
        return normal_log_density((logs - meanlog) / sdlog) - np.log(sdlog) - logs

    def log_survival(self, y: Vector, meanlog: Vector, sdlog: Vector) -> Vector:
        return normal_log_survival((log_positive(y) - meanlog) / sdlog)


@register
class Exponential(Positive):
    """Density rate * exp(-rate * y), as R's dexp.

    See Also
    --------
    Weibull : For a hazard that rises or falls.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Exponential().mle([0.5, 1.0, 1.5, 3.0, 9.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'rate': 0.33}
    """

    name = "exponential"
    aliases = ("exp",)
    parameters = ("rate",)
    links = ("log",)
    like_mean = "rate"
    support = NON_NEGATIVE

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        return (y / constants[0])[:, None]

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        mean = means[0] or constants[1]
        out[0] = 1 / (mean * constants[0])
        return constants[2] + math.log(mean) + means[0] / mean

    def distribution(self, rate: Vector) -> ScipyFrozen:
        return stats.expon(scale=1 / rate)

    def log_density(self, y: Vector, rate: Vector) -> Vector:
        return np.log(rate) - rate * y

    def log_survival(self, y: Vector, rate: Vector) -> Vector:
        return -rate * np.maximum(y, 0)


@register
class InverseGaussian(Positive):
    """The inverse Gaussian with variance mean**3 / shape, as statmod's dinvgauss.

    See Also
    --------
    Gamma : For a variance that grows as the square of the mean.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.InverseGaussian().mle([0.5, 1.0, 1.5, 3.0, 9.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'mean': 3.0, 'shape': 2.05}
    """

    name = "inverse_gaussian"
    aliases = ("invgauss", "wald")
    parameters = ("mean", "shape")
    links = ("log", "log")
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

    def distribution(self, mean: Vector, shape: Vector) -> ScipyFrozen:
        return scipy_fixes.inverse_gaussian(mean / shape, scale=shape)

    def log_density(self, y: Vector, mean: Vector, shape: Vector) -> Vector:
        root = np.sqrt(shape / y)
        return normal_log_density(root * (y / mean - 1)) + np.log(root) - np.log(y)

    def log_survival(self, y: Vector, mean: Vector, shape: Vector) -> Vector:
        return inverse_gaussian_log_survival(np.maximum(y, 0) / mean, shape / mean)


@register
class Rayleigh(Positive):
    """Density y * exp(-y**2 / (2 * scale**2)) / scale**2, as VGAM's drayleigh.

    See Also
    --------
    Weibull : The family of which this is the case of shape 2.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Rayleigh().mle([0.5, 1.0, 1.5, 3.0, 9.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'scale': 3.06}
    """

    name = "rayleigh"
    parameters = ("scale",)
    links = ("log",)
    like_mean = "scale"

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        scaled = y / constants[0]
        return np.column_stack([scaled**2 / 2, np.log(scaled)])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        out[0] = constants[0] * math.sqrt(means[0])
        return constants[2] + math.log(means[0]) - means[1] + 1

    def distribution(self, scale: Vector) -> ScipyFrozen:
        return stats.rayleigh(scale=scale)

    def log_density(self, y: Vector, scale: Vector) -> Vector:
        return np.log(y / scale) - np.log(scale) + self.log_survival(y, scale)

    def log_survival(self, y: Vector, scale: Vector) -> Vector:
        return -((np.maximum(y, 0) / scale) ** 2) / 2


@register
class Pareto(Positive):
    """Density shape * scale**shape / y**(shape + 1) from `scale` up, as VGAM's dpareto.

    See Also
    --------
    GeneralizedPareto : For a known threshold, and for censored rows.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Pareto().mle([0.5, 1.0, 1.5, 3.0, 9.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'shape': 0.77, 'scale': 0.5}
    """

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

    def distribution(self, shape: Vector, scale: Vector) -> ScipyFrozen:
        return scipy_fixes.pareto(shape, scale=scale)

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
    shape : float, optional
        The shape, if it is known. By default it is estimated.

    See Also
    --------
    GeneralizedGamma : A wider family that includes it.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Weibull().mle([0.5, 1.0, 1.5, 3.0, 9.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'shape': 1.03, 'scale': 3.04}
    """

    name = "weibull"
    parameters = ("shape", "scale")
    links = ("log", "log")
    like_mean = "scale"
    fixed = ("shape",)

    def __init__(self, shape: float | None = None) -> None:
        if shape is not None:
            check_positive("shape", shape)
        self.shape = None if shape is None else float(shape)

    def constants(self, sample: Observations) -> Vector:
        return np.append(super().constants(sample), self.shape or 1.0)

    def shared_range(self, sample: Observations) -> tuple[float, float] | None:
        if self.shape:
            return None
        # A larger shape would overflow y**shape, or be narrower than the resolution.
        reach = np.abs(np.log(sample.distinct[[0, -1]] / sample.centre)).max()
        return LEAST_WEIBULL_SHAPE, 1 / max(
            reach / LARGEST_LOG_POWER, least_cv(sample.least_sd, sample.centre)
        )

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        logs = np.log(y / constants[0])
        return np.column_stack([np.exp(constants[3] * logs), logs])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        shape, log_mean = constants[3], math.log(means[0])
        out[0] = shape
        out[1] = constants[0] * math.exp(log_mean / shape)
        return constants[2] + log_mean - math.log(shape) - (shape - 1) * means[1] + 1

    def distribution(self, shape: Vector, scale: Vector) -> ScipyFrozen:
        return scipy_fixes.weibull(shape, scale=scale)

    @np.errstate(all="ignore")
    def log_density(self, y: Vector, shape: Vector, scale: Vector) -> Vector:
        log_power = shape * np.log(y / scale)
        return np.log(shape / y) + log_power - np.exp(log_power)

    @np.errstate(all="ignore")
    def log_survival(self, y: Vector, shape: Vector, scale: Vector) -> Vector:
        return -((np.maximum(y, 0) / scale) ** shape)
