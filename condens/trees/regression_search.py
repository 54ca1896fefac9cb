"""The best split of nodes that each hold a regression.

For each predictor, a node's rows are put in a few runs of neighbouring bins. The regressors whose
scores differ most between those runs are picked, and every cut between runs is judged by
`regression_gain` on them. The best predictor's cut is then placed among single bins.
"""

import math
from typing import NamedTuple

import numpy as np

from condens.arrays import Matrix, Vector
from condens.trees.intrinsics import add_scaled_lanes, keep_loops_plain
from condens.trees.jit import inner, kernel
from condens.trees.nodes import MISSING, N_BINS
from condens.trees.objective import LANES
from condens.trees.regression_gain import (
    CURVATURE,
    GRADIENT,
    MOST_COLUMNS,
    SIZE,
    SQUARE,
    WEIGHT,
    GainRules,
    add_rows,
    side_gain,
    tie_if_out_of_order,
    width_of_sums,
)
from condens.trees.splits import EMPTY, LEFT, NO_FEATURE, RIGHT

# A node's rows make at most this many runs, and no more than one for each half of a smallest leaf.
MOST_RUNS = 16
# A regressor whose variance in a node is below this fraction of its mean square is constant there.
LEAST_VARIANCE = 1e-12
# A factor's levels are put in order by each of this many scores in turn: those that differ most.
FACTOR_ORDERINGS = 3
# A monotone split binds all the splits below it, so where rows are plenty it should come late. In
# the choice of a predictor, its gain beyond this many nats counts only by the second number.
AMPLE_GAIN, MONOTONE_DISCOUNT = 100.0, 0.1
NO_COLUMN = -1


class Predictors(NamedTuple):
    """What is split on, and what is regressed on.

    Attributes
    ----------
    codes, is_factor
        As in `Bins`.
    x
        The entries of `NodeRows` by regressors, of which the first is the intercept.
    own_column
        For each predictor, the column of `x` that equals it, or `NO_COLUMN`.
    direction
        For each predictor, 1 or -1 if the linear predictor must rise or fall with it, or else 0.
    """

    codes: Matrix
    is_factor: Vector
    x: Matrix
    own_column: Vector
    direction: Vector


class NodeRows(NamedTuple):
    """Some nodes. Node k has the entries from ``starts[k]`` to ``starts[k + 1]``.

    Attributes
    ----------
    rows, statistics
        Each entry's row of the codes, and its statistics as `regression_gain` lays them out.
    drawn
        Nodes by predictors: whether a split on it is tried.
    free
        Nodes by the first columns of `x`: whether the children may change the coefficient.
    ridge
        For each node, the precision of the prior on a change in a standardised slope.
    """

    starts: Vector
    rows: Vector
    statistics: Matrix
    drawn: Matrix
    free: Matrix
    ridge: Vector


class NodeSplits(NamedTuple):
    """For each node, its best predictor or `NO_FEATURE`, the next best, and each bin's side."""

    feature: Vector
    gain: Vector
    competitor: Vector
    competitor_gain: Vector
    side_of_bin: Matrix


class _Space(NamedTuple):
    """The arrays in which the search of one node works.

    Attributes
    ----------
    z, mean, scale
        The node's regressors, standardised; a column that is held, constant or padding is 0.
    codes, runs
        Each of the node's rows' bin of one predictor, and its run.
    totals, order, keys, run_of_bin
        Each bin's size; the bins that have rows, in the order of the search; what they are sorted
        by; and each one's run.
    scores, relevance
        Runs by columns, and the squares last: the sums of scores; and how much each differs.
    columns, values
        The columns that are picked, and one row's values of them.
    sums, sides, work
        Each run's sums; those of the two sides; room for a side's algebra.
    """

    z: Matrix
    mean: Vector
    scale: Vector
    codes: Vector
    runs: Vector
    totals: Vector
    order: Vector
    keys: Vector
    run_of_bin: Vector
    scores: Matrix
    relevance: Vector
    columns: Vector
    values: Vector
    sums: Matrix
    sides: Matrix
    work: Matrix


