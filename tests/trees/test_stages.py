"""The stages of the grower, driven on their own."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

from condens.state import field_values
from condens.trees.binning import bin_columns
from condens.trees.grower import grow
from condens.trees.histogram import histogram_of
from condens.trees.intrinsics import address_of
from condens.trees.limits import limits_of
from condens.trees.nodes import MISSING
from condens.trees.objective import LANES, Objective
from condens.trees.partition import partition
from condens.trees.search import best_split
from condens.trees.splits import NO_FEATURE
from condens.trees.sums import pool_sums

N_ROWS, MIN_LEAF, MAX_DEPTH = 1500, 25, 4
ROWS = np.arange(N_ROWS)


def gaussian(means, constants, out):
    return 0.5 * math.log(means[1] - means[0] ** 2)


def uniform(means, constants, out):
    return math.log(means[0] + means[1])


@pytest.fixture(scope="module", params=[gaussian, uniform])
def problem(request):
    """Bins of two numbers and two factors, with holes, and statistics that are sums or maxima."""
    rng = np.random.default_rng(0)
    x, z = rng.random((2, N_ROWS))
    few, many = rng.integers(0, [[4], [15]], (2, N_ROWS)).astype(float)
    y = rng.uniform(0, 1 + 2 * x) + (few % 2) + (many % 3 == 0) + (z > 0.6)
    x[::11] = few[::13] = np.nan
    weights = rng.integers(1, 4, N_ROWS).astype(float)
    statistics = np.zeros((N_ROWS, LANES))
    statistics[:, 0] = weights
    if request.param is gaussian:
        columns = [1, 2]
        statistics[:, columns] = np.column_stack([weights * y, weights * y**2])
    else:
        columns = [LANES, LANES + 1]
        statistics = np.column_stack([statistics, -y, y])
    objective = Objective(
        addresses=np.array([address_of(request.param, False)]),
        weight_column=np.array([0]),
        columns=np.array(columns),
        constants=np.empty(0),
        offsets=np.array([[0, 0, 0], [2, 0, 0]]),
        members=np.array([[0]]),
        penalties=np.zeros(1),
        n_summed=LANES,
    )
    return objective, bin_columns([x, z, few, many], [0, 0, 4, 15], weights), statistics


def test_a_histogram_holds_each_bin_s_sums(problem):
    _, bins, statistics = problem
    rows = ROWS[::3]
    histogram = histogram_of(bins.codes, statistics, rows, LANES)
    for feature, code in [(0, MISSING), (1, bins.codes[0, 1]), (3, 7)]:
        inside = statistics[rows[bins.codes[rows, feature] == code]]
        assert_allclose(histogram[feature, code, :LANES], inside[:, :LANES].sum(axis=0))
        assert_array_equal(histogram[feature, code, LANES:], inside[:, LANES:].max(axis=0))


def test_the_histograms_of_two_halves_grow_the_tree_of_all_rows(problem):
    objective, bins, statistics = problem
    grown = grow(objective, bins, statistics, ROWS, min_leaf=MIN_LEAF, max_depth=MAX_DEPTH)
    limits = limits_of(len(bins.sizes), min_leaf=MIN_LEAF)
    assert len(set(grown.tree.feature[~grown.tree.is_leaf])) == len(bins.sizes)

    pending = [(0, np.array_split(ROWS, 2))]
    while pending:
        node, halves = pending.pop()
        left = grown.tree.left[node]
        if left < 0:
            continue
        parts = [histogram_of(bins.codes, statistics, half, LANES) for half in halves]
        histogram = pool_sums(np.array(parts), LANES)
        assert_allclose(histogram, histogram_of(bins.codes, statistics, np.hstack(halves), LANES))

        before = histogram.copy()
        split = best_split(objective, limits, histogram, bins.sizes, bins.is_factor)
        assert_array_equal(histogram, before)
        assert split.feature == grown.tree.feature[node]
        assert split.cost == pytest.approx(grown.cost[left] + grown.cost[left + 1])
        assert split.cost <= split.competitor_cost + 1e-6
        assert_allclose(split.sums, grown.sums[[left, left + 1]])

        on_left, on_right = zip(
            *(partition(bins.codes, half, split) for half in halves), strict=True
        )
        for sums, rows in zip(split.sums, map(np.hstack, (on_left, on_right)), strict=True):
            assert (np.diff(rows) > 0).all()
            assert_allclose(pool_sums(statistics[rows], LANES), sums)
        pending += [(left, on_left), (left + 1, on_right)]


@pytest.mark.parametrize("n_threads", [2, 5])
@pytest.mark.parametrize(("min_leaf", "max_depth"), [(25, 2), (25, 4), (9, None), (5000, None)])
def test_threads_grow_the_tree_of_one(problem, n_threads, min_leaf, max_depth):
    options = {"min_leaf": min_leaf, "max_depth": max_depth, "responses": problem[2][None, :, 0]}
    one, several = (grow(*problem, ROWS, n_threads=n, **options) for n in (1, n_threads))
    assert_equal(field_values(several.tree), field_values(one.tree))
    for name in field_values(one).keys() - {"tree"}:
        assert_array_equal(getattr(several, name), getattr(one, name), name)


def test_too_light_a_histogram_has_no_split(problem):
    objective, bins, statistics = problem
    histogram = histogram_of(bins.codes, statistics, ROWS[:10], LANES)
    limits = limits_of(len(bins.sizes), min_leaf=MIN_LEAF)
    split = best_split(objective, limits, histogram, bins.sizes, bins.is_factor)
    assert split.feature == split.competitor == NO_FEATURE
    with pytest.raises(ValueError, match="no split"):
        partition(bins.codes, ROWS[:10], split)
