"""The compiled split search.

It is one file because a cached kernel does not notice edits to another. `grower` is its Python
side, and allocates everything that it uses.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import types

from condens.arrays import Matrix, Vector
from condens.trees.jit import ROW_OF_MATRIX, inner, kernel
from condens.trees.machine import add_lanes, call_fit
from condens.trees.nodes import MISSING
from condens.trees.objective import LANES, Objective

BINS = MISSING + 1
ALL_SUBSETS = 10  # a factor with at most this many levels in a node has all its subsets tried
MAX_CANDIDATES = 2 ** (ALL_SUBSETS - 1)
# Rounding in the order of summation must not decide between equal splits.
TIE = 1e-10
# Python sees Ctrl-C only between calls. This many additions take a few tenths of a second.
EFFORT_A_CALL = 200_000_000


class Rules(NamedTuple):
    """The limits of the search.

    Attributes
    ----------
    min_part
        The least weight of a term that has any, such as a leaf's non-zero rows.
    stride
        Above 1, only every so many cuts are tried at first, and then all those near the best.
    """

    min_leaf: float
    min_part: float
    max_depth: int
    mtry: int
    stride: int


class Scores(NamedTuple):
    """What `evaluate` writes for each row of sums, and its scratch space."""

    cost: Vector
    chosen: Vector
    parameters: Matrix
    term_cost: Matrix
    means: Vector


class Scratch(NamedTuple):
    """`sides` holds candidates' left and right sums in turn; `best` those of the best so far."""

    histogram: Matrix
    empty: Matrix
    sides: Matrix
    best: Matrix
    cuts: Vector
    picked: Vector
    order: Vector
    keys: Vector
    side_of_bin: Vector
    features: Vector
    spare_rows: Vector
    stack: Matrix


class Nodes(NamedTuple):
    """The output. `gap` holds the bins on either side of a cut, `rival` the next best predictor."""

    left: Vector
    feature: Vector
    gap: Matrix
    subset: Matrix
    missing_left: Vector
    saw_missing: Vector
    sums: Matrix
    cost: Vector
    rival: Vector
    rival_gain: Vector


@kernel()
def evaluate(goal: Objective, sums: Matrix, rows: Vector, min_part: float, out: Scores) -> None:
    """Fit every term to some rows of sums, and choose each row's alternative."""
    for term in range(len(goal.addresses)):
        first, address = goal.offsets[term, 0], goal.addresses[term]
        means = out.means[: goal.offsets[term + 1, 0] - first]
        constants = goal.constants[goal.offsets[term, 1] : goal.offsets[term + 1, 1]]
        start, stop = goal.offsets[term, 2], goal.offsets[term + 1, 2]
        weight_column = np.uint64(goal.weight_column[term])
        for i in rows:
            weight = sums[i, weight_column]
            if weight == 0 or (weight_column > 0 and weight < min_part):
                out.term_cost[term, i] = 0.0 if weight == 0 else np.inf
                continue
            share = 1 / weight
            for j in range(len(means)):
                column = goal.columns[np.uint64(first + j)]
                means[j] = sums[i, np.uint64(column)] * (share if column < goal.n_summed else 1.0)
            impurity = call_fit(address, means, constants, out.parameters[i][start:stop])
            out.term_cost[term, i] = weight * impurity
    if len(goal.addresses) == 1:
        for i in rows:
            out.cost[i], out.chosen[i] = out.term_cost[0, i], 0
        return
    for i in rows:
        log_weight, least = max(math.log(sums[i, 0]), 0.0), np.inf
        out.cost[i], out.chosen[i] = np.inf, 0
        for option in range(len(goal.members)):
            cost = 0.0
            for j in range(goal.members.shape[1]):
                if goal.members[option, j] >= 0:
                    cost += out.term_cost[goal.members[option, j], i]
            penalised = cost + goal.penalties[option] * log_weight
            if penalised < least - TIE * sums[i, 0]:
                least, out.cost[i], out.chosen[i] = penalised, cost, option


