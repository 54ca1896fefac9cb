"""Estimates against the truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, special, stats
from statsmodels.datasets import engel

from condens import ocde
from tests.ocde.problems import TRUTHS, circle, log_density, probability_of_zero


@pytest.mark.parametrize("name", TRUTHS)
def test_the_log_loss_and_the_intervals_are_near_the_truths(name, train, test):
    fit, truth = ocde(f"{name} ~ x + noise + g", train), TRUTHS[name](test["x"])
    assert fit.score(test, "log") + log_density(truth, test[name]).mean() < 0.05
    lower, upper = fit.predict(test, "interval", level=0.9).to_numpy().T
    if name == "count":
        assert np.mean(truth.cdf(upper) - truth.cdf(lower - 1)) > 0.9
    else:
        assert np.mean(truth.cdf(upper) - truth.cdf(lower)) == pytest.approx(0.9, abs=0.025)
    if name != "heavy":
        distribution = fit.predict(test[:200], "distribution")
        assert np.mean(np.abs(distribution.mean() - truth.mean()[:200]) / truth.std()[:200]) < 0.12
        assert np.mean(distribution.var() / truth.var()[:200]) == pytest.approx(1, abs=0.25)


def test_the_toy_problem_has_two_smooth_modes_and_then_one():
    data = circle(13_000, seed=0)
    fit, test = ocde("y ~ x", data[:10_000]), data[10_000:]
    assert fit.score(test, "log") + test["truth"].mean() < 0.02
    grid = np.linspace(-10, 10, 2001)
    at_0, at_5 = fit.predict({"x": [0, 5]}, at=grid).to_numpy()
    np.testing.assert_allclose(grid[signal.find_peaks(at_0)[0]], [-5, 5], atol=0.2)
    np.testing.assert_allclose(grid[signal.find_peaks(at_5)[0]], [0], atol=0.3)


def test_a_point_mass_gets_its_probability_and_leaves_no_spike_beside_it(train, test):
    fit = ocde("zeros ~ x + noise", train)
    zero = probability_of_zero(test["x"])
    found = fit.predict(test, at=[0, 1e-3])
    assert np.abs(found[0] - zero).mean() < 0.04 and found[1e-3].max() < 0.02
    rest = np.log(1 - zero) + TRUTHS["gamma"](test["x"]).logpdf(test["gamma"])
    assert fit.score(test, "log") + np.where(test["zeros"] == 0, np.log(zero), rest).mean() < 0.04


def test_a_top_code_gets_the_censored_tail(train, test):
    found = ocde("capped ~ x", train).predict(test, at=[1.5])[1.5]
    assert np.abs(found - TRUTHS["normal"](test["x"]).sf(1.5)).mean() < 0.04


def test_a_factor_gets_its_probabilities(train, test):
    found = ocde("kind ~ x + noise", train).predict(test)
    assert np.abs(found["up"] - (0.2 + 0.6 * test["x"])).mean() < 0.05
    np.testing.assert_allclose(found.sum(axis=1), 1)


def test_a_small_sample_does_as_well_as_a_log_linear_model():
    data = engel.load_pandas().data
    train, test = data[::2], data[1::2]
    logs = np.log(train)
    line = np.polynomial.Polynomial.fit(logs["income"], logs["foodexp"], 1)
    sd = np.std(logs["foodexp"] - line(logs["income"]))
    linear = stats.lognorm(sd, scale=np.exp(line(np.log(test["income"])))).logpdf(test["foodexp"])
    assert ocde("foodexp ~ income", train).score(test, "log") < 0.05 - linear.mean()


def test_near_copies_of_a_row_share_what_no_regression_can_know():
    rng = np.random.default_rng(0)
    centres, which = rng.normal(size=(400, 5)), rng.integers(400, size=1900)
    data = pd.DataFrame(centres[which] + rng.normal(0, 0.01, (1900, 5))).add_prefix("x")
    data["y"] = rng.normal(size=400)[which] + rng.normal(0, 0.1, 1900)
    fit = ocde("y ~ .", data[:1600])
    assert "neighbours" in repr(fit) and fit.score(data[1600:], "log") < -0.3
    distribution, grid = fit.predict(data[1600:1610], "distribution"), np.linspace(-12, 12, 48_001)
    np.testing.assert_allclose(
        np.trapezoid(distribution.pdf(grid[:, None]), grid, axis=0), 1, atol=1e-3
    )


@pytest.mark.parametrize("levels", [20, 100])
def test_left_out_predictions_do_not_leak_through_a_factor(levels):
    rng = np.random.default_rng(1)
    effects, codes = rng.normal(0, 2, levels), np.arange(4000) % levels
    errors = rng.normal(size=4000)
    data = pd.DataFrame({"g": pd.Categorical(codes), "y": effects[codes] + errors})
    fit = ocde("y ~ g", data[:560])
    # Estimating the effects must cost about half a nat for each.
    excess = fit.score(data[560:], "log") + stats.norm.logpdf(errors[560:]).mean()
    assert excess < 0.03 + levels / 560


def test_the_out_of_sample_score_is_not_flattered_by_noise():
    rng = np.random.default_rng(2)
    data = pd.DataFrame(rng.normal(size=(90, 30))).add_prefix("x").assign(y=rng.normal(size=90))
    assert ocde("y ~ .", data).score(None, "log") > -stats.norm.logpdf(data["y"]).mean() - 0.02


def test_a_held_out_prediction_does_not_depend_on_its_own_response(few):
    few = few[:57]
    changed = few.assign(normal=few["normal"].where(few.index != 7, 3.3))
    before, after = (
        ocde("normal ~ x", each).predict(type="median", out_of_sample=True)
        for each in (few, changed)
    )
    assert before[7] == after[7] and (before != after).any()


def test_weights_decide_which_rows_count(train):
    shifted = train.assign(normal=train["normal"] + 6, w=1.0)
    both = pd.concat([train.assign(w=9.0), shifted], ignore_index=True)[::5]
    found = ocde("normal ~ x", both, weights="w").predict({"x": [0.1, 0.4]}, "cdf", at=[3.5])
    np.testing.assert_allclose(found, 0.9, atol=0.04)


def test_a_missing_predictor_can_carry_its_own_signal(train):
    missing = special.expit(4 * train["noise"]) > 0.9
    data = train.assign(x=train["x"].mask(missing), normal=train["normal"] + 5 * missing)[:300]
    found = ocde("normal ~ x", data).predict({"x": [np.nan, data["x"].median()]}, "median")
    np.testing.assert_allclose(found, [5.4, 0.9], atol=0.4)


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_event_keeps_its_rate(seed):
    rng = np.random.default_rng(seed)
    rows = {"x": rng.random(150), "y": rng.permutation(150) < 5}
    assert ocde("y ~ x", rows).predict(rows, "mean").sum() == pytest.approx(5, rel=0.1)


def test_the_odds_cannot_read_a_row_s_response_off_its_held_out_scale():
    rng = np.random.default_rng(0)
    x = rng.random(3000)
    rows = {"x": x, "y": rng.poisson(0.1 * x)}
    fit = ocde("y ~ x", rows)
    assert fit.predict(rows, "mean").sum() == pytest.approx(rows["y"].sum(), rel=0.05)
    assert "neighbours" not in str(fit)
