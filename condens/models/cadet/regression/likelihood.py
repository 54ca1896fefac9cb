"""The likelihood of many nodes' regressions at once, and its derivatives."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from condens.arrays import Array, Matrix, Vector, blocks
from condens.families.location import Location
from condens.models.cadet.regression.derivatives import RowBlock, RowDerivatives
from condens.observations import Observations

# So many entries are evaluated at a time, since their arrays then stay in the processor's cache.
ROWS_A_BLOCK = 16_384


@dataclass(frozen=True)
class NodeLikelihood:
    """Entry i is row ``rows[i]`` of the table, in node ``groups[i]``, whose entries are together.

    `x`, `observations` and `offset` have one row for each entry.
    """

    location: Location
    x: Matrix
    rows: Vector
    observations: Observations
    offset: Vector
    groups: Vector
    n_groups: int

    def only(self, kept: Vector) -> NodeLikelihood:
        """The likelihood of the nodes that a mask keeps."""
        if kept.all():
            return self
        entries = np.flatnonzero(kept[self.groups])
        return self.take(entries, (np.cumsum(kept) - 1)[self.groups[entries]], int(kept.sum()))

    def take(self, entries: Vector, groups: Vector, n_groups: int) -> NodeLikelihood:
        """Some entries, as the rows of other nodes."""
        own = self.rows[entries], self.observations.take(entries), self.offset[entries]
        return NodeLikelihood(self.location, self.x.take(entries, axis=0), *own, groups, n_groups)

    def shifted(self, by: Vector) -> NodeLikelihood:
        return replace(self, offset=self.offset + by)

    @cached_property
    def starts(self) -> Vector:
        """Where each node's entries begin, and last where they all end."""
        return np.searchsorted(self.groups, np.arange(self.n_groups + 1))

    def totals(self, values: Array) -> Array:
        """Each node's weighted sum, along the last axis. No node is empty."""
        weights = self.observations.given_weights
        return np.add.reduceat(
            values if weights is None else values * weights, self.starts[:-1], -1
        )

    def largest(self, values: Vector) -> Vector:
        return np.maximum.reduceat(values, self.starts[:-1])

    @cached_property
    def weights(self) -> Vector:
        return self.totals(np.ones(len(self.groups)))

    @cached_property
    def is_informative(self) -> Vector:
        """Which entries say something of the location. Those at a hurdle do not."""
        observations = self.observations
        return ~(np.isin(observations.y, self.location.hurdles) & observations.is_exact)

    @cached_property
    def has_density(self) -> Vector:
        measure, observations = self.location.family.support.measure, self.observations
        return observations.is_exact & ~measure.has_mass(observations.y)

    @cached_property
    def events(self) -> Vector:
        """What limits the coefficients that a node can bear: its rows, events or rarer outcome."""
        observations, family = self.observations, self.location.family
        y, informative = observations.y, self.is_informative
        if family.takes_trials:
            return np.minimum(self.totals(y), self.totals(observations.exposure - y))
        if observations.bounds is not None:
            below, above = (self.totals(np.isinf(end) * 1.0) for end in observations.bounds.T)
            return self.totals(informative * 1.0) - np.maximum(below, above)
        if self.location.scale == "logit" and family.support.discrete:
            lowest, highest = -self.largest(-y), self.largest(y)
            ends = [self.totals((y == end[self.groups]) * 1.0) for end in (lowest, highest)]
            return self.weights - np.maximum(*ends)
        if family.support.discrete and not self.location.others:
            return self.totals(y)
        is_zero = (y == 0) & family.support.measure.has_mass(y)
        return self.totals((informative & ~is_zero) * 1.0)

    def predictors(self, coefficients: Matrix) -> Vector:
        """Each entry's linear predictor, with no offset, from its node's first coefficients."""
        from condens.trees.linear import linear_predictors

        return linear_predictors(self.x, np.arange(len(self.x)), self.groups, coefficients)

    def cross_products(self, width: int, curvature: Vector, y: Matrix) -> tuple[Array, Array]:
        """Each node's weighted X'HX and Y'X, for the first columns of x."""
        from condens.trees.linear import cross_products

        weights, shape = self.observations.weights, (self.n_groups, width)
        return cross_products(self.x, self.groups, shape, weights * curvature, weights * y)

    def moments(self, width: int) -> Array:
        """Each node's weighted X'X, over the entries that are informative."""
        informative = self.is_informative * 1.0
        return self.cross_products(width, informative, np.empty((0, len(informative))))[0]

    def cost(self, values: Matrix) -> Vector:
        """Each node's -log likelihood, given its values; infinite at invalid ones."""
        location, others = self._coordinates(values)
        logs = [block.at(location[block.entries], others) for block in self._blocks]
        return finite_or_infinite(-self.totals(np.concatenate(logs)))

    def derivatives(self, values: Matrix, units: Matrix, coordinates: list[int]) -> RowDerivatives:
        """Each entry's, in some coordinates, of which `units` gives each node's unit."""
        location, others = self._coordinates(values)
        parts = [
            block.derivatives(location[block.entries], others, units, coordinates)
            for block in self._blocks
        ]
        return RowDerivatives(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))

    def _coordinates(self, values: Matrix) -> tuple[Vector, Matrix]:
        """Each entry's location, and each node's other parameters."""
        coefficients, others = np.hsplit(values, [self.x.shape[1]])
        return self.predictors(coefficients) + self.offset, others

    @cached_property
    def _blocks(self) -> list[RowBlock]:
        return [
            RowBlock.of(self.location, self.observations, self.groups, entries)
            for entries in blocks(len(self.groups), ROWS_A_BLOCK)
        ]

    def information(
        self, rows: RowDerivatives, width: int, *, exact: bool = False
    ) -> tuple[Matrix, Array]:
        """Each node's score and observed information, in `width` coefficients and then the others.

        The first of the rows' coordinates is the location, unless `width` is 0. Unless it is to be
        `exact`, a row's curvature in the location is taken to be at least 0.
        """
        first = min(width, 1)
        size = width + len(rows.scores) - first
        score, information = np.empty((self.n_groups, size)), np.empty((self.n_groups, size, size))
        score[:, width:] = self.totals(rows.scores[first:]).T
        information[:, width:, width:] = self.totals(rows.curvatures[first:, first:]).T
        if width:
            curvature = rows.curvatures[0, 0] if exact else np.maximum(rows.curvatures[0, 0], 0)
            y = np.vstack([rows.scores[:1], rows.curvatures[0, 1:]])
            information[:, :width, :width], yx = self.cross_products(width, curvature, y)
            score[:, :width], information[:, width:, :width] = yx[:, 0], yx[:, 1:]
            information[:, :width, width:] = yx[:, 1:].swapaxes(1, 2)
        return score, information


def finite_or_infinite(cost: Vector) -> Vector:
    return np.where(np.isfinite(cost), cost, np.inf)
