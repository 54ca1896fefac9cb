"""The compiled loop that grows a tree: for each node a histogram, its best split, a partition."""

from typing import NamedTuple

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.trees.histogram import add_rows, clear_histogram
from condens.trees.intrinsics import keep_loops_plain
from condens.trees.jit import inner, kernel
from condens.trees.limits import Limits
from condens.trees.nodes import LEAF, MISSING, N_BINS
from condens.trees.objective import Objective
from condens.trees.partition import move_left_rows
from condens.trees.search import SearchSpace, improve_split, no_split
from condens.trees.splits import EMPTY, LEFT, NO_FEATURE, RIGHT
from condens.trees.sums import WEIGHT, clear_row, copy_row, merge_rows

# Python sees Ctrl-C only between calls. This many additions take a few tenths of a second.
ADDITIONS_PER_CALL = 200_000_000
# Searching a bin takes about as long as adding this many rows to a histogram.
ROWS_PER_BIN_SEARCHED = 10
# Multiplying a statistic by a weight and dividing again changes it by at most this fraction.
ROUNDING_OF_STATISTICS = 5e-16

# Knuth's 64-bit linear congruential generator. Its low bits have short periods, and are dropped.
RANDOM_MULTIPLIER = np.uint64(6364136223846793005)
RANDOM_INCREMENT = np.uint64(1442695040888963407)
RANDOM_BITS_DROPPED = np.uint64(33)

# The columns of the stack. A node's rows are ``rows[start:stop]``.
NODE, START, STOP, DEPTH = STACK_COLUMNS = range(4)


class NodeArrays(NamedTuple):
    """What the loop writes for each node. Except for these two, see `Tree` and `Grown`.

    Attributes
    ----------
    gap
        For a split of a number, the last bin on the left and the first on the right. A side that
        has only missing values has `MISSING`.
    span
        Where the node's rows start and stop in `Growth.rows`.
    """

    left: Vector
    feature: Vector
    gap: Matrix
    span: Matrix
    subset: Matrix
    missing_left: Vector
    saw_missing: Vector
    sums: Matrix
    cost: Vector
    competitor: Vector
    competitor_gain: Vector


class Growth(NamedTuple):
    """What the loop keeps from one call to the next.

    Attributes
    ----------
    rows, spare_rows
        The tree's rows, with those of each node together, and as much room to partition them.
    stack
        The nodes that are still to be searched.
    histogram
        Room for the predictors that are searched at once. It is empty between searches.
    features
        All predictors, with those drawn for the current node first.
    random
        One number: the state of the generator that draws them.
    """

    rows: Vector
    spare_rows: Vector
    stack: Matrix
    histogram: Array
    features: Vector
    random: Vector


