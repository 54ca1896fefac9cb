"""scipy distributions, mended where they are slow or wrong far from the centre."""

from typing import Any

import numpy as np
from scipy import special, stats

from condens.arrays import Array
from condens.roots import invert_continuous


def search_quantiles(cdf: Any, p: Array, shapes: tuple[Array, ...], low: Any, high: Any) -> Array:
    """Invert ``cdf(y, *shapes)`` between `low` and `high`, all of which broadcast."""
    arrays = np.broadcast_arrays(p, low, high, *shapes)
    levels, low, high, *flat = (np.ravel(each).astype(float) for each in arrays)
    found = invert_continuous(lambda y, i: cdf(y, *(each[i] for each in flat)), levels, low, high)
    return found.reshape(arrays[0].shape)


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
        return np.exp(search_quantiles(lambda t, m: self._cdf(np.exp(t), m), p, (mu,), low, high))


class _Pareto(type(stats.pareto)):  # type: ignore[misc]
    def _logpdf(self, y: Array, shape: Array) -> Array:
        return np.log(shape) - (shape + 1) * np.log(y)

    def _stats(self, shape: Array) -> tuple[Array, Array, None, None]:
        with np.errstate(divide="ignore"):
            mean = shape / np.maximum(shape - 1, 0)
            return mean, mean / np.maximum((shape - 1) * np.maximum(shape - 2, 0), 0), None, None


class _VonMises(type(stats.vonmises)):  # type: ignore[misc]
    def _ppf(self, p: Array, kappa: Array) -> Array:
        return search_quantiles(self._cdf, p, (kappa,), -np.pi, np.pi)

    def _stats(self, kappa: Array) -> tuple[Array, Array, None, None]:
        nodes, weights = special.roots_legendre(48)
        angle = np.minimum(np.pi, 12 / np.sqrt(kappa))[..., None] * (nodes + 1) / 2
        mass = weights * np.exp(kappa[..., None] * special.cosm1(angle))
        return np.zeros_like(kappa), (mass * angle**2).sum(-1) / mass.sum(-1), None, None


inverse_gaussian = _InverseGaussian(a=0.0, name="inverse_gaussian")
pareto = _Pareto(a=1.0, name="pareto")
von_mises = _VonMises(name="von_mises")
