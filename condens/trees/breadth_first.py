"""The steps of growing a tree a level at a time, from rows that are held in separate blocks.

Each block adds its rows to the histograms of some leaves. The sum of those over the blocks gives
each leaf a stump, by the same search as in memory, and the stumps are grafted onto the tree.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.state import field_values
from condens.trees.binning import Bins
from condens.trees.depth_first import describe_sides
from condens.trees.grower import room_for_nodes, solve, tree_of
from condens.trees.jit import kernel
from condens.trees.limits import Limits
from condens.trees.nodes import LEAF, MISSING, N_BINS, Grown, Tree
from condens.trees.objective import Objective
from condens.trees.search import best_split
from condens.trees.splits import EMPTY, NO_FEATURE, Split
from condens.trees.sums import merge_rows

NO_SLOT = -1
# The columns of a node's extent: its number of rows, and the greatest of a value and of minus it.
N_ROWS, GREATEST, MINUS_LEAST = EXTENT_COLUMNS = range(3)


def goes_right(tree: Tree, bins: Bins) -> Matrix:
    """Nodes by bins of the node's predictor: whether the bin goes right."""
    left = bins.highest[tree.feature] < tree.threshold[:, None]
    subsets = np.unpackbits(tree.subset, axis=1, bitorder="little")
    left[:, : subsets.shape[1]] |= subsets.astype(bool)
    left[:, MISSING] = tree.missing_left
    return ~left


@kernel()
def find_slots(
    left: Vector, feature: Vector, right: Matrix, slot_of_leaf: Vector, codes: Matrix, slots: Vector
) -> None:
    """Give the slot of its leaf to each row that does not have `NO_SLOT` already."""
    for row in range(len(codes)):
        if slots[row] == NO_SLOT:
            continue
        node = np.uint64(0)
        while left[node] != LEAF:
            node = np.uint64(left[node] + right[node, codes[row, np.uint32(feature[node])]])
        slots[row] = slot_of_leaf[node]


@kernel()
def add_to_slots(
    histograms: Matrix,
    extents: Matrix,
    slots: Vector,
    codes: Matrix,
    statistics: Matrix,
    values: Vector,
    n_summed: int,
) -> None:
    """Add each row to its slot's extent and histogram. The histograms' bins lie end to end."""
    n_features = codes.shape[1]
    for row in range(len(codes)):
        slot = slots[row]
        if slot == NO_SLOT:
            continue
        extents[slot, N_ROWS] += 1
        extents[slot, GREATEST] = max(extents[slot, GREATEST], values[row])
        extents[slot, MINUS_LEAST] = max(extents[slot, MINUS_LEAST], -values[row])
        for j in range(n_features):
            at = (slot * n_features + j) * N_BINS + codes[row, j]
            merge_rows(histograms, at, histograms, at, statistics, row, n_summed)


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
    nodes.left[:], nodes.competitor[:], nodes.sums[:] = LEAF, NO_FEATURE, sums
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


def grafted(grown: Grown, leaves: Sequence[int], branches: Sequence[Grown]) -> Grown:
    """The tree with a branch in place of each of these leaves. Its own nodes keep their places."""
    parts, sources = [grown], [np.arange(len(grown.tree))]
    start = end = len(grown.tree)  # of the next branch: among all the parts, and in the result
    for leaf, branch in zip(leaves, branches, strict=True):
        tree = branch.tree
        left = np.where(tree.is_leaf, LEAF, tree.left + end - 1).astype(np.int32)
        parts.append(replace(branch, tree=replace(tree, left=left)))
        sources[0][leaf] = start
        sources.append(start + np.arange(1, len(tree)))
        start, end = start + len(tree), end + len(tree) - 1
    return _entries(parts, np.concatenate(sources))


def in_depth_first_order(grown: Grown) -> Grown:
    """The same tree with its nodes where the grower in memory puts them."""
    tree = grown.tree
    order = np.array(tree.depth_first())
    splits = order[~tree.is_leaf[order]]
    sources = np.append(0, (tree.left[splits, None] + [0, 1]).ravel())
    left = np.full(len(tree), LEAF, np.int32)
    left[splits] = 1 + 2 * np.arange(len(splits))
    return _entries([replace(grown, tree=replace(tree, left=left))], sources)


def _entries(parts: Sequence[Grown], nodes: Vector) -> Grown:
    """Some entries of every array, once the parts are laid end to end."""

    def of(holders: Sequence[Grown | Tree]) -> dict[str, Array]:
        names = [name for name in field_values(holders[0]) if name != "tree"]
        return {n: np.concatenate([getattr(each, n) for each in holders])[nodes] for n in names}

    return Grown(tree=Tree(**of([part.tree for part in parts])), **of(parts))
