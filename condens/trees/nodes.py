"""A tree as flat arrays. It knows nothing of how it was grown or what its leaves predict."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from condens.arrays import Matrix, Vector
from condens.state import field_values, stored

N_BINS = 256  # of a predictor, so that a bin fits in a byte
MISSING = N_BINS - 1  # the bin of a missing value
LEAF = -1  # in place of a left child
MAX_DEPTH = 60  # so that node ids, which double with each level, fit in 64 bits


@stored("tree")
class Tree:
    """One entry a node. The root is node 0, and children come after their parent.

    Attributes
    ----------
    left
        The left child, with the right one next to it; -1 at a leaf.
    feature
        The predictor that the node splits.
    threshold
        A smaller value goes left. NaN for a split of a factor.
    subset
        For a split of a factor, a bit for each bin of levels: whether it goes left.
    missing_left, saw_missing
        Where a missing value goes, and whether the node had any to decide that from. If not, it
        goes to the larger child, as does a level that the node did not have.
    """

    left: Vector
    feature: Vector
    threshold: Vector
    subset: Matrix
    missing_left: Vector
    saw_missing: Vector

    @classmethod
    def of_one_leaf(cls) -> Tree:
        left, feature, no = np.full(1, LEAF, np.int32), np.zeros(1, np.int32), np.zeros(1, bool)
        return cls(left, feature, np.full(1, np.nan), np.zeros((1, 0), np.uint8), no, no)

    def __len__(self) -> int:
        return len(self.left)

    @property
    def is_leaf(self) -> Vector:
        return self.left < 0

    @cached_property
    def parent(self) -> Vector:
        """Each node's parent; -1 for the root."""
        parent = np.full(len(self), -1)
        splits = np.flatnonzero(~self.is_leaf)
        parent[self.left[splits]] = splits
        parent[self.left[splits] + 1] = splits
        return parent

    @cached_property
    def generations(self) -> list[Vector]:
        """The nodes that split, at each depth from the root down."""
        found = []
        splits = np.flatnonzero(self.left[:1] >= 0)
        while len(splits):
            found.append(splits)
            children = np.concatenate([self.left[splits], self.left[splits] + 1])
            splits = children[self.left[children] >= 0]
        return found

    @cached_property
    def ids(self) -> Vector:
        """rpart's numbering: the root is 1, and k has the children 2k and 2k + 1."""
        ids = np.ones(len(self), np.int64)
        for nodes in self.generations:
            ids[self.left[nodes]] = 2 * ids[nodes]
            ids[self.left[nodes] + 1] = 2 * ids[nodes] + 1
        return ids

    def depth_first(self) -> list[int]:
        """The nodes in the order of a printed tree: each before its left and its right branch."""
        order, stack = [], [0]
        while stack:
            node = stack.pop()
            order.append(node)
            if self.left[node] >= 0:
                stack += [int(self.left[node]) + 1, int(self.left[node])]
        return order

    def route(self, x: Matrix) -> Vector:
        """The leaf of each row of `x`, in which a factor's column holds its levels' bins."""
        from condens.trees.routing import find_leaves

        leaves = np.empty(len(x), np.int32)
        find_leaves(
            self.left, self.feature, self.threshold, self.subset, self.missing_left, x, leaves
        )
        return leaves

    def paths(self, leaves: Vector) -> tuple[Vector, Vector]:
        """Pair each row, given by its leaf, with every node from that leaf up to the root.

        Returns the rows' positions in `leaves`, and the nodes. The leaves come first, then their
        parents, and so on.
        """
        rows, nodes = np.arange(len(leaves), dtype=np.int32), leaves
        all_rows, all_nodes = [rows], [nodes]
        below_root = nodes > 0
        while below_root.any():
            rows, nodes = rows[below_root], self.parent[nodes[below_root]]
            all_rows.append(rows)
            all_nodes.append(nodes)
            below_root = nodes > 0
        return np.concatenate(all_rows), np.concatenate(all_nodes)

    def ends(self, splits: Vector) -> Vector:
        """Where the rows of each node stop if only the nodes marked in `splits` split."""
        end = np.arange(len(self))
        for nodes in self.generations:
            stopped = nodes[~splits[nodes] | (end[nodes] != nodes)]
            end[self.left[stopped]] = end[self.left[stopped] + 1] = end[stopped]
        return end

    def cut(self, splits: Vector) -> tuple[Tree, Vector]:
        """The subtree in which only the marked nodes split, and where its nodes were here."""
        stays = self.ends(splits) == np.arange(len(self))
        kept = np.flatnonzero(stays)
        pruned = replace(self, left=np.where(splits, self.left, LEAF))
        return pruned.of_nodes(kept), kept

    def entries(self, nodes: Vector) -> Tree:
        """These nodes' entries of every array. `left` still counts the nodes of the whole tree."""
        return Tree(**{name: values[nodes] for name, values in field_values(self).items()})

    def of_nodes(self, kept: Vector) -> Tree:
        """The tree of some nodes, in increasing order, which include all of their children."""
        own = self.entries(kept)
        left = np.where(own.is_leaf, LEAF, np.searchsorted(kept, own.left))
        return replace(own, left=left.astype(np.int32))

    def gains(self, cost: Vector) -> Vector:
        """How much less each node's children cost than it does; 0 at a leaf."""
        return np.where(self.is_leaf, 0.0, cost - cost[self.left] - cost[self.left + 1])


@stored("grown")
class Grown:
    """A tree as grown, with what the search found at each node.

    Attributes
    ----------
    sums, cost
        The node's statistics, and its total -log likelihood as a leaf.
    competitor, competitor_gain
        The split that came second: its predictor, or -1, and what it would gain.
    tied
        Whether nearly all of the node's rows have one response, so that they show no spread.
    """

    tree: Tree
    sums: Matrix
    cost: Vector
    competitor: Vector
    competitor_gain: Vector
    tied: Vector

    @cached_property
    def gain(self) -> Vector:
        """The rise in log-likelihood from each node's split; 0 at a leaf."""
        return self.tree.gains(self.cost)


def binned_levels(column: Vector, level_bins: Vector) -> Vector:
    """A factor's column with each level replaced by its bin."""
    # A missing level becomes -1, and so picks the NaN at the end.
    levels = np.nan_to_num(column, nan=-1).astype(int)
    return np.append(level_bins, np.nan)[levels]
