"""Growing a tree: the Python side of the compiled search."""

import numpy as np

from condens.arrays import Matrix, Vector
from condens.trees import search
from condens.trees.binning import Bins
from condens.trees.nodes import MAX_DEPTH, MISSING, Grown, Tree
from condens.trees.objective import Objective
from condens.trees.thresholds import shortest_between

# A term that models only some of a leaf's rows, such as the non-zero ones, needs none or this many.
MIN_PART = 5.0
FEATURES_AT_ONCE = 32


def _scores(goal: Objective, count: int) -> search.Scores:
    return search.Scores(
        cost=np.empty(count),
        chosen=np.empty(count, np.int64),
        parameters=np.full((count, goal.offsets[-1, 2]), np.nan),
        term_cost=np.empty((len(goal.addresses), count)),
        means=np.empty(len(goal.columns)),
    )


def solve(goal: Objective, sums: Matrix) -> search.Scores:
    """Fit rows of sums. A term with no weight has NaN parameters."""
    scores = _scores(goal, len(sums))
    search.evaluate(
        goal, np.array(sums, order="C"), np.arange(len(sums), dtype=np.uint32), 0.0, scores
    )
    return scores


def grow(
    goal: Objective,
    bins: Bins,
    stats: Matrix,
    rows: Vector,
    *,
    min_leaf: float,
    max_depth: int | None,
    mtry: int | None = None,
    stride: int = 1,
    seed: int = 0,
) -> Grown:
    """Grow a tree on some rows of `stats`, the weighted statistics, trying `mtry` predictors."""
    n_features, width = len(bins.sizes), stats.shape[1]
    depth = MAX_DEPTH if max_depth is None else min(int(max_depth), MAX_DEPTH)
    # Weights that add up to min_leaf must not miss it by a rounding.
    least = float(min_leaf) * (1 - 1e-12)
    rules = search.Rules(least, min(least, MIN_PART), depth, int(mtry or n_features), stride)
    is_factor = np.array([each is not None for each in bins.level_bins], bool)

    empty = np.where(np.arange(width) < goal.n_summed, 0, -np.inf)[None]
    work = search.Scratch(
        histogram=np.repeat(empty, search.BINS * min(rules.mtry, FEATURES_AT_ONCE), 0),
        empty=empty,
        sides=np.empty((2 * search.MAX_CANDIDATES, width)),
        best=np.empty((2, width)),
        cuts=np.empty(search.MAX_CANDIDATES, np.int64),
        picked=np.empty(2 * search.MAX_CANDIDATES, np.uint32),
        order=np.empty(search.BINS, np.int64),
        keys=np.empty(search.BINS),
        side_of_bin=np.zeros(search.BINS, np.uint8),
        features=np.arange(n_features),
        spare_rows=np.empty(len(rows), np.int32),
        stack=np.zeros((depth + 2, 4), np.int64),
    )
    room = 2 * int(min(len(rows), 2**depth, stats[:, 0].sum() / least + 1))
    nodes = search.Nodes(
        left=np.empty(room, np.int32),
        feature=np.zeros(room, np.int32),
        gap=np.full((room, 2), MISSING, np.uint8),
        subset=np.zeros((room, (bins.sizes[is_factor].max(initial=0) + 7) // 8), np.uint8),
        missing_left=np.zeros(room, bool),
        saw_missing=np.zeros(room, bool),
        sums=np.empty((room, width)),
        cost=np.empty(room),
        rival=np.empty(room, np.int32),
        rival_gain=np.zeros(room),
    )
    scores = _scores(goal, len(work.sides))
    rows, state = rows.astype(np.int32), np.array([0, 1, seed], np.int64)
    table = bins.codes, bins.sizes, is_factor, stats, rows
    while state[1]:
        search.grow_nodes(goal, rules, *table, work, scores, nodes, state)
    nodes = search.Nodes(*(part[: state[0]].copy() for part in nodes))
    threshold = _thresholds(nodes, bins, is_factor)
    tree = Tree(
        nodes.left, nodes.feature, threshold, nodes.subset, nodes.missing_left, nodes.saw_missing
    )
    return Grown(tree, nodes.sums, nodes.cost, nodes.rival, nodes.rival_gain)


def _thresholds(nodes: search.Nodes, bins: Bins, is_factor: Vector) -> Vector:
    """NaN for a factor, and infinite for a split that parts the missing values from the rest."""
    threshold = np.full(len(nodes.left), np.nan)
    splits = np.flatnonzero(nodes.left >= 0)
    splits = splits[~is_factor[nodes.feature[splits]]]
    threshold[splits] = np.where(nodes.gap[splits, 0] == MISSING, -np.inf, np.inf)
    cuts = splits[(nodes.gap[splits] != MISSING).all(1)]
    feature, (below, above) = nodes.feature[cuts], nodes.gap[cuts].T
    threshold[cuts] = shortest_between(bins.highest[feature, below], bins.lowest[feature, above])
    return threshold