def best_regression_splits(predictors: Predictors, nodes: NodeRows, rules: GainRules) -> NodeSplits:
    (count, n_columns), most_rows = nodes.free.shape, int(np.diff(nodes.starts).max())
    width = nodes.statistics.shape[1] + MOST_COLUMNS * (MOST_COLUMNS + 1)
    n_columns = math.ceil(n_columns / LANES) * LANES
    space = _Space(
        z=np.zeros((most_rows, n_columns)),
        mean=np.empty(n_columns),
        scale=np.zeros(n_columns),
        codes=np.empty(most_rows, np.uint8),
        runs=np.empty(most_rows, np.uint8),
        totals=np.empty(N_BINS),
        order=np.empty(N_BINS, np.int64),
        keys=np.empty(N_BINS),
        run_of_bin=np.empty(N_BINS, np.uint64),
        scores=np.empty((N_BINS, n_columns + nodes.statistics.shape[1])),
        relevance=np.empty(n_columns + nodes.statistics.shape[1]),
        columns=np.empty(MOST_COLUMNS, np.uint64),
        values=np.zeros(MOST_COLUMNS),
        sums=np.empty((N_BINS, width)),
        sides=np.empty((2, width)),
        work=np.empty((MOST_COLUMNS + 1, MOST_COLUMNS)),
    )
    found = NodeSplits(
        feature=np.full(count, NO_FEATURE),
        gain=np.full(count, -np.inf),
        competitor=np.full(count, NO_FEATURE),
        competitor_gain=np.full(count, -np.inf),
        side_of_bin=np.full((count, N_BINS), EMPTY, np.uint8),
    )
    _search_nodes(predictors, nodes, rules, space, found)
    return found


@kernel()
def _search_nodes(
    predictors: Predictors, nodes: NodeRows, rules: GainRules, space: _Space, found: NodeSplits
) -> None:
    for node in range(len(nodes.ridge)):
        start, stop = nodes.starts[node], nodes.starts[node + 1]
        rows, statistics = nodes.rows[start:stop], nodes.statistics[start:stop]
        if not nodes.drawn[node].any():
            continue
        _standardise(predictors.x[start:stop], statistics, nodes.free[node], space)
        # The last turn places the best predictor's cut.
        n_predictors, best_merit = len(predictors.is_factor), -np.inf
        for turn in range(n_predictors + 1):
            is_last = turn == n_predictors
            j = found.feature[node] if is_last else turn
            if j == NO_FEATURE or not nodes.drawn[node, j]:
                continue
            gain = _search_predictor(
                predictors, j, rows, statistics, nodes.ridge[node], rules, space, is_last,
                found.side_of_bin[node],
            )  # fmt: skip
            merit = gain
            if predictors.direction[j] != 0 and gain > AMPLE_GAIN:
                merit = AMPLE_GAIN + MONOTONE_DISCOUNT * (gain - AMPLE_GAIN)
            if is_last:
                found.gain[node] = gain
            elif merit > best_merit:
                best_merit = merit
                found.competitor[node] = found.feature[node]
                found.competitor_gain[node] = found.gain[node]
                found.feature[node], found.gain[node] = j, gain
            elif gain > found.competitor_gain[node]:
                found.competitor[node], found.competitor_gain[node] = j, gain


@inner
def _standardise(x: Matrix, statistics: Matrix, free: Vector, space: _Space) -> None:
    z, mean, scale, total = space.z, space.mean, space.scale, 0.0
    for a in range(len(free)):
        mean[a] = scale[a] = 0.0
    for i in range(len(x)):
        weight = statistics[i, WEIGHT]
        total += weight
        for a in range(len(free)):
            z[i, a] = x[i, a]
            mean[a] += weight * z[i, a]
            scale[a] += weight * z[i, a] ** 2
    for a in range(len(free)):
        mean[a] /= total
        mean_square = scale[a] / total
        variance = mean_square - mean[a] ** 2
        varies = free[a] and variance > LEAST_VARIANCE * mean_square
        scale[a] = 1 / math.sqrt(variance) if varies else 0.0
    mean[0], scale[0] = 0.0, 1.0
    for i in range(len(x)):
        for a in range(len(free)):
            z[i, a] = (z[i, a] - mean[a]) * scale[a]


