import numpy as np
import pytest
from scipy import stats

from condens import cadet, compare
from condens.errors import CondensWarning, InputError
from tests.simulated import table

TRAIN, TEST = table(800), table(500, seed=2)
BELL = [(rows["z"] + 4) * (1 + (rows["x"] > 0.5)) for rows in (TRAIN, TEST)]


def tree(formula, family="gaussian", rows=TRAIN):
    return cadet(formula, rows, family, prune=None, max_depth=1)


def ranking(*fits, **options):
    return compare(*fits, **options).tables["comparison"].set_index("model")


@pytest.mark.parametrize("truth", ["gaussian", "gamma", "lognormal"])
@pytest.mark.parametrize("rows", [{"newdata": TEST.assign(gaussian=BELL[1])}, {"folds": 3}])
def test_the_true_family_ranks_first(truth, rows):
    train = TRAIN.assign(gaussian=BELL[0])
    fits = [tree(f"{truth} ~ x", each, train) for each in ("gaussian", "gamma", "lognormal")]
    found = ranking(*fits, **rows)
    assert found.index[0].endswith(f"family={truth}")
    assert "no predictors" in found.index


def test_differences_are_paired():
    right, wrong = tree("gamma ~ x", "gamma"), tree("gamma ~ x")
    found = ranking(right=right, wrong=wrong, newdata=TEST)
    for name, rule in {"log loss": "log", "CRPS": "crps"}.items():
        gaps = wrong.score(TEST, rule, per_row=True) - right.score(TEST, rule, per_row=True)
        assert found.loc["wrong", f"{name} diff"] == pytest.approx(gaps.mean(), rel=1e-4)
        assert found.loc["wrong", f"{name} diff SE"] == pytest.approx(gaps.sem(), rel=1e-4)


def test_folds_are_refitted():
    losses = [
        tree("normal ~ x", rows=TRAIN[TRAIN["g"] != k]).score(rows, per_row=True)
        for k, rows in TRAIN.groupby("g")
    ]
    found = ranking(fit=tree("normal ~ x"), folds="g")
    assert found.loc["fit", "log loss"] == pytest.approx(np.concatenate(losses).mean())


@pytest.mark.parametrize("response", ["log(gamma)", "I(-2 * log(gamma / e) - 2 * log(e))"])
def test_a_transformed_response_gets_its_jacobian(response):
    fits = {"logs": tree(f"{response} ~ x"), "plain": tree("gamma ~ x", "lognormal")}
    report = compare(**fits, newdata=TEST)
    losses = report.tables["comparison"].set_index("model")["log loss"]
    assert losses["logs"] == pytest.approx(fits["plain"].score(TEST), abs=1e-8)
    assert any("CRPS cannot be compared" in note for note in report.notes)


@pytest.mark.parametrize(("response", "g"), [("count", np.positive), ("sqrt(count)", np.sqrt)])
def test_counts_meet_densities_on_cells(response, g):
    dense, counts = tree(f"{response} ~ x"), tree("count ~ x", "poisson")
    exact = stats.norm(*dense.predict(TEST, "parameters").to_numpy().T)
    with np.errstate(invalid="ignore"):
        cells = exact.cdf(g(TEST["count"] + 0.5)) - np.nan_to_num(exact.cdf(g(TEST["count"] - 0.5)))
    found = ranking(dense=dense, counts=counts, newdata=TEST)["log loss"]
    assert found["dense"] == pytest.approx(-np.log(cells).mean())
    assert found["counts"] == pytest.approx(counts.score(TEST))


def test_a_point_mass_is_never_ranked_against_a_density():
    report = compare(tree("rain ~ x"), tree("rain ~ x", "zero_gamma"), newdata=TEST)
    assert "log loss" not in report.tables["comparison"]
    assert report.tables["comparison"]["model"][0].endswith("zero_gamma")
    assert any("Log losses cannot be compared" in note for note in report.notes)


def test_rows_of_density_zero_are_counted():
    rows = TEST.assign(e=TEST["e"].mask(np.arange(500) < 2, 2.1))
    report = compare(flat=tree("e ~ 1", "uniform"), bell=tree("e ~ 1"), newdata=rows)
    assert report.tables["comparison"]["log loss"].iloc[-1] == np.inf
    assert any(note.startswith('"flat" gives density 0 to') for note in report.notes)


def test_refusals():
    fit = tree("normal ~ x")
    with pytest.raises(InputError, match="one response"):
        compare(fit, tree("gamma ~ x"))
    with pytest.raises(InputError, match="not a smooth one-to-one function of normal"):
        compare(fit, tree("abs(normal) ~ x"), newdata=TEST)
    with pytest.raises(InputError, match="same rows"):
        compare(fit, tree("normal ~ x", rows=TEST))
    with pytest.raises(InputError, match="argument 2 is a DataFrame"):
        compare(fit, TEST)
    with pytest.warns(CondensWarning, match="800 of these 800 rows were used in fitting"):
        compare(fit, newdata=TRAIN)
