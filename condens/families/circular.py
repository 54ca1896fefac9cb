"""The von Mises family, for angles."""

import math

import numpy as np
from scipy import special

from condens.arrays import Matrix, Vector
from condens.distributions.parametric import ScipyFrozen
from condens.families import scipy_fixes
from condens.families.base import Family
from condens.families.registry import register
from condens.families.scalar import HALF_LOG_2PI, look_up, tabulate
from condens.families.support import ANGLES

# The floor on the standard deviation, in radians, lies between these.
LEAST_SD, HIGHEST_SD_FLOOR = 1e-5, 0.5


def _tables() -> tuple[Matrix, Matrix]:
    """log(kappa) and log(I0(kappa)) - kappa, against the logit of the mean resultant length."""
    kappa = np.geomspace(1e-10, 1e11, 8000)
    length = special.i1e(kappa) / special.i0e(kappa)
    series = 1 / (2 * kappa) + 1 / (8 * kappa**2) + 1 / (8 * kappa**3)
    logit = np.log(length / np.where(kappa < 1e4, 1 - length, series))
    return tabulate(logit, np.log(kappa), 4000), tabulate(logit, np.log(special.i0e(kappa)), 4000)


_LOG_KAPPA, _LOG_BESSEL = _tables()


@register
class VonMises(Family):
    """Angles in radians, with density proportional to exp(kappa * cos(y - mu)).

    See Also
    --------
    Gaussian : Its counterpart on the line.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.VonMises().mle([0.1, 0.4, 6.0, 6.2])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'mu': 0.03, 'kappa': 16.24}
    """

    name = "von_mises"
    parameters = ("mu", "kappa")
    links = ("identity", "log")
    like_mean = "mu"
    support = ANGLES

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        return np.column_stack([np.cos(y), np.sin(y)])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        length = min(max(math.hypot(means[0], means[1]), 1e-300), 1.0)
        least_sd = min(max(constants[1], LEAST_SD), HIGHEST_SD_FLOOR)
        at = math.log(length / max(1 - length, least_sd**2 / 2))
        out[0] = math.atan2(means[1], means[0])
        out[1] = math.exp(look_up(_LOG_KAPPA, at))
        return 2 * HALF_LOG_2PI + look_up(_LOG_BESSEL, at) + out[1] * (1 - length)

    def distribution(self, mu: Vector, kappa: Vector) -> ScipyFrozen:
        return scipy_fixes.von_mises(kappa, loc=mu)

    @classmethod
    def automatic(cls) -> None:
        return None
