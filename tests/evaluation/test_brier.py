"""The Brier score of each kind of response, against its definition."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import brier_score_loss

from condens import cadet
from condens.errors import CondensWarning, InputError
from tests.simulated import table

GRADES = ["none", "low", "fair", "high"]


def rows(n, seed):
    made = table(n, seed)
    grade = pd.cut(made["gamma"], [-1, 0, 2, 5, np.inf], labels=GRADES)
    return made.assign(grade=grade, n=made["count"] + 3)


TRAIN, TEST = rows(500, 1), rows(200, 2)


@pytest.mark.parametrize(
    ("formula", "family", "y", "at"),
    [
        ("gamma ~ x", "gamma", "gamma", [1, 4.5]),
        ("claims ~ x + offset(log(e))", "poisson", "claims", [0, 1.5, 3]),
        ("rain ~ x", "zero_gamma", "rain", [-1, 0, 2]),
        ("cbind(count, n - count) ~ x", "binomial", "count", [0, 2]),
        ("cbind(normal, gamma) ~ x", "gaussian", "gamma", [2]),
    ],
)
def test_numbers(formula, family, y, at):
    fit = cadet(formula, TRAIN, family, prune=None, max_depth=1)
    margin = y if "normal" in formula else None
    below = TEST[[y]].to_numpy() <= at
    losses = ((fit.predict(TEST, "cdf", at=at, margin=margin) - below) ** 2).mean(axis=1)
    found = fit.score(TEST, "brier", at=at, margin=margin, weights="e")
    assert found == pytest.approx(np.average(losses, weights=TEST["e"]))


def test_the_default_thresholds_are_the_deciles():
    fit = cadet("normal ~ 1", TRAIN)
    deciles = TRAIN["normal"].quantile(np.arange(1, 10) / 10, interpolation="nearest").to_numpy()
    cdf = stats.norm.cdf(deciles, TRAIN["normal"].mean(), TRAIN["normal"].std(ddof=0))
    expected = np.mean((cdf - (TEST[["normal"]].to_numpy() <= deciles)) ** 2)
    assert fit.score(TEST, "brier") == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("least", [0, -2])
def test_two_outcomes_have_the_usual_score_however_they_are_coded(least):
    train, test = (each.assign(y=(each["z"] > least).astype(int)) for each in (TRAIN, TEST))
    for left, family in {"y": "bernoulli", "factor(y)": "categorical"}.items():
        fit = cadet(f"{left} ~ x", train, family, prune=None, max_depth=1)
        expected = brier_score_loss(test["y"], fit.predict(test).iloc[:, 1])
        assert fit.score(test, "brier") == pytest.approx(expected)


def test_a_factor_is_scored_level_by_level():
    fit = cadet("kind ~ x", TRAIN, "categorical")
    errors = (fit.predict(TEST) - pd.get_dummies(TEST["kind"]).astype(float)) ** 2
    assert fit.score(TEST, "brier") == pytest.approx(errors.mean(axis=None))
    assert fit.score(TEST, "brier", at="yes") == pytest.approx(errors["yes"].mean())
    assert fit.importance(TEST, "brier").loc["x", "importance"] > 0


def test_an_ordered_factor_has_the_ranked_probability_score():
    fit = cadet("grade ~ x", TRAIN, "ordinal")
    cumulative = fit.predict(TEST).cumsum(axis=1)
    errors = {each: (cumulative[each] - (TEST["grade"] <= each)) ** 2 for each in ("low", "fair")}
    assert fit.score(TEST, "brier") == pytest.approx(np.mean(list(errors.values())))
    assert fit.score(TEST, "brier", at="fair") == pytest.approx(errors["fair"].mean())
    with pytest.raises(InputError, match="no training row had"):
        fit.score(TEST, "brier", at="none")
    unseen = TEST.assign(grade=TEST["grade"].mask(TEST["x"] > 0.9, "none"))
    with pytest.warns(CondensWarning), pytest.raises(InputError, match="needs the rank"):
        fit.score(unseen, "brier")
