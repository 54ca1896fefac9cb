"""Sending rows down a tree."""

import math

from condens.arrays import Matrix, Vector
from condens.trees.jit import kernel


# The arrays may come from a damaged file: hence the bounds checks, and only ever moving forwards.
@kernel(boundscheck=True)
def find_leaves(
    left: Vector,
    feature: Vector,
    threshold: Vector,
    subset: Matrix,
    missing_left: Vector,
    x: Matrix,
    leaves: Vector,
) -> None:
    """Write the leaf of each row of `x` into `leaves`. The other arrays are those of a `Tree`."""
    for i in range(len(x)):
        node = 0
        while left[node] > node:
            value = x[i, feature[node]]
            if math.isnan(value):
                goes_left = missing_left[node]
            elif math.isnan(threshold[node]):
                code = int(value)  # its side is bit code % 8 of byte code // 8
                goes_left = (subset[node, code >> 3] >> (code & 7)) & 1 == 1
            else:
                goes_left = value < threshold[node]
            # Subtracting the condition avoids a branch, which a processor could not predict.
            node = left[node] + 1 - goes_left
        leaves[i] = node
