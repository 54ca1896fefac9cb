"""The compiled algebra and search of regression leaves, against NumPy and brute force."""

from itertools import combinations

import numpy as np
import pytest

from condens.trees.binning import bin_columns
from condens.trees.linear import cross_products, posterior, solved
from condens.trees.regression_gain import ROWS_FOR_THE_SPREAD, GainRules
from condens.trees.regression_search import NodeRows, Predictors, best_regression_splits
from condens.trees.splits import LEFT


@pytest.mark.parametrize("width", range(1, 11))
def test_cross_products(width):
    rng = np.random.default_rng(width)
    x, y, weights = rng.normal(size=(50, 10)), rng.normal(size=(2, 50)), rng.random(50)
    groups = np.sort(rng.integers(3, size=50))
    xx, yx = cross_products(x, groups, (3, width), weights, y)
    for k in range(3):
        own = x[groups == k, :width]
        np.testing.assert_allclose(xx[k], own.T * weights[groups == k] @ own)
        np.testing.assert_allclose(yx[k], y[:, groups == k] @ own)


def test_solutions_and_posteriors():
    rng = np.random.default_rng(0)
    x, sides, precisions = rng.normal(size=(3, 20, 6)), rng.normal(size=(3, 6)), rng.random((3, 6))
    matrices = x.swapaxes(1, 2) @ x
    solution, aliased = solved(matrices, sides[:, None])
    np.testing.assert_allclose(solution[:, 0], np.linalg.solve(matrices, sides[..., None])[..., 0])
    assert not aliased.any()
    inverse = np.linalg.inv(matrices + precisions[:, None] * np.eye(6))
    means, variances = posterior(matrices, precisions, sides)
    np.testing.assert_allclose(means, np.einsum("nij,nj->ni", inverse, sides))
    np.testing.assert_allclose(variances, np.diagonal(inverse, 0, 1, 2))


def test_the_later_of_collinear_columns_is_aliased():
    x = np.random.default_rng(0).normal(size=(20, 4))
    x[:, 2] = x[:, 0] - x[:, 1]
    solution, aliased = solved((x.T @ x)[None], (x.T @ x[:, 2])[None, None])
    assert aliased[0].tolist() == [False, False, True, False]
    np.testing.assert_allclose(solution[0, 0], [1, -1, 0, 0], atol=1e-12)


def residuals(x, y):
    return y - x @ np.linalg.lstsq(x, y, rcond=None)[0]


def searched(columns, levels, x, y):
    """The predictor, the gain, and which rows go left."""
    n, ones = len(y), np.ones(len(y))
    bins, g = bin_columns(columns, levels, ones), residuals(x, y)
    g /= g.std()
    none = np.full(len(columns), -1)
    nodes = NodeRows(
        starts=np.array([0, n]),
        rows=np.arange(n),
        statistics=np.column_stack([ones, ones, g**2, g, ones]),
        drawn=np.ones((1, len(columns)), bool),
        free=np.ones((1, x.shape[1]), bool),
        ridge=np.array([1e-9]),
    )
    predictors = Predictors(bins.codes, bins.is_factor, x, none, 0 * none)
    found = best_regression_splits(predictors, nodes, GainRules(15.0, True, False))
    (feature,) = found.feature
    return feature, found.gain[0], found.side_of_bin[0, bins.codes[:, feature]] == LEFT


def gain(x, y, left):
    if min(left.sum(), (~left).sum()) < 15:
        return -np.inf
    total, variance = 0, residuals(x, y).var()
    for side in (left, ~left):
        n = side.sum() + ROWS_FOR_THE_SPREAD
        squares = (residuals(x[side], y[side]) ** 2).sum() / variance + ROWS_FOR_THE_SPREAD
        total -= n * np.log(squares / n) / 2
    return total


@pytest.mark.parametrize("n_slopes", [0, 1, 4, 7])
@pytest.mark.parametrize("missing", [None, "left", "right"])
def test_a_number_is_cut_where_brute_force_cuts_it(n_slopes, missing):
    rng = np.random.default_rng(n_slopes)
    x, z = np.column_stack([np.ones(200), rng.normal(size=(200, n_slopes))]), rng.random((3, 200))
    is_left = z[1] < 0.4
    if missing:
        z[1, :30], is_left[:30] = np.nan, missing == "left"
    y = 3 * x[:, -1] * is_left + rng.normal(size=200)
    cuts = [(z[1] <= at) | (np.isnan(z[1]) & side) for at in z[1] for side in (False, True)]
    feature, found, left = searched(list(z), [0, 0, 0], x, y)
    assert feature == 1
    assert found == pytest.approx(max(gain(x, y, cut) for cut in cuts), rel=1e-6)
    assert found == pytest.approx(gain(x, y, left), rel=1e-6)


def test_levels_that_differ_only_in_a_slope_are_parted():
    rng = np.random.default_rng(0)
    x, level = np.column_stack([np.ones(400), rng.normal(size=400)]), rng.integers(6, size=400)
    y = np.where(np.isin(level, [0, 3, 4]), 1, -1) * x[:, 1] + rng.normal(size=400)
    subsets = [each for size in (1, 2, 3) for each in combinations(range(6), size)]
    _, found, _ = searched([level * 1.0], [6], x, y)
    assert found == pytest.approx(max(gain(x, y, np.isin(level, s)) for s in subsets), rel=1e-6)


def test_the_one_slope_that_changes_is_found_among_many():
    rng = np.random.default_rng(0)
    x, z = np.column_stack([np.ones(600), rng.normal(size=(600, 30))]), rng.random((10, 600))
    y = np.sign(z[7] - 0.5) * x[:, 23] + rng.normal(0, 0.5, 600)
    feature, _, left = searched(list(z), [0] * 10, x, y)
    assert feature == 7
    assert (left == (z[7] < 0.5)).mean() > 0.98
