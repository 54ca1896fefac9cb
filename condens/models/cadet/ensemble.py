"""Many trees, and the two ways to combine their leaves."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.models.cadet.criterion import NodeCriterion
from condens.models.cadet.forest_size import check_rows_by_trees
from condens.models.cadet.leaves import Leaves, RowLeaves
from condens.models.cadet.options import ForestOptions
from condens.models.cadet.problem import Problem
from condens.models.cadet.regression.leaves import RegressionLeaves
from condens.parallel import run
from condens.resampling import Resampling
from condens.seeds import stream
from condens.state import stored
from condens.trees.nodes import Tree

# Each tree sees as many different rows as a bootstrap would, but none twice: copies of a row are
# ties, which a density takes for a peak.
BAG_FRACTION = 1 - 1 / math.e
# Averaging needs no exact best cut, and a coarse search refined about its best is much quicker.
STRIDE = 8


def _grow_some(
    problem: Problem, resampling: Resampling, mtry: int, seed: int, numbers: Sequence[int]
) -> list[tuple[Tree, Matrix, Vector, Vector]]:
    """For each number: a tree, its leaves' sums, which of them are tied, and its bag as bits."""
    streams = [stream(seed, "forest", number) for number in numbers]
    bags = [resampling.bag(BAG_FRACTION, rng) for rng in streams]
    seeds = [int(rng.integers(2**62)) for rng in streams]
    found = []
    for bag, grown in zip(
        bags, problem.grow_all(bags, seeds, mtry=mtry, stride=STRIDE), strict=True
    ):
        in_bag, is_leaf = np.ones(len(resampling), bool), grown.tree.is_leaf
        in_bag[bag.test] = False
        found.append((grown.tree, grown.sums[is_leaf], grown.tied[is_leaf], np.packbits(in_bag)))
    return found


@stored("ensemble")
class Ensemble:
    """Trees, and their leaves' statistics.

    Attributes
    ----------
    sums
        The statistics of all rows, and then those of each tree's leaves.
    tied
        For each row of `sums`, whether nearly all its rows have one response.
    in_bag
        For each tree, a bit for each training row: whether the tree saw it.
    """

    criterion: NodeCriterion
    trees: tuple[Tree, ...]
    sums: Matrix
    tied: Vector
    in_bag: Matrix

    @classmethod
    def grow(
        cls, problem: Problem, resampling: Resampling, mtry: int, options: ForestOptions
    ) -> Ensemble:
        criterion, root = problem.criterion, problem.root
        criterion.leaves(root)  # compiles the families once, and refuses one that cannot fit
        batches = run(
            partial(_grow_some, problem, resampling, mtry, options.seed),
            problem.batches(range(options.n_trees)),
            n_jobs=options.n_jobs,
            progress=options.progress,
            label="Trees",
        )
        trees, sums, tied, in_bag = zip(*(each for batch in batches for each in batch), strict=True)
        all_sums, all_tied = np.vstack([root, *sums]), np.concatenate([[False], *tied])
        return cls(criterion, trees, all_sums, all_tied, np.array(in_bag))

    @cached_property
    def leaves(self) -> Leaves:
        return self._fitted(self.sums, self.tied)

    def _fitted(self, sums: Matrix, tied: Vector) -> Leaves:
        return replace(self.criterion.leaves(sums, tied), n_trees=len(self.trees))

    @cached_property
    def _means(self) -> Matrix:
        """The `sums` for each unit of their weight. Maxima stay as they are."""
        means = self.sums.copy()
        means[:, : self.criterion.layout.n_summed] /= self.sums[:, :1]
        return means

    @cached_property
    def _row_of_node(self) -> list[Vector]:
        """For each tree, where its leaves are in `sums`."""
        found, last_row = [], 0
        for tree in self.trees:
            found.append(last_row + np.cumsum(tree.is_leaf, dtype=np.int32))
            last_row = int(found[-1][-1])
        return found

    def votes(self, x: Matrix, out_of_bag: Vector | None) -> tuple[Matrix, Matrix]:
        """Rows by trees: the leaf, and whether it has a say."""
        check_rows_by_trees(len(x), len(self.trees))
        pairs = zip(self.trees, self._row_of_node, strict=True)
        nodes = np.column_stack([rows[tree.route(x)] for tree, rows in pairs])
        if out_of_bag is None:
            return nodes, np.ones(nodes.shape, bool)
        byte, bit = np.divmod(out_of_bag, 8)
        unseen = (self.in_bag[:, byte] & (0b1000_0000 >> bit).astype(np.uint8)).T == 0
        # In a small forest every tree may have seen a row. It gets the model of no predictors.
        orphans = ~unseen.any(1)
        nodes[orphans, 0], unseen[orphans, 0] = 0, True
        # Moving the trees with a say to the front lets the others be cut off.
        order = np.argsort(~unseen, axis=1, kind="stable")[:, : unseen.sum(1).max()]
        return np.take_along_axis(nodes, order, 1), np.take_along_axis(unseen, order, 1)

    def pooled(
        self, x: Matrix, exposure: Vector | None, out_of_bag: Vector | None = None
    ) -> RowLeaves:
        """For each row, the fit to its leaves' average statistics; or their average regression."""
        if isinstance(self.leaves, RegressionLeaves):
            return self.leaves.at_levels(
                self.leaves.averaged(x, *self.votes(x, out_of_bag)), exposure
            )
        sums, tied = self.averages(x, out_of_bag)
        with_root = np.vstack([self.sums[:1], self.criterion.pooled(sums)])
        fitted = self._fitted(with_root, np.append(False, tied))
        return RowLeaves(fitted, np.arange(len(x)) + 1, exposure)

    def averages(self, x: Matrix, out_of_bag: Vector | None) -> tuple[Matrix, Vector]:
        """For each row, a row of sums from its leaves, and whether most of them are tied.

        The leaves' means are averaged. Their sums would give most say to the largest leaves,
        which for rare events are those with none.
        """
        nodes, votes = self.votes(x, out_of_bag)
        n_votes = votes.sum(axis=1)
        sums = self.criterion.combine(self._means, np.nonzero(votes)[0], nodes[votes], len(nodes))
        # The mean statistics get the weight of the average leaf.
        weight = (self.sums[nodes, 0] * votes).sum(axis=1) / n_votes
        sums[:, : self.criterion.layout.n_summed] *= (weight / n_votes)[:, None]
        return sums, 2 * (self.tied[nodes] & votes).sum(axis=1) > n_votes

    def predict(
        self, x: Matrix, exposure: Vector | None, combine: str, out_of_bag: Vector | None
    ) -> Distribution:
        """With `out_of_bag`, the training positions of the rows of `x`, use only unseen trees."""
        if combine == "pooled":
            return self.pooled(x, exposure, out_of_bag).predict()
        nodes, votes = self.votes(x, out_of_bag)
        # A leaf with no say is swapped for one that has, so that it cannot widen the support.
        nodes = np.where(votes, nodes, nodes[:, :1])
        return self.leaves.mixture(x, nodes, votes / votes.sum(1, keepdims=True), exposure)
