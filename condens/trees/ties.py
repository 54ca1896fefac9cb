"""Nodes in which nearly all rows have the same response."""

import math

import numpy as np

from condens.arrays import Matrix, Vector
from condens.trees.jit import kernel

# A node is tied if one value has more than this fraction of its weight, and all the others
# together have less than this weight: too little to estimate a spread from.
TIED_FRACTION = 0.75
FEWEST_OTHERS = 10.0


def tied_nodes(responses: Matrix, weights: Vector, rows: Vector, spans: Matrix) -> Vector:
    """Mark the nodes that are tied in any response. Node k has ``rows[spans[k, 0]:spans[k, 1]]``.

    `responses` is responses by rows. A NaN is left out.
    """
    tied, ordered_weights = np.zeros(len(spans), bool), weights[rows]
    for values in responses:
        _mark_tied(values[rows], ordered_weights, spans, tied)
    return tied


@kernel()
def _mark_tied(values: Vector, weights: Vector, spans: Matrix, tied: Vector) -> None:
    for node in range(len(spans)):
        start, stop = spans[node, 0], spans[node, 1]
        # Boyer and Moore's vote: if a value has most of the weight, it ends as the leader.
        leader, lead = math.nan, 0.0
        for i in range(start, stop):
            if values[i] == leader:
                lead += weights[i]
            elif not math.isnan(values[i]):
                lead -= weights[i]
                if lead < 0:
                    leader, lead = values[i], -lead
        same = others = 0.0
        for i in range(start, stop):
            if values[i] == leader:
                same += weights[i]
            elif not math.isnan(values[i]):
                others += weights[i]
                if others >= FEWEST_OTHERS:
                    break
        if others < FEWEST_OTHERS and same > TIED_FRACTION * (same + others):
            tied[node] = True
