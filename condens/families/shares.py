"""The beta and Dirichlet families, for one share or for all the parts of a whole."""

from __future__ import annotations

import math

import numpy as np
from scipy import special, stats

from condens.arrays import Array, Matrix, Vector
from condens.families.base import Family, Law
from condens.families.registry import register
from condens.families.sample import Sample, sums_to_one
from condens.families.scalar import digamma_trigamma
from condens.families.support import POSITIVE, UNIT, Support, vector
from condens.families.vector import VectorFamily, closed


def _fit_dirichlet(means: Vector, constants: Vector, out: Vector) -> float:
    """The MLE from the mean logs of the parts, by Newton's method."""
    parts = len(means)
    total, widest = 0.0, 0.0
    for j in range(parts):
        out[j] = math.exp(means[j])
        total += out[j]
        widest = max(widest, out[j] * (1 - out[j]))
    # A part's variance is about share * (1 - share) / precision.
    most = min(max(widest / max(constants[0], 1e-150) ** 2, 10.0 * parts), 1e9)
    floored = 2 * most * (1 - total) < parts - 1
    precision = most if floored else (parts - 1) / (2 * (1 - total))
    for j in range(parts):
        out[j] = out[j] * precision + 0.5
    converged = floored
    for _ in range(0 if floored else 200):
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
        converged = largest < 3e-5
        if converged:
            break
    impurity = -math.lgamma(out.sum())
    for j in range(parts):
        impurity += math.lgamma(out[j]) - (out[j] - 1) * means[j]
    return impurity if converged else math.nan


@register
class Beta(Family):
    """Density proportional to y**(shape1 - 1) * (1 - y)**(shape2 - 1), as R's dbeta."""

    name = "beta"
    parameters = ("shape1", "shape2")
    support = UNIT
    fit = staticmethod(_fit_dirichlet)

    def constants(self, sample: Sample) -> Vector:
        return np.array([sample.least_sd])

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        return np.column_stack([np.log(y), np.log1p(-y)])

    def distribution(self, shape1: Vector, shape2: Vector) -> Law:
        return stats.beta(shape1, shape2)


class _DirichletLaw:
    def __init__(self, alpha: Array) -> None:
        self.alpha = alpha

    def logpdf(self, y: Array) -> Array:
        inside = sums_to_one(y) & (y > 0).all(-1)
        logs = np.log(closed(np.where(inside[..., None], y, 1)))
        scale = special.gammaln(self.alpha.sum(-1)) - special.gammaln(self.alpha).sum(-1)
        return np.where(inside, scale + ((self.alpha - 1) * logs).sum(-1), -np.inf)

    def margin(self, column: int) -> Law:
        return stats.beta(self.alpha[..., column], np.delete(self.alpha, column, -1).sum(-1))

    def rvs(self, size: tuple[int, ...], random_state: np.random.Generator) -> Array:
        shape = (*size, self.alpha.shape[-1])
        # On the log scale, because a gamma draw of small shape underflows.
        logs = np.log(random_state.gamma(self.alpha + 1, size=shape))
        return special.softmax(logs - random_state.exponential(size=shape) / self.alpha, -1)


@register
class Dirichlet(VectorFamily):
    """Shares that sum to 1, with density proportional to the product of y**(alpha - 1)."""

    name = "dirichlet"
    fit = staticmethod(_fit_dirichlet)

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(f"alpha[{name}]" for name in self.names)

    @property
    def support(self) -> Support:
        return vector((POSITIVE,) * len(self.names), simplex=True)

    def constants(self, sample: Sample) -> Vector:
        return np.array([min(column.least_sd for column in sample.columns)])

    def statistics(self, y: Matrix, exposure: Vector, constants: Vector) -> Matrix:
        return np.log(closed(y))

    def distribution(self, *alpha: Vector) -> Law:
        return _DirichletLaw(np.stack(alpha, -1))
