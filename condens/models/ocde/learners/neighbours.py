"""The responses of the nearest training rows, for data that come in clusters or near copies."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.state import stored

COUNT = 16
MOST_COLUMNS = 12


@dataclass(frozen=True)
class Nearby:
    """Rows by neighbours, nearest first. Distances are in units of a typical nearest one."""

    z: Matrix
    distances: Matrix
    counts: Matrix

    def take(self, rows: Vector | slice) -> Nearby:
        return Nearby(self.z[rows], self.distances[rows], self.counts[rows])

    @cached_property
    def shares(self) -> Matrix:
        closeness = self.counts / (self.distances + 0.05) ** 3
        return closeness / closeness.sum(axis=1, keepdims=True)

    @cached_property
    def mean(self) -> Vector:
        return (self.shares * self.z).sum(axis=1)

    @property
    def features(self) -> Matrix:
        """How far they are, and how much they differ, on log scales."""
        spread = np.sqrt((self.shares * (self.z - self.mean[:, None]) ** 2).sum(axis=1))
        return np.log(np.column_stack([self.distances[:, [0, -1]] + 0.1, spread + 0.03]))

    def log_density(self, z: Matrix, width: float) -> Matrix:
        """A kernel estimate from the neighbours, at some points for each row."""
        total = np.zeros(z.shape, np.float32)
        for centre, share in zip(self.z.T, self.shares.T, strict=True):
            gap = ((z - centre[:, None]) / width).astype(np.float32)
            total += share[:, None].astype(np.float32) / (1 + gap * gap) ** 2
        return np.log(total + 1e-9)


@stored("ocde.neighbours")
class Neighbours:
    """`points` are the training rows, as ``x[:, columns] * scales``."""

    columns: Vector
    scales: Vector
    points: Matrix
    z: Vector
    counts: Vector
    unit: float

    @classmethod
    def of(
        cls, x: Matrix, z: Vector, weights: Vector, relevance: Vector, sample: Vector
    ) -> tuple[Neighbours, Nearby]:
        """Also return the neighbours of a sample of the rows."""
        columns = np.argsort(-relevance, kind="stable")[:MOST_COLUMNS]
        scales = relevance[columns]
        parts = columns, scales, x[:, columns] * scales, z, weights
        found = cls(*parts, 1.0).of_training(sample)
        unit = float(np.median(found.distances[:, min(1, found.z.shape[1] - 1)])) or 1e-3
        return cls(*parts, unit), Nearby(found.z, found.distances / unit, found.counts)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.points, leafsize=32)

    def _query(self, points: Matrix, count: int) -> tuple[Matrix, Matrix]:
        # An exact search in many dimensions would visit nearly every row.
        return self._tree.query(points, list(range(1, count + 1)), eps=1.0)

    def _nearby(self, distances: Matrix, index: Matrix) -> Nearby:
        return Nearby(self.z[index], distances / self.unit, self.counts[index])

    def of_new(self, x: Matrix) -> Nearby:
        return self._nearby(*self._query(x[:, self.columns] * self.scales, self._count))

    def of_training(self, rows: Vector) -> Nearby:
        """The neighbours of training rows, each without itself."""
        distances, index = self._query(self.points[rows], self._count + 1)
        others = np.argsort(index == rows[:, None], axis=1, kind="stable")[:, :-1]
        return self._nearby(*(np.take_along_axis(each, others, 1) for each in (distances, index)))

    @property
    def _count(self) -> int:
        return min(COUNT, len(self.z) - 1)
