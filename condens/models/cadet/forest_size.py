"""Limits on the size of a forest, and of its predictions."""

import math

import pandas as pd

from condens.errors import InputError
from condens.formula import Frame
from condens.limits import check_at_most
from condens.trees.nodes import MAX_DEPTH, N_BINS

# The smallest tree takes about 2 kB.
MOST_TREES = 1_000_000
# A tree keeps a bit for each training row, so this many trees times rows take 6 GB.
MOST_BAG_BITS = 50_000_000_000
# The leaves that all the trees have room for. They grow under half of them, of over 100 bytes each.
MOST_LEAVES = 300_000_000
# By default a forest's first leaves have this many rows.
SMALLEST_LEAF = 5
# A prediction holds each row's leaf in each tree, and a weight for it: over 12 bytes.
MOST_ROWS_BY_TREES = 1_000_000_000


def check_forest_size(
    frame: Frame, n_trees: int, min_leaf: float | None, max_depth: int | None
) -> None:
    """Refuse a forest that could exhaust the memory, before any tree is grown."""
    rows_a_leaf: float = SMALLEST_LEAF
    if min_leaf is not None:
        rows_a_leaf = max(min_leaf / max(frame.observations.weights.mean(), 1), 1)
    depth = MAX_DEPTH if max_depth is None else min(int(max_depth), MAX_DEPTH)
    leaves = min(math.ceil(len(frame) / rows_a_leaf), 2**depth)
    if int(n_trees) * leaves > MOST_LEAVES:
        # Few distinct values leave room for few leaves. Counting them takes a pass over the table.
        leaves = min(leaves, math.prod(min(len(pd.unique(x)), N_BINS) for x in frame.columns))
    limit = min(MOST_TREES, MOST_BAG_BITS // len(frame), MOST_LEAVES // leaves)
    why = f" for {len(frame):,} rows and up to {leaves:,} leaves a tree"
    check_at_most("n_trees", n_trees, limit, why if limit < MOST_TREES else "")


def check_rows_by_trees(rows: int, n_trees: int) -> None:
    """Refuse to look up so many leaves at once."""
    if rows * n_trees > MOST_ROWS_BY_TREES:
        raise InputError(
            f"{rows:,} rows by {n_trees:,} trees is more than the limit of "
            f"{MOST_ROWS_BY_TREES:,} for one prediction.\n"
            f"Pass newdata in parts of {MOST_ROWS_BY_TREES // n_trees:,} rows, or refit with "
            f"fit.update(n_trees={MOST_ROWS_BY_TREES // rows})."
        )
