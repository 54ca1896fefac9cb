"""scipy distributions, mended where they are slow or wrong far from the centre.

The underscored methods are the ones that scipy documents for subclasses. Only here is scipy's own
version of one called.
"""

from typing import Any

import numpy as np
from scipy import special, stats

from condens.arrays import Array
from condens.families.count_distributions import negative_binomial, poisson
from condens.families.large_shapes import LARGE_SHAPE, gamma_tail, poisson_log_probability
from condens.roots import invert_continuous

# Beyond this shape, a Weibull's variance is taken from the first terms of its series in 1 / shape.
LARGE_WEIBULL_SHAPE = 100


def _search_quantiles(cdf: Any, p: Array, shapes: tuple[Array, ...], low: Any, high: Any) -> Array:
    """Invert ``cdf(y, *shapes)`` between `low` and `high`, all of which broadcast."""
    arrays = np.broadcast_arrays(p, low, high, *shapes)
    levels, low, high, *flat = (np.ravel(each).astype(float) for each in arrays)
    found = invert_continuous(lambda y, i: cdf(y, *(each[i] for each in flat)), levels, low, high)
    return found.reshape(arrays[0].shape)


class _Gamma(type(stats.gamma)):  # type: ignore[misc]
    """scipy's loses its density and its tails at a large shape."""

    def _logpdf(self, y: Array, a: Array) -> Array:
        if np.all(a < LARGE_SHAPE):
            return super()._logpdf(y, a)
        return poisson_log_probability(a - 1, y)

    def _cdf(self, y: Array, a: Array) -> Array:
        return gamma_tail(a, y, upper=False)

    def _sf(self, y: Array, a: Array) -> Array:
        return gamma_tail(a, y, upper=True)

    def _ppf(self, p: Array, a: Array) -> Array:
        p, a = np.broadcast_arrays(p, a)
        out, large = np.empty(p.shape), a >= LARGE_SHAPE
        out[~large] = special.gammaincinv(a[~large], p[~large])
        z, sd = special.ndtri(p[large]), np.sqrt(a[large])
        # The Cornish-Fisher expansion, in powers of 1 / sd.
        terms = (
            z,
            (z**2 - 1) / 3,
            (z**3 - 7 * z) / 36,
            -(3 * z**4 + 7 * z**2 - 16) / 810,
            (9 * z**5 + 256 * z**3 - 433 * z) / 38880,
        )
        out[large] = a[large] + sum(term * sd ** (1 - k) for k, term in enumerate(terms))
        return out


class _Lognormal(type(stats.lognorm)):  # type: ignore[misc]
    def _stats(self, s: Array) -> tuple[Array, Array, Array, Array]:
        """scipy's variance cancels to 0 for a tiny `s`."""
        with np.errstate(over="ignore"):
            cv2 = np.expm1(s**2)
            kurtosis = cv2 * (16 + cv2 * (15 + cv2 * (6 + cv2)))
            return np.exp(s**2 / 2), (1 + cv2) * cv2, (3 + cv2) * np.sqrt(cv2), kurtosis


class _Weibull(type(stats.weibull_min)):  # type: ignore[misc]
    def _stats(self, c: Array) -> tuple[Array, Array, None, None]:
        """scipy's variance cancels for a large shape, and is NaN where it overflows."""
        log_mean = special.gammaln(1 + 1 / c)
        series = sum(special.zeta(k) * (2**k - 2) / k * (-1 / c) ** k for k in range(2, 10))
        direct = special.gammaln(1 + 2 / c) - 2 * log_mean
        with np.errstate(over="ignore"):
            cv2 = np.expm1(np.where(c > LARGE_WEIBULL_SHAPE, series, direct))
            return np.exp(log_mean), np.exp(2 * log_mean) * cv2, None, None


class _InverseGaussian(type(stats.invgauss)):  # type: ignore[misc]
    def _sf(self, y: Array, mu: Array) -> Array:
        """scipy's is NaN where it has underflowed."""
        return np.nan_to_num(super()._sf(y, mu))

    def _ppf(self, p: Array, mu: Array) -> Array:
        """scipy's own search gives up on narrow distributions."""
        # The CDF lies between Phi(z) and 2 Phi(z), for z = (y / mu - 1) / sqrt(y).
        low, high = (
            np.log(mu) + 2 * np.arcsinh(special.ndtri(q) * np.sqrt(mu) / 2) for q in (p / 2, p)
        )
        return np.exp(_search_quantiles(lambda t, m: self._cdf(np.exp(t), m), p, (mu,), low, high))


class _Pareto(type(stats.pareto)):  # type: ignore[misc]
    def _logpdf(self, y: Array, shape: Array) -> Array:
        return np.log(shape) - (shape + 1) * np.log(y)

    def _stats(self, shape: Array) -> tuple[Array, Array, None, None]:
        with np.errstate(divide="ignore"):
            mean = shape / np.maximum(shape - 1, 0)
            return mean, mean / np.maximum((shape - 1) * np.maximum(shape - 2, 0), 0), None, None


class _VonMises(type(stats.vonmises)):  # type: ignore[misc]
    def _ppf(self, p: Array, kappa: Array) -> Array:
        return _search_quantiles(self._cdf, p, (kappa,), -np.pi, np.pi)

    def _stats(self, kappa: Array) -> tuple[Array, Array, None, None]:
        nodes, weights = special.roots_legendre(48)
        angle = np.minimum(np.pi, 12 / np.sqrt(kappa))[..., None] * (nodes + 1) / 2
        mass = weights * np.exp(kappa[..., None] * special.cosm1(angle))
        return np.zeros_like(kappa), (mass * angle**2).sum(-1) / mass.sum(-1), None, None


gamma = _Gamma(a=0.0, name="gamma")
lognormal = _Lognormal(a=0.0, name="lognorm")
weibull = _Weibull(a=0.0, name="weibull_min")
inverse_gaussian = _InverseGaussian(a=0.0, name="inverse_gaussian")
pareto = _Pareto(a=1.0, name="pareto")
von_mises = _VonMises(name="von_mises")


def unmended(frozen: Any) -> Any:
    """scipy's own form of a frozen distribution that is mended here; any other as it is."""
    if type(frozen.dist) is type(negative_binomial):
        size, mu = frozen.args
        return stats.nbinom(size, size / (size + mu))
    if type(frozen.dist) in (_Gamma, _Lognormal, _Weibull, type(poisson)):
        return getattr(stats, frozen.dist.name)(*frozen.args, **frozen.kwds)
    return frozen
