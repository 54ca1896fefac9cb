"""Families in which a transformed vector response is multivariate normal."""

from __future__ import annotations

import math
from itertools import combinations

import numpy as np
from scipy import special, stats

from condens.arrays import Array, Matrix, Vector
from condens.distributions import Distribution, Parametric
from condens.distributions.joint import Joint
from condens.distributions.logistic_normal import LogisticNormalMargin
from condens.families.base import Family
from condens.families.positive import Lognormal
from condens.families.registry import register
from condens.families.scalar import HALF_LOG_2PI
from condens.families.support import POSITIVE, REAL, Support, vector
from condens.families.vector import VectorFamily, closed
from condens.observations import Observations

# As a fraction of the mean square. It keeps the covariance far enough from singular to factorise.
LEAST_CONDITIONAL_VARIANCE = 1e-10


class TransformedNormalDistribution(Joint):
    """`family.forward` of the response is normal, with each row's `centre` and `covariance`."""

    def __init__(self, family: TransformedNormal, centre: Matrix, covariance: Array) -> None:
        self.family, self.centre, self.covariance = family, centre, covariance
        self.measure = family.support.measure

    def __len__(self) -> int:
        return len(self.centre)

    def _take(self, rows: Vector) -> TransformedNormalDistribution:
        return TransformedNormalDistribution(self.family, self.centre[rows], self.covariance[rows])

    def _logpdf(self, y: Array) -> Array:
        inside = self.family.support.contains_vector(y)
        z, log_jacobian = self.family.forward(np.where(inside[..., None], y, 0.5))
        root = np.linalg.cholesky(self.covariance)
        whitened = np.einsum("...ij,...j->...i", np.linalg.inv(root), z - self.centre)
        scale = np.log(np.diagonal(root, 0, -2, -1)) + HALF_LOG_2PI
        return np.where(inside, log_jacobian - (scale + whitened**2 / 2).sum(-1), -np.inf)

    def _margin(self, column: int) -> Distribution:
        return self.family.margin(self.centre, self.covariance, column)

    def _rvs(self, size: int, rng: np.random.Generator) -> Array:
        standard = rng.standard_normal((size, *self.centre.shape))
        errors = np.einsum("...ij,...j->...i", np.linalg.cholesky(self.covariance), standard)
        return self.family.backward(self.centre + errors)


