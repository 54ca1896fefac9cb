"""The nodes in which nearly all rows have one response, from one pass over the blocks.

A block reports each leaf's responses with their weights. Nearly always the first few show that no
one value can have the leaf to itself, and two made-up values then say as much.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from condens.arrays import Vector, blocks
from condens.models.cadet.partitioned.blocks import BinnedTable, Block, Scheme
from condens.models.cadet.partitioned.passes import merged
from condens.models.cadet.problem import continuous_responses
from condens.trees.breadth_first import LeafFinder, room_for_rows
from condens.trees.nodes import Tree
from condens.trees.ties import FEWEST_OTHERS, tied_nodes

FIRST_ROWS = 50
VARIED = [(-np.inf, FEWEST_OTHERS), (np.inf, FEWEST_OTHERS)]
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
            values, weights = (np.array(tally[name], float) for name in ("value", "weight"))
            tied[part][k] |= tied_nodes(values[None], weights, rows[np.argsort(nodes)], spans)
    return tied


def _tallies(
    block: Block, scheme: Scheme, trees: Sequence[Tree], lots: Sequence[Vector]
) -> pd.DataFrame:
    observations, found = scheme.observations(block), []
    responses = continuous_responses(observations, scheme.criterion.measure)
    assert responses is not None
    weights, room = observations.weights, room_for_rows(len(observations))
    for k, (tree, has_lot) in enumerate(zip(trees, lots, strict=True)):
        finder = LeafFinder.of(tree, scheme.bins, np.flatnonzero(tree.is_leaf), has_lot)
        rows, spans = finder.find(block.codes, block.lots, room)
        for leaf, (start, stop) in zip(finder.leaves, spans, strict=True):
            for j, values in enumerate(responses):
                tally = _tally(values, weights, rows[start:stop])
                found += [(k, j, leaf, *pair) for pair in tally]
    return pd.DataFrame(found, columns=[*KEYS, "weight"]).astype(dict.fromkeys(KEYS[:3], int))


def _tally(values: Vector, weights: Vector, rows: Vector) -> list[tuple[float, float]]:
    """Each of the rows' values with its weight, or else `VARIED`."""
    for own in (rows[:FIRST_ROWS], rows):
        own = own[~np.isnan(values[own])]
        distinct, which = np.unique(values[own], return_inverse=True)
        totals = np.bincount(which, weights[own])
        if totals.sum() - totals.max(initial=0) >= FEWEST_OTHERS:
            return VARIED
    return list(zip(distinct, totals, strict=True))


def _merge(tallies: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tallies).groupby(KEYS, as_index=False).sum()
