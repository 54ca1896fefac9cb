"""The second stage: the best split of a histogram. It never sees a row.

The best split has the least ``cost(left) + cost(right)``, where a side's cost is its -log
likelihood as a leaf. What is tried depends on the predictor:

- for a number, every cut between its bins, with any missing values on either side;
- for a factor with few levels, every subset of them;
- for a factor with many, every cut of its levels when sorted by each statistic's mean in turn.

For a factor, being missing is one more level.
"""

import math
from typing import NamedTuple

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.trees.candidates import (
    MAX_CANDIDATES,
    MAX_LEVELS_FOR_SUBSETS,
    list_cuts,
    list_subsets,
    sort_by_statistic,
)
from condens.trees.costs import LeafFits, fit_leaves, new_leaf_fits
from condens.trees.intrinsics import keep_loops_plain
from condens.trees.jit import inlined, inner, kernel
from condens.trees.limits import Limits
from condens.trees.nodes import MISSING, N_BINS
from condens.trees.objective import Objective
from condens.trees.splits import EMPTY, LEFT, NO_FEATURE, RIGHT, Split
from condens.trees.sums import WEIGHT, copy_row, empty_sums, pool_sums


class SearchSpace(NamedTuple):
    """The arrays in which a search works, since compiled code allocates nothing.

    Attributes
    ----------
    order, keys
        A predictor's non-empty bins, and what they are sorted by.
    sides, rules
        The candidate splits, as the module `candidates` lays them out.
    to_fit, fits
        The rows of `sides` whose costs are wanted, and their fits.
    side_of_bin, best_sums
        The arrays of the best `Split` so far, which the next search overwrites.
    """

    order: Vector
    keys: Vector
    sides: Matrix
    rules: Vector
    to_fit: Vector
    fits: LeafFits
    side_of_bin: Vector
    best_sums: Matrix


def new_search_space(objective: Objective, width: int) -> SearchSpace:
    """Room to search histograms whose rows of sums have `width` columns."""
    return SearchSpace(
        order=np.empty(N_BINS, np.int64),
        keys=np.empty(N_BINS),
        sides=empty_sums((2 * MAX_CANDIDATES, width), objective.n_summed),
        rules=np.empty(MAX_CANDIDATES, np.int64),
        to_fit=np.empty(2 * MAX_CANDIDATES, np.uint32),
        fits=new_leaf_fits(objective, 2 * MAX_CANDIDATES),
        side_of_bin=np.full(N_BINS, EMPTY, np.uint8),
        best_sums=np.empty((2, width)),
    )


def best_split(
    objective: Objective, limits: Limits, histogram: Array, sizes: Vector, is_factor: Vector
) -> Split:
    """The best split of a histogram of one or more predictors, which have `sizes` bins."""
    space = new_search_space(objective, histogram.shape[2])
    node_sums = pool_sums(histogram[0], objective.n_summed)[None]
    features = np.arange(len(histogram))
    feature, cost, competitor, competitor_cost = _best_split(
        objective, limits, histogram, node_sums, features, sizes, is_factor, space
    )
    return Split(feature, cost, competitor, competitor_cost, space.side_of_bin, space.best_sums)


@inlined
def no_split(objective: Objective, sums: Matrix, node: int, space: SearchSpace) -> Split:
    """Where a search starts: the node with that row of `sums` stays a leaf."""
    copy_row(space.sides, 0, sums, node)
    space.to_fit[0] = 0
    fit_leaves(objective, space.sides, space.to_fit[:1], 0.0, space.fits)
    cost = space.fits.cost[0]
    none = int(np.int64(NO_FEATURE))  # numba would give a literal a type of its own
    return Split(none, cost, none, cost, space.side_of_bin, space.best_sums)


@inlined
def improve_split(
    objective: Objective,
    limits: Limits,
    histogram: Array,
    features: Vector,
    sizes: Vector,
    is_factor: Vector,
    weight: float,
    best: Split,
    space: SearchSpace,
) -> Split:
    """The better of `best` and the splits of a histogram whose k-th predictor is ``features[k]``.

    A node, which has this `weight`, can thus be searched a few predictors at a time.
    """
    tolerance = limits.tie * weight
    feature, cost = best.feature, best.cost
    competitor, competitor_cost = best.competitor, best.competitor_cost
    for k in range(len(features)):
        j = features[k]
        found = _search_predictor(
            objective, limits, histogram[k], sizes[j], is_factor[j], cost, tolerance, space
        )
        if found < cost - tolerance:
            competitor, competitor_cost = feature, cost
            feature, cost = j, found
        elif found < competitor_cost - tolerance:
            competitor, competitor_cost = j, found
    return Split(feature, cost, competitor, competitor_cost, space.side_of_bin, space.best_sums)


