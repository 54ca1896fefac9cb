"""Survival curves, CDFs, and how the other plots show a censored response."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from condens import cadet, load
from condens.errors import InputError
from condens.observations import Observations
from condens.plots.data.empirical import Empirical
from tests.plots.drawn import curves, histograms, words

pytestmark = pytest.mark.filterwarnings("error::condens.errors.CondensWarning")


def censored(lower, upper, weights=None, entry=None):
    bounds = np.column_stack([lower, upper]).astype(float)
    y = np.where(np.isfinite(bounds[:, 0]), bounds[:, 0], bounds[:, 1])
    return Observations(y, ("y",), (), weights, bounds=bounds, entry=entry, is_censored=True)


@pytest.fixture(scope="module")
def trial():
    rng = np.random.default_rng(1)
    x = rng.integers(0, 2, 400)
    time, end = rng.exponential(1 + 3 * x), rng.uniform(0.5, 3, 400)
    data = pd.DataFrame({"x": x, "time": np.minimum(time, end), "event": time < end})
    return data, cadet("Surv(time, event) ~ x", data, "exponential")


def kaplan_meier(data):
    sample = stats.CensoredData.right_censored(data["time"], ~data["event"])
    return stats.ecdf(sample).sf.evaluate


def test_kaplan_meier_with_weights_and_entries():
    weights, entry = np.array([1.0, 2, 1, 3, 1]), np.array([0, 0, 2, 1, 3.5])
    estimate = Empirical.of(censored([2, 3, 4, 4, 6], [2, np.inf, 4, np.inf, 6], weights, entry))
    # At 2 the weight at risk is 6, without the row that enters then. At 4 it is 5.
    assert estimate.masses == pytest.approx([1 / 6, 5 / 6 / 5, 5 / 6 * 4 / 5, 0])
    assert estimate.lower.tolist() == [2, 4, 6, 6]


def test_left_censoring_is_mirrored():
    estimate = Empirical.of(censored([-np.inf, 2, -np.inf, 4], [1, 2, 3, 4]))
    assert estimate.upper.tolist() == [1, 2, 4]
    assert estimate.masses == pytest.approx([3 / 8, 3 / 8, 1 / 4])


def test_turnbull():
    estimate = Empirical.of(censored([-np.inf, 0, 1, 2, 3, 5], [1, 2, 3, 3, 3, np.inf]))
    # The likelihood is a (a + b) (b + c) c c d, and the mass b on (1, 2] is not worth having.
    assert estimate.upper.tolist() == [1, 2, 3, np.inf]
    assert estimate.masses == pytest.approx([2 / 6, 0, 3 / 6, 1 / 6], abs=1e-5)


@pytest.mark.parametrize("kind", ["survival", "cdf"])
def test_the_curves_are_the_predictions_over_kaplan_meier(trial, kind):
    data, fit = trial
    grey, fitted = curves(fit.plot(kind, newdata={"x": [1]}))
    seen = fitted[0] < data["time"].max()
    expected = fit.predict({"x": [1]}, kind, at=fitted[0][seen]).iloc[0]
    assert fitted[1][seen] == pytest.approx(expected.to_numpy())
    times = np.linspace(0.1, 2.9, 15)
    survival = kaplan_meier(data)(times)
    assert np.interp(times, *grey) == pytest.approx(survival if kind != "cdf" else 1 - survival)
    assert grey[0].max() == data["time"].max()


def test_a_point_mass_is_a_step(rows):
    fit = cadet("rain ~ 1", rows, "zero_gamma")
    for points, heights in curves(fit.plot("cdf")):
        assert heights[points == 0][[0, -1]] == pytest.approx([0, (rows["rain"] == 0).mean()])


def test_each_leaf_is_drawn_over_its_own_rows(trial, tmp_path):
    data, fit = trial
    ax = fit.plot()
    assert "Kaplan-Meier" in words(ax)
    assert not histograms(ax)
    times = np.linspace(0.1, 2.5, 9)
    for grey, (_, own) in zip(curves(ax)[::2], data.groupby("x"), strict=True):
        assert f"events = {own['event'].sum()}" in words(ax)
        fallen = grey[1][0] - np.interp(times, *grey)
        assert fallen == pytest.approx(0.8 * (1 - kaplan_meier(own)(times)))
    fit.save(tmp_path / "fit", data=False)
    assert len(curves(load(tmp_path / "fit").plot())) == 2


def test_under_truncation_the_estimate_starts_from_the_fit(rows):
    data = rows[rows["cost"] > 150].assign(deductible=150.0)
    fit = cadet("Surv(deductible, cost, cost > 0) ~ 1", data, "lognormal")
    grey, _ = curves(fit.plot("survival"))
    assert grey[:, 0] == pytest.approx([150, fit.predict(data[:1], "survival", at=150).iloc[0, 0]])


def test_no_censored_value_is_shown_as_observed(trial):
    data, fit = trial
    (bins,) = histograms(fit.plot("density"))
    assert bins.values @ np.diff(bins.edges) == pytest.approx(1 - kaplan_meier(data)(3))
    ax = fit.plot("quantiles")
    counts = sorted(len(each.get_offsets()) for each in ax.collections)
    assert counts == sorted(data["event"].value_counts())
    assert "upward triangle is censored" in words(ax)
    assert "end of follow-up" in words(fit.plot("heatmap"))


def test_a_factor_has_no_survival_curve(rows):
    with pytest.raises(InputError, match='kind="density"'):
        cadet("kind ~ x", rows, "categorical").plot("survival")


@pytest.mark.parametrize("kind", ["density", "survival", "cdf"])
@pytest.mark.parametrize(
    ("formula", "family", "sizes"),
    [
        ("cbind(y, n - y) ~ x", "binomial", "numbers of trials"),
        ("y ~ x + offset(log(n))", "poisson", "exposures"),
    ],
)
def test_trials_are_not_called_exposures(kind, formula, family, sizes):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.uniform(size=100), "n": rng.integers(5, 20, 100)})
    data["y"] = rng.binomial(data["n"], 0.3)
    ax = cadet(formula, data, family).plot(kind, newdata=data.head(1))
    assert f"The training rows have their own {sizes}." in words(ax)
