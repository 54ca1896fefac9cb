"""The beta and Dirichlet families, for one share or for all the parts of a whole."""

from __future__ import annotations

import math

import numpy as np
from scipy import special, stats

from condens.arrays import Array, Matrix, Vector
from condens.distributions import Distribution, Measure, Parametric
from condens.distributions.joint import Joint
from condens.distributions.parametric import ScipyFrozen
from condens.families import count_formulas
from condens.families.base import Family
from condens.families.registry import register
from condens.families.scalar import digamma_trigamma
from condens.families.support import POSITIVE, UNIT, Support, vector
from condens.families.vector import VectorFamily, closed
from condens.observations import Observations

# The floor on the spread caps the sum of the alphas: at no less than the first for each part, and
# at no more than the second.
LOWEST_PRECISION_CAP, MOST_PRECISION = 10.0, 1e9
# Newton's method ends after this many steps, or with one under this fraction of every alpha.
NEWTON_STEPS, LAST_STEP = 200, 3e-5


def _fit_dirichlet(means: Vector, constants: Vector, out: Vector) -> float:
    """The MLE from the mean logs of the parts, by Newton's method."""
    parts = len(means)
    total, widest = 0.0, 0.0
    for j in range(parts):
        out[j] = math.exp(means[j])
        total += out[j]
        widest = max(widest, out[j] * (1 - out[j]))
    # A part's variance is about share * (1 - share) / precision.
    most = min(
        max(widest / max(constants[0], 1e-150) ** 2, LOWEST_PRECISION_CAP * parts), MOST_PRECISION
    )
    floored = 2 * most * (1 - total) < parts - 1
    precision = most if floored else (parts - 1) / (2 * (1 - total))
    for j in range(parts):
        out[j] = out[j] * precision + 0.5
    converged = floored
    for _ in range(0 if floored else NEWTON_STEPS):
        # The Hessian is diagonal plus a constant, so that one pass gives its inverse's action.
        of_sum, curvature = digamma_trigamma(out.sum())
        numerator, denominator = 0.0, -1 / curvature
        for j in range(parts):
            first, second = digamma_trigamma(out[j])
            numerator += (means[j] + of_sum - first) / second
            denominator += 1 / second
        largest = 0.0
        for j in range(parts):
            first, second = digamma_trigamma(out[j])
            step = (means[j] + of_sum - first - numerator / denominator) / second
            largest = max(largest, abs(step) / out[j])
            out[j] = max(out[j] + step, out[j] / 4)
        # The error left is the square of the last step.
        converged = largest < LAST_STEP
        if converged:
            break
    impurity = -math.lgamma(out.sum())
    for j in range(parts):
        impurity += math.lgamma(out[j]) - (out[j] - 1) * means[j]
    return impurity if converged else math.nan


@register
class Beta(Family):
    """Density proportional to y**(shape1 - 1) * (1 - y)**(shape2 - 1), as R's dbeta.

    See Also
    --------
    ZeroOneBeta : For proportions that may be exactly 0 or 1.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Beta().mle([0.1, 0.2, 0.4, 0.5])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'shape1': 2.27, 'shape2': 5.34}
    """

    name = "beta"
    parameters = ("shape1", "shape2")
    links = ("log", "log")
    support = UNIT
    fit = staticmethod(_fit_dirichlet)

    def constants(self, sample: Observations) -> Vector:
        return np.array([sample.least_sd])

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        return np.column_stack([np.log(y), np.log1p(-y)])

    def distribution(self, shape1: Vector, shape2: Vector) -> ScipyFrozen:
        return stats.beta(shape1, shape2)

    def log_density(self, y: Vector, shape1: Vector, shape2: Vector) -> Vector:
        # By way of the binomial, which holds its digits at large shapes.
        log_ratio = -np.log(1 / shape1 + 1 / shape2) - np.log(y * (1 - y))
        return count_formulas.binomial(shape1, shape2, y) + log_ratio


class DirichletDistribution(Joint):
    """`alpha` is rows by shares."""

    def __init__(self, alpha: Matrix, support: Support) -> None:
        self.alpha, self.support, self.measure = alpha, support, support.measure

    def __len__(self) -> int:
        return len(self.alpha)

    def _take(self, rows: Vector) -> DirichletDistribution:
        return DirichletDistribution(self.alpha[rows], self.support)

    def _logpdf(self, y: Array) -> Array:
        inside = self.support.contains_vector(y)
        logs = np.log(closed(np.where(inside[..., None], y, 1)))
        scale = special.gammaln(self.alpha.sum(-1)) - special.gammaln(self.alpha).sum(-1)
        return np.where(inside, scale + ((self.alpha - 1) * logs).sum(-1), -np.inf)

    def _margin(self, column: int) -> Distribution:
        shapes = np.column_stack([self.alpha[:, column], np.delete(self.alpha, column, 1).sum(1)])
        return Parametric(stats.beta, shapes, Measure(), POSITIVE.contains)

    def _rvs(self, size: int, rng: np.random.Generator) -> Array:
        shape = (size, *self.alpha.shape)
        # On the log scale, because a gamma draw of small shape underflows.
        logs = np.log(rng.gamma(self.alpha + 1, size=shape))
        return special.softmax(logs - rng.exponential(size=shape) / self.alpha, -1)


@register
class Dirichlet(VectorFamily):
    """Shares that sum to 1, with density proportional to the product of y**(alpha - 1).

    Parameters
    ----------
    names : tuple of str, optional
        The names of the columns. A model fills them in from the response.

    See Also
    --------
    LogisticNormal : For shares with a covariance matrix of their own.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Dirichlet().mle([[0.2, 0.8], [0.3, 0.7], [0.6, 0.4]])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'alpha[y1]': 3.02, 'alpha[y2]': 5.16}
    """

    name = "dirichlet"
    fit = staticmethod(_fit_dirichlet)

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(f"alpha[{name}]" for name in self.names)

    @property
    def support(self) -> Support:
        return vector((POSITIVE,) * len(self.names), simplex=True)

    def constants(self, sample: Observations) -> Vector:
        return np.array([min(column.least_sd for column in sample.columns)])

    def statistics(self, y: Matrix, exposure: Vector, constants: Vector) -> Matrix:
        return np.log(closed(y))

    def distributions(self, parameters: Matrix) -> Distribution:
        return DirichletDistribution(parameters, self.support)
