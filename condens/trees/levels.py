"""Trees grown a level at a time, for statistics that are worked out anew in every node."""

from __future__ import annotations

from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.trees.binning import Bins
from condens.trees.depth_first import NODE, START, STOP, NodeArrays, describe_sides, grow_nodes
from condens.trees.grower import new_growth, room_for_nodes, tree_of
from condens.trees.jit import kernel
from condens.trees.limits import Limits, limits_of
from condens.trees.nodes import LEAF, MISSING, Tree
from condens.trees.objective import Objective
from condens.trees.partition import move_left_rows
from condens.trees.search import new_search_space
from condens.trees.splits import EMPTY, LEFT, NO_FEATURE, RIGHT
from condens.trees.sums import WEIGHT


class Levels:
    """Several trees at once. An item is one tree's copy of a row, and node k is tree k's root.

    `rows` lists each tree's rows, and `sizes` gives what each item adds to the size of a leaf. A
    node has room for `width` sums.
    """

    def __init__(
        self, bins: Bins, rows: list[Vector], sizes: Vector, limits: Limits, width: int = 1
    ) -> None:
        self.bins, self.limits, self.n_trees = bins, limits, len(rows)
        self.codes = bins.codes[np.concatenate(rows)]
        self.items = np.arange(len(sizes), dtype=np.int32)
        most_leaves = min(len(sizes), sizes.sum() / limits.min_leaf + self.n_trees)
        self.nodes = room_for_nodes(int(most_leaves), bins, width)

        stops = np.cumsum([len(each) for each in rows])
        self.n_nodes = self.n_trees
        self.nodes.span[: self.n_trees] = np.column_stack([np.r_[0, stops[:-1]], stops])
        self.nodes.competitor[:] = NO_FEATURE
        self.tree_of_node = np.arange(len(self.nodes.left))

    def items_in(self, nodes: Vector) -> tuple[Vector, Vector]:
        """The nodes' items, node after node, and for each its node's position in `nodes`."""
        starts, stops = self.nodes.span[nodes].T
        counts = stops - starts
        groups = np.repeat(np.arange(len(nodes)), counts)
        places = np.arange(len(groups)) + (starts - (counts.cumsum() - counts))[groups]
        return self.items[places], groups

    def divide(
        self, nodes: Vector, features: Vector, side_of_bin: Matrix, weights: Vector
    ) -> tuple[Vector, Vector]:
        """Make a given split of each node. Return the new nodes, and the parent of each.

        `weights` are the items'. They decide where a value goes that a node never had.
        """
        self.nodes.feature[nodes] = features
        self.nodes.left[nodes] = self.n_nodes + 2 * np.arange(len(nodes))
        self.n_nodes += 2 * len(nodes)
        inputs = self.codes, self.bins.is_factor, np.array(weights), side_of_bin
        _divide(nodes, *inputs, self.items, np.empty_like(self.items), self.nodes)
        return self._children(nodes)

    def _children(self, nodes: Vector) -> tuple[Vector, Vector]:
        parents = np.repeat(nodes[self.nodes.left[nodes] != LEAF], 2)
        children = self.nodes.left[parents] + np.arange(len(parents)) % 2
        self.tree_of_node[children] = self.tree_of_node[parents]
        return children, parents

    def splits(self, nodes: Vector | slice) -> Tree:
        """These nodes' entries of the trees' arrays."""
        return tree_of(NodeArrays(*(array[nodes] for array in self.nodes)), self.bins)

    def trees(self) -> list[tuple[Tree, Vector]]:
        """Each tree, and where its nodes are here."""
        owners = self.tree_of_node[: self.n_nodes]
        by_tree = np.split(np.argsort(owners, kind="stable"), np.bincount(owners).cumsum()[:-1])
        whole = self.splits(slice(self.n_nodes))
        return [(whole.of_nodes(own), own) for own in by_tree]


class SearchedLevels(Levels):
    """`Levels` whose splits are those of the search of histograms."""

    def __init__(
        self,
        objective: Objective,
        bins: Bins,
        rows: list[Vector],
        sizes: Vector,
        seed: int,
        **limiting: Any,
    ) -> None:
        width = objective.n_summed
        super().__init__(bins, rows, sizes, limits_of(len(bins.sizes), **limiting), width)
        self.objective = objective
        self.growth = new_growth(objective, self.limits, bins, self.items, len(sizes), width, seed)
        self.space = new_search_space(objective, width)

    def split(self, nodes: Vector, sums: Matrix, statistics: Matrix) -> tuple[Vector, Vector]:
        """Split each node once if it can be. Return the new nodes, and the parent of each.

        `sums` are the nodes' sums of `statistics`, which has a row for every item.
        """
        stack = np.zeros((len(nodes) + 2, self.growth.stack.shape[1]), np.int64)
        stack[: len(nodes), NODE] = nodes
        stack[: len(nodes), [START, STOP]] = self.nodes.span[nodes]
        self.nodes.sums[nodes] = sums
        growth, once = self.growth._replace(stack=stack), self.limits._replace(max_depth=1)
        inputs = self.objective, once, self.codes, self.bins.sizes, self.bins.is_factor, statistics
        n_pending = len(nodes)
        while n_pending > 0:
            self.n_nodes, n_pending = grow_nodes(
                *inputs, growth, self.space, self.nodes, self.n_nodes, n_pending
            )
        return self._children(nodes)


@kernel()
def _divide(
    parents: Vector,
    codes: Matrix,
    is_factor: Vector,
    weights: Vector,
    side_of_bin: Matrix,
    items: Vector,
    spare: Vector,
    nodes: NodeArrays,
) -> None:
    for k in range(len(parents)):
        node, sides = parents[k], side_of_bin[k]
        start, stop, left = nodes.span[node, 0], nodes.span[node, 1], nodes.left[node]
        feature = nodes.feature[node]
        middle = start + move_left_rows(codes, items[start:stop], feature, sides, spare)
        nodes.span[left, 0], nodes.span[left, 1] = start, middle
        nodes.span[left + 1, 0], nodes.span[left + 1, 1] = middle, stop
        sums = nodes.sums[left : left + 2]
        sums[LEFT, WEIGHT] = sums[RIGHT, WEIGHT] = 0.0
        for i in range(start, stop):
            sums[LEFT if i < middle else RIGHT, WEIGHT] += weights[items[i]]
        nodes.saw_missing[node] = sides[MISSING] != EMPTY
        nodes.missing_left[node] = describe_sides(
            sides, sums, is_factor[feature], nodes.gap[node], nodes.subset[node]
        )
