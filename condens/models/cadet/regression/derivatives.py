"""Rows' log-likelihoods, and their derivatives by differences, when each has its own location."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.families.linked import LinkedLikelihood
from condens.families.location import Location
from condens.families.newton import DIFFERENCE
from condens.observations import Observations

LOCATION = 0  # among a row's coordinates, which the family's other parameters follow


class RowDerivatives(NamedTuple):
    """Each row's log-likelihood; and its scores and minus its Hessian in some coordinates.

    The rows are the last axis, and nothing is weighted.
    """

    logs: Vector
    scores: Matrix
    curvatures: Array


@dataclass(frozen=True)
class RowBlock:
    """Some consecutive `entries`, whose `groups` count from the first of their `nodes`.

    Its methods take each entry's location, and all nodes' other parameters on their links.
    """

    location: Location
    entries: slice
    nodes: slice
    groups: Vector
    rows: LinkedLikelihood

    @classmethod
    def of(
        cls, location: Location, observations: Observations, groups: Vector, entries: slice
    ) -> RowBlock:
        own = groups[entries]
        rows = LinkedLikelihood.of_each_row(location.family, observations.take(entries))
        return cls(location, entries, slice(own[0], own[-1] + 1), own - own[0], rows)

    @np.errstate(all="ignore")
    def at(self, location: Vector, others: Matrix) -> Vector:
        """Each entry's log-likelihood; NaN at invalid values."""
        return self._logs([location, *self._unlinked(others[self.nodes])])

    def _logs(self, coordinates: list[Array]) -> Vector:
        return self.rows.at(self.location.parameters(coordinates[0], coordinates[1:]))

    def _unlinked(self, others: Matrix) -> list[Array]:
        return [self._other(j, linked) for j, linked in enumerate(others.T)]

    def _other(self, position: int, linked: Vector) -> Array:
        """One of the other parameters for each entry, or as one number if it can be."""
        values = self.location.links[position].inverse(linked)
        return values[0] if (values == values[0]).all() else values[self.groups]

    @np.errstate(all="ignore")
    def derivatives(
        self, location: Vector, others: Matrix, units: Matrix, coordinates: list[int]
    ) -> RowDerivatives:
        """By differences, over a small fraction of each node's unit of each coordinate."""
        others, differences = others[self.nodes], DIFFERENCE * units[self.nodes]
        centre = [location, *self._unlinked(others)]
        steps, up, down = {}, {}, {}
        for c in coordinates:
            steps[c] = differences[:, c][self.groups]
            if c == LOCATION:
                # A step that is a difference of floats is exact, however large the location.
                up[c] = location + steps[c]
                steps[c] = up[c] - location
                down[c] = location - steps[c]
            else:
                up[c] = self._other(c - 1, others[:, c - 1] + differences[:, c])
                down[c] = self._other(c - 1, others[:, c - 1] - differences[:, c])

        def rise(moved: dict[int, Array]) -> Vector:
            return self._logs([moved.get(c, each) for c, each in enumerate(centre)]) - logs

        logs, k = self._logs(centre), len(coordinates)
        scores, curvatures = np.empty((k, len(logs))), np.empty((k, k, len(logs)))
        rises = [rise({c: up[c]}) for c in coordinates]
        for i, c in enumerate(coordinates):
            fall = rise({c: down[c]})
            scores[i] = (rises[i] - fall) / (2 * steps[c])
            curvatures[i, i] = -(rises[i] + fall) / steps[c] / steps[c]
        for (i, a), (j, b) in combinations(enumerate(coordinates), 2):
            excess = rises[i] + rises[j] - rise({a: up[a], b: up[b]})
            curvatures[i, j] = curvatures[j, i] = excess / steps[a] / steps[b]
        # A row at the very edge of a support has no derivatives.
        if not np.isfinite(curvatures.sum()):
            at_edge = ~np.isfinite(curvatures.sum(axis=(0, 1)))
            scores[:, at_edge], curvatures[:, :, at_edge] = 0, 0
        return RowDerivatives(logs, scores, curvatures)
