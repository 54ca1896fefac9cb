"""The candidate splits of one predictor, with the sums on each side of them.

In every function, `bins` is one predictor's histogram and `order` lists its non-empty bins.
Candidate c has its left sums in row 2c of `sides`, and its right sums in row 2c + 1.
"""

import numpy as np

from condens.arrays import Matrix, Vector
from condens.trees.intrinsics import keep_loops_plain
from condens.trees.jit import inner
from condens.trees.limits import Limits
from condens.trees.sums import WEIGHT, clear_row, copy_row, merge_rows

# A factor with at most this many levels in a node has all its subsets tried. Each further level
# would double the work.
MAX_LEVELS_FOR_SUBSETS = 10
# It is also more than the number of cuts between ordered bins.
MAX_CANDIDATES = 2 ** (MAX_LEVELS_FOR_SUBSETS - 1)


@inner
def list_cuts(
    bins: Matrix, order: Vector, limits: Limits, n_summed: int, sides: Matrix, rules: Vector
) -> int:
    """List each cut of `order` that leaves `min_leaf` on both sides; return how many there are.

    A candidate's entry in `rules` is the number of bins on its left. Each side is summed from its
    own end: subtracting the other from the total would lose digits, and cannot undo a maximum.
    """
    keep_loops_plain()
    min_leaf, size = limits.min_leaf, np.uint64(limits.size_column)
    clear_row(sides, 0, n_summed)
    first = 0
    while first < len(order) and sides[0, size] < min_leaf:
        merge_rows(sides, 0, sides, 0, bins, order[np.uint64(first)], n_summed)
        first += 1
    clear_row(sides, 1, n_summed)
    last = len(order)
    while last > first and sides[1, size] < min_leaf:
        last -= 1
        merge_rows(sides, 1, sides, 1, bins, order[np.uint64(last)], n_summed)
    if sides[1, size] < min_leaf:
        return 0

    # Row 0 is now the first cut's left side, and row 1 the last cut's right side.
    count = last - first + 1
    copy_row(sides, 2 * count - 1, sides, 1)
    rules[0] = first
    for up in range(1, count):
        down = count - 1 - up
        joins_left, joins_right = order[np.uint64(first + up - 1)], order[np.uint64(first + down)]
        merge_rows(sides, 2 * up, sides, 2 * up - 2, bins, joins_left, n_summed)
        merge_rows(sides, 2 * down + 1, sides, 2 * down + 3, bins, joins_right, n_summed)
        rules[up] = first + up
    return count


@inner
def list_subsets(
    bins: Matrix, order: Vector, limits: Limits, n_summed: int, sides: Matrix, rules: Vector
) -> int:
    """List each subset of `order` that leaves `min_leaf` on both sides; return how many there are.

    A candidate's entry in `rules` has bit i set if ``order[i]`` goes right. The first bin always
    goes left, so that no split is listed again as its mirror image.
    """
    keep_loops_plain()
    min_leaf, size = limits.min_leaf, np.uint64(limits.size_column)
    count = 0
    for subset in range(2, 1 << len(order), 2):
        left, right = 2 * count, 2 * count + 1
        clear_row(sides, left, n_summed)
        clear_row(sides, right, n_summed)
        for i in range(len(order)):
            side = right if (subset >> i) & 1 else left
            merge_rows(sides, side, sides, side, bins, order[i], n_summed)
        if min(sides[left, size], sides[right, size]) >= min_leaf:
            rules[count] = subset
            count += 1
    return count


@inner
def sort_by_statistic(
    bins: Matrix, order: Vector, column: int, n_summed: int, keys: Vector
) -> None:
    """Sort `order` by a statistic's mean in each bin, or its maximum. Ties keep their order.

    It is an insertion sort: numba's own sorts allocate, and take seconds to compile.
    """
    keep_loops_plain()
    for i in range(len(order)):
        code = order[i]
        key = bins[code, column]
        if column < n_summed:
            key /= bins[code, WEIGHT]
        place = i
        while place > 0 and keys[place - 1] > key:
            keys[place] = keys[place - 1]
            order[place] = order[place - 1]
            place -= 1
        keys[place] = key
        order[place] = code
