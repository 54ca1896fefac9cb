"""Rare counts are drawn as rates, and ordered levels as stacked bars."""

import numpy as np
import pandas as pd
import pytest

from condens import cadet, cadet_forest, load
from tests.plots.drawn import curves, points, words

RATE = "few ~ x + g + offset(log(e))"


@pytest.fixture(scope="module")
def data(rows):
    few = np.random.default_rng(2).poisson(np.where(rows["x"] > 0.5, 0.3, 0.05) * rows["e"])
    grade = pd.cut(rows["normal"], [-np.inf, 3, 8, np.inf], labels=["low", "fair", "high"])
    return rows.assign(few=few, grade=grade, g=rows["g"].fillna("p"))


def rate(table, counts):
    return (table["w"] * counts).sum() / (table["w"] * table["e"]).sum()


def test_a_forest_of_rare_counts_draws_the_rate_over_the_observed_one(data):
    fit = cadet_forest(RATE, data, family="poisson", weights="w", n_trees=5, min_leaf=40)
    ax = fit.plot(x="g")
    assert ax.get_ylabel() == "few per unit of exposure"
    expected = [rate(data, fit.predict(data.assign(g=level), "mean")) for level in "pqr"]
    np.testing.assert_allclose(curves(ax)[0][1][::3], expected)
    observed = [rate(table, table["few"]) for _, table in data.groupby("g")]
    np.testing.assert_allclose(points(ax).get_offsets()[:, 1], observed)

    held = fit.plot(x="g", average=False, hold={"x": 0.9})
    expected = fit.predict({"g": list("pqr"), "x": 0.9, "e": 1}, "mean")
    np.testing.assert_allclose(curves(held)[0][1][::3], expected)
    # Only quantile curves take at=, so such a call still draws those.
    assert fit.plot(at=[0.99]).texts[0].get_text() == "99%"


def test_a_tree_of_rare_counts_draws_each_leafs_rate(data, tmp_path):
    fit = cadet(RATE, data, family="poisson", weights="w", max_depth=1, prune=None)
    ax, leaves = fit.plot(), data.groupby(fit.predict(type="node"))
    observed = [rate(table, table["few"]) for _, table in leaves]
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], observed)
    np.testing.assert_allclose(ax.lines[-1].get_xdata(), fit.leaves()["mean"])
    fit.save(tmp_path / "fit", data=False)
    bare = load(tmp_path / "fit").plot()
    np.testing.assert_allclose(bare.lines[-1].get_xdata(), fit.leaves()["mean"])


def test_an_observed_mean_has_the_usual_standard_error(data):
    ax = cadet("normal ~ g", data).plot("mean")
    bars = np.array(ax.collections[0].get_segments())[:, :, 1]
    np.testing.assert_allclose(np.ptp(bars, axis=1) / 4, data.groupby("g")["normal"].sem())


def test_an_offset_that_is_added_makes_no_rate(data):
    ax = cadet("normal ~ x + offset(e) | 1", data).plot("mean", x="x")
    assert ax.get_ylabel() == "mean of normal"


def test_a_tree_of_ordered_levels_stacks_the_fit_above_the_rows(data):
    fit = cadet("grade ~ x", data, family="ordinal", max_depth=1)
    ax = fit.plot()
    fitted, observed = np.reshape([bar.get_width() for bar in ax.patches], (2, 3, 2))
    np.testing.assert_allclose(fitted.T, fit.predict({"x": [0, 1]}))
    shares = pd.crosstab(fit.predict(type="node"), data["grade"], normalize="index")
    np.testing.assert_allclose(observed.T, shares)
    assert sorted(text.get_text() for text in ax.get_legend().texts) == ["fair", "high", "low"]


def test_a_forest_of_ordered_levels_stacks_its_averaged_probabilities(data):
    fit = cadet_forest("grade ~ x + g", data, family="categorical", n_trees=5, min_leaf=40)
    ax = fit.plot(x="g")
    expected = np.array([fit.predict(data.assign(g=level)).mean() for level in "pqr"])
    tops = np.reshape([bar.get_y() + bar.get_height() for bar in ax.patches], (3, 3))
    np.testing.assert_allclose(tops.T, expected.cumsum(axis=1))
    below = pd.crosstab(data["g"], data["grade"], normalize="index").cumsum(axis=1).iloc[:, :2]
    np.testing.assert_allclose(points(ax).get_offsets()[:, 1], np.ravel(below))
    assert "Averaged over the other predictors" in words(ax)
