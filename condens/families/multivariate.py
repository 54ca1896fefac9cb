"""Families in which a transformed vector response is multivariate normal."""

from __future__ import annotations

import math
from itertools import combinations

import numpy as np
from scipy import special, stats

from condens.arrays import Array, Matrix, Vector
from condens.families.base import Family, Law
from condens.families.logit_margin import logistic_normal_margin
from condens.families.registry import register
from condens.families.sample import Sample
from condens.families.scalar import HALF_LOG_2PI
from condens.families.support import POSITIVE, REAL, Support, vector
from condens.families.vector import VectorFamily, closed


class _NormalLaw:
    def __init__(self, family: TransformedNormal, mean: Array, covariance: Array) -> None:
        self.family, self.centre, self.covariance = family, mean, covariance

    def logpdf(self, y: Array) -> Array:
        support = self.family.support
        inside = support.contains(y) & (support.margins[0].contains(y) & np.isfinite(y)).all(-1)
        z, log_jacobian = self.family.forward(np.where(inside[..., None], y, 0.5))
        root = np.linalg.cholesky(self.covariance)
        white = np.einsum("...ij,...j->...i", np.linalg.inv(root), z - self.centre)
        scale = np.log(np.diagonal(root, 0, -2, -1)) + HALF_LOG_2PI
        return np.where(inside, log_jacobian - (scale + white**2 / 2).sum(-1), -np.inf)

    def margin(self, column: int) -> Law:
        return self.family.margin(self.centre, self.covariance, column)

    def rvs(self, size: tuple[int, ...], random_state: np.random.Generator) -> Array:
        white = random_state.standard_normal((*size, self.centre.shape[-1]))
        noise = np.einsum("...ij,...j->...i", np.linalg.cholesky(self.covariance), white)
        return self.family.backward(self.centre + noise)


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

    def margin(self, mean: Array, covariance: Array, column: int) -> Law:
        raise NotImplementedError

    @property
    def parameters(self) -> tuple[str, ...]:
        return (
            *(f"{moment}[{name}]" for moment in self.moments for name in self.coordinates),
            *(f"cor[{a}, {b}]" for a, b in combinations(self.coordinates, 2)),
        )

    def constants(self, sample: Sample) -> Vector:
        columns = Sample.of(self.forward(sample.y)[0]).columns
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
                variance = max(left, constants[d + i] ** 2, 1e-10 * means[row + i])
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

    def distribution(self, *parameters: Vector) -> Law:
        d, values = len(self.coordinates), np.stack(parameters, -1)
        correlation = np.ones((*values.shape[:-1], d, d))
        i, j = np.triu_indices(d, 1)
        correlation[..., i, j] = correlation[..., j, i] = values[..., 2 * d :]
        sd = values[..., d : 2 * d]
        return _NormalLaw(self, values[..., :d], correlation * sd[..., None] * sd[..., None, :])


@register
class MultivariateGaussian(TransformedNormal):
    """The multivariate normal. For shares that sum to 1, it is that of all but the last."""

    name = "multivariate_gaussian"
    aliases = ("multivariate_normal", "mvnorm", "mvn")

    def __init__(self, names: tuple[str, ...] = ("y1", "y2"), simplex: bool = False) -> None:
        super().__init__(names)
        self.simplex = simplex

    def for_sample(self, sample: Sample) -> Family:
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

    def margin(self, mean: Array, covariance: Array, column: int) -> Law:
        if column == len(self.coordinates):
            return stats.norm(1 - mean.sum(-1), np.sqrt(covariance.sum((-2, -1))))
        return stats.norm(mean[..., column], np.sqrt(covariance[..., column, column]))


@register
class MultivariateLognormal(TransformedNormal):
    """Positive numbers whose logs are multivariate normal."""

    name = "multivariate_lognormal"
    moments = ("meanlog", "sdlog")

    @property
    def support(self) -> Support:
        return vector((POSITIVE,) * len(self.names))

    def forward(self, y: Array) -> tuple[Array, Array]:
        return np.log(y), -np.log(y).sum(-1)

    def backward(self, z: Array) -> Array:
        return np.exp(z)

    def margin(self, mean: Array, covariance: Array, column: int) -> Law:
        sdlog = np.sqrt(covariance[..., column, column])
        return stats.lognorm(sdlog, scale=np.exp(mean[..., column]))


@register
class LogisticNormal(TransformedNormal):
    """Shares that sum to 1, whose log ratios to the last are multivariate normal."""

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

    def margin(self, mean: Array, covariance: Array, column: int) -> Law:
        return logistic_normal_margin(mean, covariance, column)
