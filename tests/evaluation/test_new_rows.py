"""summary(newdata=), calibration(at=), and what a fit says it was asked for."""

import numpy as np
import pandas as pd
import pytest

from condens import cadet, cadet_forest, families, load
from condens.errors import InputError
from tests.simulated import table

TRAIN, TEST = table(600), table(400, seed=2)
TREE = cadet("gamma ~ x", TRAIN, "gamma")


def test_a_summary_of_new_rows_agrees_with_the_verbs():
    report = TREE.summary(TEST, weights="e")
    scores = report.tables["fit"].set_index("score")
    for column, fit in {"new rows": TREE, "no predictors": TREE.update(". ~ 1")}.items():
        expected = [fit.score(TEST, rule, weights="e") for rule in ("log", "crps")]
        assert scores[column].tolist() == pytest.approx(expected, rel=2e-4)
    checks = TREE.calibration(TEST, weights="e").tables
    pd.testing.assert_frame_equal(report.tables["calibration"], checks["calibration"])
    pd.testing.assert_frame_equal(report.tables["balance"], checks["balance"])
    assert "400 new rows" in str(report)
    assert "cross-validated" not in str(report)


def test_a_fit_without_its_rows_is_summarised_on_new_ones(tmp_path):
    TREE.save(tmp_path / "fit", data=False)
    scores = load(tmp_path / "fit").summary(TEST).tables["fit"]
    pd.testing.assert_frame_equal(scores, TREE.summary(TEST).tables["fit"][["score", "new rows"]])


def test_a_summary_says_if_its_rows_are_not_new():
    assert "600 of these 600 rows were used in fitting" in TREE.summary(TRAIN).notes[0]
    with pytest.raises(InputError, match="Leave one out"):
        TREE.summary(TEST, brief=True)


def test_calibration_at_chosen_levels():
    found = TREE.calibration(TEST, at=[0.995, 0.1]).tables["calibration"]
    below = TREE.predict(TEST, "quantile", at=[0.1, 0.995]).ge(TEST["gamma"], axis=0).mean()
    assert found.columns.tolist() == ["n", "10%", "99.5%"]
    assert found.iloc[0, 1:].tolist() == pytest.approx(below.tolist())


def test_a_chosen_level_is_tested():
    # Only the rows between the 30% and 45% quantiles are moved.
    pit = (np.arange(400) + 0.5) / 400
    pit[(pit > 0.3) & (pit < 0.45)] = 0.45
    rows = TEST.assign(gamma=TREE.predict(TEST, "distribution").ppf(pit))
    assert TREE.calibration(rows).notes == ()
    assert TREE.calibration(rows, at=0.4).notes[0].startswith("The 40% quantile is off: 30.0%")


def test_an_ordered_factor_has_quantiles_to_check():
    train, test = (
        each.assign(y=pd.cut(each["gamma"], [0, 2, 5, np.inf])) for each in (TRAIN, TEST)
    )
    found = cadet("y ~ x", train, "ordinal").calibration(test, at=0.7).tables["calibration"]
    codes = [each.assign(y=each["y"].cat.codes) for each in (train, test)]
    as_counts = cadet("y ~ x", codes[0], "ordinal").calibration(codes[1], at=0.7)
    pd.testing.assert_frame_equal(found, as_counts.tables["calibration"])


def test_levels_that_are_no_quantiles_are_refused():
    for at in (500, [0, 0.5]):
        with pytest.raises(InputError, match='rule="brier"'):
            TREE.calibration(at=at)
    with pytest.raises(InputError, match='the factor "kind" has none'):
        cadet("kind ~ 1", TRAIN, "categorical").calibration(at=0.5)


@pytest.mark.parametrize(
    ("formula", "family", "expected"),
    [
        ("normal ~ x", "normal", "gaussian"),
        ("gamma ~ x", [families.Gamma, "lnorm"], ["gamma", "lognormal"]),
        ("normal ~ x", families.Gaussian(sd=2.0), families.Gaussian(sd=2.0)),
        ("cbind(count, claims + 1) ~ x", "binomial", "binomial"),
        ("cbind(normal, gamma) ~ x", "gaussian", "gaussian"),
        ("kind ~ x", "auto", "categorical"),
        ("count ~ 1 + offset(log(1 + 2 * (x > 0.5)))", "auto", "poisson"),
    ],
)
def test_the_formula_and_family_fit_the_same_model_again(formula, family, expected):
    fit = cadet(formula, TRAIN, family, max_depth=1, prune=None)
    assert (fit.formula, fit.family) == (formula, expected)
    again = cadet(fit.formula, TRAIN, fit.family, max_depth=1, prune=None)
    assert again.score(TEST) == pytest.approx(fit.score(TEST))


def test_a_forest_names_the_families_that_its_leaves_chose():
    forest = cadet_forest("rain ~ x", TRAIN, "auto", n_trees=5, min_leaf=50)
    assert forest.family == ["zero_gamma", "zero_lognormal"]
