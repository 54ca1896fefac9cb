"""The model of a forest."""

from __future__ import annotations

import math
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.distributions.leaves import Leaves
from condens.errors import InputError, check_choice, check_count
from condens.formula import Frame
from condens.models.cadet import forest_report
from condens.models.cadet.base import TreeModel
from condens.models.cadet.prepare import set_up
from condens.models.cadet.problem import Problem
from condens.models.cadet.tree import DEFAULT_FOLDS, Cadet
from condens.models.model import common_fields
from condens.parallel import run
from condens.reports.content import Content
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
    grown = problem.grow(
        np.flatnonzero(in_bag), mtry=mtry, stride=STRIDE, seed=int(rng.integers(2**62))
    )
    return grown.tree, grown.sums[grown.tree.is_leaf], np.packbits(in_bag)


@stored("forest")
class Forest(TreeModel):
    """Trees, and their leaves' statistics.

    Attributes
    ----------
    sums
        The statistics of all rows, and then those of each tree's leaves.
    in_bag
        For each tree, a bit for each training row: whether the tree saw it.
    """

    trees: tuple[Tree, ...]
    sums: Matrix
    in_bag: Matrix
    mtry: int

    title: ClassVar[str] = "CADET forest"
    held_out_label: ClassVar[str] = "out of bag"
    summary_importance: ClassVar[bool] = True

    @classmethod
    def learn(cls, frame: Frame, **options: Any) -> Self:
        check_count("n_trees", options["n_trees"], 1)
        check_choice("combine", options["combine"], ("pooled", "mixture"))
        mtry, n_predictors = options["mtry"], len(frame.columns)
        if mtry is None:
            mtry = math.ceil(n_predictors / 2)
        else:
            check_count("mtry", mtry, 1)
        mtry = min(int(mtry), n_predictors)
        problem = set_up(frame, options)
        criterion, everyone = problem.criterion, np.arange(len(frame))
        root = criterion.combine(problem.statistics, np.zeros_like(everyone), everyone, 1)
        criterion.leaves(root)  # compiles the families once, and refuses one that cannot fit
        grown = run(
            partial(_grow_one, problem, mtry, options["seed"]),
            range(options["n_trees"]),
            n_jobs=options["n_jobs"],
            progress=options["progress"],
            label="Trees",
        )
        trees, sums, in_bag = zip(*grown, strict=True)
        return cls(
            **common_fields(frame, options, criterion.measure),
            criterion=criterion,
            level_bins=problem.bins.level_bins,
            trees=trees,
            sums=np.vstack([root, *sums]),
            in_bag=np.array(in_bag),
            mtry=mtry,
        )

    @cached_property
    def leaves(self) -> Leaves:
        return self.criterion.leaves(self.sums)

    @cached_property
    def _row_of_node(self) -> list[Vector]:
        """For each tree, where its leaves are in `sums`."""
        found = [np.zeros(1, np.int32)]
        for tree in self.trees:
            found.append(found[-1][-1] + np.cumsum(tree.is_leaf, dtype=np.int32))
        return found[1:]

    def _votes(self, frame: Frame, out_of_bag: bool) -> tuple[Matrix, Matrix]:
        """Rows by trees: the leaf, and whether it has a say."""
        x, pairs = self.matrix(frame), zip(self.trees, self._row_of_node, strict=True)
        nodes = np.column_stack([rows[tree.route(x)] for tree, rows in pairs])
        if not out_of_bag:
            return nodes, np.ones(nodes.shape, bool)
        unseen = np.unpackbits(self.in_bag, axis=1, count=len(frame)).T == 0
        # In a small forest every tree may have seen a row. It gets the model of no predictors.
        orphans = ~unseen.any(1)
        nodes[orphans, 0], unseen[orphans, 0] = 0, True
        # Moving the trees with a say to the front lets the others be cut off.
        order = np.argsort(~unseen, axis=1, kind="stable")[:, : unseen.sum(1).max()]
        return np.take_along_axis(nodes, order, 1), np.take_along_axis(unseen, order, 1)

    def _pooled(self, nodes: Matrix, votes: Matrix) -> Leaves:
        """The root, and then for each row the fit to its leaves' average statistics."""
        sums = self.criterion.combine(self.sums, np.nonzero(votes)[0], nodes[votes], len(nodes))
        sums[:, : self.criterion.n_summed] /= votes.sum(1, keepdims=True)
        return self.criterion.leaves(np.vstack([self.sums[:1], sums]))

    def _predict(self, frame: Frame, out_of_bag: bool) -> Distribution:
        nodes, votes = self._votes(frame, out_of_bag)
        if self.options["combine"] == "pooled":
            return self._pooled(nodes, votes).predict(np.arange(len(frame)) + 1, frame.exposure)
        # A leaf with no say is swapped for one that has, so that it cannot widen the support.
        nodes = np.where(votes, nodes, nodes[:, :1])
        return self.leaves.mix(nodes, votes / votes.sum(1, keepdims=True), frame.exposure)

    def distribution(self, frame: Frame) -> Distribution:
        return self._predict(frame, out_of_bag=False)

    def held_out_distribution(self, frame: Frame) -> Distribution:
        return self._predict(frame, out_of_bag=True)

    def parameters(self, frame: Frame) -> pd.DataFrame:
        if self.options["combine"] == "mixture":
            raise InputError(
                "A mixture of leaves has no one set of parameters.\n"
                'Use type="mean" or "quantile", or fit the forest with combine="pooled".'
            )
        pooled = self._pooled(*self._votes(frame, out_of_bag=False))
        return pooled.table(np.arange(len(frame)) + 1, frame.exposure)

    def null(self) -> Cadet:
        shared = {
            k: self.options[k] for k in ("response", "seed", "n_jobs", "progress", "min_leaf")
        }
        return Cadet.learn(
            self.rows.without_predictors(),
            **shared,
            family=self.criterion.families,
            max_depth=0,
            prune=None,
            folds=DEFAULT_FOLDS,
        )

    def brief(self) -> Content:
        return forest_report.brief(self)

    def describe(self) -> Content:
        return forest_report.describe(self)
