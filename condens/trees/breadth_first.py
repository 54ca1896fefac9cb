"""The steps of growing a tree a level at a time, from rows that are held in separate blocks.

Each block adds its rows to the histograms of some leaves. The sum of those over the blocks gives
each leaf a stump, by the same search as in memory, and the stumps are grafted onto the tree.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.trees.binning import Bins
from condens.trees.depth_first import describe_sides
from condens.trees.grower import room_for_nodes, solve, tree_of
from condens.trees.histogram import add_rows
from condens.trees.jit import kernel
from condens.trees.limits import Limits
from condens.trees.nodes import LEAF, MISSING, Grown, Tree
from condens.trees.objective import Objective
from condens.trees.partition import move_left_rows
from condens.trees.search import best_split
from condens.trees.splits import EMPTY, LEFT, NO_FEATURE, RIGHT, Split

# The columns of a node's extent: its number of rows, and the greatest of a value and of minus it.
# Those are followed only until they show that the values differ.
N_ROWS, GREATEST, MINUS_LEAST = EXTENT_COLUMNS = range(3)


@dataclass(frozen=True)
class LeafFinder:
    """Finds the binned rows that reach some leaves of a tree, in the lots that `has_lot` marks.

    `left` is the tree's without the branches that have none of those leaves. `sides` is nodes by
    the bins of each one's predictor, as in `Split.side_of_bin`.
    """

    leaves: Vector
    has_lot: Vector
    left: Vector
    feature: Vector
    sides: Matrix

    @classmethod
    def of(cls, tree: Tree, bins: Bins, leaves: Vector, has_lot: Vector) -> LeafFinder:
        goes_left = bins.highest[tree.feature] < tree.threshold[:, None]
        subsets = np.unpackbits(tree.subset, axis=1, bitorder="little")
        goes_left[:, : subsets.shape[1]] |= subsets.astype(bool)
        goes_left[:, MISSING] = tree.missing_left
        left, on_the_way = np.full_like(tree.left, LEAF), tree.paths(leaves)[1]
        left[on_the_way] = tree.left[on_the_way]
        sides = np.where(goes_left, LEFT, RIGHT).astype(np.uint8)
        return cls(leaves, has_lot, left, tree.feature, sides)

    def find(self, codes: Matrix, lots: Vector, room: Matrix) -> tuple[Vector, Matrix]:
        """The rows with each leaf's together; and for each leaf, where its own start and stop.

        The rows are written in `room`, which comes from `room_for_rows`.
        """
        spans = np.zeros((len(self.left), 2), np.int64)
        _sort_rows(self.has_lot, self.left, self.feature, self.sides, codes, lots, *room, spans)
        return room[0], spans[self.leaves]


def room_for_rows(n_rows: int) -> Matrix:
    return np.empty((2, n_rows), np.int32)


@kernel()
def _sort_rows(
    has_lot: Vector,
    left: Vector,
    feature: Vector,
    sides: Matrix,
    codes: Matrix,
    lots: Vector,
    rows: Vector,
    spare: Vector,
    spans: Matrix,
) -> None:
    n_rows = 0
    for row in range(len(lots)):
        rows[np.uint64(n_rows)] = row
        n_rows += has_lot[lots[row]]
    spans[0, 1] = n_rows
    for node in range(len(left)):
        if left[node] != LEAF:
            start, stop, child = spans[node, 0], spans[node, 1], left[node]
            n_left = move_left_rows(codes, rows[start:stop], feature[node], sides[node], spare)
            spans[child, 0], spans[child, 1] = start, start + n_left
            spans[child + 1, 0], spans[child + 1, 1] = start + n_left, stop


@kernel()
def add_to_leaves(
    histograms: Array,
    extents: Matrix,
    rows: Vector,
    spans: Matrix,
    codes: Matrix,
    statistics: Matrix,
    values: Vector,
    features: Vector,
    n_summed: int,
) -> None:
    """Add the rows that a `LeafFinder` found to their leaves' histograms and extents."""
    for k in range(len(spans)):
        own, extent = rows[spans[k, 0] : spans[k, 1]], extents[k]
        add_rows(histograms[k], codes, statistics, own, features, n_summed)
        extent[N_ROWS] += len(own)
        for row in own:
            if extent[GREATEST] > -extent[MINUS_LEAST]:
                break
            extent[GREATEST] = max(extent[GREATEST], values[row])
            extent[MINUS_LEAST] = max(extent[MINUS_LEAST], -values[row])


def drawn_split(
    objective: Objective, limits: Limits, histogram: Array, bins: Bins, rng: np.random.Generator
) -> Split:
    """The best split among `mtry` predictors. If none of those can split, more are drawn."""
    n_features = len(histogram)
    order = rng.permutation(n_features) if limits.mtry < n_features else np.arange(n_features)
    for start in range(0, n_features, limits.mtry):
        drawn = order[start : start + limits.mtry]
        best = best_split(
            objective, limits, histogram[drawn], bins.sizes[drawn], bins.is_factor[drawn]
        )
        if best.feature != NO_FEATURE:
            break
    own = np.append(drawn, NO_FEATURE)
    return best._replace(feature=own[best.feature], competitor=own[best.competitor])


def stump(objective: Objective, bins: Bins, sums: Vector, split: Split | None) -> Grown:
    """A node that has these sums, with its two children if it has a split."""
    nodes = room_for_nodes(2, bins, len(sums))
    nodes.competitor[:], nodes.sums[:] = NO_FEATURE, sums
    n_nodes = 1
    if split is not None and split.feature != NO_FEATURE:
        n_nodes = 3
        nodes.left[0], nodes.feature[0], nodes.sums[1:3] = 1, split.feature, split.sums
        nodes.saw_missing[0] = split.side_of_bin[MISSING] != EMPTY
        is_factor = bool(bins.is_factor[split.feature])
        nodes.missing_left[0] = _describe_sides(
            split.side_of_bin, split.sums, is_factor, nodes.gap[0], nodes.subset[0]
        )
    nodes = type(nodes)(*(array[:n_nodes] for array in nodes))
    cost = solve(objective, nodes.sums).cost
    if split is not None and split.competitor != NO_FEATURE and n_nodes > 1:
        nodes.competitor[0] = split.competitor
        nodes.competitor_gain[0] = cost[0] - split.competitor_cost
    tree, tied = tree_of(nodes, bins), np.zeros(n_nodes, bool)
    return Grown(tree, nodes.sums, cost, nodes.competitor, nodes.competitor_gain, tied)


@kernel()
def _describe_sides(sides: Vector, sums: Matrix, factor: bool, gap: Vector, subset: Vector) -> bool:
    return describe_sides(sides, sums, factor, gap, subset)
