"""A tree as flat arrays. It knows nothing of how it was grown or what its leaves predict."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from condens.arrays import Matrix, Vector
from condens.state import field_values, stored

MISSING = 255  # the bin of a missing value
MAX_DEPTH = 60  # so that node ids, which double with each level, fit in 64 bits


@stored("tree")
class Tree:
    """One entry a node. The root is node 0, and children come after their parent.

    Attributes
    ----------
    left
        The left child, with the right one next to it; -1 at a leaf.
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

    def __len__(self) -> int:
        return len(self.left)

    @property
    def is_leaf(self) -> Vector:
        return self.left < 0

    @cached_property
    def parent(self) -> Vector:
        """Each node's parent; -1 for the root."""
        parent, inner = np.full(len(self), -1), np.flatnonzero(~self.is_leaf)
        parent[self.left[inner]] = parent[self.left[inner] + 1] = inner
        return parent

    @cached_property
    def generations(self) -> list[Vector]:
        """The nodes that split, at each depth from the root down."""
        found, nodes = [], np.array([0])
        while len(nodes := nodes[self.left[nodes] >= 0]):
            found.append(nodes)
            nodes = np.concatenate([self.left[nodes], self.left[nodes] + 1])
        return found

    @cached_property
    def ids(self) -> Vector:
        """rpart's numbering: the root is 1, and k has the children 2k and 2k + 1."""
        ids = np.ones(len(self), np.int64)
        for nodes in self.generations:
            ids[self.left[nodes]], ids[self.left[nodes] + 1] = 2 * ids[nodes], 2 * ids[nodes] + 1
        return ids

    def depth_first(self) -> list[int]:
        order, stack = [], [0]
        while stack:
            order.append(node := stack.pop())
            if self.left[node] >= 0:
                stack += [int(self.left[node]) + 1, int(self.left[node])]
        return order

    def route(self, x: Matrix) -> Vector:
        """The leaf of each row of `x`, in which a factor's column holds its levels' bins."""
        from condens.trees.routing import route

        return route(self, x)

    def paths(self, leaves: Vector) -> tuple[Vector, Vector]:
        """Every pair of a position in `leaves` and a node that it passes, the leaves' first."""
        steps = [(np.arange(len(leaves), dtype=np.int32), leaves)]
        while (below_root := steps[-1][1] > 0).any():
            rows, nodes = steps[-1]
            steps.append((rows[below_root], self.parent[nodes[below_root]]))
        return np.concatenate([s[0] for s in steps]), np.concatenate([s[1] for s in steps])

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
        part = Tree(**{name: values[kept] for name, values in field_values(self).items()})
        left = np.where(splits[kept] & ~part.is_leaf, (np.cumsum(stays) - 1)[part.left], -1)
        return replace(part, left=left.astype(np.int32)), kept


@stored("grown")
class Grown:
    """A tree as grown, with what the search found at each node.

    Attributes
    ----------
    sums, cost
        The node's statistics, and its total -log likelihood as a leaf.
    rival, rival_gain
        The predictor whose split came second, or -1, and what that split would have gained.
    """

    tree: Tree
    sums: Matrix
    cost: Vector
    rival: Vector
    rival_gain: Vector

    @cached_property
    def gain(self) -> Vector:
        """The rise in log-likelihood from each node's split; 0 at a leaf."""
        left = self.tree.left
        return np.where(left < 0, 0.0, self.cost - self.cost[left] - self.cost[left + 1])


def binned_levels(column: Vector, level_bins: Vector) -> Vector:
    """A factor's column with each level replaced by its bin."""
    return np.append(level_bins, np.nan)[np.nan_to_num(column, nan=-1).astype(int)]
