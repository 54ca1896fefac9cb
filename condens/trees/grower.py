"""Growing a tree and fitting its leaves: the Python side of the compiled code."""

import math
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.trees.binning import Bins
from condens.trees.costs import LeafFits, fit_leaves, new_leaf_fits
from condens.trees.depth_first import STACK_COLUMNS, Growth, NodeArrays, grow_nodes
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
    **limiting: Any,
) -> Grown:
    """Grow a tree on some `rows` of `stats`, which holds each observation's row of sums.

    `seed` starts the draws of predictors. With `responses`, as `ties.tied_nodes` takes them, the
    nodes that have nearly one response are marked. The other options are those of `Limits`.
    """
    limits = limits_of(len(bins.sizes), **limiting)
    width, is_factor = stats.shape[1], bins.is_factor
    growth = new_growth(objective, limits, bins, rows, width, seed)
    space = new_search_space(objective, width)
    total_size = stats[:, limits.size_column].sum()
    most_leaves = int(min(len(rows), 2**limits.max_depth, total_size / limits.min_leaf + 1))
    nodes = room_for_nodes(most_leaves, bins, width)

    inputs = objective, limits, bins.codes, bins.sizes, is_factor, stats
    n_nodes, n_pending = grow_nodes(*inputs, growth, space, nodes, 0, 0)
    while n_pending > 0:
        n_nodes, n_pending = grow_nodes(*inputs, growth, space, nodes, n_nodes, n_pending)

    nodes = NodeArrays(*(array[:n_nodes].copy() for array in nodes))
    tree = tree_of(nodes, bins)
    tied = np.zeros(n_nodes, bool)
    if responses is not None:
        tied = tied_nodes(responses, stats[:, WEIGHT], growth.rows, nodes.span)
    return Grown(tree, nodes.sums, nodes.cost, nodes.competitor, nodes.competitor_gain, tied)


def new_growth(
    objective: Objective, limits: Limits, bins: Bins, rows: Vector, width: int, seed: int
) -> Growth:
    histogram_shape = min(limits.mtry, FEATURES_AT_ONCE), N_BINS, width
    return Growth(
        rows=rows.astype(np.int32),
        spare_rows=np.empty(len(rows), np.int32),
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
        left=np.empty(room, np.int32),
        feature=np.zeros(room, np.int32),
        gap=np.full((room, 2), MISSING, np.uint8),
        span=np.empty((room, 2), np.int32),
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