@inner
def _search_predictor(
    predictors: Predictors,
    j: int,
    rows: Vector,
    statistics: Matrix,
    ridge: float,
    rules: GainRules,
    space: _Space,
    places_cut: bool,
    side_of_bin: Vector,
) -> float:
    """The gain of the predictor's best split. If it `places_cut`, that is written to the sides."""
    n_bins = _list_bins(predictors.codes, j, rows, statistics, space)
    if n_bins < 2:
        return -np.inf
    order, direction, own = space.order[:n_bins], predictors.direction[j], predictors.own_column[j]
    has_no_order = predictors.is_factor[j] and direction == 0 and n_bins > 2
    n_orderings = 2 if order[n_bins - 1] == MISSING and n_bins > 2 else 1
    best = -np.inf
    for ordering in range(FACTOR_ORDERINGS if has_no_order else n_orderings):
        if has_no_order:
            if not _sort_levels(order, ordering, statistics, rules, space):
                break
        elif ordering == 1:
            for k in range(n_bins - 1, 0, -1):
                order[k] = order[k - 1]
            order[0] = MISSING
        n_runs = _make_runs(order, rules.min_leaf, space)
        count = _pick_columns(n_runs, own, direction, statistics, space)
        gain, cut = _best_cut(n_runs, count, direction, statistics, ridge, rules, space)
        if places_cut and cut > 0 and n_runs < n_bins:
            n_runs = _open_runs_beside(cut, order, space.run_of_bin)
            gain, cut = _best_cut(n_runs, count, direction, statistics, ridge, rules, space)
        if gain > best:
            best = gain
            for code in order[: n_bins if places_cut else 0]:
                side_of_bin[code] = LEFT if space.run_of_bin[code] < cut else RIGHT
    return best


@inner
def _list_bins(codes: Matrix, j: int, rows: Vector, statistics: Matrix, space: _Space) -> int:
    """Fill in the node's codes, the bins' totals, and their order; return how many have rows."""
    for code in range(N_BINS):
        space.totals[code] = 0.0
    for i in range(len(rows)):
        space.codes[i] = codes[np.uint64(rows[i]), j]
        space.totals[space.codes[i]] += statistics[i, SIZE]
    count = 0
    for code in range(N_BINS):
        space.order[np.uint64(count)] = code
        count += space.totals[code] > 0
    return count


@inner
def _make_runs(order: Vector, min_leaf: float, space: _Space) -> int:
    """Put the bins in runs of about one size. The missing values, and any large bin, are alone."""
    total = 0.0
    for code in order:
        total += space.totals[code]
    size = 0.0 if len(order) <= MOST_RUNS else max(total / MOST_RUNS, min_leaf / 2)
    run, filled, before = 0, 0.0, 0.0
    for code in order:
        own = space.totals[code] if code != MISSING else np.inf
        # A run ends where the left side first is large enough, since no other cut may be allowed.
        is_first_cut = before >= min_leaf > before - filled
        if filled > 0 and (filled + own / 2 > size or is_first_cut):
            run, filled = run + 1, 0.0
        space.run_of_bin[code] = run
        filled += own
        before += space.totals[code]
    return run + 1


@inner
def _open_runs_beside(cut: int, order: Vector, run_of_bin: Vector) -> int:
    """Make each bin of the two runs beside a cut a run, and merge the others on either side."""
    run, previous = -1, -1
    for code in order:
        own = int(np.int64(run_of_bin[code]))
        if run < 0 or cut - 1 <= own <= cut or previous == cut:
            run += 1
        run_of_bin[code], previous = run, own
    return run + 1


@inner
def _add_scores(n_runs: int, statistics: Matrix, space: _Space) -> None:
    """For each run, the sums of each column's scores, and after them those of the statistics."""
    keep_loops_plain()
    scores, z, n_columns = space.scores, space.z, space.z.shape[1]
    for run in range(n_runs):
        for a in range(scores.shape[1]):
            scores[run, a] = 0.0
    for i in range(len(statistics)):
        run, gradient = space.run_of_bin[space.codes[i]], statistics[i, GRADIENT]
        start = np.int64(run) * scores.shape[1]
        for a in range(0, n_columns, LANES):
            add_scaled_lanes(scores, start + a, z, i * n_columns + a, gradient)
        for k in range(statistics.shape[1]):
            scores[run, np.uint64(n_columns + k)] += statistics[i, k]


@inner
def _sort_levels(
    order: Vector, rank: int, statistics: Matrix, rules: GainRules, space: _Space
) -> bool:
    """Sort a factor's levels by the mean of the score that differs most, or next most, and so on.

    Returns whether there is such a score.
    """
    for k in range(len(order)):
        space.run_of_bin[order[k]] = k
    _add_scores(len(order), statistics, space)
    scores, relevance, n_columns = space.scores, space.relevance, space.z.shape[1]
    for k in range(len(order)):
        # The squares, centred and standardised, are the score of the spread.
        excess = scores[k, n_columns + SQUARE] - scores[k, n_columns + CURVATURE]
        scores[k, n_columns + SQUARE] = excess / math.sqrt(2) if rules.has_spread else 0.0
    for a in range(len(relevance)):
        relevance[a] = 0.0
        if a < n_columns or a == n_columns + SQUARE or a > n_columns + CURVATURE:
            for k in range(len(order)):
                relevance[a] += scores[k, a] ** 2 / _information(scores[k], a, n_columns)
    column = 0
    for _ in range(rank + 1):
        column = _take_largest(relevance, len(relevance))
    if column == NO_COLUMN:
        return rank == 0

    for k in range(len(order)):
        key, code, place = (
            scores[k, column] / _information(scores[k], column, n_columns),
            order[k],
            k,
        )
        while place > 0 and space.keys[place - 1] > key:
            space.keys[place], order[place] = space.keys[place - 1], order[place - 1]
            place -= 1
        space.keys[place], order[place] = key, code
    return True


