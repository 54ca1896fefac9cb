import numpy as np
import pandas as pd
import pytest
from scipy import stats

from condens import cadet
from condens.errors import CondensWarning, InputError
from condens.evaluation import summary
from tests.simulated import table

TRAIN, TEST = table(2000), table(500, seed=2)


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("gamma ~ x", "gamma"),
        ("claims ~ x + offset(log(e))", "poisson"),
        ("rain ~ x", "zero_gamma"),
    ],
)
def test_a_right_model_has_a_uniform_pit_and_no_complaint(formula, family):
    fit = cadet(formula, TRAIN, family)
    pit = fit.residuals(type="pit")
    assert stats.kstest(pit, "uniform").pvalue > 0.01
    assert fit.residuals().to_numpy() == pytest.approx(stats.norm.ppf(pit))
    assert fit.calibration().notes == ()


def test_a_gamma_fit_to_lognormal_data_draws_a_note_about_its_tail():
    notes = cadet("lognormal ~ x", TRAIN, "gamma").summary().notes
    assert any(note.startswith("The upper tail is too light") for note in notes)


def test_calibration_by_group_finds_what_the_whole_hides():
    fit = cadet("normal ~ z", TRAIN)
    proportions = fit.calibration(by="x").tables["calibration"]
    below = TRAIN["normal"] <= fit.predict(type="median", out_of_sample=True)
    assert proportions["50%"].tolist() == pytest.approx(
        below.groupby(pd.qcut(TRAIN["x"], 4), observed=True).mean().tolist()
    )
    by_vector = fit.calibration(TEST, by=np.where(TEST["x"] > 0.5, "high", None))
    assert by_vector.tables["calibration"]["group"].tolist() == ["high", "(missing)"]
    assert by_vector.notes[0].startswith("For group = high, the upper tail is too light")


def test_an_overgrown_classifier_is_overconfident():
    fit = cadet("kind ~ x + z", TEST, "categorical", prune=None, min_leaf=3)
    assert "overconfident" in fit.calibration().notes[0]
    assert any("worse than with no predictors" in note for note in fit.summary().notes)


def test_weights_count_as_repeated_rows():
    rows = TEST.assign(w=np.arange(500) % 4 * (1 + (TEST["x"] > 0.5)))
    repeated = rows.loc[rows.index.repeat(rows["w"])].drop(columns="w")
    fit = cadet("gamma ~ x", TRAIN.assign(w=2), "gamma", weights="w")
    assert fit.score(rows, "crps") == pytest.approx(fit.score(repeated, "crps"))
    assert fit.score(TEST, weights=rows["w"]) == pytest.approx(fit.score(repeated))
    tables = (fit.calibration(each).tables["calibration"] for each in (rows, repeated))
    pd.testing.assert_frame_equal(*tables)


def test_exposure_reaches_every_verb():
    fit = cadet("claims ~ offset(log(e))", TRAIN, "poisson")
    doubled = TEST.assign(e=2 * TEST["e"])
    exact = stats.poisson(doubled["e"] * TRAIN["claims"].sum() / TRAIN["e"].sum())
    assert fit.score(doubled) == pytest.approx(-exact.logpmf(TEST["claims"]).mean())
    assert fit.simulate(doubled, 50).mean(axis=None) == pytest.approx(exact.mean().mean(), rel=0.02)
    pit = fit.residuals(doubled, "pit")
    assert pit.between(exact.cdf(TEST["claims"] - 1), exact.cdf(TEST["claims"])).all()


def test_a_missing_response_is_left_out_with_a_warning():
    fit, rows = cadet("normal ~ x", TRAIN), TEST.copy()
    rows.loc[rows.index[0], "normal"] = np.nan
    with pytest.warns(CondensWarning, match="missing in 1 of 500 rows"):
        assert fit.score(rows, "crps") == fit.score(TEST.iloc[1:], "crps")
    for result in (fit.score(rows, "crps", per_row=True), fit.residuals(rows)):
        assert result.isna().tolist() == [True] + [False] * 499


def test_rows_of_density_zero_are_reported():
    fit = cadet("e ~ x", TRAIN, "uniform")
    report = fit.summary()
    assert "the density is 0 in" in report.notes[0]
    scores = report.tables["fit"]
    assert scores["cross-validated"][0] == np.inf
    assert scores["cross-validated"][1] == pytest.approx(np.log(1.5), abs=0.01)
    assert "nan" not in str(report).lower()
    with pytest.warns(CondensWarning, match="gives density 0"):
        assert fit.score({"x": [0, 1], "e": [1, 5]}) == np.inf


def test_an_angle_is_scored_on_its_circle():
    angles = (np.random.default_rng(1).vonmises(0, 4, 1000) % (2 * np.pi)) - np.pi
    fit = cadet("a ~ 1", {"a": angles}, "von_mises")
    assert stats.kstest(fit.residuals(), "norm").pvalue > 0.01
    assert fit.score(rule="crps") < 0.35
    with pytest.raises(InputError, match="neither above nor below"):
        fit.score(rule="brier")


def test_the_summary_says_what_it_did(monkeypatch):
    monkeypatch.setattr(summary, "MOST_ROWS", 700)
    rows = TRAIN.assign(gamma=TRAIN["gamma"].mask(np.arange(2000) < 4))
    text = " ".join(str(cadet("log(gamma) ~ z", rows).summary()).split())
    assert "1,996 rows (4 dropped for a missing response)" in text
    assert "700 random rows" in text
    assert "The model is of log(gamma), not of gamma" in text
    assert "not above 2 standard errors" in text


def test_importance_on_new_rows_is_the_known_divergence():
    # Half the shuffled rows change sides, and lose one of the two Kullback-Leibler divergences.
    expected = (1 - 3) * np.log(1 / 3) / 4
    found = cadet("count ~ x + z", TRAIN, "poisson").importance(table(3000, seed=3))
    assert found.loc["x", "importance"] == pytest.approx(expected, abs=3 * found.loc["x", "se"])
    assert found.loc["z"].tolist() == [0, 0]


def test_a_rule_refuses_another_rules_option():
    with pytest.raises(InputError, match='rule="interval" does'):
        cadet("normal ~ 1", TRAIN).score(TEST, "crps", level=0.5)
