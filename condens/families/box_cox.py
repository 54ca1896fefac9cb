"""The Box-Cox normal family of Cole and Green's LMS method."""

import math
from numbers import Real

import numpy as np
from scipy import special, stats

from condens.arrays import Array, Matrix, Vector
from condens.errors import InputError
from condens.families.base import Family, Law
from condens.families.positive import Positive
from condens.families.registry import register
from condens.families.sample import Sample
from condens.families.scalar import HALF_LOG_2PI, floored_variance, look_up, tabulate

# y > 0 truncates the normal this many standard deviations from its centre: 1 / (sigma * |nu|).
# Beyond FAR the truncated mass is below the rounding of 1; NEAR keeps the MLE finite.
NEAR, FAR = 0.25, 8.3


def _truncation_table() -> Matrix:
    """The truncation's distance, against mean / sd of the distance of a row from it."""
    distance = np.linspace(NEAR, FAR, 4000)
    mills = np.exp(-(distance**2) / 2 - HALF_LOG_2PI) / special.ndtr(distance)
    return tabulate((distance + mills) / np.sqrt(1 - mills * (distance + mills)), distance, 1000)


_DISTANCE = _truncation_table()


class _BoxCoxNormal(stats.rv_continuous):
    """The distribution of y / mu."""

    def _argcheck(self, sigma: Array, nu: Array) -> Array:
        return (sigma > 0) & np.isfinite(nu)

    @staticmethod
    def _limits(sigma: Array, nu: Array) -> tuple[Array, Array, Array]:
        """The normal mass cut off below and above, and the mass kept."""
        with np.errstate(divide="ignore"):
            cut = special.ndtr(-1 / (sigma * np.abs(nu)))
        return cut * (nu > 0), cut * (nu < 0), 1 - cut

    def _logpdf(self, y: Array, sigma: Array, nu: Array) -> Array:
        z = special.boxcox(y, nu) / sigma
        scale = np.log(sigma * self._limits(sigma, nu)[2]) + HALF_LOG_2PI
        return np.where(np.isfinite(z), special.xlogy(nu - 1, y) - z**2 / 2 - scale, -np.inf)

    def _pdf(self, y: Array, sigma: Array, nu: Array) -> Array:
        return np.exp(self._logpdf(y, sigma, nu))

    def _cdf(self, y: Array, sigma: Array, nu: Array) -> Array:
        below, _, kept = self._limits(sigma, nu)
        return (special.ndtr(special.boxcox(y, nu) / sigma) - below) / kept

    def _sf(self, y: Array, sigma: Array, nu: Array) -> Array:
        _, above, kept = self._limits(sigma, nu)
        return (special.ndtr(-special.boxcox(y, nu) / sigma) - above) / kept

    def _ppf(self, p: Array, sigma: Array, nu: Array) -> Array:
        below, _, kept = self._limits(sigma, nu)
        y = special.inv_boxcox(sigma * special.ndtri(below + p * kept), nu)
        return np.where(np.isnan(y), np.where(nu > 0, 0, np.inf), y)

    def _stats(self, sigma: Array, nu: Array) -> tuple[Array, Array, None, None]:
        """Moments by a tanh-sinh rule over sign(nu) * z, which starts at the truncation."""
        sigma, nu = sigma[..., None], np.where(nu == 0, 1e-12, nu)[..., None]
        distance = 1 / (sigma * np.abs(nu))
        t = np.linspace(-4.5, 4.5, 181)
        share = special.expit(np.pi * np.sinh(t))
        near = distance <= FAR
        reach = np.where(near | (nu > 0), np.minimum(distance, 10), 7.5)
        offset = (reach + 10 + 2 * sigma) * share
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            ratio = np.where(near, np.log(offset / distance), np.log1p((offset - reach) / distance))
            mass = np.cosh(t) * share * share[::-1] * np.exp(-((offset - reach) ** 2) / 2)
            mass /= mass.sum(-1, keepdims=True)
            y = np.where(mass > 1e-300, np.exp(np.maximum(ratio, -700) / nu), 0)
            mean = (mass * y).sum(-1)
            variance = (mass * (y - mean[..., None]) ** 2).sum(-1)
        # With nu < 0 the upper tail is a Pareto's, of index -nu.
        index = np.where(near & (nu < 0), -nu, np.inf)[..., 0]
        return np.where(index > 1, mean, np.inf), np.where(index > 2, variance, np.inf), None, None


_box_cox_normal = _BoxCoxNormal(a=0.0, name="box_cox")


@register
class BoxCox(Positive):
    """((y / mu)**nu - 1) / (nu * sigma) is normal, truncated to y > 0, as gamlss's dBCCG.

    All leaves share the power `nu`.

    Parameters
    ----------
    nu
        The power, if it is known. By default it is estimated, between -3 and 3.
    light_tail
        Keep the estimate at 0 or above, where the mean and the variance are always finite.
    """

    name = "box_cox"
    aliases = ("bccg", "lms")
    parameters = ("mu", "sigma", "nu")
    like_mean = "mu"
    fixed = ("nu",)

    def __init__(self, nu: float | None = None, light_tail: bool = False) -> None:
        if nu is not None and not (isinstance(nu, Real) and abs(nu) <= 10):
            raise InputError(f"nu must be a number between -10 and 10, not {nu!r}.")
        self.nu = None if nu is None else float(nu)
        self.light_tail = bool(light_tail)

    def constants(self, sample: Sample) -> Vector:
        return np.append(super().constants(sample), self.nu or 0.0)

    def shared_range(self, sample: Sample) -> tuple[float, float] | None:
        if self.nu is not None:
            return None
        # A stronger power would round the values at one end to the same number.
        reach = np.abs(np.log(sample.distinct[[0, -1]] / sample.centre)).max()
        limit = 12 / max(reach, 4)
        return 0.0 if self.light_tail else -limit, limit

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        z = special.boxcox(y / constants[0], constants[3])
        return np.column_stack([z, z**2, np.log(y / constants[0])])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        nu, centre = constants[3], means[0]
        spread = max(means[1] - centre**2, 0.0)
        power = max(1 + nu * centre, 1e-15)
        least_sd = power * min(constants[1] * math.exp(-means[2]), 0.3)
        variance = floored_variance(spread, means[1], least_sd)
        sd, log_kept = math.sqrt(variance), 0.0
        if power < FAR * sd * abs(nu):
            gap = power / abs(nu)
            distance = look_up(_DISTANCE, gap / sd)
            sd = (math.sqrt((distance**2 + 4) * gap**2 + 4 * variance) - distance * gap) / 2
            power = distance * sd * abs(nu)
            centre = (power - 1) / nu
            log_kept = math.log(math.erfc(-distance / math.sqrt(2)) / 2)
        out[0] = constants[0] * math.exp(math.log(power) / nu if abs(nu) > 1e-8 else centre)
        out[1] = sd / power
        out[2] = nu
        normal = HALF_LOG_2PI + math.log(sd) + (spread + (means[0] - centre) ** 2) / (2 * sd**2)
        return constants[2] + normal + log_kept - (nu - 1) * means[2]

    def distribution(self, mu: Vector, sigma: Vector, nu: Vector) -> Law:
        return _box_cox_normal(sigma, nu, scale=mu)

    @classmethod
    def automatic(cls) -> Family:
        return cls(light_tail=True)
