"""The tree, density, quantile and heat-map plots show what `predict` returns."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import dates
from scipy import stats

from condens import cadet, cadet_forest
from tests.plots.drawn import curves, histograms, points, words

TWO = {"x": [0.2, 0.8]}


def test_densities_are_the_predictions_of_the_named_rows(rows):
    fit = cadet("normal ~ x", rows)
    ax = fit.plot("density", newdata=TWO)
    assert len(curves(ax)) == 2
    for k, (y, heights) in enumerate(curves(ax)):
        np.testing.assert_allclose(heights, fit.predict(TWO, at=y).iloc[k])
    labels = [text.get_text() for text in ax.get_legend().texts]
    assert labels == ["x = 0.2", "x = 0.8", "all training rows"]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("normal", "density")


def test_on_a_log_axis_area_is_still_probability(rows):
    fit = cadet("cost ~ x", rows, family="lognormal")
    ax = fit.plot("density", newdata=TWO)
    assert (ax.get_xscale(), ax.get_ylabel()) == ("log", "density of log10(cost)")
    y, heights = curves(ax)[0]
    meanlog, sdlog = fit.predict(TWO, "parameters").iloc[0] / np.log(10)
    np.testing.assert_allclose(heights, stats.norm.pdf(np.log10(y), meanlog, sdlog))
    values, edges, _ = histograms(ax)[0]
    assert values @ np.diff(np.log10(edges)) == pytest.approx(1)
    assert fit.plot("density", log=False).get_xscale() == "linear"


def test_a_peak_narrower_than_the_grid_is_drawn():
    rng, x = np.random.default_rng(1), np.repeat([0, 1], 100)
    fit = cadet("y ~ x", {"x": x, "y": rng.normal(3, np.where(x, 100, 0.01))})
    y, heights = curves(fit.plot("density", newdata={"x": [0]}))[0]
    assert heights.max() == pytest.approx(fit.predict({"x": [0]}, at=[3]).iloc[0, 0], rel=0.05)
    assert y[heights.argmax()] == pytest.approx(3, abs=0.01)


def test_a_pole_does_not_flatten_the_curve():
    fit = cadet("y ~ 1", {"y": np.random.default_rng(1).gamma(0.5, 1, 500)}, family="gamma")
    assert fit.plot("density", log=False).get_ylim()[1] < 10


def test_a_point_mass_is_a_stem_and_no_part_of_the_curve(rows):
    fit = cadet("rain ~ x", rows, family="zero_gamma")
    ax = fit.plot("density", newdata=TWO)
    stems = np.vstack([line.get_xydata() for line in ax.figure.axes[1].lines])
    np.testing.assert_allclose(stems[:, 1], fit.predict(TWO, at=[0])[0])
    for (y, heights), (at, mass) in zip(curves(ax), stems, strict=True):
        assert at == 0 and y.min() > 0
        assert np.trapezoid(heights, y) == pytest.approx(1 - mass, abs=0.01)
    values, edges, _ = histograms(ax)[0]
    assert values @ np.diff(edges) == pytest.approx((rows["rain"] > 0).mean())


def test_a_factor_shows_each_levels_probability(rows):
    fit = cadet("kind ~ x", rows, family="categorical")
    ax, expected = fit.plot("density", newdata=TWO), fit.predict(TWO)
    assert [text.get_text() for text in ax.get_xticklabels()] == list(expected.columns)
    np.testing.assert_allclose([heights for _, heights in curves(ax)], expected)
    cells = fit.plot("heatmap").collections[0].get_array()
    np.testing.assert_allclose(cells[:, [0, -1]].T, expected)


def test_histograms_count_weights(rows):
    values, edges, _ = histograms(cadet("normal ~ 1", rows, weights="w").plot("density"))[0]
    repeated = np.repeat(rows["normal"], rows["w"])
    np.testing.assert_allclose(values, np.histogram(repeated, edges, density=True)[0])


def test_bins_of_a_rounded_response_hold_equally_many_values():
    fit = cadet("y ~ 1", {"y": np.tile(np.arange(37) / 2, 30)})
    values = histograms(fit.plot("density"))[0].values
    assert np.ptp(values[values > 0][1:-1]) < 1e-12


def test_rows_beyond_the_axis_are_owned_up_to(rows):
    data = rows.assign(normal=np.append(rows["normal"][:-1], -90))
    ax = cadet("normal ~ x", data).plot("quantiles")
    assert ax.get_ylim()[0] > -90
    assert "0.2% of the rows lie beyond" in words(ax)


def test_each_leaf_shows_its_own_fit_over_its_own_rows(rows):
    fit = cadet("normal ~ x", rows, max_depth=1)
    ax, nodes = fit.plot(), fit.predict(type="node")
    drawn = zip(curves(ax), histograms(ax), fit.leaves().iterrows(), strict=True)
    for (y, heights), (values, edges, base), (node, leaf) in drawn:
        density = stats.norm.pdf(y, leaf["mean"], leaf["sd"])
        unit = (heights - base).max() / density.max()
        own = np.histogram(rows["normal"][nodes == node], edges, density=True)[0]
        np.testing.assert_allclose(heights - base, unit * density, atol=1e-9)
        np.testing.assert_allclose(values - base, unit * own, atol=1e-9)
        level = {text.get_text(): text.get_position()[1] for text in ax.figure.axes[0].texts}
        assert 0 < level[leaf["rule"]] - base < 0.5
        assert level[leaf["rule"]] == level[f"node {node}\nn = {leaf['n']:.0f}"]


def test_a_leaf_averages_over_the_exposures_of_its_rows(rows):
    fit = cadet("claims ~ offset(log(e))", rows, family="poisson", weights="w")
    ax = fit.plot()
    (counts, heights), (values, _, base) = curves(ax)[0], histograms(ax)[0]
    expected = np.average(fit.predict(at=counts), 0, rows["w"])
    unit = (values[0] - base) / np.average(rows["claims"] == 0, weights=rows["w"])
    np.testing.assert_allclose((heights - base) / unit, expected, atol=1e-5)


def test_a_tree_of_forty_leaves_has_no_overlapping_text(rows):
    fit = cadet("normal ~ x + z + g", rows, prune=None, min_leaf=8).prune(leaves=40)
    figure = fit.plot().figure
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert len(boxes) == 3 * len(fit.leaves()) - 2 > 100
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert max(box.x1 for box in boxes) < figure.axes[1].bbox.x0


def test_an_angle_is_drawn_on_one_turn(rows):
    ax = cadet("angle ~ x", rows, family="von_mises").plot("density", newdata=TWO)
    for y, heights in curves(ax):
        assert (y[0], y[-1]) == (0, 2 * np.pi)
        assert np.trapezoid(heights, y) == pytest.approx(1)


def test_quantiles_vary_the_users_column_and_hold_the_rest(rows):
    fit = cadet_forest("normal ~ log(x) + g + scale(z)", rows, n_trees=10)
    ax = fit.plot(x="x", at=[0.9, 0.1], hold={"z": 2})
    for (x, heights), level in zip(curves(ax), [0.1, 0.9], strict=True):
        expected = fit.predict({"x": x, "g": "q", "z": 2}, "quantile", at=[level])[level]
        np.testing.assert_allclose(heights, expected)
    assert (x[0], x[-1]) == (rows["x"].min(), rows["x"].max())
    assert "Held at g = q, z = 2." in words(ax)
    assert [text.get_text() for text in ax.texts[:2]] == ["10%", "90%"]
    np.testing.assert_allclose(points(ax).get_offsets(), rows[["x", "normal"]])


def test_a_label_stays_with_its_curve_when_the_limits_change(rows):
    ax = cadet("normal ~ x", rows).plot("quantiles")
    ax.set_ylim(3, 15)
    ax.figure.draw_without_rendering()
    for label, curve in zip(ax.texts[:5], curves(ax), strict=True):
        end, box = ax.transData.transform(curve[:, -1]), label.get_window_extent()
        assert box.y0 < end[1] < box.y1


def test_the_default_x_is_the_one_that_matters(rows):
    assert cadet("normal ~ z + g + x", rows).plot("quantiles").get_xlabel() == "x"


def test_the_exposure_is_held_at_its_weighted_median(rows):
    data = rows.assign(e=np.where(rows["w"] > 1, 3.0, rows["e"] / 2))
    fit = cadet("claims ~ x + offset(log(e))", data, family="poisson", weights="w")
    ax = fit.plot("quantiles", at=[0.95])
    x, heights = curves(ax)[0]
    np.testing.assert_array_equal(heights, fit.predict({"x": x, "e": 3}, "quantile")[0.95])
    assert "Held at e = 3." in words(ax)


@pytest.mark.parametrize("term", ["g", "factor(w)"])
def test_a_factor_has_a_dash_at_each_level(rows, term):
    name = "g" if term == "g" else "w"
    fit = cadet(f"normal ~ {term}", rows, prune=None)
    ax = fit.plot("quantiles", at=[0.5])
    values = ["p", "q", "r", None] if name == "g" else [1, 5]
    labels = [text.get_text() for text in ax.get_xticklabels()]
    assert labels == [str(value or "(missing)") for value in values]
    np.testing.assert_allclose(curves(ax)[0][1][::3], fit.predict({name: values}, "median"))


def test_dates_stand_on_a_date_axis_and_missing_ones_are_counted(rows):
    data = rows.assign(day=rows["day"].where(rows.index >= 7))
    fit = cadet("normal ~ day", data)
    ax = fit.plot("quantiles", at=[0.5])
    x, heights = curves(ax)[0]
    days = pd.to_datetime(dates.num2date(x)).tz_localize(None)
    assert (days[0], days[-1]) == (data["day"].min(), data["day"].max())
    np.testing.assert_allclose(heights, fit.predict({"day": days}, "median"))
    assert "7 rows with no day are not shown" in words(ax)


def test_the_heat_map_is_the_mean_density_of_each_cell_without_point_masses(rows):
    fit = cadet("rain ~ x", rows, family="zero_gamma")
    ax = fit.plot("heatmap")
    mesh = ax.collections[0]
    edges = mesh.get_coordinates()[:, 0, 1]
    expected = np.diff(fit.predict(TWO, "cdf", at=edges)) / np.diff(edges)
    np.testing.assert_allclose(mesh.get_array()[:, [0, -1]].T, expected, atol=1e-9)
    assert f"{fit.predict(TWO, at=[0]).iloc[0, 0]:.1%}" in words(ax)


def test_parameters_are_the_predicted_ones(rows):
    fit = cadet_forest("cost ~ x", rows, family="gamma", n_trees=5)
    axes = fit.plot("parameters").axes
    assert [ax.get_ylabel() for ax in axes] == ["shape", "rate"]
    for ax in axes:
        x, values = curves(ax)[0]
        np.testing.assert_allclose(values, fit.predict({"x": x}, "parameters")[ax.get_ylabel()])
