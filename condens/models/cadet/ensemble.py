"""Many trees, and the two ways to combine their leaves."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.distributions.leaves import Leaves
from condens.models.cadet.criterion import Criterion
from condens.models.cadet.problem import Problem
from condens.parallel import run
from condens.seeds import stream
from condens.state import stored
from condens.trees.nodes import Tree

# Each tree sees as many different rows as a bootstrap would, but none twice: copies of a row are
# ties, which a density takes for a peak.
BAG_SHARE = 1 - 1 / math.e
# Averaging needs no exact best cut, and a coarse search refined about its best is much quicker.
STRIDE = 8


def _grow_one(problem: Problem, mtry: int, seed: int, number: int) -> tuple[Tree, Matrix, Vector]:
    rng, n = stream(seed, "forest", number), len(problem.sample.y)
    in_bag = np.zeros(n, bool)
    in_bag[rng.choice(n, max(int(BAG_SHARE * n), 1), replace=False, shuffle=False)] = True
    rows = np.flatnonzero(in_bag)
    grown = problem.grow(rows, mtry=mtry, stride=STRIDE, seed=int(rng.integers(2**62)))
    return grown.tree, grown.sums[grown.tree.is_leaf], np.packbits(in_bag)


@stored("ensemble")
class Ensemble:
    """Trees, and their leaves' statistics.

    Attributes
    ----------
    sums
        The statistics of all rows, and then those of each tree's leaves.
    in_bag
        For each tree, a bit for each training row: whether the tree saw it.
    """

    criterion: Criterion
    trees: tuple[Tree, ...]
    sums: Matrix
    in_bag: Matrix

    @classmethod
    def grow(cls, problem: Problem, n_trees: int, mtry: int, options: dict[str, Any]) -> Ensemble:
        criterion, everyone = problem.criterion, np.arange(len(problem.statistics))
        root = criterion.combine(problem.statistics, np.zeros_like(everyone), everyone, 1)
        criterion.leaves(root)  # compiles the families once, and refuses one that cannot fit
        grown = run(
            partial(_grow_one, problem, mtry, options["seed"]),
            range(n_trees),
            n_jobs=options["n_jobs"],
            progress=options["progress"],
            label="Trees",
        )
        trees, sums, in_bag = zip(*grown, strict=True)
        return cls(criterion, trees, np.vstack([root, *sums]), np.array(in_bag))

    @cached_property
    def leaves(self) -> Leaves:
        return self._fitted(self.sums)

    def _fitted(self, sums: Matrix) -> Leaves:
        return replace(self.criterion.leaves(sums), n_trees=len(self.trees))

    @cached_property
    def _row_of_node(self) -> list[Vector]:
        """For each tree, where its leaves are in `sums`."""
        found = [np.zeros(1, np.int32)]
        for tree in self.trees:
            found.append(found[-1][-1] + np.cumsum(tree.is_leaf, dtype=np.int32))
        return found[1:]

    def _votes(self, x: Matrix, out_of_bag: Vector | None) -> tuple[Matrix, Matrix]:
        """Rows by trees: the leaf, and whether it has a say."""
        pairs = zip(self.trees, self._row_of_node, strict=True)
        nodes = np.column_stack([rows[tree.route(x)] for tree, rows in pairs])
        if out_of_bag is None:
            return nodes, np.ones(nodes.shape, bool)
        unseen = (self.in_bag[:, out_of_bag // 8] & (128 >> out_of_bag % 8).astype(np.uint8)).T == 0
        # In a small forest every tree may have seen a row. It gets the model of no predictors.
        orphans = ~unseen.any(1)
        nodes[orphans, 0], unseen[orphans, 0] = 0, True
        # Moving the trees with a say to the front lets the others be cut off.
        order = np.argsort(~unseen, axis=1, kind="stable")[:, : unseen.sum(1).max()]
        return np.take_along_axis(nodes, order, 1), np.take_along_axis(unseen, order, 1)

    def pooled(self, x: Matrix, out_of_bag: Vector | None = None) -> Leaves:
        """The root, and then for each row the fit to its leaves' average statistics."""
        nodes, votes = self._votes(x, out_of_bag)
        sums = self.criterion.combine(self.sums, np.nonzero(votes)[0], nodes[votes], len(nodes))
        sums[:, : self.criterion.n_summed] /= votes.sum(1, keepdims=True)
        return self._fitted(np.vstack([self.sums[:1], sums]))

    def predict(
        self, x: Matrix, exposure: Vector | None, combine: str, out_of_bag: Vector | None
    ) -> Distribution:
        """With `out_of_bag`, the training positions of the rows of `x`, use only unseen trees."""
        if combine == "pooled":
            return self.pooled(x, out_of_bag).predict(np.arange(len(x)) + 1, exposure)
        nodes, votes = self._votes(x, out_of_bag)
        # A leaf with no say is swapped for one that has, so that it cannot widen the support.
        nodes = np.where(votes, nodes, nodes[:, :1])
        return self.leaves.mix(nodes, votes / votes.sum(1, keepdims=True), exposure)
