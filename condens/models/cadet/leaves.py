"""The distributions fitted to the nodes of trees, and the predictions made from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from condens.arrays import Matrix, Vector
from condens.distributions.base import Distribution
from condens.distributions.circular import Circular
from condens.distributions.concatenated import Concatenated
from condens.distributions.measure import Measure
from condens.distributions.mixture import Mixture
from condens.families import Family


@dataclass(frozen=True)
class Leaves:
    """One maximum-likelihood fit a node. Node 0 is the root.

    Attributes
    ----------
    chosen
        Each node's family, as a position in `families`.
    parameters
        Nodes by their family's parameters, padded to one width.
    n, cost
        Each node's size and total -log likelihood.
    tied
        Whether nearly all of the node's rows have one response.
    shrunk
        Whether the estimate is not an MLE, but was pulled toward the parent's or did not converge.
    n_trees
        How many trees' leaves a prediction draws on. They share one pseudo-row.
    """

    families: Sequence[Family]
    measure: Measure
    chosen: Vector
    parameters: Matrix
    n: Vector
    cost: Vector
    tied: Vector
    shrunk: Vector
    n_trees: int = 1

    def groups(
        self, nodes: Vector, exposure: Vector | None = None
    ) -> list[tuple[Family, Vector, Matrix]]:
        """For each family in use: the family, its positions among `nodes`, and their parameters."""
        found, chosen = [], self.chosen[nodes]
        for k, family in enumerate(self.families):
            at = np.flatnonzero(chosen == k)
            # With no nodes at all, the first family still gives the result its layout.
            if len(at) or (k == 0 and not len(nodes)):
                values = self.parameters[nodes[at], : len(family.parameters)]
                exposed = values if exposure is None else family.exposed(values, exposure[at])
                found.append((family, at, exposed))
        return found

    @property
    def n_free(self) -> Vector:
        return np.array([family.n_free for family in self.families])[self.chosen]

    @cached_property
    def root_weight(self) -> Vector:
        """The weight of the one pseudo-row from the root that an MLE on a boundary is given.

        A spread that is estimated from tied rows is on a boundary too: it all but rules out any
        other response.
        """
        nodes = np.arange(len(self.n))
        on_boundary = np.zeros(len(nodes), bool)
        for family, at, values in self.groups(nodes):
            has_spread = family.n_free > 1
            on_boundary[at] = family.on_boundary(values) | (self.tied[at] & has_spread)
        return np.where(on_boundary & (nodes > 0), 1 / (self.n * self.n_trees + 1), 0)

    def for_rows(
        self, x: Matrix, rows: Vector, nodes: Vector, exposure: Vector | None
    ) -> RowLeaves:
        """The distributions of some `rows` of a routing matrix, each in its node."""
        return RowLeaves(self, nodes, exposure)

    def table(self, nodes: Vector, exposure: Vector | None = None) -> pd.DataFrame:
        """Named parameters. With several families, each row's family too, and blanks."""
        tables = []
        for family, at, values in self.groups(nodes, exposure):
            names = list(family.parameters)
            tables.append(pd.DataFrame(values[:, : len(names)], at, names))
            if len(self.families) > 1:
                tables[-1].insert(0, "family", family.label)
        return pd.concat(tables).sort_index().reset_index(drop=True)

    def _mle(self, nodes: Vector, exposure: Vector | None = None) -> Distribution:
        """As `fitted`, but an angle's circle is not yet cut open."""
        index = np.arange(len(nodes))
        if exposure is None:
            # Rows in one node then share a distribution, which is evaluated once for all.
            used = np.bincount(nodes, minlength=len(self.n)) > 0
            nodes, index = np.flatnonzero(used), (np.cumsum(used) - 1)[nodes]
        groups = self.groups(nodes, exposure)
        parts = [family.distributions(values) for family, _, values in groups]
        position = np.argsort(np.concatenate([at for _, at, _ in groups]), kind="stable")
        return Concatenated(parts, position[index], self.measure)

    def fitted(self, nodes: Vector, exposure: Vector | None = None) -> Distribution:
        """The nodes' maximum-likelihood distributions, with no pseudo-row."""
        mle = self._mle(nodes, exposure)
        return Circular(mle, mle.mean()) if self.measure.period else mle

    def predict(self, nodes: Vector, exposure: Vector | None = None) -> Distribution:
        """The predictive distribution of a row in each of `nodes`."""
        mixed = np.flatnonzero(self.root_weight[nodes])
        fitted = self.fitted(nodes, exposure)
        if not len(mixed):
            return fitted
        if exposure is None:
            distinct, position = np.unique(nodes[mixed], return_inverse=True)
            with_root = self.mix(distinct[:, None], np.ones((len(distinct), 1)))
        else:
            position = np.arange(len(mixed))
            with_root = self.mix(nodes[mixed, None], np.ones((len(mixed), 1)), exposure[mixed])
        index = np.arange(len(nodes))
        index[mixed] = len(nodes) + position
        return Concatenated([fitted, with_root], index)

    def mixture(
        self, x: Matrix, nodes: Matrix, weights: Matrix, exposure: Vector | None
    ) -> Distribution:
        """`mix`, for the rows of a routing matrix."""
        return self.mix(nodes, weights, exposure)

    def mix(self, nodes: Matrix, weights: Matrix, exposure: Vector | None = None) -> Distribution:
        """For each row, the mixture of the predictive distributions of some nodes."""
        to_root = weights * self.root_weight[nodes]
        if to_root.any():
            nodes = np.column_stack([nodes, np.zeros(len(nodes), nodes.dtype)])
            weights = np.column_stack([weights - to_root, to_root.sum(1)])
        if exposure is None:
            mixture = Mixture(self._mle(np.arange(len(self.n))), nodes, weights)
        else:
            components = self._mle(nodes.ravel(), np.repeat(exposure, nodes.shape[1]))
            mixture = Mixture(components, np.arange(nodes.size).reshape(nodes.shape), weights)
        if period := self.measure.period:
            per_radian = period / (2 * np.pi)
            directions = np.exp(1j * mixture.component_means() / per_radian)
            return Circular(mixture, np.angle(mixture.weigh(directions)) * per_radian)
        return mixture


@dataclass(frozen=True)
class RowLeaves:
    """Some rows, each with its node among the `leaves` and any exposure still to be applied."""

    leaves: Leaves
    nodes: Vector
    exposure: Vector | None

    def predict(self) -> Distribution:
        return self.leaves.predict(self.nodes, self.exposure)

    def table(self) -> pd.DataFrame:
        return self.leaves.table(self.nodes, self.exposure)
