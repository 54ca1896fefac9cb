"""Families for the successes in a known number of trials.

A row's trials are its exposure. The parameters describe one trial, and `exposed` appends the
number of trials to them, as a last argument of `distribution`.
"""

from __future__ import annotations

from types import MappingProxyType

import numpy as np
from scipy import special, stats

from condens.arrays import Matrix, Vector
from condens.distributions.parametric import ScipyFrozen
from condens.families import count_distributions, count_formulas
from condens.families.base import Family
from condens.families.counts import Bernoulli
from condens.families.registry import register
from condens.families.scalar import xlogx
from condens.families.support import COUNTS
from condens.observations import Observations

# A search that ends this near to 0 or 1 was on its way there.
NEAR_AN_END = 1e-6


class Successes(Family):
    support = COUNTS
    takes_exposure = True
    takes_trials = True
    like_mean = "prob"

    def for_sample(self, sample: Observations) -> Family:
        return self  # a vector has no trials, so there is no copy for each column

    def exposed(self, parameters: Matrix, exposure: Vector) -> Matrix:
        return np.column_stack([parameters, exposure])

    @classmethod
    def automatic(cls) -> None:
        return None


@register
class Binomial(Successes):
    """The successes of ``cbind(successes, failures)``, each with probability `prob`, as R's dbinom.

    See Also
    --------
    BetaBinomial : For successes that vary more than a binomial allows.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Binomial().mle([1, 5], exposure=[4, 20])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'prob': 0.25}
    """

    name = "binomial"
    parameters = ("prob",)
    links = ("logit",)

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        failures = exposure - y
        log_choices = -special.betaln(y + 1, failures + 1) - np.log1p(exposure)
        return np.column_stack([y, failures, log_choices])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        trials = means[0] + means[1]
        out[0] = means[0] / trials
        return -trials * (xlogx(out[0]) + xlogx(means[1] / trials)) - means[2]

    def distribution(self, prob: Vector, trials: Vector | int = 1) -> ScipyFrozen:
        return stats.binom(trials, prob)

    def log_density(self, y: Vector, prob: Vector, trials: Vector | int = 1) -> Vector:
        return count_formulas.binomial(y, trials - y, prob)

    def on_boundary(self, parameters: Matrix) -> Vector:
        return Bernoulli().on_boundary(parameters)


@register
class BetaBinomial(Successes):
    """Successes whose probability varies from row to row about `prob`, as VGAM's dbetabinom.

    `rho` is the correlation between two trials of a row. The variance of the successes in n trials
    is n * prob * (1 - prob) * (1 + (n - 1) * rho).

    See Also
    --------
    Binomial : The case in which rho is 0.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.BetaBinomial().mle([0, 2, 5, 9], exposure=[10, 10, 10, 10])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'prob': 0.39, 'rho': 0.41}
    """

    name = "beta_binomial"
    aliases = ("betabinom",)
    parameters = ("prob", "rho")
    links = ("logit", "logit")
    # At the least rho it is a binomial in all but name, and its log density still holds digits.
    ranges = MappingProxyType({"prob": (1e-9, 1 - 1e-9), "rho": (1e-7, 1 - 1e-7)})

    def start(self, y: Vector) -> Vector:
        return np.array([0.5, 0.1])

    def log_density(self, y: Vector, *parameters: Vector) -> Vector:
        prob, rho, *trials = parameters
        return count_distributions.beta_binomial_log_probability(
            y, trials[0] if trials else 1, *_shapes(prob, rho)
        )

    def distribution(self, prob: Vector, rho: Vector, trials: Vector | int = 1) -> ScipyFrozen:
        return count_distributions.beta_binomial(trials, *_shapes(prob, rho))

    def on_boundary(self, parameters: Matrix) -> Vector:
        prob, rho = parameters[:, :2].T
        return np.minimum(prob, 1 - np.maximum(prob, rho)) < NEAR_AN_END


def _shapes(prob: Vector, rho: Vector) -> tuple[Vector, Vector]:
    """Those of the beta distribution of a row's probability."""
    precision = (1 - rho) / rho
    return prob * precision, (1 - prob) * precision
