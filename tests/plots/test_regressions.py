"""The plot of a tree with regressors, against regressions by statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from condens import cadet, load
from condens.errors import InputError
from tests.plots.drawn import curves, points, words


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(1), 500
    x, u, z, e = rng.normal(size=n), rng.normal(size=n), rng.random(n), rng.uniform(1, 3, n)
    eta = np.where(z > 0.5, 1, -1) * x + 0.3 * u
    y = eta + 0.5 * rng.normal(size=n)
    made = {"y": y, "k": rng.poisson(e * np.exp(eta / 2)), "grade": pd.cut(y, [-9, -1, 1, 9])}
    made |= {"arm": np.where(x > 0, "drug", "control"), "seen": rng.random(n) < 0.7}
    return pd.DataFrame({"x": x, "u": u, "z": z, "e": e, "high": z > 0.5, **made})


def stump(formula, data, family):
    return cadet(f"{formula} | high", data, family, shrink=False, prune=None)


def leaves_of(ax, data):
    return zip(ax.child_axes, (own for _, own in data.groupby("high")), strict=True)


def test_each_leaf_has_its_line_and_its_partial_residuals(data):
    ax = stump("y ~ u + x", data, "gaussian").plot()
    assert ax.get_xlabel() == "x" and "holds u at the leaf's median" in words(ax)
    for panel, own in leaves_of(ax, data):
        ols, held = smf.ols("y ~ u + x", own).fit(), own["u"].quantile(0.5, interpolation="lower")
        ((x, median),) = curves(panel)
        assert [x[0], x[-1]] == [own["x"].min(), own["x"].max()]
        assert median == pytest.approx(ols.predict(pd.DataFrame({"x": x, "u": held})), abs=1e-4)
        partial = own["y"] - ols.params["u"] * (own["u"] - held)
        assert np.asarray(points(panel).get_offsets())[:, 1] == pytest.approx(partial, abs=1e-4)


def test_a_factor_has_group_means(data):
    for panel, own in leaves_of(stump("y ~ arm", data, "gaussian").plot(), data):
        diamonds = next(line for line in panel.lines if line.get_marker() == "D")
        assert diamonds.get_ydata() == pytest.approx(own.groupby("arm")["y"].mean())


def test_a_number_with_two_values_is_a_factor_and_has_its_contrast(data):
    data = data.assign(dose=np.where(data["x"] > 0, 50, 10))
    ax = stump("y ~ dose", data, "gaussian").plot()
    assert [label.get_text() for label in ax.get_xticklabels()] == ["10", "50"]
    for panel, own in leaves_of(ax, data):
        low, high = own.groupby("dose")["y"].mean()
        name, shown = panel.texts[0].get_text().replace("\N{MINUS SIGN}", "-").split(": ")
        assert name == "difference of means" and float(shown) == pytest.approx(high - low, 0.01)


def test_counts_are_drawn_as_rates(data):
    ax = stump("k ~ arm + offset(log(e))", data, "poisson").plot()
    assert ax.get_ylabel() == "k per unit of exposure"
    for panel, own in leaves_of(ax, data):
        totals = own.groupby("arm")[["k", "e"]].sum()
        rates = (totals["k"] / totals["e"]).to_numpy()
        assert np.asarray(points(panel).get_offsets())[:, 1] == pytest.approx(rates)
        assert curves(panel)[0][1][::3] == pytest.approx(rates, 1e-4)
        name, shown = panel.texts[0].get_text().split(": ")
        assert name == "ratio of means" and float(shown) == pytest.approx(rates[1] / rates[0], 0.01)


def test_an_ordered_factor_has_the_proportions_above_each_level(data):
    for panel, own in leaves_of(stump("grade ~ arm", data, "ordinal").plot(), data):
        for level, dots in enumerate(panel.collections):
            above = (own["grade"].cat.codes > level).groupby(own["arm"]).mean()
            assert np.asarray(dots.get_offsets())[:, 1] == pytest.approx(above)


def test_a_lone_root_is_one_panel_and_takes_x(data):
    ax = cadet("Surv(exp(y), seen) ~ x + u | 1", data, "lognormal").plot(x="u")
    assert ax.figure.axes == [ax] and ax.get_xlabel() == "u" and "censored" in words(ax)


def test_x_must_be_a_regressor(data):
    with pytest.raises(InputError, match='Choose from "x"'):
        stump("y ~ x", data, "gaussian").plot(x="high")
    with pytest.raises(InputError, match="has none"):
        cadet("y ~ x", data, "gaussian").plot(x="x")


def test_without_its_rows_a_tree_draws_typical_densities(data, tmp_path):
    stump("y ~ x", data, "gaussian").save(tmp_path / "fit", data=False)
    assert "at the leaf's mean regressors" in words(load(tmp_path / "fit").plot())


def test_an_offset_moves_a_constant_leaf_s_location(data):
    ax = cadet(
        "y ~ 1 + offset(e) | 1", data.assign(y=data["u"] + data["e"] + 20), "gaussian"
    ).plot()
    ((y, height),) = curves(ax)
    assert y[np.nanargmax(height)] == pytest.approx(22, abs=0.3)
