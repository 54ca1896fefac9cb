"""Sending rows down a tree."""

import numpy as np

from condens.arrays import Matrix, Vector
from condens.trees.jit import kernel
from condens.trees.nodes import Tree


def route(tree: Tree, x: Matrix) -> Vector:
    leaves = np.empty(len(x), np.int32)
    _route(tree.left, tree.feature, tree.threshold, tree.subset, tree.missing_left, x, leaves)
    return leaves


# The arrays may come from a damaged file: hence the bounds checks, and only ever moving forwards.
@kernel(boundscheck=True)
def _route(
    left: Vector,
    feature: Vector,
    threshold: Vector,
    subset: Matrix,
    missing_left: Vector,
    x: Matrix,
    leaves: Vector,
) -> None:
    for i in range(len(x)):
        node = 0
        while left[node] > node:
            value = x[i, feature[node]]
            if value != value:
                goes_left = missing_left[node]
            elif threshold[node] != threshold[node]:
                goes_left = (subset[node, int(value) >> 3] >> (int(value) & 7)) & 1 == 1
            else:
                goes_left = value < threshold[node]
            node = left[node] + 1 - goes_left
        leaves[i] = node
