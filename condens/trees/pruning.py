"""Cost-complexity pruning."""

import heapq

import numpy as np

from condens.arrays import Vector
from condens.trees.nodes import Tree


def complexities(tree: Tree, gain: Vector) -> Vector:
    """For each node, the complexity penalty below which the best subtree splits it; 0 at a leaf.

    At a penalty a, the best subtree has the least ``cost + a * (number of splits)``. A split can
    only be had with those above it. So, from the leaves up, each split is pooled with the pools
    below it whose mean gain is at least that of its own. A pool is pruned as a whole, when the
    penalty reaches its mean gain. This gives the sequence of CART's weakest-link pruning.
    """
    penalty = np.zeros(len(tree))
    left, gains = tree.left.tolist(), gain.tolist()
    # The pools in each branch, as a heap of (-mean gain, number of splits): the best comes first.
    pools: dict[int, list[tuple[float, int]]] = {}
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        branches = pools.pop(left[node], []), pools.pop(left[node] + 1, [])
        smaller, heap = sorted(branches, key=len)
        for pool in smaller:
            heapq.heappush(heap, pool)
        total_gain, n_splits = gains[node], 1
        while heap and -heap[0][0] * n_splits >= total_gain:
            negative_mean, count = heapq.heappop(heap)
            total_gain -= negative_mean * count
            n_splits += count
        penalty[node] = total_gain / n_splits
        heapq.heappush(heap, (-total_gain / n_splits, n_splits))
        pools[node] = heap
    # A split goes no later than its parent does.
    for nodes in tree.generations[1:]:
        penalty[nodes] = np.minimum(penalty[nodes], penalty[tree.parent[nodes]])
    return penalty


def best_subtree(tree: Tree, cost_as_leaf: Vector) -> Vector:
    """Which nodes split in the subtree whose leaves' costs have the least sum."""
    best, splits = cost_as_leaf.copy(), np.zeros(len(tree), bool)
    for nodes in reversed(tree.generations):
        below = best[tree.left[nodes]] + best[tree.left[nodes] + 1]
        splits[nodes] = below < best[nodes]
        best[nodes] = np.minimum(below, best[nodes])
    return splits