@inner(types.void(*ROW_OF_MATRIX * 3, types.int64), forceinline=True)
def _merge(out: Matrix, i: int, a: Matrix, j: int, b: Matrix, k: int, n_summed: int) -> None:
    """Row i of `out` becomes the statistics of row j of `a` and row k of `b` together."""
    width = out.shape[1]
    add_lanes(out, i * width, a, j * width, b, k * width)
    if width > LANES:
        for lane in range(LANES, n_summed, LANES):
            add_lanes(out, i * width + lane, a, j * width + lane, b, k * width + lane)
        for lane in range(n_summed, width):
            out[i, lane] = max(a[j, lane], b[k, lane])


@inner(types.void(*ROW_OF_MATRIX * 2), forceinline=True)
def _copy(out: Matrix, i: int, source: Matrix, j: int) -> None:
    for lane in range(out.shape[1]):
        out[np.uint64(i), lane] = source[np.uint64(j), lane]


@inner()
def _fill_histogram(
    histogram: Matrix, codes: Matrix, stats: Matrix, rows: Vector, features: Vector, n_summed: int
) -> None:
    narrow = stats.shape[1] == LANES
    for position in range(len(rows)):
        row = np.uint32(rows[position])
        for slot in range(len(features)):
            at = slot * BINS + codes[row, np.uint64(features[slot])]
            if narrow:
                add_lanes(histogram, at * LANES, histogram, at * LANES, stats, row * LANES)
            else:
                _merge(histogram, at, histogram, at, stats, row, n_summed)


@inner()
def _cuts_along(work: Scratch, base: int, used: int, min_leaf: float, n_summed: int) -> int:
    """Put every admissible cut of the bins in `order` among the candidates; return how many."""
    histogram, order, sides = work.histogram, work.order, work.sides
    # Summing from both ends, where subtracting from the total would cancel and cannot undo a max.
    _copy(sides, 0, work.empty, 0)
    first = 0
    while first < used and sides[0, 0] < min_leaf:
        _merge(sides, 0, sides, 0, histogram, base + order[first], n_summed)
        first += 1
    _copy(sides, 1, work.empty, 0)
    last = used
    while last > first and sides[1, 0] < min_leaf:
        last -= 1
        _merge(sides, 1, sides, 1, histogram, base + order[last], n_summed)
    if sides[1, 0] < min_leaf:
        return 0
    count = last - first + 1
    _copy(sides, 2 * count - 1, sides, 1)
    work.cuts[0] = first
    for i in range(1, count):
        j = count - 1 - i
        below, above = order[np.uint64(first + i - 1)], order[np.uint64(first + j)]
        _merge(sides, 2 * i, sides, 2 * i - 2, histogram, base + below, n_summed)
        _merge(sides, 2 * j + 1, sides, 2 * j + 3, histogram, base + above, n_summed)
        work.cuts[i] = first + i
    return count


@inner()
def _all_subsets(work: Scratch, base: int, used: int, min_leaf: float, n_summed: int) -> int:
    """Likewise for every subset. A candidate's `cuts` has a bit set for each bin on the right."""
    count = 0
    for mask in range(2, 1 << used, 2):
        _copy(work.sides, 2 * count, work.empty, 0)
        _copy(work.sides, 2 * count + 1, work.empty, 0)
        for i in range(used):
            side = 2 * count + ((mask >> i) & 1)
            _merge(
                work.sides, side, work.sides, side, work.histogram, base + work.order[i], n_summed
            )
        if min(work.sides[2 * count, 0], work.sides[2 * count + 1, 0]) >= min_leaf:
            work.cuts[count] = mask
            count += 1
    return count


@inner()
def _reorder(work: Scratch, base: int, used: int, column: int, n_summed: int) -> None:
    """Sort the bins by a statistic's mean; for column 0, move the last bin to the front."""
    for i in range(used):
        code = work.order[i]
        key = work.histogram[base + code, column]
        if column == 0:
            key = 0.0 if i == used - 1 else 1.0
        elif column < n_summed:
            key /= work.histogram[base + code, 0]
        while i > 0 and work.keys[i - 1] > key:
            work.keys[i], work.order[i] = work.keys[i - 1], work.order[i - 1]
            i -= 1
        work.keys[i], work.order[i] = key, code


