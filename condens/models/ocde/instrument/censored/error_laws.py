"""The laws of a transformation model's errors, with tails that keep their digits."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from condens.arrays import Array
from condens.distributions.tails import LOG_ROOT_TWO_PI

# Exponents are clipped to this size, which only a search's trial steps reach.
LARGEST_EXPONENT = 200.0
# The log probability of a cell is at least that of its nearer tail times this.
LEAST_FRACTION = 1e-300


class ErrorLaw(ABC):
    """A law with a median near 0 and a standard deviation near 1."""

    @abstractmethod
    def log_cdf(self, e: Array) -> Array: ...

    @abstractmethod
    def log_sf(self, e: Array) -> Array: ...

    @abstractmethod
    def log_pdf(self, e: Array) -> tuple[Array, Array]:
        """The log density at finite points, and its derivative."""

    def log_probability(self, low: Array, high: Array) -> tuple[Array, Array, Array]:
        """The log probability between two ends, which may be open, and its derivative in each."""
        upper = low > -high
        near, far = np.empty(len(low)), np.empty(len(low))
        near[upper], far[upper] = self.log_sf(low[upper]), self.log_sf(high[upper])
        near[~upper], far[~upper] = self.log_cdf(high[~upper]), self.log_cdf(low[~upper])
        logs = near + np.log(np.maximum(-np.expm1(far - near), LEAST_FRACTION))

        def density_ratio(end: Array) -> Array:
            closed = np.isfinite(end)
            ratio = np.zeros(len(end))
            ratio[closed] = _exp(self.log_pdf(end[closed])[0] - logs[closed])
            return ratio

        return logs, -density_ratio(low), density_ratio(high)


class Normal(ErrorLaw):
    def log_cdf(self, e: Array) -> Array:
        return special.log_ndtr(e)

    def log_sf(self, e: Array) -> Array:
        return special.log_ndtr(-e)

    def log_pdf(self, e: Array) -> tuple[Array, Array]:
        return -(e**2) / 2 - LOG_ROOT_TWO_PI, -e


@dataclass(frozen=True)
class GammaFrailty(ErrorLaw):
    """``P(E > e) = (1 + variance * exp(t)) ** (-1 / variance)``, for ``t = median + unit * e``.

    A variance of 0 gives proportional hazards, and one of 1 proportional odds (Dabrowska and
    Doksum, 1988).
    """

    variance: float

    @property
    def median(self) -> float:
        return float(np.log(special.boxcox(2, self.variance)))

    @property
    def unit(self) -> float:
        """It runs from about the extreme value law's standard deviation to the logistic's."""
        return 1.2 + 0.5 * self.variance

    def log_cdf(self, e: Array) -> Array:
        t = self.median + self.unit * e
        with np.errstate(divide="ignore"):
            return np.where(t < -LARGEST_EXPONENT, t, np.log(-np.expm1(self.log_sf(e))))

    def log_sf(self, e: Array) -> Array:
        t = self.median + self.unit * e
        if self.variance:
            return -np.logaddexp(0, t + np.log(self.variance)) / self.variance
        # Beyond the largest exponent it goes on falling, as a line.
        return -_exp(t) * np.maximum(t - LARGEST_EXPONENT + 1, 1)

    def log_pdf(self, e: Array) -> tuple[Array, Array]:
        t = self.median + self.unit * e
        odds = _exp(t)
        logs = np.log(self.unit) + t + (1 + self.variance) * self.log_sf(e)
        return logs, self.unit * (1 - odds) / (1 + self.variance * odds)


@dataclass(frozen=True)
class Reflected(ErrorLaw):
    """The law of minus an error."""

    law: ErrorLaw

    def log_cdf(self, e: Array) -> Array:
        return self.law.log_sf(-e)

    def log_sf(self, e: Array) -> Array:
        return self.law.log_cdf(-e)

    def log_pdf(self, e: Array) -> tuple[Array, Array]:
        logs, slope = self.law.log_pdf(-e)
        return logs, -slope


def _exp(t: Array) -> Array:
    return np.exp(np.clip(t, -LARGEST_EXPONENT, LARGEST_EXPONENT))


NORMAL = Normal()
# From a long lower tail to a long upper one.
LAWS = (GammaFrailty(0), GammaFrailty(0.4), GammaFrailty(1), NORMAL, Reflected(GammaFrailty(0.2)))
