"""The Box-Cox normal family of Cole and Green's LMS method."""

import math
from numbers import Real

import numpy as np
from scipy import special

from condens.arrays import Matrix, Vector
from condens.distributions.parametric import ScipyFrozen
from condens.errors import InputError
from condens.families.base import Family
from condens.families.box_cox_normal import FAR, NORMAL, box_cox_normal
from condens.families.box_cox_tails import box_cox_log_density, box_cox_log_survival
from condens.families.positive import Positive
from condens.families.registry import register
from condens.families.scalar import (
    HALF_LOG_2PI,
    HIGHEST_CV_FLOOR,
    floored_variance,
    look_up,
    tabulate,
)
from condens.observations import Observations

# The truncation is kept this many standard deviations from the centre, so that the MLE is finite.
NEAR = 0.25
# The mean of y**nu is kept above the first, and a nu within the second of 0 is a log.
LEAST_POWER, NEARLY_LOG = 1e-15, 1e-8
# nu is sought between minus and plus the first, or as far as log(y**nu) stays within the second.
WIDEST_NU, LARGEST_LOG_POWER = 3, 12


def _truncation_table() -> Matrix:
    """The truncation's distance, against mean / sd of the distance of a row from it."""
    distance = np.linspace(NEAR, FAR, 4000)
    mills = np.exp(-(distance**2) / 2 - HALF_LOG_2PI) / special.ndtr(distance)
    return tabulate((distance + mills) / np.sqrt(1 - mills * (distance + mills)), distance, 1000)


_DISTANCE = _truncation_table()


@register
class BoxCox(Positive):
    """((y / mu)**nu - 1) / (nu * sigma) is normal, truncated to y > 0, as gamlss's dBCCG.

    All leaves share the power `nu`.

    Parameters
    ----------
    nu : float, optional
        The power, if it is known. By default it is estimated, between -3 and 3.
    light_tail : bool, default False
        Keep the estimate at 0 or above, where the mean and the variance are always finite.

    See Also
    --------
    BoxCoxT : The same with heavier tails.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.BoxCox(nu=0).mle([0.5, 1.0, 1.5, 3.0, 9.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'mu': 1.83, 'sigma': 0.99, 'nu': 0.0}
    """

    name = "box_cox"
    aliases = ("bccg", "lms")
    parameters = ("mu", "sigma", "nu")
    links = ("log", "log", "identity")
    like_mean = "mu"
    fixed = ("nu",)

    def __init__(self, nu: float | None = None, light_tail: bool = False) -> None:
        if nu is not None and not (isinstance(nu, Real) and abs(nu) <= 10):
            raise InputError(f"nu must be a number between -10 and 10, not {nu!r}.")
        self.nu = None if nu is None else float(nu)
        self.light_tail = bool(light_tail)

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return {"nu": (0.0 if self.light_tail else -WIDEST_NU, WIDEST_NU)}

    def constants(self, sample: Observations) -> Vector:
        return np.append(super().constants(sample), self.nu or 0.0)

    def shared_range(self, sample: Observations) -> tuple[float, float] | None:
        if self.nu is not None:
            return None
        # A stronger power would round the values at one end to the same number.
        reach = np.abs(np.log(sample.distinct[[0, -1]] / sample.centre)).max()
        limit = LARGEST_LOG_POWER / max(reach, LARGEST_LOG_POWER / WIDEST_NU)
        return 0.0 if self.light_tail else -limit, limit

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        z = special.boxcox(y / constants[0], constants[3])
        return np.column_stack([z, z**2, np.log(y / constants[0])])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        nu, centre = constants[3], means[0]
        spread = max(means[1] - centre**2, 0.0)
        power = max(1 + nu * centre, LEAST_POWER)
        least_sd = power * min(constants[1] * math.exp(-means[2]), HIGHEST_CV_FLOOR)
        variance = floored_variance(spread, means[1], least_sd)
        sd, log_kept = math.sqrt(variance), 0.0
        if power < FAR * sd * abs(nu):
            # The truncation matters: match a truncated normal's mean and variance to the rows'.
            gap = power / abs(nu)
            distance = look_up(_DISTANCE, gap / sd)
            sd = (math.sqrt((distance**2 + 4) * gap**2 + 4 * variance) - distance * gap) / 2
            power = distance * sd * abs(nu)
            centre = (power - 1) / nu
            log_kept = math.log(math.erfc(-distance / math.sqrt(2)) / 2)
        out[0] = constants[0] * math.exp(math.log(power) / nu if abs(nu) > NEARLY_LOG else centre)
        out[1] = sd / power
        out[2] = nu
        normal = HALF_LOG_2PI + math.log(sd) + (spread + (means[0] - centre) ** 2) / (2 * sd**2)
        return constants[2] + normal + log_kept - (nu - 1) * means[2]

    def distribution(self, mu: Vector, sigma: Vector, nu: Vector) -> ScipyFrozen:
        return box_cox_normal(sigma, nu, scale=mu)

    def log_density(self, y: Vector, mu: Vector, sigma: Vector, nu: Vector) -> Vector:
        return box_cox_log_density(NORMAL, y, mu, sigma, nu)

    def log_survival(self, y: Vector, mu: Vector, sigma: Vector, nu: Vector) -> Vector:
        return box_cox_log_survival(NORMAL, y, mu, sigma, nu)

    @classmethod
    def automatic(cls) -> Family:
        return cls(light_tail=True)
