"""The categorical family: one probability for each level."""

from __future__ import annotations

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.distributions.finite import FiniteDistribution
from condens.errors import InputError
from condens.families.base import CompositeFamily, Family
from condens.families.registry import register
from condens.families.scalar import xlogx
from condens.families.support import WHOLE
from condens.observations import Observations

MAX_CLASSES = 500


@register
class Categorical(CompositeFamily):
    """A probability for each level of a factor, or for each value of a whole-number response.

    Parameters
    ----------
    levels : tuple of str, optional
        The names of the levels. A model fills them in from the response.
    values : tuple of float, optional
        The number that stands for each level, which is filled in likewise.

    See Also
    --------
    Ordinal : For ordered levels, with one parameter in each leaf.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Categorical().mle([1, 1, 2, 3])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'1': 0.5, '2': 0.25, '3': 0.25}
    """

    name = "categorical"
    aliases = ("multinomial", "class")
    support = WHOLE

    def __init__(self, levels: tuple[str, ...] = (), values: tuple[float, ...] = ()) -> None:
        self.levels, self.values = tuple(levels), tuple(values)

    def for_sample(self, sample: Observations) -> Family:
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

    def distributions(self, parameters: Matrix) -> Distribution:
        return FiniteDistribution(np.array(self.values), parameters, self.support.measure)

    def on_boundary(self, parameters: Matrix) -> Vector:
        return (parameters == 0).any(1)

    def influences(self, y: Vector) -> Matrix:
        return (y[:, None] == np.array(self.values)).astype(float)

    def standard_errors(self, parameters: Matrix, n: Vector) -> Matrix:
        variance = parameters * (1 - parameters) / n[:, None]
        return np.sqrt(np.where(variance > 1e-15 / n[:, None], variance, np.nan))

    @classmethod
    def automatic(cls) -> None:
        return None