class TransformedNormal(VectorFamily):
    """Means, standard deviations and correlations of the coordinates that `forward` gives."""

    moments = ("mean", "sd")

    @property
    def coordinates(self) -> tuple[str, ...]:
        return self.names

    def forward(self, y: Array) -> tuple[Array, Array]:
        """The normal coordinates, and the log of the transformation's Jacobian."""
        raise NotImplementedError

    def backward(self, z: Array) -> Array:
        raise NotImplementedError

    def margin(self, mean: Array, covariance: Array, column: int) -> Distribution:
        raise NotImplementedError

    @property
    def parameters(self) -> tuple[str, ...]:
        return (
            *(f"{moment}[{name}]" for moment in self.moments for name in self.coordinates),
            *(f"cor[{a}, {b}]" for a, b in combinations(self.coordinates, 2)),
        )

    def constants(self, sample: Observations) -> Vector:
        columns = Observations.of(self.forward(sample.y)[0]).columns
        return np.array([*(c.centre for c in columns), *(c.least_sd for c in columns)])

    def statistics(self, y: Matrix, exposure: Vector, constants: Vector) -> Matrix:
        z, log_jacobian = self.forward(y)
        z = z - constants[: z.shape[1]]
        i, j = np.tril_indices(z.shape[1])
        return np.column_stack([z, z[:, i] * z[:, j], log_jacobian])

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        d = len(constants) // 2
        root, inverse = np.zeros((d, d)), np.zeros((d, d))
        impurity = d * (HALF_LOG_2PI + 0.5) - means[len(means) - 1]
        # A Cholesky factorisation that floors each coordinate's variance given the earlier ones.
        for i in range(d):
            row = d + i * (i + 1) // 2
            for j in range(i + 1):
                left = means[row + j] - means[i] * means[j]
                for k in range(j):
                    left -= root[i, k] * root[j, k]
                if j < i:
                    root[i, j] = left / root[j, j]
                    continue
                variance = max(
                    left, constants[d + i] ** 2, LEAST_CONDITIONAL_VARIANCE * means[row + i]
                )
                root[i, i] = math.sqrt(variance)
                inverse[i, i] = variance - left
                out[i] = constants[i] + means[i]
                out[d + i] = math.sqrt(means[row + i] - means[i] ** 2 + inverse[i, i])
                impurity += math.log(root[i, i])
        position = 2 * d
        for j in range(d):
            # What the floor added to a variance is not in the rows, so it is taken out again.
            added, inverse[j, j] = inverse[j, j], 1 / root[j, j]
            impurity -= added * inverse[j, j] ** 2 / 2
            for i in range(j + 1, d):
                for k in range(j, i):
                    inverse[i, j] -= root[i, k] * inverse[k, j] / root[i, i]
                impurity -= added * inverse[i, j] ** 2 / 2
                covariance = means[d + i * (i + 1) // 2 + j] - means[i] * means[j]
                out[position] = covariance / (out[d + i] * out[d + j])
                position += 1
        return impurity

    def standard_errors(self, parameters: Matrix, n: Vector) -> Matrix:
        d = len(self.coordinates)
        sd, correlation = parameters[:, d : 2 * d], parameters[:, 2 * d :]
        return np.hstack([sd, sd / math.sqrt(2), 1 - correlation**2]) / np.sqrt(n)[:, None]

    def distributions(self, parameters: Matrix) -> Distribution:
        d = len(self.coordinates)
        mean, sd, correlations = np.split(parameters, [d, 2 * d], axis=1)
        correlation = np.ones((len(parameters), d, d))
        i, j = np.triu_indices(d, 1)
        correlation[:, i, j] = correlation[:, j, i] = correlations
        covariance = correlation * sd[:, :, None] * sd[:, None, :]
        return TransformedNormalDistribution(self, mean, covariance)


@register
class MultivariateGaussian(TransformedNormal):
    """The multivariate normal. For shares that sum to 1, it is that of all but the last.

    Parameters
    ----------
    names : tuple of str, optional
        The names of the columns. A model fills them in from the response.
    simplex : bool, default False
        Whether the columns are shares that sum to 1, which is filled in likewise.

    See Also
    --------
    Product : For columns that are independent within a leaf.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.MultivariateGaussian().mle([[1, 2], [2, 1], [3, 4], [4, 3]])
    >>> round(estimate.parameters["cor[y1, y2]"], 2)
    0.6
    """

    name = "multivariate_gaussian"
    aliases = ("multivariate_normal", "mvnorm", "mvn")

    def __init__(self, names: tuple[str, ...] = ("y1", "y2"), simplex: bool = False) -> None:
        super().__init__(names)
        self.simplex = simplex

    def for_sample(self, sample: Observations) -> Family:
        return type(self)(sample.names, sample.is_composition) if sample.is_vector else self

    @property
    def coordinates(self) -> tuple[str, ...]:
        return self.names[:-1] if self.simplex else self.names

    @property
    def support(self) -> Support:
        return vector((REAL,) * len(self.names), self.simplex)

    def forward(self, y: Array) -> tuple[Array, Array]:
        return y[..., : len(self.coordinates)], np.zeros(y.shape[:-1])

    def backward(self, z: Array) -> Array:
        return np.concatenate([z, 1 - z.sum(-1, keepdims=True)], -1) if self.simplex else z

    def margin(self, mean: Array, covariance: Array, column: int) -> Distribution:
        if column == len(self.coordinates):
            # The last share is 1 less the sum of the others.
            centre, variance = 1 - mean.sum(axis=1), covariance.sum(axis=(1, 2))
        else:
            centre, variance = mean[:, column], covariance[:, column, column]
        return Parametric(stats.norm, np.column_stack([centre, np.sqrt(variance)]), REAL.measure)


@register
class MultivariateLognormal(TransformedNormal):
    """Positive numbers whose logs are multivariate normal.

    Parameters
    ----------
    names : tuple of str, optional
        The names of the columns. A model fills them in from the response.

    See Also
    --------
    MultivariateGaussian : For columns of either sign.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.MultivariateLognormal().mle([[1, 2], [2, 1], [3, 4], [4, 3]])
    >>> round(estimate.parameters["cor[y1, y2]"], 2)
    0.48
    """

    name = "multivariate_lognormal"
    moments = ("meanlog", "sdlog")

    @property
    def support(self) -> Support:
        return vector((POSITIVE,) * len(self.names))

    def forward(self, y: Array) -> tuple[Array, Array]:
        return np.log(y), -np.log(y).sum(-1)

    def backward(self, z: Array) -> Array:
        return np.exp(z)

    def margin(self, mean: Array, covariance: Array, column: int) -> Distribution:
        sdlog = np.sqrt(covariance[:, column, column])
        return Lognormal().distributions(np.column_stack([mean[:, column], sdlog]))


@register
class LogisticNormal(TransformedNormal):
    """Shares that sum to 1, whose log ratios to the last are multivariate normal.

    Parameters
    ----------
    names : tuple of str, optional
        The names of the columns. A model fills them in from the response.

    See Also
    --------
    Dirichlet : For shares with one parameter for their spread.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.LogisticNormal().mle([[0.2, 0.8], [0.3, 0.7], [0.6, 0.4]])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'mean[log(y1/y2)]': -0.61, 'sd[log(y1/y2)]': 0.75}
    """

    name = "logistic_normal"

    @property
    def coordinates(self) -> tuple[str, ...]:
        return tuple(f"log({name}/{self.names[-1]})" for name in self.names[:-1])

    @property
    def support(self) -> Support:
        return vector((POSITIVE,) * len(self.names), simplex=True)

    def forward(self, y: Array) -> tuple[Array, Array]:
        logs = np.log(closed(y))
        return logs[..., :-1] - logs[..., -1:], -logs.sum(-1)

    def backward(self, z: Array) -> Array:
        return special.softmax(np.insert(z, z.shape[-1], 0, -1), -1)

    def margin(self, mean: Array, covariance: Array, column: int) -> Distribution:
        return LogisticNormalMargin(mean, covariance, column)
