"""Folds, bags, means and standard errors, against brute force."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

from condens.resampling import Folds, Resampling, Sampling
from condens.resampling.path import PathLosses, along_path

N = 53
WEIGHTS = np.random.default_rng(0).uniform(0.5, 4, N)
EQUAL, WEIGHTED = Resampling(np.ones(N)), Resampling(WEIGHTS)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def mean_and_error(values, weights):
    """The weighted mean and its sandwich standard error, with no small-sample correction."""
    mean = sum(w * v for v, w in zip(values, weights, strict=True)) / sum(weights)
    squares = sum((w * (v - mean)) ** 2 for v, w in zip(values, weights, strict=True))
    return mean, squares**0.5 / sum(weights)


@pytest.mark.parametrize(("asked", "made"), [(2, 2), (5, 5), (N, N), (100, N)])
def test_folds_hold_out_every_row_once(asked, made, rng):
    folds = WEIGHTED.folds(asked, rng)
    assert len(folds) == made
    assert [fold.number for fold in folds] == list(range(made))
    assert sorted(row for fold in folds for row in fold.test) == list(range(N))
    assert np.ptp([len(fold.test) for fold in folds]) <= 1
    for fold in folds:
        assert fold.test.tolist() == sorted(fold.test)
        assert fold.train.tolist() == [row for row in range(N) if row not in fold.test]


def test_folds_follow_the_generator():
    first, same, other = (EQUAL.folds(5, np.random.default_rng(seed)).labels for seed in (1, 1, 2))
    assert (first == same).all()
    assert (first != other).any()


def test_given_folds_are_kept(rng):
    folds = Resampling(np.ones(5), Sampling(folds=np.array([1, 0, 1, 2, 0]))).given_or_folds(2, rng)
    assert [fold.test.tolist() for fold in folds] == [[1, 4], [0, 2], [3]]


def test_folds_among_fewer_rows_keep_their_numbers():
    folds = Folds(np.array([1, 0, 1, 2, 0])).take(np.array([1, 3, 4]))
    assert len(folds) == 2
    assert {fold.number: fold.test.tolist() for fold in folds} == {0: [0, 2], 2: [1]}


@pytest.mark.parametrize("size", [0, 1, 20, N])
def test_a_holdout_splits_the_rows(size, rng):
    fold = WEIGHTED.holdout(size, rng)
    assert len(fold.test) == size
    assert sorted([*fold.train, *fold.test]) == list(range(N))


@pytest.mark.parametrize(("fraction", "size"), [(0.001, 1), (0.5, 26), (1, N)])
def test_a_bag_has_its_size_and_is_never_empty(fraction, size, rng):
    bag = WEIGHTED.bag(fraction, rng)
    assert len(bag.train) == size
    assert sorted([*bag.train, *bag.test]) == list(range(N))


@pytest.mark.parametrize(("asked", "size"), [(10, 10), (100, N)])
def test_a_sample_repeats_no_row(asked, size, rng):
    rows = WEIGHTED.sample(asked, rng)
    assert len(rows) == len(set(rows)) == size


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: WEIGHTED.folds(5, rng)[0].test,
        lambda rng: WEIGHTED.holdout(11, rng).test,
        lambda rng: WEIGHTED.bag(0.21, rng).train,
        lambda rng: WEIGHTED.sample(N, rng)[:11],
    ],
    ids=["fold", "holdout", "bag", "start of a sample"],
)
def test_every_row_is_as_likely_to_be_drawn_whatever_its_weight(draw, rng):
    counts = np.bincount(np.concatenate([draw(rng) for _ in range(2000)]), minlength=N)
    assert counts / 2000 == pytest.approx(11 / N, abs=0.04)


def test_a_row_is_one_unit_in_a_standard_error(rng):
    values = rng.normal(size=N)
    expected = values.mean(), stats.sem(values)
    assert Resampling(np.full(N, 100.0)).mean_and_error(values) == pytest.approx(expected)
    assert EQUAL.difference(values + 7, np.full(N, 7.0)) == pytest.approx(expected)


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_a_weighted_mean_and_its_error_in_any_unit(unit, rng):
    values = rng.normal(size=N)
    found = np.array(WEIGHTED.mean_and_error(unit * values, corrected=False))
    assert found / unit == pytest.approx(mean_and_error(values, WEIGHTS))


def test_effective_rows():
    assert Resampling(np.full(N, 100.0)).effective_rows == pytest.approx(N)
    assert Resampling(np.array([1.0, 1, 2])).effective_rows == pytest.approx(16 / 6)


def test_infinite_losses_and_too_few_rows():
    two = Resampling(np.ones(2))
    finite, impossible = np.array([1.0, 2]), np.array([np.inf, -np.inf])
    assert two.mean(impossible) == np.inf
    np.testing.assert_equal(two.difference(impossible, finite), (np.inf, np.nan))
    np.testing.assert_equal(two.difference(impossible, impossible), (np.nan, np.nan))
    np.testing.assert_equal(two.take(slice(1)).mean_and_error(finite[:1]), (1, np.nan))
    assert np.isnan(two.take(slice(0)).mean(finite[:0]))


def test_a_gain_is_significant_beyond_its_errors_and_the_least(rng):
    gains = rng.normal(0.5, 1, N)
    mean, error = mean_and_error(gains, WEIGHTS)
    assert WEIGHTED.is_significant(gains, 0.999 * mean / error)
    assert not WEIGHTED.is_significant(gains, 1.001 * mean / error)
    assert WEIGHTED.is_significant(gains, 1, least=0.999 * mean)
    assert not WEIGHTED.is_significant(gains, 1, least=1.001 * mean)
    assert not WEIGHTED.is_significant(-gains, 0)
    assert not WEIGHTED.is_significant(np.zeros(N), 0)


def path_losses(rows, n_models, rng):
    """Losses that are constant over random runs of models: as runs, and as rows by models."""
    runs, table = [], np.empty((len(rows), n_models))
    for row, of_row in zip(rows, table, strict=True):
        cuts = np.unique([0, *rng.integers(0, n_models, 3), n_models])
        for first, stop in pairwise(cuts):
            loss = rng.normal()
            of_row[first:stop] = loss
            runs.append((row, loss, first, stop))
    return PathLosses(*map(np.array, zip(*runs, strict=True))), table


@pytest.mark.parametrize("n_models", [1, 2, 9])
@pytest.mark.parametrize("n_listed", [N, 30])
def test_along_a_path_is_as_in_a_full_table(n_models, n_listed, rng):
    rows = rng.permutation(N)[:n_listed]
    parts, tables = zip(
        *(path_losses(fold, n_models, rng) for fold in np.array_split(rows, 3)), strict=True
    )
    table, weights = np.vstack(tables), WEIGHTS[rows]
    means = np.average(table, axis=0, weights=weights)
    differences = table.T - table[:, means.argmin()]
    errors = [mean_and_error(each, weights)[1] for each in differences]

    found_means, found_errors = along_path(WEIGHTED, parts, n_models)
    assert found_means == pytest.approx(means)
    assert found_errors == pytest.approx(errors)


def test_a_path_with_no_rows_has_no_loss():
    assert np.array(along_path(WEIGHTED, [], 3)).tolist() == [[0, 0, 0], [0, 0, 0]]
