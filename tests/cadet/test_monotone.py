"""The mean obeys ``monotone=`` everywhere, though the truth and the rows do not."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from condens import cadet, cadet_forest
from tests.cadet.regression_tables import CASES, table

pytestmark = pytest.mark.filterwarnings("ignore::condens.errors.CondensWarning")
DATA = table(300)
DATA["band"] = pd.Categorical(np.digitize(DATA.w + DATA.x, [-1, 0, 1]), ordered=True)
DATA["high"], DATA["x"] = DATA.z > 0.7, DATA.x.mask(DATA.index % 17 == 0)
GRIDS = {"band": DATA.band.drop_duplicates().sort_values().array, "high": [False, True]}


def worst_fall(fit, monotone, is_factor=False):
    """The most that a step along a grid moves the mean the wrong way, far beyond the data too."""
    rows, worst = DATA[:25].assign(x=3 * DATA.x, w=3 * DATA.w), 0.0
    for name, sign in monotone.items():
        grid = pd.DataFrame({name: GRIDS.get(name, np.r_[-5, np.linspace(-2, 2, 60), 5])})
        crossed = rows.drop(columns=name).merge(grid, how="cross")
        if is_factor:
            mean = np.asarray(fit.predict(crossed, "density")).cumsum(axis=1).sum(axis=1) * -1
        else:
            mean = np.asarray(fit.predict(crossed, "mean"))
        mean = mean.reshape(len(rows), -1)
        worst = max(worst, (-sign * np.diff(mean) / np.maximum(np.abs(mean[:, 1:]), 1)).max())
    return worst


def test_the_check_can_fail():
    assert worst_fall(cadet("amount ~ x + z", DATA, "gamma", prune=None), {"x": 1}) > 0.1


@pytest.mark.parametrize(("left", "family"), [c for c in CASES if c[1] != "box_cox_t"])
def test_every_family(left, family):
    monotone = {"x": 1, "z": 1}
    fit = cadet(f"{left} ~ x + z + g", DATA, family, monotone=monotone, prune=None, max_depth=3)
    assert len(fit.leaves()) > 3
    assert worst_fall(fit, monotone, left in ("grade", "factor(yes)")) < 1e-12


@pytest.mark.parametrize("model", ["tree", "plain", "pooled", "mixture"])
@pytest.mark.parametrize(
    ("right", "monotone"),
    [
        ("x + w + z + band + high", {"x": -1, "band": 1, "high": -1}),
        ("x + z + w | x + z + w + g", {"x": 1, "z": -1}),
        ("x + band | w + high | z + x + band + high", {"x": 1, "band": -1, "w": 1, "high": 1}),
        ("exp(x) + w | x + z", {"x": 1}),
    ],
)
def test_every_kind_of_term(right, monotone, model):
    arguments = f"claim ~ {right}", DATA, "zero_lognormal"
    if model in ("tree", "plain"):
        fit = cadet(*arguments, monotone=monotone, prune=None, shrink=model == "tree")
    else:
        fit = cadet_forest(*arguments, monotone=monotone, n_trees=3, min_leaf=15, combine=model)
    assert worst_fall(fit, monotone) < 1e-12


def test_a_constraint_that_does_not_bind_leaves_the_sample_means():
    d = DATA.assign(y=3 * (DATA.z > 0.3) + 3 * (DATA.z > 0.6) + DATA.real / 5)
    fit = cadet("y ~ z", d, monotone={"z": 1}).prune(leaves=3)
    means = d.y.groupby(np.asarray(fit.predict(d, "node"))).transform("mean")
    np.testing.assert_allclose(fit.predict(d, "mean"), means, atol=1e-6)


def test_an_ordered_regressor_gives_the_isotonic_regression():
    rng = np.random.default_rng(1)
    level = rng.integers(8, size=400)
    d = pd.DataFrame({"k": pd.Categorical(level, ordered=True), "y": rng.normal(level / 10)})
    groups = d.y.groupby(level)
    expected = optimize.isotonic_regression(groups.mean(), weights=groups.size()).x
    assert len(np.unique(expected)) < 8
    fit = cadet("y ~ k | 1", d, monotone={"k": 1}, shrink=False)
    np.testing.assert_allclose(fit.predict(d, "mean"), expected[level], atol=1e-6)


def test_a_concave_rise_is_followed_by_slopes_that_fall():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 4, 1000)
    fit = cadet(
        "y ~ x | x", {"x": x, "y": rng.normal(3 * np.minimum(x, 1), 0.2)}, monotone={"x": 1}
    )
    at = np.linspace(0.1, 3.9, 50)
    np.testing.assert_allclose(fit.predict({"x": at}, "mean"), 3 * np.minimum(at, 1), atol=0.15)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_the_leaves_are_the_isotonic_regression_of_their_means(family):
    rng = np.random.default_rng(0)
    x = rng.random(2000)
    d = pd.DataFrame({"x": x, "y": rng.poisson(2 + 4 * x + np.sin(30 * x))})
    fit = cadet("y ~ x", d, family, monotone={"x": 1}, prune=None, min_leaf=50)
    node, mean = np.asarray(fit.predict(d, "node")), np.asarray(fit.predict(d, "mean"))
    leaves = d.assign(mean=mean).groupby(node).mean().join(d.groupby(node).size().rename("n"))
    leaves = leaves.sort_values("x")
    weights = leaves.n / (fit.leaves().sd ** 2 if family == "gaussian" else 1)
    expected = optimize.isotonic_regression(leaves.y, weights=weights[leaves.index]).x
    assert np.abs(expected - leaves.y).max() > 0.1
    np.testing.assert_allclose(leaves["mean"], expected, rtol=1e-3)
