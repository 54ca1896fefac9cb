"""The responses of the nearest training rows, for data that come in clusters or near copies."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from condens.arrays import Matrix, Rows, Vector
from condens.learners.task import Task
from condens.state import stored

NEIGHBOURS = 16
MOST_COLUMNS = 12
# An exact search in many dimensions would visit nearly every row. With this slack, the k-th row
# found is at most 1 + SEARCH_SLACK times as far as the true k-th nearest.
SEARCH_SLACK = 1.0
LEAF_SIZE = 32
# The unit of distance when most rows have exact copies.
UNIT_AMONG_COPIES = 1e-3
# A neighbour at a distance d counts in proportion to 1 / (d + KERNEL_OFFSET) ** KERNEL_POWER.
KERNEL_OFFSET = 0.05
KERNEL_POWER = 3
# Added before taking logs, since each of these can be 0.
DISTANCE_OFFSET = 0.1
SPREAD_OFFSET = 0.03
DENSITY_OFFSET = 1e-9


@dataclass(frozen=True)
class Neighbourhoods:
    """Rows by neighbours, nearest first: their responses, distances and row weights."""

    z: Matrix
    distances: Matrix
    weights: Matrix

    def take(self, rows: Rows) -> Neighbourhoods:
        return Neighbourhoods(self.z[rows], self.distances[rows], self.weights[rows])

    @cached_property
    def kernel_weights(self) -> Matrix:
        """How much each neighbour counts. Each row sums to 1."""
        closeness = self.weights / (self.distances + KERNEL_OFFSET) ** KERNEL_POWER
        return closeness / closeness.sum(axis=1, keepdims=True)

    @cached_property
    def mean(self) -> Vector:
        return (self.kernel_weights * self.z).sum(axis=1)

    @property
    def features(self) -> Matrix:
        """The logs of the nearest and the farthest distance, and of the responses' spread."""
        spread = np.sqrt((self.kernel_weights * (self.z - self.mean[:, None]) ** 2).sum(axis=1))
        extremes = self.distances[:, [0, -1]]
        return np.log(np.column_stack([extremes + DISTANCE_OFFSET, spread + SPREAD_OFFSET]))

    def log_density(self, z: Matrix, bandwidth: float) -> Matrix:
        """A kernel estimate, up to a constant, at some points for each row.

        The kernel is ``1 / (1 + u**2)**2``, for a point u bandwidths from a neighbour's response.
        """
        total = np.zeros(z.shape, np.float32)
        for centre, weight in zip(self.z.T, self.kernel_weights.T, strict=True):
            u = ((z - centre[:, None]) / bandwidth).astype(np.float32)
            total += weight[:, None].astype(np.float32) / (1 + u * u) ** 2
        return np.log(total + DENSITY_OFFSET)


@stored("neighbours")
class Neighbours:
    """The training rows, to be searched.

    Attributes
    ----------
    points
        Their inputs, as ``x[:, columns] * scales``.
    z, weights
        Their responses and weights.
    unit
        The unit of distance: the median distance to a row's second nearest neighbour.
    """

    columns: Vector
    scales: Vector
    points: Matrix
    z: Vector
    weights: Vector
    unit: float

    @classmethod
    def fit(
        cls, x: Matrix, z: Vector, task: Task, relevance: Vector, rows: Vector
    ) -> tuple[Neighbours, Neighbourhoods]:
        """Measure the unit on some `rows`, and also return their neighbourhoods."""
        columns = np.argsort(-relevance, kind="stable")[:MOST_COLUMNS]
        scales = relevance[columns]
        unscaled = cls(columns, scales, x[:, columns] * scales, z, task.weights, unit=1.0)
        found = unscaled.of_training(rows, task)
        second = min(1, unscaled._count - 1)
        unit = float(np.median(found.distances[:, second])) or UNIT_AMONG_COPIES
        return replace(unscaled, unit=unit), replace(found, distances=found.distances / unit)

    def of_new(self, x: Matrix) -> Neighbourhoods:
        distances, positions = self._query(x[:, self.columns] * self.scales, self._count)
        return self._neighbourhoods(distances, positions)

    def of_training(self, rows: Vector, task: Task) -> Neighbourhoods:
        """The neighbours of training rows: each without itself, or its fold if it has a unit."""
        if task.has_units:
            return self._in_other_folds(rows, task)
        distances, positions = self._query(self.points[rows], self._count + 1)
        # The row itself is sorted last and dropped; if it was not found, the farthest is.
        others = np.argsort(positions == rows[:, None], axis=1, kind="stable")[:, :-1]
        return self._neighbourhoods(
            np.take_along_axis(distances, others, axis=1),
            np.take_along_axis(positions, others, axis=1),
        )

    def _in_other_folds(self, rows: Vector, task: Task) -> Neighbourhoods:
        distances = np.empty((len(rows), self._count))
        positions = np.empty(distances.shape, int)
        for fold in task.folds:
            at = task.folds.labels[rows] == fold.number
            others = replace(self, points=self.points[fold.train])
            distances[at], found = others._query(self.points[rows[at]], self._count)
            positions[at] = fold.train[found]
        return self._neighbourhoods(distances, positions)

    @property
    def _count(self) -> int:
        return min(NEIGHBOURS, len(self.z) - 1)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.points, leafsize=LEAF_SIZE)

    def _query(self, points: Matrix, count: int) -> tuple[Matrix, Matrix]:
        return self._tree.query(points, list(range(1, count + 1)), eps=SEARCH_SLACK)

    def _neighbourhoods(self, distances: Matrix, positions: Matrix) -> Neighbourhoods:
        return Neighbourhoods(self.z[positions], distances / self.unit, self.weights[positions])