@inner
def _information(scores: Vector, column: int, n_columns: int) -> float:
    """The variance of one of a run's sums of scores, if the node's fit is right."""
    if column > n_columns + CURVATURE:
        return scores[n_columns + WEIGHT]
    return scores[n_columns + CURVATURE] + LEAST_VARIANCE


@inner
def _take_largest(values: Vector, count: int) -> int:
    """The position of the largest of the first values, which is set to 0; if any is above 0."""
    position, largest = NO_COLUMN, 0.0
    for a in range(count):
        if values[a] > largest:
            position, largest = a, values[a]
    if position != NO_COLUMN:
        values[position] = 0.0
    return position


@inner
def _pick_columns(n_runs: int, own: int, direction: int, statistics: Matrix, space: _Space) -> int:
    """Pick the intercept, the predictor itself, and the columns whose scores differ most by a cut.

    Across a monotone split, no slope but the predictor's own may change.
    """
    relevance, scores, n_columns = space.relevance, space.scores, space.z.shape[1]
    space.columns[0], count = 0, 1
    if own != NO_COLUMN and space.scale[own] > 0:
        space.columns[1], count = own, 2
    if direction != 0:
        return count
    for a in range(n_columns):
        relevance[a] = space.scale[a] if n_columns <= MOST_COLUMNS else 0.0
    if n_columns > MOST_COLUMNS:
        _add_scores(n_runs, statistics, space)
        for run in range(1, n_runs):
            for a in range(scores.shape[1]):
                scores[run, a] += scores[run - 1, a]
        whole = scores[n_runs - 1]
        for run in range(n_runs - 1):
            fraction = scores[run, n_columns + WEIGHT] / whole[n_columns + WEIGHT]
            precision = 1 / (fraction * (1 - fraction))
            for a in range(n_columns):
                statistic = (scores[run, a] - fraction * whole[a]) ** 2 * precision
                relevance[a] = max(relevance[a], statistic)
    for k in range(count):
        relevance[space.columns[k]] = 0.0
    while count < MOST_COLUMNS:
        column = _take_largest(relevance, n_columns)
        if column == NO_COLUMN:
            break
        space.columns[count] = column
        count += 1
    return count


@inner
def _best_cut(
    n_runs: int,
    count: int,
    direction: int,
    statistics: Matrix,
    ridge: float,
    rules: GainRules,
    space: _Space,
) -> tuple[float, int]:
    """The largest gain on `count` picked columns, and the number of runs left of its cut, or 0."""
    n_statistics = statistics.shape[1]
    sums, width = space.sums, width_of_sums(n_statistics, count)
    for run in range(n_runs):
        for k in range(width):
            sums[run, k] = 0.0
    for i in range(len(statistics)):
        space.runs[i] = space.run_of_bin[space.codes[i]]
    add_rows(sums, space.runs, statistics, space.z, space.columns[:count], space.values)
    for run in range(1, n_runs):
        for k in range(width):
            sums[run, k] += sums[run - 1, k]

    left, right, whole = space.sides[0], space.sides[1], sums[n_runs - 1]
    # What the picked columns would gain with no cut is not the cut's to claim.
    unsplit = max(side_gain(whole, n_statistics, count, ridge, rules, space.work), 0.0)
    best, best_cut = -np.inf, 0
    for cut in range(1, n_runs):
        if min(sums[cut - 1, SIZE], whole[SIZE] - sums[cut - 1, SIZE]) < rules.min_leaf:
            continue
        for k in range(width):
            left[k], right[k] = sums[cut - 1, k], whole[k] - sums[cut - 1, k]
        if count == 1:
            tie_if_out_of_order(left, right, direction, n_statistics)
        gain = side_gain(left, n_statistics, count, ridge, rules, space.work) - unsplit
        gain += side_gain(right, n_statistics, count, ridge, rules, space.work)
        if gain > best:
            best, best_cut = gain, cut
    return best, best_cut
