"""The plots that judge a fit."""

import numpy as np
import pytest
from scipy import stats

from condens import cadet, cadet_forest
from tests.plots.drawn import curves, histograms, words


def test_diagnostics_show_the_out_of_sample_residuals(rows):
    fit = cadet_forest("normal ~ x + z", rows, n_trees=20)
    figure = fit.plot("diagnostics")
    pit, qq, worm = figure.axes
    z = np.sort(fit.residuals())
    expected = stats.norm.ppf((np.arange(len(z)) + 0.5) / len(z))
    np.testing.assert_allclose(curves(qq)[1], [expected, z])
    np.testing.assert_allclose(curves(worm)[1], [expected, z - expected], atol=1e-9)
    values, edges, _ = histograms(pit)[0]
    own = np.histogram(fit.residuals(type="pit"), edges, density=True)[0]
    np.testing.assert_allclose(values, own)
    assert "Out of sample (out of bag)" in words(figure)


def test_new_rows_count_by_their_weights(rows):
    fit = cadet("normal ~ x", rows[:300], weights="w")
    ax = fit.plot("pit", newdata=rows[300:])
    values, edges, _ = histograms(ax)[0]
    repeated = np.repeat(fit.residuals(rows[300:], "pit"), rows["w"][300:])
    np.testing.assert_allclose(values, np.histogram(repeated, edges, density=True)[0])
    assert "On new rows" in words(ax)


def test_the_band_holds_95_percent_of_a_right_models_points(rows):
    ax = cadet("normal ~ 1", rows[:101]).plot("qq")
    outline = ax.collections[0].get_paths()[0]
    samples = np.sort(np.random.default_rng(2).normal(size=(4000, 101)))
    for k in (3, 50, 90):
        pairs = np.column_stack([np.full(4000, curves(ax)[1][0][k]), samples[:, k]])
        assert outline.contains_points(pairs).mean() == pytest.approx(0.95, abs=0.012)


def test_by_gives_each_group_a_panel_of_its_rows(rows):
    fit = cadet("claims ~ x + offset(log(e))", rows, family="poisson")
    axes, z = fit.plot("qq", by="g", seed=3).axes, fit.residuals(seed=3)
    for ax, level in zip(axes, ["p", "q", "r", "(missing)"], strict=True):
        assert ax.get_title("left") == f"claims, g: {level}"
        own = z[rows["g"].fillna("(missing)") == level]
        np.testing.assert_allclose(curves(ax)[1][1], np.sort(own))


def test_an_impossible_row_is_marked_and_does_not_set_the_scale(rows):
    fit = cadet("cost ~ 1", rows, family="gamma")
    ax = fit.plot("qq", newdata={"cost": [-1, *rows["cost"][:50]]})
    assert ax.lines[-1].get_marker() == "v" and ax.get_ylim()[0] > -6
    assert "density 0" in words(ax)


def test_a_factors_probabilities_stand_against_its_frequencies(rows):
    fit = cadet("kind ~ x", rows, family="categorical", max_depth=1)
    ax = fit.plot("diagnostics", newdata=rows.assign(kind="yes")).axes[2]
    predicted, observed = ax.lines[-1].get_xydata().T
    assert ax.get_xlabel() == "probability of yes"
    np.testing.assert_allclose(predicted, np.unique(fit.predict()["yes"]))
    np.testing.assert_allclose(observed, 1)


def test_pruning_shows_the_cp_table(rows):
    fit = cadet("normal ~ x + z", rows).prune(leaves=4)
    ax, table = fit.plot("pruning"), fit.cp_table()
    np.testing.assert_allclose(curves(ax)[0].T, table[["leaves", "cv"]])
    np.testing.assert_allclose(curves(ax)[1].T, table[["leaves", "training"]])
    assert ax.lines[2].get_xdata()[0] == len(fit.leaves())


def test_importances_stand_beside_their_names(rows):
    fit = cadet_forest("normal ~ z + x + g", rows, n_trees=10)
    ax, table = fit.plot("importance"), fit.importance()
    names = {tick.get_position()[1]: tick.get_text() for tick in ax.get_yticklabels()}
    for (low, height), (high, _) in ax.collections[0].get_segments():
        value, error = table.loc[names[height]]
        assert (low, high) == pytest.approx((value - 2 * error, value + 2 * error))
    assert names[max(names)] == "x"