@inner()
def _search_feature(
    goal: Objective,
    rules: Rules,
    work: Scratch,
    scores: Scores,
    base: int,
    size: int,
    is_factor: bool,
    to_beat: float,
    tie: float,
) -> float:
    """The least cost of splitting on one predictor, whose histogram starts at `base`.

    A split that beats `to_beat` leaves its sums in `best`, and in `side_of_bin` 1 for each bin on
    the left, 2 on the right and 0 for an empty one. The histogram is left empty.
    """
    used = 0
    for code in range(size):
        work.order[np.uint64(used)] = code
        used += work.histogram[np.uint64(base + code), 0] > 0
    has_missing = work.histogram[base + MISSING, 0] > 0
    work.order[used] = MISSING
    used += has_missing
    exhaustive = is_factor and used <= ALL_SUBSETS
    by_statistic = is_factor and not exhaustive
    passes = len(goal.columns) if by_statistic else 1 + (has_missing and not is_factor)
    least = np.inf
    for attempt in range(passes):
        if by_statistic or attempt > 0:
            _reorder(work, base, used, goal.columns[attempt] if by_statistic else 0, goal.n_summed)
        if exhaustive:
            count = _all_subsets(work, base, used, rules.min_leaf, goal.n_summed)
        else:
            count = _cuts_along(work, base, used, rules.min_leaf, goal.n_summed)
        stride = 1 if is_factor else max(min(int(math.sqrt(count / 2)), rules.stride), 1)
        start, stop, winner = stride // 2, count, -1
        for step in (stride, 1):
            picked = 0
            for i in range(start, stop, step):
                work.picked[picked], work.picked[picked + 1] = 2 * i, 2 * i + 1
                picked += 2
            evaluate(goal, work.sides, work.picked[:picked], rules.min_part, scores)
            for i in range(start, stop, step):
                cost = scores.cost[2 * i] + scores.cost[2 * i + 1]
                if cost < least - tie:
                    least, winner = cost, i
            if stride == 1 or winner < 0:
                break
            start, stop = max(winner - stride + 1, 0), min(winner + stride, count)
        if winner >= 0 and least < to_beat - tie:
            _copy(work.best, 0, work.sides, 2 * winner)
            _copy(work.best, 1, work.sides, 2 * winner + 1)
            for code in range(BINS):
                work.side_of_bin[code] = 0
            cut = work.cuts[winner]
            for i in range(used):
                work.side_of_bin[work.order[i]] = 1 + (
                    (cut >> i) & 1 if exhaustive else int(i >= cut)
                )
    for i in range(used):
        _copy(work.histogram, base + work.order[i], work.empty, 0)
    return least


@inner()
def _is_pure(stats: Matrix, rows: Vector, n_summed: int) -> bool:
    """Whether all rows have one response. Rounding in their sums could pass for a gain."""
    first = rows[0]
    for row in rows:
        for lane in range(1, stats.shape[1]):
            a, b = stats[row, lane], stats[first, lane]
            if lane < n_summed:
                a, b = a / stats[row, 0], b / stats[first, 0]
            if abs(a - b) > (5e-16 * abs(b) if lane < n_summed else 0.0):
                return False
    return True


@inner()
def _record_split(nodes: Nodes, node: int, work: Scratch, is_factor: bool) -> None:
    """Write the best split's rule, and give the empty bins a side."""
    side = work.side_of_bin
    nodes.saw_missing[node] = side[MISSING] > 0
    if side[MISSING] == 0:
        side[MISSING] = 1 if work.best[0, 0] >= work.best[1, 0] else 2
    nodes.missing_left[node] = side[MISSING] == 1
    nodes.gap[node, 0] = nodes.gap[node, 1] = MISSING
    for code in range(MISSING):
        if is_factor:
            if (side[code] or side[MISSING]) == 1 and code >> 3 < nodes.subset.shape[1]:
                nodes.subset[node, code >> 3] |= 1 << (code & 7)
        elif side[code] == 1:
            nodes.gap[node, 0] = code
        elif side[code] == 2 and nodes.gap[node, 1] == MISSING:
            nodes.gap[node, 1] = code


