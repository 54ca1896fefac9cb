"""The first stage: the histogram of some rows.

A histogram is an array of predictors by bins by statistics. For a predictor j and a bin b it holds
the row of sums of the observations whose value of j is in b. The histograms of disjoint sets of
rows therefore combine, by `sums.pool_sums`, into that of their union.
"""

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.trees.intrinsics import ROWS_AHEAD, add_lanes, keep_loops_plain, prefetch
from condens.trees.jit import inlined, inner, kernel
from condens.trees.nodes import N_BINS
from condens.trees.objective import LANES
from condens.trees.sums import clear_row, empty_sums, merge_rows


def histogram_of(codes: Matrix, statistics: Matrix, rows: Vector, n_summed: int) -> Array:
    """The histogram of every predictor, given each observation's bins and row of sums."""
    n_features = codes.shape[1]
    histogram = empty_sums((n_features, N_BINS, statistics.shape[1]), n_summed)
    _add_rows(histogram, codes, statistics, rows.astype(np.int32), np.arange(n_features), n_summed)
    return histogram


@inner
def add_rows(
    histogram: Array,
    codes: Matrix,
    statistics: Matrix,
    rows: Vector,
    features: Vector,
    n_summed: int,
) -> None:
    """Add `rows` to a histogram whose k-th predictor is ``features[k]``."""
    one_addition = statistics.shape[1] == LANES
    for position in range(len(rows)):
        row = np.uint32(rows[position])
        later = rows[np.uint64(min(position + ROWS_AHEAD, len(rows) - 1))]
        _prefetch_row(statistics, later)
        _prefetch_row(codes, later)
        for k in range(len(features)):
            code = codes[row, np.uint64(features[k])]
            if one_addition:
                # Most families have so few statistics, and a large tree spends most time here.
                start = (k * N_BINS + code) * LANES
                add_lanes(histogram, start, histogram, start, statistics, row * LANES)
            else:
                bins = histogram[k]
                merge_rows(bins, code, bins, code, statistics, row, n_summed)


@inlined
def _prefetch_row(table: Matrix, row: int) -> None:
    """Both ends of it: even a short row may lie across two lines of the cache."""
    prefetch(table, row * table.shape[1])
    prefetch(table, (row + 1) * table.shape[1] - 1)


@inner
def clear_histogram(
    histogram: Array, codes: Matrix, rows: Vector, features: Vector, n_summed: int
) -> None:
    """Empty a histogram that holds only `rows`. Most nodes are small, and fill few of its bins."""
    keep_loops_plain()
    few_rows = len(rows) < N_BINS
    for k in range(len(features)):
        bins, feature = histogram[k], np.uint64(features[k])
        for i in range(len(rows) if few_rows else N_BINS):
            code = codes[np.uint32(rows[i]), feature] if few_rows else i
            clear_row(bins, code, n_summed)


@kernel()
def _add_rows(
    histogram: Array,
    codes: Matrix,
    statistics: Matrix,
    rows: Vector,
    features: Vector,
    n_summed: int,
) -> None:
    add_rows(histogram, codes, statistics, rows, features, n_summed)
