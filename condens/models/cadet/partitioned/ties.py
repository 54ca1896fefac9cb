"""The nodes in which nearly all rows have one response, from one pass over the blocks.

A block reports each leaf's responses with their weights. Nearly always a few sums show that no
one value can have the leaf to itself, and two made-up values then say as much.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from condens.arrays import Vector, blocks
from condens.models.cadet.partitioned.blocks import BinnedTable, Block, Scheme
from condens.models.cadet.partitioned.passes import merged
from condens.models.cadet.problem import continuous_responses
from condens.trees.breadth_first import NO_SLOT
from condens.trees.nodes import Tree
from condens.trees.ties import FEWEST_OTHERS, tied_nodes

# Responses are hashed into this many classes. All the rows with one value are in one class.
CLASSES = 4
TREES_AT_ONCE = 16
KEYS = ["tree", "response", "leaf", "value"]


def tied_in(table: BinnedTable, trees: Sequence[Tree], lots: Sequence[Vector]) -> list[Vector]:
    """For each tree, `Grown.tied`."""
    tied = [np.zeros(len(tree), bool) for tree in trees]
    if all(measure.discrete for measure in table.scheme.criterion.measure.columns):
        return tied
    for part in blocks(len(trees), TREES_AT_ONCE):
        tasks = table.each(_tallies, trees[part], lots[part])
        tallies = table.passes.run("tied responses", merged(_merge, tasks))
        for (k, _), tally in tallies.groupby(KEYS[:2]):
            rows, nodes = trees[part][k].paths(tally["leaf"].to_numpy())
            ends = np.bincount(nodes, minlength=len(tied[part][k])).cumsum()
            spans = np.column_stack([np.append(0, ends[:-1]), ends]).astype(np.int32)
            values, weights = tally["value"].to_numpy(), tally["weight"].to_numpy()
            tied[part][k] |= tied_nodes(values[None], weights, rows[np.argsort(nodes)], spans)
    return tied


def _tallies(
    block: Block, scheme: Scheme, trees: Sequence[Tree], lots: Sequence[Vector]
) -> pd.DataFrame:
    observations, found = scheme.observations(block), []
    responses = continuous_responses(observations, scheme.criterion.measure)
    assert responses is not None
    for j, values in enumerate(responses):
        classes = (pd.util.hash_array(values + 0.0) % CLASSES).astype(int)  # + 0.0 makes -0 into 0
        weights = np.where(np.isnan(values), 0.0, observations.weights)
        for k, (tree, has_lot) in enumerate(zip(trees, lots, strict=True)):
            leaves = scheme.finder(tree, has_lot, np.arange(len(tree)))(block)
            found.append(_tally(leaves, values, classes, weights).assign(tree=k, response=j))
    return _merge(found)


def _tally(leaves: Vector, values: Vector, classes: Vector, weights: Vector) -> pd.DataFrame:
    shifted = leaves - NO_SLOT  # the rows that are not the tree's come first
    by_class = np.bincount(shifted * CLASSES + classes, weights, (shifted.max() + 1) * CLASSES)
    by_class = by_class.reshape(-1, CLASSES)
    is_varied = by_class.sum(axis=1) - by_class.max(axis=1) > FEWEST_OTHERS
    is_varied[0] = True
    rows, varied = ~is_varied[shifted] & (weights > 0), np.flatnonzero(is_varied[1:])
    return pd.DataFrame(
        {
            "leaf": np.append(leaves[rows], varied.repeat(2)),
            "value": np.append(values[rows], np.tile([-np.inf, np.inf], len(varied))),
            "weight": np.append(weights[rows], np.full(2 * len(varied), FEWEST_OTHERS)),
        }
    )


def _merge(tallies: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tallies).groupby(KEYS, as_index=False).sum()
