"""The distributions fitted to the nodes of trees, and the predictions made from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from condens.arrays import Matrix, Vector
from condens.distributions.base import Distribution, Measure
from condens.distributions.circular import Circular
from condens.distributions.mixture import Mixture
from condens.distributions.parametric import Parametric
from condens.distributions.stacked import Stacked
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
        Each node's weight and total -log likelihood.
    n_trees
        How many trees' leaves a prediction draws on. They share one pseudo-row.
    """

    families: Sequence[Family]
    measure: Measure
    chosen: Vector
    parameters: Matrix
    n: Vector
    cost: Vector
    n_trees: int = 1

    def groups(
        self, nodes: Vector, exposure: Vector | None = None
    ) -> list[tuple[Family, Vector, Matrix]]:
        """For each family in use: the family, its positions among `nodes`, and their parameters."""
        found, chosen = [], self.chosen[nodes]
        for k, family in enumerate(self.families):
            at = np.flatnonzero(chosen == k)
            if len(at) or not (k or len(nodes)):
                values = self.parameters[nodes[at], : len(family.parameters)]
                exposed = values if exposure is None else family.exposed(values, exposure[at])
                found.append((family, at, exposed))
        return found

    @property
    def n_free(self) -> Vector:
        return np.array([family.n_free for family in self.families])[self.chosen]

    @cached_property
    def root_share(self) -> Vector:
        """The weight of the one pseudo-row from the root that an MLE on a boundary is given."""
        nodes = np.arange(len(self.n))
        on_boundary = np.zeros(len(nodes), bool)
        for family, at, values in self.groups(nodes):
            on_boundary[at] = family.on_boundary(values)
        return (on_boundary & (nodes > 0)) / (self.n * self.n_trees + 1)

    def table(self, nodes: Vector, exposure: Vector | None = None) -> pd.DataFrame:
        """Named parameters. With several families, each row's family too, and blanks."""
        tables = []
        for family, at, values in self.groups(nodes, exposure):
            tables.append(pd.DataFrame(values, at, list(family.parameters)))
            if len(self.families) > 1:
                tables[-1].insert(0, "family", family.label)
        return pd.concat(tables).sort_index().reset_index(drop=True)

    def _mle(self, nodes: Vector, exposure: Vector | None = None) -> Distribution:
        """As `fitted`, but an angle's circle is not yet cut open."""
        index = np.arange(len(nodes))
        if exposure is None:
            used = np.bincount(nodes, minlength=len(self.n)) > 0
            nodes, index = np.flatnonzero(used), (np.cumsum(used) - 1)[nodes]
        groups = self.groups(nodes, exposure)
        parts = [Parametric.of(family, values, self.measure) for family, _, values in groups]
        return Stacked.scatter(parts, [at for _, at, _ in groups])._take(index)

    def fitted(self, nodes: Vector, exposure: Vector | None = None) -> Distribution:
        """The nodes' maximum-likelihood distributions, with no pseudo-row."""
        mle = self._mle(nodes, exposure)
        return Circular(mle, mle.mean()) if self.measure.period else mle

    def predict(self, nodes: Vector, exposure: Vector | None = None) -> Distribution:
        """The predictive distribution of a row in each of `nodes`."""
        mixed = np.flatnonzero(self.root_share[nodes])
        fitted = self.fitted(nodes, exposure)
        if not len(mixed):
            return fitted
        if exposure is None:
            distinct, position = np.unique(nodes[mixed], return_inverse=True)
            blend = self.mix(distinct[:, None], np.ones((len(distinct), 1)))
        else:
            position = np.arange(len(mixed))
            blend = self.mix(nodes[mixed, None], np.ones((len(mixed), 1)), exposure[mixed])
        index = np.arange(len(nodes))
        index[mixed] = len(nodes) + position
        return Stacked([fitted, blend], index)

    def mix(self, nodes: Matrix, weights: Matrix, exposure: Vector | None = None) -> Distribution:
        """For each row, the mixture of the predictive distributions of some nodes."""
        lent = weights * self.root_share[nodes]
        if lent.any():
            nodes = np.column_stack([nodes, np.zeros(len(nodes), nodes.dtype)])
            weights = np.column_stack([weights - lent, lent.sum(1)])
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
