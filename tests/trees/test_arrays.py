"""Bins, thresholds and the pruning sequence."""

from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from condens import cadet
from condens.trees.binning import bin_columns
from condens.trees.nodes import MISSING
from condens.trees.thresholds import shortest_between


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (3, 4, 3.5),
        (0.29, 0.31, 0.3),
        (1234, 2345, 2000),
        (-1, 7, 0),
        (-0.52, -0.47, -0.5),
        (0, 1, 0.5),
    ],
)
def test_thresholds_are_short(low, high, expected):
    assert shortest_between(np.array([low], float), np.array([high], float)) == expected


@settings(max_examples=200, derandomize=True, database=None)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2, unique=True)
)
def test_a_threshold_parts_any_two_numbers(pair):
    low, high = sorted(pair)
    assert low < shortest_between(np.array([low]), np.array([high]))[0] <= high


def test_no_shorter_decimal_is_in_the_gap():
    low = np.random.default_rng(0).random(300) * 100
    high = low + np.geomspace(1e-8, 10, 300)
    for a, b, found in zip(low, high, shortest_between(low, high).tolist(), strict=True):
        coarser = Decimal(10) ** (Decimal(repr(found)).normalize().as_tuple().exponent + 1)
        assert (Decimal(a) // coarser + 1) * coarser >= Decimal(b)


def test_bins_are_ordered_balanced_and_not_wasted_on_ties():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(50_000) < 0.8, 0, rng.random(50_000))
    x[:10] = np.nan
    codes = bin_columns([x], [0], np.ones(len(x))).codes[:, 0]
    assert (codes[:10] == MISSING).all()
    assert (np.diff(codes[10:][np.argsort(x[10:])].astype(int)) >= 0).all()
    counts = np.bincount(codes[10:])
    assert len(counts) == 255
    assert np.ptp(counts[1:]) <= 2


def test_a_rare_value_of_a_long_column_keeps_its_bin():
    x = np.zeros(300_000)
    x[1] = 1
    assert bin_columns([x], [0], np.ones(len(x))).sizes[0] == 2


def test_each_complexity_penalty_gives_the_best_of_all_subtrees():
    rng = np.random.default_rng(2)
    data = {"x": rng.random(300), "z": rng.random(300), "y": rng.normal(size=300)}
    fit = cadet("y ~ .", data, min_leaf=10, max_depth=4, prune=None)
    grown = fit._model.grown

    def subtrees(node):
        """(leaves, cost) of every way to prune below a node."""
        left = grown.tree.left[node]
        below = [] if left < 0 else [a + b for a in subtrees(left) for b in subtrees(left + 1)]
        return [np.array([1, grown.cost[node]]), *below]

    everything = np.array(subtrees(0))
    for penalty in np.geomspace(0.5, 10, 25):
        leaves, cost = everything[np.argmin(everything @ [penalty, 1])]
        pruned = fit.prune(penalty)
        assert (pruned._model.subtree.tree.is_leaf.sum(), -pruned.loglik) == pytest.approx(
            (leaves, cost)
        )
    for criterion, per_parameter in [("aic", 1), ("bic", np.log(300) / 2)]:
        least = (everything @ [3 * per_parameter, 1]).min() - per_parameter
        assert getattr(fit.prune(criterion), criterion) == pytest.approx(2 * least)
