"""The Tweedie family with a power between 1 and 2: positive amounts, and a mass at 0."""

from types import MappingProxyType

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions.tails import Tails
from condens.families import compound_poisson
from condens.families.closed_form import ClosedForm, known
from condens.families.log_tails import log_complement, log_positive
from condens.families.registry import register
from condens.families.support import POSITIVE, with_zero


@register
class Tweedie(ClosedForm):
    """A Poisson number of gamma amounts, with variance phi * mu**power, as tweedie's dtweedie.

    All leaves share `power`. An exposure e multiplies the number of amounts, as adding up
    independent periods does: the mean is e * mu, and the dispersion phi * e**(1 - power).

    Parameters
    ----------
    power : float, optional
        The power, between 1 and 2, if it is known. By default it is estimated.

    See Also
    --------
    ZeroGamma : For a probability of 0 that is not tied to the mean.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Tweedie(power=1.5).mle([0, 0, 1.5, 3.0, 9.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'mu': 2.7, 'phi': 3.49, 'power': 1.5}
    """

    name = "tweedie"
    aliases = ("compound_poisson",)
    parameters = ("mu", "phi", "power")
    links = ("log", "log", "identity")
    like_mean = "mu"
    support = with_zero(POSITIVE)
    takes_exposure = True
    fixed = ("power",)
    # Towards 1 the density breaks into spikes, which on rounded data have no greatest height.
    # Without zeros, the likelihood may rise all the way to the gamma's at 2.
    ranges = MappingProxyType({"power": (1.05, 1.99)})

    def __init__(self, power: float | None = None) -> None:
        self.power = known("power", power, low=1, high=2)

    def start(self, y: Vector) -> Vector:
        """Match the mean, and the share of zeros; or if there are none, the variance."""
        mu, power = np.mean(y) or 1.0, self.power or 1.5
        if 0 < (zeros := np.mean(y == 0)) < 1:
            return np.array([mu, mu ** (2 - power) / ((power - 2) * np.log(zeros)), power])
        return np.array([mu, (np.var(y) or mu**2) / mu**power, power])

    def exposed(self, parameters: Matrix, exposure: Vector) -> Matrix:
        mu, phi, power = parameters.T
        return np.column_stack([mu * exposure, phi * exposure ** (1 - power), power])

    @np.errstate(all="ignore")
    def log_density(self, y: Array, mu: Array, phi: Array, power: Array) -> Array:
        y, count, shape, scale = np.broadcast_arrays(y, *_compound(mu, phi, power))
        logs, positive = np.where(y == 0, -count, -np.inf), (y > 0) & ~np.isnan(count)
        log_y = np.log(y[positive])
        own = log_y - np.log(scale[positive]), count[positive], shape[positive]
        logs[positive] = compound_poisson.log_density(*own) - log_y
        return logs

    @np.errstate(all="ignore")
    def log_survival(self, y: Array, mu: Array, phi: Array, power: Array) -> Array:
        y, count, shape, scale = np.broadcast_arrays(y, *_compound(mu, phi, power))
        logs, log_x = np.where(y < 0, 0, log_complement(-count)), log_positive(y) - np.log(scale)
        # Only the smaller tail is summed.
        upper = (y > 0) & ((y > mu) | (count < 1))
        lower = (y > 0) & ~upper
        logs[upper] = compound_poisson.log_tail(
            log_x[upper], count[upper], shape[upper], upper=True
        )
        below = compound_poisson.log_tail(log_x[lower], count[lower], shape[lower], upper=False)
        logs[lower] = log_complement(np.logaddexp(-count[lower], below))
        return logs

    def quantile(self, level: Tails, mu: Array, phi: Array, power: Array) -> Array:
        below, above, count, shape, scale = np.broadcast_arrays(*level, *_compound(mu, phi, power))
        below = np.where(below < above, below - np.exp(-count), -np.expm1(-count) - above)
        x = np.where(above == 0, np.inf, 0.0)
        for upper, tail in ((False, below), (True, above)):
            rows = (tail > 0) & ((above < below) == upper)
            problems = np.column_stack([tail[rows], count[rows], shape[rows]])
            distinct, position = np.unique(problems, axis=0, return_inverse=True)
            found = compound_poisson.log_quantile(*distinct.T, upper=upper)
            x[rows] = np.exp(found)[position.ravel()]
        return scale * x

    def draws(
        self, rng: np.random.Generator, size: tuple[int, int], mu: Array, phi: Array, power: Array
    ) -> Array:
        count, shape, scale = _compound(mu, phi, power)
        return rng.gamma(shape * rng.poisson(count, size), scale)

    def moments(self, mu: Array, phi: Array, power: Array) -> tuple[Array, Array]:
        return mu, phi * mu**power


def _compound(mu: Array, phi: Array, power: Array) -> tuple[Array, Array, Array]:
    """The mean number of amounts, and the shape and scale of each. NaN for invalid parameters."""
    count, shape = mu ** (2 - power) / (phi * (2 - power)), (2 - power) / (power - 1)
    count = np.where((count > 0) & (count < np.inf) & (shape > 0), count, np.nan)
    return count, shape, mu / (count * shape)
