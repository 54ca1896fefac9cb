"""Curves by group, averaged over the other predictors, and with bootstrap bands."""

import numpy as np
import pytest
from matplotlib.collections import PolyCollection
from scipy import optimize, stats

from condens import cadet
from condens.errors import CondensWarning
from tests.plots.drawn import curves, points, words


@pytest.fixture(scope="module")
def data(rows):
    return rows.assign(g=rows["g"].fillna("p"), y=rows["normal"] + 4 * np.log(rows["z"]))


@pytest.fixture(scope="module")
def fit(data):
    return cadet("y ~ x + log(z) + g | 1", data, weights="w")


@pytest.fixture(scope="module")
def refitted(data):
    return cadet("y ~ x", data, max_depth=1, prune=None).bootstrap(39)


def averaged_cdf(fit, table, y):
    mean, sd = fit.predict(table, "mean"), fit.predict(table, "variance") ** 0.5
    return np.average(stats.norm.cdf(y, mean, sd), weights=table["w"])


def band(ax, x, k=0):
    """The lower and upper edge of a panel's k-th band at x."""
    shaded = [each for each in ax.collections if isinstance(each, PolyCollection)]
    vertices = shaded[k].get_paths()[0].vertices
    heights = vertices[vertices[:, 0] == x, 1]
    return heights.min(), heights.max()


def test_an_averaged_quantile_is_that_of_the_averaged_distribution(fit, data):
    ax = fit.plot("quantiles", x="x", at=[0.9], average=True)
    x, heights = curves(ax)[0]
    for k in (0, -1):
        table = data.assign(x=x[k])
        exact = optimize.brentq(lambda y, t=table: averaged_cdf(fit, t, y) - 0.9, -50, 50)
        assert heights[k] == pytest.approx(exact, abs=0.02)
        assert heights[k] > fit.predict(table, "quantile", at=[0.9])[0.9].mean() + 2
    assert "in a stratified sample of the rows" in words(ax) and "Held" not in words(ax)


def test_by_gives_each_group_a_panel_with_its_own_rows_and_range(fit, data):
    figure = fit.plot("quantiles", x="x", by="g", at=[0.5], hold={"z": 2})
    for ax, (level, table) in zip(figure.axes, data.groupby("g"), strict=True):
        x, heights = curves(ax)[0]
        np.testing.assert_allclose(heights, fit.predict({"x": x, "z": 2, "g": level}, "median"))
        np.testing.assert_allclose(points(ax).get_offsets(), table[["x", "y"]])
        assert (x[0], x[-1]) == (table["x"].min(), table["x"].max())
        assert ax.get_title("left") == f"g = {level}"


def test_by_alone_averages_each_groups_own_rows(fit, data):
    ax = fit.plot("cdf", by=(data["z"] > 1).rename("large"), average=True, hold={"x": 0.2})
    _, *drawn = curves(ax)
    for (y, heights), (_, table) in zip(drawn, data.groupby(data["z"] > 1), strict=True):
        k = np.abs(heights - 0.5).argmin()
        assert heights[k] == pytest.approx(averaged_cdf(fit, table.assign(x=0.2), y[k]))
    assert "large = True" in words(ax) and "Held at x = 0.2." in words(ax)


@pytest.mark.parametrize(
    ("kind", "options", "type", "at"),
    [
        ("quantiles", {"at": [0.9]}, "quantile", [0.9]),
        ("mean", {}, "mean", None),
        ("parameters", {"which": "mean"}, "mean", None),
    ],
)
def test_a_band_along_x_has_the_limits_of_predict(refitted, kind, options, type, at):
    ax = refitted.plot(kind, conf=0.8, **options)
    x = curves(ax)[0][0][150]
    limits = refitted.predict({"x": [x]}, type, at=at, conf=0.8)
    np.testing.assert_allclose(band(ax, x), np.ravel([limits["lower"], limits["upper"]]))
    assert "pointwise 80% confidence bands, from 39 refits" in words(ax)


@pytest.mark.parametrize("kind", ["density", "survival", "cdf"])
def test_a_band_along_the_response_has_the_limits_of_predict(refitted, kind):
    ax = refitted.plot(kind, newdata={"x": [0.2, 0.8]})
    y = curves(ax)[-1][0][250]
    limits = refitted.predict({"x": [0.8]}, kind, at=[y], conf=0.95)
    np.testing.assert_allclose(band(ax, y, k=1), np.ravel([limits["lower"], limits["upper"]]))
    assert "pointwise 95%" in words(ax)


def test_stacked_probabilities_have_limits_at_their_boundaries(rows):
    fit = cadet("kind ~ x", rows, family="categorical", max_depth=1, prune=None).bootstrap(19)
    (x, lower), _, (_, upper), _ = curves(fit.plot("probabilities", conf=0.8))
    limits = fit.predict({"x": x}, conf=0.8)
    np.testing.assert_allclose([lower, upper], [limits["lower"]["maybe"], limits["upper"]["maybe"]])


def test_a_mistyped_level_in_hold_is_not_averaged_in_silence(fit):
    with pytest.warns(CondensWarning, match="never had"):
        fit.plot("mean", x="x", hold={"g": "P!"})


def test_conf_none_draws_no_band(refitted):
    ax = refitted.plot("density", conf=None)
    assert not ax.collections and "confidence" not in words(ax)
