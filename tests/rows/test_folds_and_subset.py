"""A user's own folds, and subset=."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

from condens import cadet, compare, load
from condens.errors import CondensWarning, InputError
from condens.sklearn import CadetRegressor
from tests.rows.tables import MODELS, counts, steps, visits

ROWS = steps(120, seed=0).assign(fold=np.arange(120) // 40)


@pytest.mark.parametrize("model", ["forest", "ocde"])
def test_a_fold_is_predicted_by_a_fit_without_it(model):
    fit = MODELS[model]("y ~ x", ROWS, folds="fold")
    without = MODELS[model]("y ~ x", ROWS[40:], folds="fold")
    held_out = fit.predict(None, "median", out_of_sample=True)[:40]
    np.testing.assert_allclose(held_out, without.predict(ROWS[:40], "median"))


def test_labels_a_splitter_and_pairs_are_the_same_folds():
    pairs = list(KFold(3).split(ROWS))
    every = ("fold", ROWS.fold.map("abc".__getitem__), KFold(3), pairs, iter(pairs))
    scores = {cadet("y ~ x", ROWS, folds=folds).score() for folds in every}
    assert len(scores) == 1 and cadet("y ~ x", ROWS, folds=3).score() not in scores


def test_rows_that_no_fold_tests_have_no_prediction(tmp_path):
    cadet("y ~ x", ROWS, folds=TimeSeriesSplit(3)).save(tmp_path / "fit")
    held_out = load(tmp_path / "fit").predict(None, "mean", out_of_sample=True)
    assert held_out.isna().tolist() == [True] * 30 + [False] * 90


def test_folds_follow_to_new_data():
    new = steps(90, seed=1).assign(fold=np.arange(90) // 30)
    for folds in ("fold", KFold(3)):
        updated = cadet("y ~ x", ROWS, folds=folds).update(data=new)
        assert updated.score() == cadet("y ~ x", new, folds="fold").score()


def test_a_splitter_gets_the_groups():
    rows = visits(20, 4, seed=0)
    assert np.isfinite(cadet("y ~ a", rows, groups="id", folds=GroupKFold(4)).score())
    with pytest.raises(InputError, match="Pass groups= too"):
        cadet("y ~ a", rows, folds=GroupKFold(4))
    with pytest.raises(InputError, match="which groups= forbids"):
        cadet("y ~ a", rows, groups="id", folds=KFold(4, shuffle=True, random_state=0))


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        ([(range(60), range(50, 120))], "tests rows that it is fitted on"),
        ([(range(60), range(60, 121))], "positions from 0 to 119"),
        (np.zeros(120), "every row in one fold"),
    ],
)
def test_bad_folds(folds, message):
    with pytest.raises(InputError, match=message):
        cadet("y ~ x", ROWS, folds=folds)


@pytest.mark.parametrize("model", MODELS)
def test_a_subset_is_the_fit_to_those_rows(model):
    kept = (ROWS.g != "a") & (ROWS.x > 0.1)
    expected = MODELS[model]("y ~ x", ROWS[kept], weights="w").predict(None, "median")
    for subset in ("g != 'a' & x > 0.1", kept):
        fit = MODELS[model]("y ~ x", ROWS, weights=ROWS.w, subset=subset)
        pd.testing.assert_series_equal(fit.predict(None, "median"), expected)


def test_a_condition_follows_to_new_data_and_selects_what_is_compared():
    fit, new = cadet("y ~ x", ROWS, subset="g == 'a'"), steps(200, seed=1)
    assert fit.update(data=new).nobs == (new.g == "a").sum()
    table = compare(fit, newdata=new, subset="g == 'b'").tables["comparison"]
    assert table["log loss"].min() == pytest.approx(fit.score(new[new.g == "b"]))


@pytest.mark.parametrize(
    ("subset", "message"),
    [("g = 'a'", "Write it as R would"), ("x", "true or false"), ("x > 9", "true in no row")],
)
def test_bad_subsets(subset, message):
    with pytest.raises(InputError, match=message):
        cadet("y ~ x", ROWS, subset=subset)


def test_a_scikit_learn_estimator_takes_groups_as_a_vector_or_a_column():
    rows = visits(40, 5, seed=0)
    expected = cadet("y ~ a + b", rows, groups="id").score()
    assert CadetRegressor().fit(rows[["a", "b"]], rows.y, groups=rows.id).fit_.score() == expected
    by_column = CadetRegressor(groups="id").fit(rows[["a", "b", "id"]], rows.y)
    assert by_column.fit_.score() == expected
    assert len(by_column.predict(rows[["a", "b", "id"]])) == 200


SHUFFLED = KFold(4, shuffle=True, random_state=0)


def test_folds_that_would_spoil_a_table_of_counts_or_part_copies_are_set_aside():
    _, table = counts(2000, seed=0)
    with pytest.warns(CondensWarning, match="hold out whole counts"):
        fit = cadet("y ~ g + h", table, "poisson", weights="n", folds=SHUFFLED)
    assert fit.score() == cadet("y ~ g + h", table, "poisson", weights="n").score()
    with pytest.warns(CondensWarning, match="hold out whole counts"):
        report = compare(fit=fit, small=fit.update(". ~ h"), folds=SHUFFLED)
    assert report.tables["comparison"]["model"][0] == "fit"
    copied = pd.concat([ROWS] * 3)
    with pytest.warns(CondensWarning, match="their own exact copies"):
        assert cadet("y ~ x", copied, folds=SHUFFLED).score() == cadet("y ~ x", copied).score()


def test_random_folds_do_not_hide_undeclared_subjects():
    rows = visits(50, 8, seed=0)
    fit = cadet("y ~ a + b + c", rows, folds=SHUFFLED)
    assert 'fit.update(groups="id", folds=5)' in fit.summary().notes[0]
    assert fit.update(groups="id", folds=5).score() > fit.score()
    by_subject = cadet("y ~ a + b + c", rows, folds=np.arange(400) // 8 % 5)
    assert "groups=" not in " ".join(by_subject.summary().notes)
