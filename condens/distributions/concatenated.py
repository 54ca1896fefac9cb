"""Rows picked from several vectors of distributions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions.base import Distribution, Forwarding
from condens.distributions.measure import Measure


class Concatenated(Forwarding):
    """Row i is row ``index[i]`` of the parts laid end to end.

    Rows may repeat, as a tree's leaves do; at shared points each is then evaluated once.
    `measure` is the parts' own, unless their values are to be read as a factor's levels.
    """

    def __init__(
        self, parts: Sequence[Distribution], index: Vector, measure: Measure | None = None
    ) -> None:
        self.parts, self.index = tuple(parts), index
        self.measure = measure or parts[0].measure

    @classmethod
    def scatter(cls, parts: Sequence[Distribution], rows: Sequence[Vector]) -> Concatenated:
        """Put each part's distributions at the positions in the matching entry of `rows`."""
        return cls(parts, np.argsort(np.concatenate(rows), kind="stable"))

    def __len__(self) -> int:
        return len(self.index)

    def groups(self) -> Iterator[tuple[Distribution, Vector, Vector]]:
        """Yield each part in use, the rows that it serves, and their positions within it."""
        start = 0
        for part in self.parts:
            rows = np.flatnonzero((self.index >= start) & (self.index < start + len(part)))
            if len(rows):
                yield part, rows, self.index[rows] - start
            start += len(part)

    def _take(self, rows: Vector) -> Concatenated:
        return Concatenated(self.parts, self.index[rows], self.measure)

    def _at(self, method: str, points: Array) -> Array:
        out = np.empty((len(points), len(self)))
        for part, rows, within in self.groups():
            if points.shape[1] == 1:
                distinct, back = np.unique(within, return_inverse=True)
                out[:, rows] = getattr(part._take(distinct), method)(points)[:, back]
            else:
                out[:, rows] = getattr(part._take(within), method)(points[:, rows])
        return out

    def _collect(self, values: Callable[[Distribution], Array], size: int) -> Array:
        width = len(self.measure.margins)
        out = np.empty((size, len(self), width) if width else (size, len(self)))
        for part, rows, within in self.groups():
            out[:, rows] = values(part._take(within))
        return out

    def _rvs(self, size: int, rng: np.random.Generator) -> Array:
        return self._collect(lambda part: part._rvs(size, rng), size)

    def own_atoms(self) -> Matrix:
        if not self.measure.has_limits:
            return super().own_atoms()
        return self._collect(lambda part: part.own_atoms(), size=2)

    def mean(self) -> Array:
        return self._collect(lambda part: part.mean(), 1)[0]

    def var(self) -> Array:
        return self._collect(lambda part: part.var(), 1)[0]

    def _margin(self, column: int) -> Concatenated:
        return Concatenated([part.margin(column) for part in self.parts], self.index)