@kernel()
def grow_nodes(
    objective: Objective,
    limits: Limits,
    codes: Matrix,
    sizes: Vector,
    is_factor: Vector,
    statistics: Matrix,
    growth: Growth,
    space: SearchSpace,
    nodes: NodeArrays,
    n_nodes: int,
    n_pending: int,
) -> tuple[int, int]:
    """Go on growing a tree, until it is done or Python is due a turn.

    Returns the number of nodes made and the number on the stack, to be passed to the next call.
    The caller puts the first nodes on the stack, and the tree is done when it is empty. With
    `n_nodes` of 0, the root's rows are summed first.
    """
    keep_loops_plain()
    n_features, n_summed, stack = len(sizes), objective.n_summed, growth.stack
    zero = int(np.int64(0))  # given a literal, numba would compile a function a second time
    if n_nodes == 0:
        clear_row(nodes.sums, 0, n_summed)
        for row in growth.rows:
            merge_rows(nodes.sums, 0, nodes.sums, 0, statistics, row, n_summed)
        n_nodes = 1

    additions = 0
    while n_pending > 0 and additions < ADDITIONS_PER_CALL:
        n_pending -= 1
        entry = stack[n_pending]
        node, start, stop, depth = entry[NODE], entry[START], entry[STOP], entry[DEPTH]
        rows, weight = growth.rows[start:stop], nodes.sums[node, WEIGHT]
        best = no_split(objective, nodes.sums, node, space)
        nodes.cost[node] = best.cost
        nodes.left[node] = LEAF
        nodes.competitor[node] = NO_FEATURE
        nodes.span[node, 0], nodes.span[node, 1] = start, stop
        if depth == limits.max_depth or nodes.sums[node, limits.size_column] < 2 * limits.min_leaf:
            continue
        if _is_pure(statistics, rows, n_summed, limits.size_column):
            continue

        # If none of the mtry predictors drawn can split the node, more are drawn.
        n_tried = zero
        while n_tried < n_features and (n_tried < limits.mtry or best.feature == NO_FEATURE):
            rest_of_draw = min(limits.mtry - n_tried % limits.mtry, n_features - n_tried)
            batch = min(rest_of_draw, len(growth.histogram))
            if limits.mtry < n_features:
                _draw(growth.features, n_tried, batch, growth.random)
            features = growth.features[n_tried : n_tried + batch]
            n_tried += batch
            add_rows(growth.histogram, codes, statistics, rows, features, n_summed)
            best = improve_split(
                objective, limits, growth.histogram, features, sizes, is_factor, weight, best, space
            )
            clear_histogram(growth.histogram, codes, rows, features, n_summed)
        effort = len(rows) + ROWS_PER_BIN_SEARCHED * min(len(rows), N_BINS)
        additions += effort * limits.mtry * statistics.shape[1]
        if best.feature == NO_FEATURE:
            continue

        left, right = n_nodes, n_nodes + 1
        n_nodes += 2
        nodes.left[node] = left
        nodes.feature[node] = best.feature
        nodes.competitor[node] = best.competitor
        nodes.competitor_gain[node] = nodes.cost[node] - best.competitor_cost
        copy_row(nodes.sums, left, best.sums, LEFT)
        copy_row(nodes.sums, right, best.sums, RIGHT)
        nodes.saw_missing[node] = best.side_of_bin[MISSING] != EMPTY
        nodes.missing_left[node] = describe_sides(
            best.side_of_bin,
            best.sums,
            is_factor[best.feature],
            nodes.gap[node],
            nodes.subset[node],
        )

        n_left = move_left_rows(codes, rows, best.feature, best.side_of_bin, growth.spare_rows)
        _put(stack[n_pending], right, start + n_left, stop, depth + 1)
        _put(stack[n_pending + 1], left, start, start + n_left, depth + 1)
        n_pending += 2
    return n_nodes, n_pending


@inner
def _put(entry: Vector, node: int, start: int, stop: int, depth: int) -> None:
    entry[NODE], entry[START], entry[STOP], entry[DEPTH] = node, start, stop, depth


@inner
def _is_pure(statistics: Matrix, rows: Vector, n_summed: int, size_column: int) -> bool:
    """Whether all rows have one response. Rounding in their sums could pass for a gain."""
    first = rows[0]
    for row in rows:
        for column in range(1, statistics.shape[1]):
            if column == size_column:
                continue
            value, reference = statistics[row, column], statistics[first, column]
            tolerance = 0.0
            if column < n_summed:
                value /= statistics[row, WEIGHT]
                reference /= statistics[first, WEIGHT]
                tolerance = ROUNDING_OF_STATISTICS * abs(reference)
            if abs(value - reference) > tolerance:
                return False
    return True


@inner
def _draw(features: Vector, n_drawn: int, count: int, random: Vector) -> None:
    """Draw `count` more predictors without replacement, by steps of a Fisher-Yates shuffle."""
    for i in range(n_drawn, n_drawn + count):
        random[0] = random[0] * RANDOM_MULTIPLIER + RANDOM_INCREMENT
        k = i + np.int64(random[0] >> RANDOM_BITS_DROPPED) % (len(features) - i)
        features[i], features[k] = features[k], features[i]


@inner
def describe_sides(
    side_of_bin: Vector, sums: Matrix, is_factor: bool, gap: Vector, subset: Vector
) -> bool:
    """Write a factor's `subset` or a number's `gap`; return whether a missing value goes left.

    If the node has no missing values, they go to the heavier side. A level that the node does not
    have goes with the missing values.
    """
    keep_loops_plain()
    if side_of_bin[MISSING] == EMPTY:
        missing_left = sums[LEFT, WEIGHT] >= sums[RIGHT, WEIGHT]
    else:
        missing_left = side_of_bin[MISSING] == LEFT
    if is_factor:
        for code in range(min(8 * len(subset), MISSING)):
            side = side_of_bin[code]
            if side == LEFT or (side == EMPTY and missing_left):
                subset[code >> 3] |= 1 << (code & 7)  # bit code % 8 of byte code // 8
    else:
        last_left = first_right = MISSING
        for code in range(MISSING):
            if side_of_bin[code] == LEFT:
                last_left = code
            elif side_of_bin[code] == RIGHT and first_right == MISSING:
                first_right = code
        gap[LEFT], gap[RIGHT] = last_left, first_right
    return missing_left
