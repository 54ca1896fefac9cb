"""Families for any real number, with a location, a scale and shapes that all leaves share."""

from types import MappingProxyType

import numpy as np
from scipy import special

from condens.arrays import Array, Vector
from condens.distributions.tails import LOG_ROOT_TWO_PI, Tails, normal_score
from condens.families.closed_form import (
    NORMAL_INTERQUARTILE_RANGE,
    ClosedForm,
    centre_and_spread,
    known,
)
from condens.families.log_tails import t_log_density, t_log_survival, t_quantile
from condens.families.registry import register

# Below the first, a few tied values make the likelihood unbounded. At the second, a t is a normal
# to within 1e-5 in its mean log density.
DF_RANGE = (0.3, 1e5)
# Heavy enough that an outlier does not throw the first steps of a search.
FIRST_DF = 5.0
# A search for the sinh-arcsinh's tail weight starts from the likeliest of these.
FIRST_TAUS = (1.0, 0.7, 0.5, 0.3, 0.2, 0.1)


@register
class StudentT(ClosedForm):
    """(y - mu) / sigma has Student's t distribution, as gamlss's dTF, whose nu is `df`.

    All leaves share `df`. With df <= 2 the variance is infinite. With df <= 1 there is no mean,
    and it is reported as infinite.

    Parameters
    ----------
    df : float, optional
        The degrees of freedom, if they are known. By default they are estimated.

    See Also
    --------
    SinhArcsinh : For skewness as well as heavy tails.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.StudentT(df=4).mle([-1.2, 0.3, 0.8, 1.1, 4.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'mu': 0.75, 'sigma': 1.32, 'df': 4.0}
    """

    name = "student_t"
    aliases = ("t", "student", "tf")
    parameters = ("mu", "sigma", "df")
    links = ("identity", "log", "log")
    like_mean = "mu"
    fixed = ("df",)
    ranges = MappingProxyType({"df": DF_RANGE})

    def __init__(self, df: float | None = None) -> None:
        self.df = known("df", df, low=0)

    def start(self, y: Vector) -> Vector:
        return np.array([*centre_and_spread(y), self.df or FIRST_DF])

    def log_density(self, y: Array, mu: Array, sigma: Array, df: Array) -> Array:
        return t_log_density((y - mu) / sigma, df) - np.log(sigma)

    def log_survival(self, y: Array, mu: Array, sigma: Array, df: Array) -> Array:
        return t_log_survival((y - mu) / sigma, df)

    def quantile(self, level: Tails, mu: Array, sigma: Array, df: Array) -> Array:
        return mu + sigma * t_quantile(level, df)

    def draws(
        self, rng: np.random.Generator, size: tuple[int, int], mu: Array, sigma: Array, df: Array
    ) -> Array:
        return mu + sigma * rng.standard_t(df, size)

    def moments(self, mu: Array, sigma: Array, df: Array) -> tuple[Array, Array]:
        return np.where(df > 1, mu, np.inf), np.where(df > 2, sigma**2 * df / (df - 2), np.inf)


@register
class SinhArcsinh(ClosedForm):
    """sinh(tau * arcsinh((y - mu) / sigma) - nu) is standard normal, as gamlss's dSHASHo.

    All leaves share `nu` and `tau`.

    Parameters
    ----------
    nu : float, optional
        The skewness, if it is known: above 0, the longer tail is the upper one.
    tau : float, optional
        The tail weight, if it is known: below 1, the tails are heavier than a normal's.

    See Also
    --------
    StudentT : For heavy tails with no skewness.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.SinhArcsinh(nu=0.5, tau=1).mle([-1.2, 0.3, 0.8, 1.1, 4.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'mu': -0.01, 'sigma': 1.5, 'nu': 0.5, 'tau': 1.0}
    """

    name = "sinh_arcsinh"
    aliases = ("shasho",)
    parameters = ("mu", "sigma", "nu", "tau")
    links = ("identity", "log", "identity", "log")
    like_mean = "mu"
    fixed = ("nu", "tau")
    # Beyond these the shape hardly changes, while sigma runs to 0 or to infinity.
    ranges = MappingProxyType({"nu": (-4.0, 4.0), "tau": (0.05, 10.0)})

    def __init__(self, nu: float | None = None, tau: float | None = None) -> None:
        self.nu, self.tau = known("nu", nu), known("tau", tau, low=0)

    def start(self, y: Vector) -> Vector:
        (centre, spread), nu, starts = centre_and_spread(y), self.nu or 0.0, []
        for tau in FIRST_TAUS if self.tau is None else [self.tau]:
            low, median, high = self.quantile(_QUARTILES, *np.array([0, 1, nu, tau]))
            sigma = spread * NORMAL_INTERQUARTILE_RANGE / (high - low)
            starts.append(np.array([centre - sigma * median, sigma, nu, tau]))
        return self.likeliest(y, starts)

    @np.errstate(all="ignore")
    def log_density(self, y: Array, mu: Array, sigma: Array, nu: Array, tau: Array) -> Array:
        z = (y - mu) / sigma
        square = np.sinh(tau * np.arcsinh(z) - nu) ** 2
        slope = tau / sigma * np.sqrt(1 + square) / np.hypot(1, z)
        return np.where(np.isinf(square), -np.inf, np.log(slope) - square / 2 - LOG_ROOT_TWO_PI)

    @np.errstate(all="ignore")
    def log_survival(self, y: Array, mu: Array, sigma: Array, nu: Array, tau: Array) -> Array:
        return special.log_ndtr(np.sinh(nu - tau * np.arcsinh((y - mu) / sigma)))

    def quantile(self, level: Tails, mu: Array, sigma: Array, nu: Array, tau: Array) -> Array:
        return mu + sigma * np.sinh((np.arcsinh(normal_score(*level)) + nu) / tau)

    def moments(self, mu: Array, sigma: Array, nu: Array, tau: Array) -> tuple[Array, Array]:
        mean = np.where(nu == 0, 0, np.sinh(nu / tau) * _mean_cosh(1 / tau))
        square = (np.cosh(2 * nu / tau) * _mean_cosh(2 / tau) - 1) / 2
        return mu + sigma * mean, sigma**2 * np.where(np.isinf(square), np.inf, square - mean**2)


_QUARTILES = np.array([0.25, 0.5, 0.75]), np.array([0.75, 0.5, 0.25])


def _mean_cosh(q: Array) -> Array:
    """E cosh(q arcsinh(Z)) for a standard normal Z (Jones and Pewsey, 2009)."""
    return (special.kve((q + 1) / 2, 0.25) + special.kve((q - 1) / 2, 0.25)) / np.sqrt(8 * np.pi)
