"""The model matrix of rows in fixed leaves, and which coefficients it can tell apart."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.models.cadet.regression.blocks import BlockInverse
from condens.models.cadet.regression.likelihood import NodeLikelihood

# A contrast is estimable if a change that no row sees moves it by less than this fraction.
UNMOVED = 1e-6


@dataclass(frozen=True)
class LeafDesign:
    """Each group of the `likelihood` is a leaf.

    Attributes
    ----------
    n_local
        The number of the first columns whose coefficients differ between leaves.
    counted
        Which entries say something of the coefficients.
    counts_rows
        Whether a leaf's size is its number of rows, as with sampling weights, and not its weight.
    """

    likelihood: NodeLikelihood
    n_local: int
    counted: Vector
    counts_rows: bool

    def entries(self, leaf: int) -> slice:
        return slice(*self.likelihood.starts[leaf : leaf + 2])

    def x(self, leaf: int) -> Matrix:
        return self.likelihood.x[self.entries(leaf)]

    @property
    def leaves(self) -> range:
        return range(self.likelihood.n_groups)

    @property
    def is_common(self) -> Vector:
        return np.arange(self.likelihood.x.shape[1]) >= self.n_local

    @property
    def sizes(self) -> Vector:
        weights = 1.0 if self.counts_rows else self.likelihood.observations.weights
        return np.bincount(self.likelihood.groups, self.counted * weights)

    def without(self, entries: Vector) -> LeafDesign:
        return replace(self, counted=self.counted & ~entries)

    def cross_products(self, weights: Vector) -> Array:
        """Each leaf's X'WX."""
        return np.array([(x := self.x(k)).T * weights[self.entries(k)] @ x for k in self.leaves])

    @cached_property
    def moments(self) -> Array:
        return self.cross_products(self.likelihood.observations.weights * self.counted)

    @cached_property
    def _inverse(self) -> BlockInverse:
        return BlockInverse.of(self.moments, self.is_common, np.zeros(self.moments.shape[:2], bool))

    @property
    def aliased(self) -> Matrix:
        """Leaves by columns: those that add nothing to earlier ones."""
        return self._inverse.left_out

    @property
    def local_ranks(self) -> Vector:
        return (~self.aliased[:, : self.n_local]).sum(axis=1)

    @property
    def common_rank(self) -> int:
        return int((~self.aliased[0, self.n_local :]).sum())

    @cached_property
    def is_underdetermined(self) -> Matrix:
        """Leaves by columns: those of regressions with too few rows to tell what is aliased."""
        n, ranks = self.sizes, self.local_ranks
        lacks_rows = ((n > 0) & (n <= ranks) & (ranks < self.n_local))[:, None] & ~self.is_common
        if n.sum() <= ranks.sum() + self.common_rank and self.aliased[0, self.is_common].any():
            lacks_rows[:] = True
        return lacks_rows

    def reduced(self, coefficients: Matrix) -> Matrix:
        """The coefficients that give the rows the same predictors, with 0 for aliased columns."""
        of_aliased = np.einsum("kij,kj->ki", self.moments, coefficients * self.aliased)
        return coefficients * ~self.aliased + self._inverse.solve(of_aliased)

    def is_estimable(self, contrasts: Array, dropped: Matrix) -> Matrix:
        """Leaves by contrasts of coefficients: whether the rows fix it, if `dropped` ones are 0."""
        # One arbitrary change in the aliased coefficients shows all that any change would move.
        arbitrary = np.random.default_rng(0).uniform(1, 2, self.aliased.shape[1])
        change = arbitrary * (self.aliased & ~dropped)
        moves = np.einsum("kmj,kj->km", contrasts, change - self.reduced(change))
        return np.abs(moves) <= UNMOVED * np.abs(contrasts).sum(axis=2)
