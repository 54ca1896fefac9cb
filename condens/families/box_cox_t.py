"""The Box-Cox t family of Rigby and Stasinopoulos (2006)."""

from functools import partial
from types import MappingProxyType

import numpy as np
from scipy import special

from condens.arrays import Array, Vector, blocks
from condens.distributions.tails import Tails
from condens.families.box_cox import WIDEST_NU
from condens.families.box_cox_tails import (
    SLIVER,
    Symmetric,
    box_cox_log_density,
    box_cox_log_survival,
    truncation_distance,
)
from condens.families.closed_form import ClosedForm, centre_and_spread, known
from condens.families.heavy_tailed import DF_RANGE, FIRST_DF
from condens.families.interpolation import interpolated
from condens.families.log_tails import (
    t_log_density,
    t_log_survival,
    t_quantile,
)
from condens.families.registry import register
from condens.families.support import POSITIVE

# Moments are sums over log(y / mu) = sigma * sinh(t) at these t, which reach the slowest of tails.
NODES = np.linspace(-20, 20, 641)
ROWS_AT_ONCE = 256
# For many rows, the log of a moment is interpolated between values of log sigma this far apart.
KNOT_SPACING = 0.005


@register
class BoxCoxT(ClosedForm):
    """((y / mu)**nu - 1) / (nu * sigma) has a t distribution, truncated to y > 0, as gamlss's dBCT.

    All leaves share `nu` and `tau`. The upper tail is a Pareto's, of index nu * tau if nu > 0 and
    otherwise -nu. The mean is infinite unless that is above 1, and the variance unless above 2.

    Parameters
    ----------
    nu : float, optional
        The power, if it is known. By default it is estimated, between -3 and 3.
    tau : float, optional
        The degrees of freedom, if they are known.

    See Also
    --------
    BoxCox : The same with normal tails.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.BoxCoxT(nu=0, tau=5).mle([0.5, 1.0, 1.5, 3.0, 9.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'mu': 1.7, 'sigma': 0.89, 'nu': 0.0, 'tau': 5.0}
    """

    name = "box_cox_t"
    aliases = ("bct",)
    parameters = ("mu", "sigma", "nu", "tau")
    links = ("log", "log", "identity", "log")
    like_mean = "mu"
    support = POSITIVE
    fixed = ("nu", "tau")
    ranges = MappingProxyType({"nu": (-WIDEST_NU, WIDEST_NU), "tau": DF_RANGE})

    def __init__(self, nu: float | None = None, tau: float | None = None) -> None:
        self.nu, self.tau = known("nu", nu), known("tau", tau, low=0)

    def start(self, y: Vector) -> Vector:
        centre, spread = centre_and_spread(np.log(y))
        return np.array([np.exp(centre), spread, self.nu or 0.0, self.tau or FIRST_DF])

    def log_density(self, y: Array, mu: Array, sigma: Array, nu: Array, tau: Array) -> Array:
        return box_cox_log_density(_student(tau), y, mu, sigma, nu)

    def log_survival(self, y: Array, mu: Array, sigma: Array, nu: Array, tau: Array) -> Array:
        return box_cox_log_survival(_student(tau), y, mu, sigma, nu)

    def quantile(self, level: Tails, mu: Array, sigma: Array, nu: Array, tau: Array) -> Array:
        distance = truncation_distance(sigma, nu)
        lost = special.stdtr(tau, -distance)
        below, above = (each * (1 - lost) for each in level)
        z = t_quantile((below + lost * (nu > 0), above + lost * (nu < 0)), tau)
        ratio = np.where(nu == 0, np.exp(sigma * z), special.inv_boxcox(sigma * z, nu))
        mass = np.where(nu > 0, below, above)
        gap = mass / np.exp(t_log_density(distance, tau))
        gap = mass / np.exp(t_log_density(distance - gap / 2, tau))
        ratio = np.where(mass < SLIVER * lost, (gap / distance) ** (1 / nu), ratio)
        return mu * np.where(below == 0, 0, np.where(above == 0, np.inf, ratio))

    def moments(self, mu: Array, sigma: Array, nu: Array, tau: Array) -> tuple[Array, Array]:
        log_sigma, nu, tau = np.broadcast_arrays(np.log(np.atleast_1d(sigma)), nu, tau)
        tail_index, logs = np.where(nu > 0, nu * tau, -nu), np.full((2, len(nu)), np.inf)
        for order, found in enumerate(logs, 1):
            exists = tail_index > order
            for power, df in set(zip(nu[exists].tolist(), tau[exists].tolist(), strict=True)):
                rows = (nu == power) & (tau == df)
                moment = partial(_log_moment, nu=power, tau=df, order=order)
                found[rows] = interpolated(moment, log_sigma[rows], KNOT_SPACING)
        return mu * np.exp(logs[0]), mu**2 * np.exp(logs[1])

    @classmethod
    def automatic(cls) -> None:
        """A faint tail makes its mean infinite on data whose own is plainly finite."""
        return None


def _student(tau: Array) -> Symmetric:
    return Symmetric(partial(t_log_density, df=tau), partial(t_log_survival, df=tau))


def _log_distance_from_one(logs: Array) -> Array:
    """log |exp(logs) - 1|, where exp would overflow too."""
    return np.maximum(logs, 0) + np.log(-np.expm1(-np.abs(logs)))


def _log_moment(log_sigma: Vector, nu: float, tau: float, order: int) -> Vector:
    """The log of the mean of y / mu if the order is 1, and of its variance if it is 2."""
    found = np.empty(len(log_sigma))
    for block in blocks(len(found), ROWS_AT_ONCE):
        sigma = np.exp(log_sigma[block, None])
        logs = sigma * np.sinh(NODES)
        # The t variate itself would overflow.
        log_score = _log_distance_from_one(nu * logs) - np.log(sigma * abs(nu))
        log_t = -(tau + 1) / 2 * np.logaddexp(0, 2 * log_score - np.log(tau))
        log_mass = special.log_softmax(log_t + nu * logs + np.log(np.cosh(NODES)), axis=1)
        found[block] = log_mean = special.logsumexp(log_mass + logs, axis=1)
        if order == 2:
            log_squares = 2 * _log_distance_from_one(logs - log_mean[:, None])
            found[block] = 2 * log_mean + special.logsumexp(log_mass + log_squares, axis=1)
    return found
