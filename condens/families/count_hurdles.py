"""Hurdle models for counts: a probability of 0, and a count distribution truncated to 1, 2, ..."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from condens.arrays import Matrix, Vector
from condens.distributions.parametric import ScipyFrozen
from condens.families import count_distributions
from condens.families.base import Family
from condens.families.counts import Bernoulli, NegativeBinomial, Poisson
from condens.families.log_tails import log_complement
from condens.families.registry import register, register_term
from condens.families.sufficient import Term
from condens.families.support import COUNTS

# Newton's method ends after this many steps, or with one under this fraction of the estimate. The
# error left is the square of that.
NEWTON_STEPS, LAST_STEP = 60, 1e-6
# A truncated mean that exceeds 1 by less than this is linear in the parameter, to rounding.
LINEAR_EXCESS = 1e-7


@np.errstate(divide="ignore")
def _truncated(log_density: Callable[..., Vector], y: Vector, *parameters: Vector) -> Vector:
    """A log density given that the count is above 0. The last parameter is the mean before that."""
    *others, mean = parameters
    own = (*others, np.maximum(mean, count_distributions.LEAST_TRUNCATED_MEAN))
    logs = log_density(y, *own) - log_complement(log_density(np.zeros(1), *own))
    return np.where((mean == 0) & (y > 1), -np.inf, logs)


@np.errstate(divide="ignore")
def _with_zeros(y: Vector, p_zero: Vector, above_zero: Vector) -> Vector:
    return np.where(y == 0, np.log(p_zero), np.log1p(-p_zero) + above_zero)


@register_term
class TruncatedPoisson(Poisson):
    """A Poisson given that it is above 0. Its mean is lambda / (1 - exp(-lambda))."""

    name = "zero_poisson: above 0"

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        return np.column_stack([y - 1, special.gammaln(y + 1)])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        excess, mean = means[0], means[0] + 1
        if excess <= 0:
            out[0] = 0.0
            return 0.0
        # The mean is convex in lambda, and the start is above the root, so no step overshoots.
        rate = min(2 * excess, mean)
        for _ in range(NEWTON_STEPS if excess > LINEAR_EXCESS else 0):
            positive = -math.expm1(-rate)
            step = (rate - mean * positive) / (1 - rate * (1 - positive) / positive)
            rate -= step
            if abs(step) < LAST_STEP * rate:
                break
        out[0] = rate
        return rate - mean * math.log(rate) + math.log(-math.expm1(-rate)) + means[1]

    def distribution(self, rate: Vector) -> ScipyFrozen:
        return count_distributions.hurdle_poisson(0.0, rate)

    def log_density(self, y: Vector, rate: Vector) -> Vector:
        return _truncated(super().log_density, y, rate)


@register_term
class TruncatedNegativeBinomial(NegativeBinomial):
    """A negative binomial given that it is above 0.

    With t = log(1 + mu / size), its mean is size * (exp(t) - 1) / (1 - exp(-size * t)).
    """

    name = "zero_negative_binomial: above 0"

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        size = constants[0]
        return np.column_stack([y - 1, special.betaln(size, y + 1) + np.log(size + y)])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        size, excess, mean = constants[0], means[0], means[0] + 1
        out[0] = size
        if excess <= 0:
            out[1] = 0.0
            return 0.0
        # As for the Poisson, the mean is convex in t and the start is above the root.
        t = min(2 * excess / (size + 1), math.log1p(mean / size))
        for _ in range(NEWTON_STEPS if excess > LINEAR_EXCESS else 0):
            mu, positive = size * math.expm1(t), -math.expm1(-size * t)
            step = (mu - mean * positive) / (size + mu - mu * size * (1 - positive) / positive)
            t -= step
            if abs(step) < LAST_STEP * t:
                break
        out[1] = size * math.expm1(t)
        log_positive = math.log(-math.expm1(-size * t))
        return means[1] + size * t - mean * math.log(-math.expm1(-t)) + log_positive

    def distribution(self, size: Vector, mu: Vector) -> ScipyFrozen:
        return count_distributions.hurdle_negative_binomial(0.0, size, mu)

    def log_density(self, y: Vector, size: Vector, mu: Vector) -> Vector:
        return _truncated(super().log_density, y, size, mu)


class CountHurdle(Family):
    """0 with probability `p_zero`, and otherwise a count above 0.

    The other parameters are those before truncation. The last is 0 if that count is always 1.
    """

    support = COUNTS

    def on_boundary(self, parameters: Matrix) -> Vector:
        return Bernoulli().on_boundary(parameters) | (parameters[:, -1] == 0)

    @classmethod
    def automatic(cls) -> None:
        return None


@register
class ZeroPoisson(CountHurdle):
    """0 with probability `p_zero`, and otherwise a Poisson above 0, as VGAM's dzapois.

    See Also
    --------
    ZeroNegativeBinomial : For counts above 0 that vary more.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.ZeroPoisson().mle([0, 0, 1, 3, 6])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'p_zero': 0.4, 'lambda': 3.2}
    """

    name = "zero_poisson"
    aliases = ("hurdle_poisson", "zap")
    parameters = ("p_zero", "lambda")
    links = ("logit", "log")
    like_mean = "lambda"

    def terms(self) -> tuple[Term, ...]:
        return Term(Bernoulli(), part="is_zero"), Term(TruncatedPoisson(), part="nonzero")

    def distribution(self, p_zero: Vector, rate: Vector) -> ScipyFrozen:
        return count_distributions.hurdle_poisson(p_zero, rate)

    def log_density(self, y: Vector, p_zero: Vector, rate: Vector) -> Vector:
        return _with_zeros(y, p_zero, TruncatedPoisson().log_density(y, rate))


@register
class ZeroNegativeBinomial(CountHurdle):
    """0 with probability `p_zero`, and otherwise a negative binomial above 0, as VGAM's dzanegbin.

    Parameters
    ----------
    size : float, optional
        The size, if it is known. By default it is estimated, with one value for all leaves.

    See Also
    --------
    ZeroPoisson : For counts above 0 that vary less.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.ZeroNegativeBinomial(size=2).mle([0, 0, 1, 3, 6])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'p_zero': 0.4, 'size': 2.0, 'mu': 2.74}
    """

    name = "zero_negative_binomial"
    aliases = ("hurdle_negative_binomial", "zanbi")
    parameters = ("p_zero", "size", "mu")
    links = ("logit", "log", "log")
    like_mean = "mu"
    fixed = ("size",)

    def __init__(self, size: float | None = None) -> None:
        self.size = NegativeBinomial(size).size

    def terms(self) -> tuple[Term, ...]:
        above_zero = TruncatedNegativeBinomial(self.size)
        return Term(Bernoulli(), part="is_zero"), Term(above_zero, part="nonzero")

    def distribution(self, p_zero: Vector, size: Vector, mu: Vector) -> ScipyFrozen:
        return count_distributions.hurdle_negative_binomial(p_zero, size, mu)

    def log_density(self, y: Vector, p_zero: Vector, size: Vector, mu: Vector) -> Vector:
        return _with_zeros(y, p_zero, TruncatedNegativeBinomial().log_density(y, size, mu))
