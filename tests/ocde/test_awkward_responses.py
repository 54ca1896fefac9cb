"""Responses that a heuristic could misread, or on which one stage could spoil the finished fit."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from condens import ocde
from condens.models.ocde.instrument.location_scale import LocationScaleInstrument
from condens.models.ocde.odds.model import Odds


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "draw",
    [
        lambda x, rng: rng.poisson(0.5 * x),
        lambda x, rng: rng.negative_binomial(0.5, 1 / (1 + 6 * x)),
        lambda x, rng: 500.0 * (rng.random(len(x)) < 0.2 * x),
    ],
    ids=["counts", "overdispersed", "a fee or nothing"],
)
def test_the_predicted_total_is_the_observed_one(draw, seed):
    rng = np.random.default_rng(seed)
    x = rng.random(390)
    y = draw(x, rng)
    assert ocde("y ~ x", {"x": x, "y": y}).predict(type="mean").sum() == pytest.approx(
        y.sum(), 0.03
    )


def test_a_rare_yes_keeps_its_total():
    rng = np.random.default_rng(3)
    rows = {"x": rng.random(3000), "noise": rng.normal(size=3000)}
    rows["y"] = 1 * (rng.random(3000) < special.expit(3 * rows["x"] - 5))
    assert ocde("y ~ .", rows).predict(type="mean").sum() == pytest.approx(rows["y"].sum(), 0.01)


def test_a_few_separated_rows_rule_nothing_out():
    x = np.linspace(0, 1, 30)
    fit = ocde("y ~ x", {"x": x, "y": np.where(x < 0.5, "no", "yes")})
    assert fit.predict({"x": [0, 1]}).min(axis=None) > 0.01


def test_skewed_noise_keeps_no_predictor(rng):
    fit = ocde("y ~ x", {"x": rng.random(1500), "y": rng.poisson(0.3, 1500)})
    assert fit.predict(type="mean").std() < 1e-9
    assert "dropped the predictors" in str(fit.summary())


def test_an_outlier_stays_local(rng):
    x = rng.random(1000)
    y = np.r_[999_999, rng.gamma(3, 1 + 3 * (x > 0.5))[1:]]
    assert ocde("y ~ x", {"x": x, "y": y}).predict({"x": [0.1]}, "mean")[0] < 6


def test_round_prices_of_cheap_houses_are_not_in_a_mansion_s_region(rng):
    x = rng.normal(size=1500)
    y = np.exp(12 + 0.35 * x + 0.1 * rng.normal(size=len(x))).round(-2)
    is_rounded = (rng.random(len(x)) < 0.3) & (abs(y - 135_000) < 7500)
    fit = ocde("y ~ x", {"x": x, "y": np.where(is_rounded, (y / 5000).round() * 5000, y)})
    assert "point mass" in repr(fit)
    assert min(lower for lower, _ in fit.predict({"x": [2.5]}, "hdr")[0]) > 200_000


@pytest.mark.parametrize("term", ["sqrt(rain)", "log1p(rain)", "I(rain^(1/3))"])
def test_a_transformed_rounded_response_has_no_false_point_mass(term, rng):
    rain = (rng.gamma(0.7, 5, 2000) * (rng.random(2000) < 0.6)).round(1)
    assert ocde(f"{term} ~ 1", {"rain": rain}).predict(type="distribution").measure.atoms == (0,)


@pytest.mark.parametrize(
    ("truth", "floor", "ceiling"),
    [
        (lambda x: stats.norm(2 * x - 0.5, 0.7), 0, np.inf),
        (lambda x: stats.lognorm(0.5, scale=np.exp(x)), 0, 3),
        (lambda x: stats.norm(x, 0.4), 0, 1),
    ],
    ids=["floor", "ceiling", "both"],
)
def test_the_density_runs_up_to_a_floor_or_ceiling_with_no_bump(truth, floor, ceiling, rng):
    x, new = rng.random(1500), np.array([0.1, 0.5, 0.9])
    fit = ocde("y ~ x", {"x": x, "y": truth(x).rvs(random_state=rng).clip(floor, ceiling)})
    grid = np.linspace(floor, min(ceiling, 3), 1002)[1:-1, None]
    found, expected = fit.predict({"x": new}, "distribution").pdf(grid), truth(new).pdf(grid)
    assert np.abs(found - expected).max() < 0.15 * expected.max()
    assert np.count_nonzero(np.diff(np.sign(np.diff(found, axis=0)), axis=0), axis=0).max() <= 1


def test_zeros_with_a_cause_of_their_own_do_not_move_the_other_rows(rng):
    x = rng.random(1000)
    y = rng.exponential(1 + 4 * x) * (rng.random(1000) < 0.9 - 0.7 * x)
    found = ocde("y ~ x", {"x": x, "y": y}).predict({"x": [0.1, 0.9]}, "distribution")
    assert found.mean() / found.sf(0) == pytest.approx([1.4, 4.6], rel=0.2)


def test_nearly_exact_rows_keep_a_spread_at_their_own_predictors(rng):
    rows = pd.DataFrame(rng.normal(size=(250, 6))).add_prefix("x")
    rows["y"] = np.maximum(rows["x0"] + rows["x1"] + rng.normal(0, 0.02, 250), -1)
    fit = ocde("y ~ .", rows)
    widths = np.diff(fit.predict(rows[rows["y"] > -0.8], "interval"))
    assert 0.03 < np.quantile(widths, 0.05) < np.median(widths) < 0.1


def test_a_row_far_beyond_a_floor_has_a_proper_distribution(rng):
    x = rng.normal(size=200)
    fit = ocde("y ~ x", {"x": x, "y": np.maximum(x + np.sin(2 * x) / 3, 0)})
    found = fit.predict({"x": [-2, 1]}, "distribution")
    assert fit._model.columns[0].is_tobit and found.mass(0)[0] > 0.99
    assert (
        found.mean() == pytest.approx([0, 1.303], abs=0.01)
        and np.isfinite(found.ppf(1 - 1e-9)).all()
    )


def test_a_fit_does_not_depend_on_a_predictor_s_origin_or_unit(few):
    def quantiles(rows):
        return ocde("gamma ~ x + share", rows).predict(type="quantile")

    moved = few.assign(x=2020 + few["x"] / 1000, share=32 + 1.8 * few["share"])
    np.testing.assert_allclose(quantiles(moved), quantiles(few), rtol=1e-3)


def test_the_last_check_drops_odds_that_spoil_the_fit(few, monkeypatch):
    fit_odds = Odds.fit
    monkeypatch.setattr(Odds, "log_odds", lambda *_: np.linspace(-8, 8, 129)[None].repeat(150, 0))

    def with_a_network(*arguments):
        fit = fit_odds(*arguments)
        return replace(fit, learner=replace(fit.learner, network="spoilt"))

    monkeypatch.setattr(Odds, "fit", with_a_network)
    model = ocde("gamma ~ x", few)._model.columns[0]
    assert model.last_check.dropped == "odds" and not model.odds.has_learners


def test_the_last_check_drops_an_instrument_that_predicts_worse_than_its_folds(few, monkeypatch):
    predict = LocationScaleInstrument.predict

    def reversed_rows(self, frame, inputs, spec):
        return predict(self, frame, replace(inputs, x=-inputs.x, raw=-inputs.raw), spec)

    monkeypatch.setattr(LocationScaleInstrument, "predict", reversed_rows)
    assert ocde("count ~ x", few)._model.columns[0].last_check.dropped == "predictors"


def test_the_summary_gives_the_fit_s_own_mean(few):
    fit = ocde("normal ~ x", few)
    predicted, observed = fit.predict(type="mean").mean(), few["normal"].mean()
    assert f"a mean of {predicted:.4f}, for {observed:.4f} observed" in str(fit.summary())