@inner
def _search_predictor(
    objective: Objective,
    limits: Limits,
    bins: Matrix,
    size: int,
    is_factor: bool,
    to_beat: float,
    tolerance: float,
    space: SearchSpace,
) -> float:
    """The least cost of a split of one predictor. One that beats `to_beat` is left in `space`."""
    keep_loops_plain()
    n_used = _list_used_bins(bins, size, space.order)
    order = space.order[:n_used]
    sides, rules, n_summed = space.sides, space.rules, objective.n_summed
    by_subsets = is_factor and len(order) <= MAX_LEVELS_FOR_SUBSETS
    if by_subsets:
        n_orderings = 1
    elif is_factor:
        n_orderings = len(objective.columns)
    else:
        n_orderings = 2 if bins[MISSING, WEIGHT] > 0 else 1

    least = np.inf
    for ordering in range(n_orderings):
        if by_subsets:
            count = list_subsets(bins, order, limits, n_summed, sides, rules)
        else:
            if is_factor:
                sort_by_statistic(bins, order, objective.columns[ordering], n_summed, space.keys)
            elif ordering == 1:
                _put_missing_first(order)
            count = list_cuts(bins, order, limits, n_summed, sides, rules)
        # Neighbouring cuts of a number cost about the same, which is not so for a factor.
        max_stride = 1 if is_factor else limits.stride
        winner, least = _best_candidate(
            objective, limits.min_term_weight, count, max_stride, least, to_beat, tolerance, space
        )
        if winner >= 0 and least < to_beat - tolerance:
            copy_row(space.best_sums, LEFT, sides, 2 * winner)
            copy_row(space.best_sums, RIGHT, sides, 2 * winner + 1)
            _assign_sides(order, rules[winner], by_subsets, space.side_of_bin)
    return least


@inner
def _list_used_bins(bins: Matrix, size: int, out: Vector) -> int:
    """List the bins that have rows, with that of missing values last; return how many they are."""
    count = 0
    for code in range(size):
        out[np.uint64(count)] = code
        # Adding the condition avoids a branch, which in a small node would often be mispredicted.
        count += bins[np.uint64(code), WEIGHT] > 0
    if bins[MISSING, WEIGHT] > 0:
        out[count] = MISSING
        count += 1
    return count


@inner
def _put_missing_first(order: Vector) -> None:
    for i in range(len(order) - 1, 0, -1):
        order[i] = order[i - 1]
    order[0] = MISSING


@inlined
def _best_candidate(
    objective: Objective,
    min_term_weight: float,
    count: int,
    max_stride: int,
    least: float,
    to_beat: float,
    tolerance: float,
    space: SearchSpace,
) -> tuple[int, float]:
    """The best of `count` candidates and its cost, or -1 and `least` if none costs less.

    With a stride s, every s-th candidate is tried. If the best costs less than `to_beat`, so are
    all within s of it. That fits about ``count / s + 2 * s``, least at ``s = sqrt(count / 2)``.
    """
    stride = max(min(int(math.sqrt(count / 2)), max_stride), 1)
    start, stop = stride // 2, count
    winner = -1
    for step in (stride, 1):
        n_sides = 0
        for candidate in range(start, stop, step):
            space.to_fit[n_sides] = 2 * candidate
            space.to_fit[n_sides + 1] = 2 * candidate + 1
            n_sides += 2
        fit_leaves(objective, space.sides, space.to_fit[:n_sides], min_term_weight, space.fits)
        for candidate in range(start, stop, step):
            cost = space.fits.cost[2 * candidate] + space.fits.cost[2 * candidate + 1]
            if cost < least - tolerance:
                winner, least = candidate, cost
        if stride == 1 or winner < 0 or least >= to_beat:
            break
        start, stop = max(winner - stride + 1, 0), min(winner + stride, count)
    return winner, least


@inner
def _assign_sides(order: Vector, rule: int, is_subset: bool, side_of_bin: Vector) -> None:
    """Turn a candidate's rule into the side of each bin."""
    for code in range(N_BINS):
        side_of_bin[code] = EMPTY
    for i in range(len(order)):
        goes_right = (rule >> i) & 1 == 1 if is_subset else i >= rule
        side_of_bin[order[i]] = RIGHT if goes_right else LEFT


@kernel()
def _best_split(
    objective: Objective,
    limits: Limits,
    histogram: Array,
    node_sums: Matrix,
    features: Vector,
    sizes: Vector,
    is_factor: Vector,
    space: SearchSpace,
) -> tuple[int, float, int, float]:
    leaf, weight = no_split(objective, node_sums, 0, space), node_sums[0, WEIGHT]
    best = improve_split(
        objective, limits, histogram, features, sizes, is_factor, weight, leaf, space
    )
    # Arrays cannot be returned to Python without numba's runtime.
    return best.feature, best.cost, best.competitor, best.competitor_cost
