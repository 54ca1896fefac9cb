"""Distributions of a vector response."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from condens.arrays import Array, Vector
from condens.distributions.base import Distribution
from condens.distributions.measure import Measure


class Joint(Distribution):
    """A joint density, with draws and margins. Its moments are those of its margins."""

    @abstractmethod
    def _margin(self, column: int) -> Distribution: ...

    @abstractmethod
    def _rvs(self, size: int, rng: np.random.Generator) -> Array: ...

    def mean(self) -> Array:
        return np.column_stack([self.margin(j).mean() for j in range(len(self.measure.margins))])

    def var(self) -> Array:
        return np.column_stack([self.margin(j).var() for j in range(len(self.measure.margins))])


class Independent(Joint):
    """Columns that are independent, each with its own distribution."""

    def __init__(self, parts: Sequence[Distribution]) -> None:
        self.parts = tuple(parts)
        self.measure = Measure(margins=tuple(part.measure for part in parts))

    def __len__(self) -> int:
        return len(self.parts[0])

    def _take(self, rows: Vector) -> Independent:
        return Independent([part._take(rows) for part in self.parts])

    def _logpdf(self, y: Array) -> Array:
        return np.sum([part._logpdf(y[..., j]) for j, part in enumerate(self.parts)], axis=0)

    def _rvs(self, size: int, rng: np.random.Generator) -> Array:
        return np.stack([part._rvs(size, rng) for part in self.parts], axis=-1)

    def _margin(self, column: int) -> Distribution:
        return self.parts[column]