@inner()
def _partition(rows: Vector, codes: Matrix, feature: int, side: Vector, spare: Vector) -> int:
    """Move the left child's rows to the front, keeping their order; return how many they are."""
    on_left = on_right = np.int64(0)
    for i in range(len(rows)):
        row = rows[i]
        goes_right = np.int64(side[codes[np.uint32(row), np.uint64(feature)]]) - 1
        rows[np.uint64(on_left)] = spare[np.uint64(on_right)] = row
        on_left += 1 - goes_right
        on_right += goes_right
    for i in range(on_right):
        rows[on_left + i] = spare[i]
    return int(on_left)


@kernel()
def grow_nodes(
    goal: Objective,
    rules: Rules,
    codes: Matrix,
    sizes: Vector,
    is_factor: Vector,
    stats: Matrix,
    rows: Vector,
    work: Scratch,
    scores: Scores,
    nodes: Nodes,
    state: Vector,
) -> None:
    """Go on growing a tree on `rows`, depth first, until it is done or Python is due a turn.

    `state` holds the number of nodes, 0 at first, the number on the stack, and the random state.
    """
    n_features, n_nodes, pending, random = len(sizes), state[0], state[1], np.uint64(state[2])
    if n_nodes == 0:
        _copy(nodes.sums, 0, work.empty, 0)
        for row in rows:
            _merge(nodes.sums, 0, nodes.sums, 0, stats, row, goal.n_summed)
        n_nodes, work.stack[0, 2] = 1, len(rows)
    effort = 0
    while pending and effort < EFFORT_A_CALL:
        pending -= 1
        entry = work.stack[pending]
        node, start, stop, depth = entry[0], entry[1], entry[2], entry[3]
        own, weight = rows[start:stop], nodes.sums[node, 0]
        _copy(work.sides, 0, nodes.sums, node)
        work.picked[0] = 0
        evaluate(goal, work.sides, work.picked[:1], 0.0, scores)
        nodes.cost[node] = best = second = scores.cost[0]
        nodes.left[node] = nodes.rival[node] = feature = np.int64(-1)
        if depth == rules.max_depth or weight < 2 * rules.min_leaf:
            continue
        if _is_pure(stats, own, goal.n_summed):
            continue

        effort += (len(own) + 10 * min(len(own), BINS)) * rules.mtry * stats.shape[1]
        tie, tried = TIE * weight, 0
        # If none of the predictors drawn can split the node, draw more.
        while tried < n_features and (tried < rules.mtry or feature < 0):
            batch = min(rules.mtry - tried % rules.mtry, n_features - tried)
            batch = min(batch, len(work.histogram) // BINS)
            for i in range(tried, tried + batch if rules.mtry < n_features else 0):
                random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                k = i + np.int64(random >> np.uint64(33)) % (n_features - i)
                work.features[i], work.features[k] = work.features[k], work.features[i]
            drawn = work.features[tried : tried + batch]
            tried += batch
            _fill_histogram(work.histogram, codes, stats, own, drawn, goal.n_summed)
            for slot in range(batch):
                j = drawn[slot]
                cost = _search_feature(
                    goal, rules, work, scores, slot * BINS, sizes[j], is_factor[j], best, tie
                )
                if cost < best - tie:
                    second, nodes.rival[node], best, feature = best, feature, cost, j
                elif cost < second - tie:
                    second, nodes.rival[node] = cost, j
        if feature < 0:
            continue

        nodes.left[node], nodes.feature[node] = n_nodes, feature
        nodes.rival_gain[node] = nodes.cost[node] - second
        _record_split(nodes, node, work, is_factor[feature])
        middle = start + _partition(own, codes, feature, work.side_of_bin, work.spare_rows)
        for child in range(1, -1, -1):
            _copy(nodes.sums, n_nodes + child, work.best, child)
            entry = work.stack[pending]
            entry[0], entry[3] = n_nodes + child, depth + 1
            entry[1], entry[2] = (middle, stop) if child else (start, middle)
            pending += 1
        n_nodes += 2
    state[0], state[1], state[2] = n_nodes, pending, np.int64(random)
