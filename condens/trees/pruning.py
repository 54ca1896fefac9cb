"""Cost-complexity pruning."""

import heapq

import numpy as np

from condens.arrays import Vector
from condens.trees.nodes import Tree


def complexities(tree: Tree, gain: Vector) -> Vector:
    """For each node, the price of a split below which the best subtree splits it; 0 at a leaf.

    From the leaves up, a split pools with those below it that pay better than it does, since they
    can only be had through it. The price is the pool's mean gain.
    """
    price, left, gains = np.zeros(len(tree)), tree.left.tolist(), gain.tolist()
    pools: dict[int, list[tuple[float, int]]] = {}  # heaps of (-mean gain, splits)
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        few, heap = sorted((pools.pop(left[node], []), pools.pop(left[node] + 1, [])), key=len)
        for pool in few:
            heapq.heappush(heap, pool)
        total, splits = gains[node], 1
        while heap and -heap[0][0] * splits >= total:
            negative_mean, count = heapq.heappop(heap)
            total, splits = total - negative_mean * count, splits + count
        price[node] = total / splits
        heapq.heappush(heap, (-total / splits, splits))
        pools[node] = heap
    for nodes in tree.generations[1:]:
        price[nodes] = np.minimum(price[nodes], price[tree.parent[nodes]])
    return price


def best_subtree(tree: Tree, cost_as_leaf: Vector) -> Vector:
    """Which nodes split in the subtree whose leaves' costs have the least sum."""
    best, splits = cost_as_leaf.copy(), np.zeros(len(tree), bool)
    for nodes in reversed(tree.generations):
        below = best[tree.left[nodes]] + best[tree.left[nodes] + 1]
        splits[nodes] = below < best[nodes]
        best[nodes] = np.minimum(below, best[nodes])
    return splits
