import numpy as np
import pandas as pd
import pytest

from condens import cadet
from condens.errors import InputError
from tests.simulated import table

ROWS, OTHER = table(300)[["gamma", "x", "z", "e"]], table(300, seed=2)


def assert_same(first, second):
    pd.testing.assert_frame_equal(
        first.predict(OTHER, "quantile"), second.predict(OTHER, "quantile")
    )


def test_formula_options_and_data():
    fit = cadet("gamma ~ .", ROWS, "gamma", min_leaf=30)
    assert_same(fit.update(". ~ . - x"), cadet("gamma ~ z + e", ROWS, "gamma", min_leaf=30))
    assert_same(
        fit.update("log(.) ~ x", family="gaussian"), cadet("log(gamma) ~ x", ROWS, min_leaf=30)
    )
    assert_same(fit.update(data=OTHER), cadet("gamma ~ x + z + e", OTHER, "gamma", min_leaf=30))
    assert type(fit.update()) is type(fit)


def test_weights():
    plain, weighted = cadet("gamma ~ x", ROWS), cadet("gamma ~ x", ROWS, weights="e")
    assert_same(plain.update(weights="e"), weighted)
    assert_same(weighted.update(weights=None), plain)
    assert_same(weighted.update(data=OTHER), cadet("gamma ~ x", OTHER, weights="e"))
    some = np.arange(300) % 3
    assert_same(plain.update(weights=some), cadet("gamma ~ x", ROWS, weights=some))
    with pytest.raises(InputError, match="weights were a vector"):
        plain.update(weights=some).update(data=OTHER)


def test_a_column_that_becomes_the_weights_stops_being_a_predictor():
    fit = cadet("gamma ~ .", ROWS).update(weights="e")
    assert sorted(fit.importance().index) == ["x", "z"]


def test_conformal_scores_do_not_outlive_their_model():
    fit = cadet("gamma ~ x", ROWS)
    again = fit.conformalize(OTHER).update()
    pd.testing.assert_frame_equal(again.predict(OTHER, "interval"), fit.predict(OTHER, "interval"))


def test_an_unknown_option():
    with pytest.raises(InputError, match='Did you mean "min_leaf"'):
        cadet("gamma ~ x", ROWS).update(minleaf=3)


def test_draws_follow_the_seed():
    fit = cadet("gamma ~ x", ROWS)
    assert fit.simulate(seed=4).equals(fit.simulate(seed=4))
    assert not fit.simulate(seed=4).equals(fit.simulate(seed=5))
