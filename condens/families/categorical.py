"""The categorical family: one probability for each level."""

from __future__ import annotations

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.errors import InputError
from condens.families.base import Family, Law
from condens.families.registry import register
from condens.families.sample import Sample
from condens.families.scalar import xlogx
from condens.families.support import WHOLE

MAX_CLASSES = 500


class _Classes:
    """Distributions on increasing `values`, with their probabilities along the last axis."""

    def __init__(self, values: Vector, probabilities: Array) -> None:
        self.values, self.probabilities = values, probabilities

    def _pick(self, table: Array, position: Array) -> Array:
        shape = np.broadcast_shapes(np.shape(position), table.shape[:-1])
        table = np.broadcast_to(table, (*shape, table.shape[-1]))
        return np.take_along_axis(table, np.broadcast_to(position, shape)[..., None], -1)[..., 0]

    def _below(self) -> Array:
        total = np.cumsum(self.probabilities, -1)
        return np.insert(total / total[..., -1:], 0, 0, -1)

    def logpmf(self, y: Array) -> Array:
        position = np.minimum(np.searchsorted(self.values, y), len(self.values) - 1)
        with np.errstate(divide="ignore"):
            return np.log(self._pick(self.probabilities, position) * (self.values[position] == y))

    def cdf(self, y: Array) -> Array:
        return self._pick(self._below(), np.searchsorted(self.values, y, "right"))

    def sf(self, y: Array) -> Array:
        return 1 - self.cdf(y)

    def ppf(self, p: Array) -> Array:
        return self.values[(self._below()[..., 1:] < np.asarray(p)[..., None]).sum(-1)]

    def support(self) -> tuple[float, float]:
        return self.values[0], self.values[-1]

    def mean(self) -> Array:
        return self.probabilities @ self.values

    def var(self) -> Array:
        return (self.probabilities * (self.values - self.mean()[..., None]) ** 2).sum(-1)


@register
class Categorical(Family):
    """A probability for each level of a factor, or for each value of a whole-number response.

    The arguments are filled in from the response.
    """

    name = "categorical"
    aliases = ("multinomial", "class")
    support = WHOLE

    def __init__(self, levels: tuple[str, ...] = (), values: tuple[float, ...] = ()) -> None:
        self.levels, self.values = tuple(levels), tuple(values)

    def for_sample(self, sample: Sample) -> Family:
        if sample.is_vector or not sample.is_whole:
            return super().for_sample(sample)
        values = range(len(sample.levels)) if sample.levels else sample.distinct.tolist()
        if len(values) > MAX_CLASSES:
            raise InputError(
                f"{sample.names[0]} has {len(values):,} different values, and the categorical "
                f"family takes at most {MAX_CLASSES}.\nMerge rare ones, or use another family."
            )
        levels = sample.levels or tuple(f"{value:.0f}" for value in values)
        return Categorical(levels, tuple(map(float, values)))

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.levels

    @property
    def n_free(self) -> int:
        return len(self.levels) - 1

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        return y[:, None] == np.array(self.values)

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        entropy = 0.0
        for level in range(len(means)):
            out[level] = min(means[level], 1.0)
            entropy -= xlogx(means[level])
        return entropy

    def distribution(self, *probabilities: Vector) -> Law:
        return _Classes(np.array(self.values), np.stack(probabilities, -1))

    def on_boundary(self, parameters: Matrix) -> Vector:
        return (parameters == 0).any(1)

    def standard_errors(self, parameters: Matrix, n: Vector) -> Matrix:
        variance = parameters * (1 - parameters) / n[:, None]
        return np.sqrt(np.where(variance > 1e-15 / n[:, None], variance, np.nan))

    @classmethod
    def automatic(cls) -> None:
        return None
