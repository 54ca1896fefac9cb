"""Growing a tree and fitting its leaves: the Python side of the compiled code."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.trees.binning import Bins
from condens.trees.branches import grow_in_threads, most_branches
from condens.trees.costs import LeafFits, fit_leaves, new_leaf_fits
from condens.trees.depth_first import STACK_COLUMNS, Growth, NodeArrays, grow_nodes
from condens.trees.grafting import in_depth_first_order
from condens.trees.jit import kernel
from condens.trees.limits import Limits, limits_of
from condens.trees.nodes import LEAF, MISSING, N_BINS, Grown, Tree
from condens.trees.objective import Objective
from condens.trees.search import new_search_space
from condens.trees.sums import WEIGHT, empty_sums
from condens.trees.thresholds import shortest_between
from condens.trees.ties import tied_nodes

# One pass over a node's rows serves this many predictors. With more, their histograms would not
# stay in the processor's cache.
FEATURES_AT_ONCE = 32


def solve(objective: Objective, sums: Matrix) -> LeafFits:
    """Fit rows of sums. A term with no weight has NaN parameters."""
    fits = new_leaf_fits(objective, len(sums))
    _fit_leaves(objective, np.array(sums, order="C"), np.arange(len(sums), dtype=np.uint32), fits)
    return fits


@kernel()
def _fit_leaves(objective: Objective, sums: Matrix, which: Vector, out: LeafFits) -> None:
    fit_leaves(objective, sums, which, 0.0, out)


def grow(
    objective: Objective,
    bins: Bins,
    stats: Matrix,
    rows: Vector,
    *,
    seed: int = 0,
    responses: Matrix | None = None,
    n_threads: int = 1,
    **limiting: Any,
) -> Grown:
    """Grow a tree on some `rows` of `stats`, which holds each observation's row of sums.

    `seed` starts the draws of predictors. With `responses`, as `ties.tied_nodes` takes them, the
    nodes that have nearly one response are marked. The other options are those of `Limits`.
    """
    limits = limits_of(len(bins.sizes), **limiting)
    rows, width, size = rows.astype(np.int32), stats.shape[1], limits.size_column
    # Draws of predictors follow one another, so a tree that makes them has one thread.
    is_shared = n_threads > 1 and limits.mtry == len(bins.sizes) and limits.max_depth > 1
    n_leaves = _most_leaves(limits, len(rows), stats[:, size].sum(), 0)
    nodes = room_for_nodes(n_leaves + is_shared * 2 * most_branches(n_threads), bins, width)
    nodes.span[0] = 0, len(rows)

    def branch(node: int, depth: int, max_depth: int, first_free: int) -> Iterator[int]:
        """Grow the node's branch. Each step gives the first place among the nodes that is free."""
        start, stop = nodes.span[node]
        growth = new_growth(objective, limits, bins, rows, stop - start, width, seed)
        growth.stack[0] = node, start, stop, depth
        inputs = objective, limits._replace(max_depth=max_depth), bins.codes, bins.sizes
        others = bins.is_factor, stats, growth, new_search_space(objective, width), nodes
        n_pending = 1
        while n_pending > 0:
            first_free, n_pending = grow_nodes(*inputs, *others, first_free, n_pending)
            yield first_free

    def most_leaves(node: int, depth: int) -> int:
        return _most_leaves(limits, np.ptp(nodes.span[node]), nodes.sums[node, size], depth)

    if is_shared:
        grow_in_threads(branch, most_leaves, nodes, limits.max_depth, n_threads)
    else:
        *_, n_nodes = branch(0, 0, limits.max_depth, 0)
        nodes = NodeArrays(*(array[:n_nodes].copy() for array in nodes))
    tree, tied = tree_of(nodes, bins), np.zeros(len(nodes.left), bool)
    if responses is not None:
        tied = tied_nodes(responses, stats[:, WEIGHT], rows, nodes.span)
    grown = Grown(tree, nodes.sums, nodes.cost, nodes.competitor, nodes.competitor_gain, tied)
    return in_depth_first_order(grown) if is_shared else grown


def _most_leaves(limits: Limits, n_rows: int, size: float, depth: int) -> int:
    """Of a branch that starts at this depth."""
    return int(min(n_rows, 2 ** (limits.max_depth - depth), size / limits.min_leaf + 1))


def new_growth(
    objective: Objective,
    limits: Limits,
    bins: Bins,
    rows: Vector,
    n_rows: int,
    width: int,
    seed: int,
) -> Growth:
    """Room to grow from nodes that have at most `n_rows` of the `rows`."""
    histogram_shape = min(limits.mtry, FEATURES_AT_ONCE), N_BINS, width
    return Growth(
        rows=rows,
        spare_rows=np.empty(n_rows, np.int32),
        stack=np.empty((limits.max_depth + 2, len(STACK_COLUMNS)), np.int64),
        histogram=empty_sums(histogram_shape, objective.n_summed),
        features=np.arange(len(bins.sizes)),
        random=np.array([seed], np.int64).view(np.uint64),
    )


def tree_of(nodes: NodeArrays, bins: Bins) -> Tree:
    threshold = _thresholds(nodes, bins)
    return Tree(
        nodes.left, nodes.feature, threshold, nodes.subset, nodes.missing_left, nodes.saw_missing
    )


def room_for_nodes(most_leaves: int, bins: Bins, width: int) -> NodeArrays:
    room = 2 * most_leaves
    bytes_per_subset = math.ceil(bins.sizes[bins.is_factor].max(initial=0) / 8)
    return NodeArrays(
        left=np.full(room, LEAF, np.int32),
        feature=np.zeros(room, np.int32),
        gap=np.full((room, 2), MISSING, np.uint8),
        span=np.zeros((room, 2), np.int32),
        subset=np.zeros((room, bytes_per_subset), np.uint8),
        missing_left=np.zeros(room, bool),
        saw_missing=np.zeros(room, bool),
        sums=np.empty((room, width)),
        cost=np.empty(room),
        competitor=np.empty(room, np.int32),
        competitor_gain=np.zeros(room),
    )


def _thresholds(nodes: NodeArrays, bins: Bins) -> Vector:
    """NaN for a factor, and infinite for a split that parts the missing values from the rest."""
    threshold = np.full(len(nodes.left), np.nan)
    splits = np.flatnonzero(nodes.left != LEAF)
    splits = splits[~bins.is_factor[nodes.feature[splits]]]
    threshold[splits] = np.where(nodes.gap[splits, 0] == MISSING, -np.inf, np.inf)
    cuts = splits[(nodes.gap[splits] != MISSING).all(axis=1)]
    feature = nodes.feature[cuts]
    below, above = nodes.gap[cuts].T
    threshold[cuts] = shortest_between(bins.highest[feature, below], bins.lowest[feature, above])
    return threshold
