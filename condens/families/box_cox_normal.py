"""The Box-Cox normal distribution, which scipy lacks. `box_cox_tails` defines the terms."""

import numpy as np
from scipy import special, stats

from condens.arrays import Array
from condens.families.box_cox_tails import (
    Symmetric,
    box_cox_log_density,
    box_cox_log_survival,
    truncation_distance,
)
from condens.families.log_tails import normal_log_density, normal_log_survival
from condens.families.scalar import HALF_LOG_2PI

# Beyond this distance the truncated mass is below the rounding of 1.
FAR = 8.3
# Over a gap this narrow, times 1 + distance, the normal density is an exponential to ten digits.
NARROW_GAP = 1e-5

NORMAL = Symmetric(normal_log_density, normal_log_survival)


def _power_tail_moment(order: int, distance: Array, nu: Array) -> Array:
    """E(y**order) for nu < -order, in closed form: a quadrature misses a slowly falling tail.

    It is the integral over u > 0 of (u / distance)**(s - 1) phi(u - distance), where
    s = 1 + order / nu, over the mass kept. Expanding exp(u * distance) gives Kummer's functions.
    """
    s, x = 1 + order / nu, distance**2 / 2
    even = special.gamma(s / 2) * special.hyp1f1(s / 2, 0.5, x)
    odd = 2 * np.sqrt(x) * special.gamma((s + 1) / 2) * special.hyp1f1((s + 1) / 2, 1.5, x)
    factor = 2 ** (s / 2 - 1) * distance ** (1 - s) * np.exp(-x - HALF_LOG_2PI)
    return factor * (even + odd) / special.ndtr(distance)


class _BoxCoxNormal(stats.rv_continuous):
    """The distribution of y / mu."""

    def _argcheck(self, sigma: Array, nu: Array) -> Array:
        return (sigma > 0) & np.isfinite(nu)

    def _logpdf(self, y: Array, sigma: Array, nu: Array) -> Array:
        return np.where(y > 0, box_cox_log_density(NORMAL, y, np.ones(()), sigma, nu), -np.inf)

    def _pdf(self, y: Array, sigma: Array, nu: Array) -> Array:
        return np.exp(self._logpdf(y, sigma, nu))

    def _cdf(self, y: Array, sigma: Array, nu: Array) -> Array:
        return -np.expm1(self._logsf(y, sigma, nu))

    def _sf(self, y: Array, sigma: Array, nu: Array) -> Array:
        return np.exp(self._logsf(y, sigma, nu))

    def _logsf(self, y: Array, sigma: Array, nu: Array) -> Array:
        return box_cox_log_survival(NORMAL, y, np.ones(()), sigma, nu)

    def _ppf(self, p: Array, sigma: Array, nu: Array) -> Array:
        distance = truncation_distance(sigma, nu)
        side, tail = np.where(p < 0.5, 1, -1), np.minimum(p, 1 - p)
        is_cut, mass = side * nu > 0, tail * special.ndtr(distance)
        z = side * special.ndtri(mass + np.where(is_cut, special.ndtr(-distance), 0))
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            gap = np.log1p(distance * mass * np.exp(distance**2 / 2 + HALF_LOG_2PI)) / distance
            is_sliver = is_cut & (gap * (1 + distance) < NARROW_GAP)
            y = np.where(is_sliver, (gap / distance) ** (1 / nu), special.inv_boxcox(sigma * z, nu))
        return np.where(np.isnan(y), np.where(nu > 0, 0, np.inf), y)

    def _stats(self, sigma: Array, nu: Array) -> tuple[Array, Array, None, None]:
        """Moments by a tanh-sinh rule over sign(nu) * z, which starts at the truncation."""
        sigma, nu = np.broadcast_arrays(sigma, nu)
        sigma, nu = sigma[..., None], np.where(nu == 0, 1e-12, nu)[..., None]
        distance = truncation_distance(sigma, nu)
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
        has_power_tail, distance, nu = (near & (nu < 0))[..., 0], distance[..., 0], nu[..., 0]
        first, second = np.full(mean.shape, np.inf), np.full(mean.shape, np.inf)
        for order, moment in ((1, first), (2, second)):
            exists = has_power_tail & (nu < -order)
            moment[exists] = _power_tail_moment(order, distance[exists], nu[exists])
        spread = second - np.where(np.isinf(second), 0, first) ** 2
        variance = np.where(has_power_tail, spread, variance)
        return np.where(has_power_tail, first, mean), variance, None, None


box_cox_normal = _BoxCoxNormal(a=0.0, name="box_cox")
