"""leaves() and coefficients() from rows that did not shape the tree."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import special

from condens import cadet
from condens.errors import CondensWarning, InputError


def simulated(seed, n=300):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.normal(size=n), "z": rng.integers(4, size=n)})
    data = data.assign(g=rng.choice(list("abc"), n), e=rng.uniform(0.5, 3, n))
    data = data.assign(w=rng.integers(1, 4, n), group=1000 * seed + np.arange(n) % 30)
    eta = data.z + 0.3 * data.x * (-1) ** data.z - 1
    data["y"] = 3 * eta + rng.normal(size=n)
    data["claims"] = rng.poisson(data.e * np.exp(eta))
    data["cost"] = rng.gamma(4, np.exp(eta))
    data["seen"] = rng.random(n) < 0.8
    data["paid"] = data.cost * data.seen
    data["share"] = special.expit(data.y / 3)
    data["grade"] = np.digitize(2 * eta + rng.logistic(size=n), [0, 2])
    return data.assign(kind=np.array(list("uvw"))[data.grade], angle=rng.vonmises(eta, 5))


OLD, NEW = simulated(1), simulated(2)


def four_leaves(formula, family="gaussian", **options):
    tree = cadet(formula, OLD, family, prune=None, **options)
    assert len(tree.leaves()) == 4
    return tree


@pytest.mark.parametrize(
    ("left", "family"),
    [
        ("y", "gaussian"),
        ("y", "student_t"),
        ("y", "uniform"),
        ("cost", "weibull"),
        ("claims", "negative_binomial"),
        ("paid", "zero_gamma"),
        ("share", "beta"),
        ("kind", "categorical"),
        ("grade", "ordinal"),
        ("angle", "von_mises"),
        ("y + cost", "gaussian"),
        ("Surv(cost, seen)", "lognormal"),
        ("Surv(cost, seen)", "exponential"),
    ],
)
def test_constant_leaves_equal_those_of_a_tree_grown_on_the_new_rows(left, family):
    tree = four_leaves(f"{left} ~ z", family, weights="w")
    own, expected = tree.leaves(NEW), tree.update(data=NEW).leaves()
    assert list(own) == list(expected)
    assert_allclose(own.iloc[:, 1:], expected.iloc[:, 1:], rtol=1e-3, atol=1e-6)


def test_auto_keeps_each_leafs_family():
    tree = four_leaves("cost ~ z", ["gamma", "lognormal"])
    table = tree.leaves(NEW)
    assert table["family"].equals(tree.leaves()["family"])
    for (_, leaf), (_, rows) in zip(table.iterrows(), NEW.groupby("z"), strict=True):
        expected = cadet("cost ~ 1", rows, leaf["family"]).leaves().iloc[0]
        assert_allclose(
            *(each[["mean", "mean_se"]].astype(float) for each in (leaf, expected)), 1e-5
        )


@pytest.mark.parametrize("monotone", [None, {"x": 1}])
def test_regressions_are_plain_least_squares_in_each_leaf(monotone):
    tree = four_leaves("y ~ x | z", monotone=monotone)
    theirs = [smf.ols("y ~ x", rows).fit() for _, rows in NEW.groupby("z")]
    table, leaves = tree.coefficients(NEW), tree.leaves(NEW)
    assert_allclose(table["estimate"], np.ravel([each.params for each in theirs]), atol=1e-7)
    assert_allclose(table["se"], np.ravel([each.bse for each in theirs]), rtol=1e-5)
    assert_allclose(leaves[["n", "mean"]], NEW.groupby("z").y.agg(["size", "mean"]))
    assert_allclose(leaves["sd"] ** 2, [each.ssr / each.nobs for each in theirs], rtol=1e-5)


def test_common_terms_offsets_and_groups_come_from_the_new_rows():
    tree = four_leaves("claims ~ 1 | x + offset(log(e)) | z", "poisson", groups="group")
    model = smf.poisson("claims ~ 0 + C(z) + x", NEW, exposure=NEW.e)
    theirs = model.fit(disp=False, cov_type="cluster", cov_kwds={"groups": NEW.group})
    table = tree.coefficients(NEW)
    assert_allclose(table["estimate"], theirs.params, atol=1e-6)
    assert_allclose(table["se"], theirs.bse, rtol=0.03)
    assert_allclose(tree.leaves(NEW)["exposure"], NEW.groupby("z").e.sum())
    with pytest.warns(CondensWarning, match="standard errors ignore it"):
        tree.coefficients(NEW.drop(columns="group"))


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("y ~ z", "gaussian"),
        ("y ~ z", "student_t"),
        ("y ~ x | z", "gaussian"),
        ("cost ~ x | g | z", "gamma"),
    ],
)
def test_leaves_with_too_few_rows_have_a_size_and_no_estimates(formula, family):
    tree, enough = four_leaves(formula, family), NEW[NEW.z >= 2]
    rows = pd.concat([enough, NEW[NEW.z == 1][:1]])
    table = tree.leaves(rows)
    assert table["n"].tolist() == [0, 1, *enough.groupby("z").size()]
    assert table.iloc[:2, 2:].isna().all(axis=None)
    assert_allclose(table["mean"][2:], tree.leaves(enough)["mean"][2:], rtol=0.01)
    coefficients = tree.coefficients(rows)
    if family != "student_t":
        assert coefficients["estimate"].isna().equals(coefficients["node"].isin(table.index[:2]))


def test_a_separated_level_has_no_estimate_and_leaves_the_others_alone():
    tree = four_leaves("claims ~ 1 | g | z", "poisson")
    rows = NEW.assign(claims=NEW.claims * (NEW.g != "c") * (NEW.z > 0))
    theirs = smf.poisson("claims ~ 0 + C(z) + g", rows.query("g != 'c' and z > 0")).fit(disp=False)
    table = tree.coefficients(rows)
    assert_allclose(table["estimate"], [np.nan, *theirs.params, np.nan], atol=1e-5)
    assert_allclose(table["se"], [np.nan, *theirs.bse, np.nan], rtol=1e-4)


def test_a_hurdles_leaf_of_zeros_says_nothing_of_the_amounts():
    tree = four_leaves("paid ~ z", "zero_gamma")
    leaf = tree.leaves(NEW.assign(paid=NEW.paid * (NEW.z > 0))).iloc[0]
    assert leaf[["p_zero", "mean"]].tolist() == [1, 0]
    assert leaf[["shape", "rate"]].isna().all()
    of_zeros = tree.update(data=OLD.assign(paid=OLD.paid * (OLD.z > 0)))
    assert of_zeros.coefficients()["estimate"].isna().tolist() == [True, False, False, False]


def test_training_rows_draw_a_warning():
    tree = four_leaves("y ~ x | z")
    for verb in (tree.leaves, tree.coefficients):
        with pytest.warns(CondensWarning, match="were used in fitting"):
            verb(OLD)


def test_responses_that_the_family_cannot_give_are_refused():
    with pytest.raises(InputError, match="cannot give the value of cost"):
        four_leaves("cost ~ z", "gamma").leaves(NEW.assign(cost=NEW.y))
    ordinal = four_leaves("grade ~ z", "ordinal")
    with pytest.raises(InputError, match="cannot give the value of grade"):
        ordinal.leaves(NEW.assign(grade=NEW.grade + 1))
    with pytest.raises(InputError, match='has the level "2"'):
        ordinal.coefficients(NEW[NEW.grade < 2])


@pytest.mark.parametrize("formula", ["y ~ x + g | 1", "y ~ x + g | z", "y ~ x | g | z"])
def test_rows_without_the_reference_level_give_no_contrasts_with_it(formula):
    tree, rows = cadet(formula, OLD, prune=None), NEW[NEW.g != "a"]
    table = tree.coefficients(rows)
    assert table[["estimate", "se"]].notna().eq(table["term"] == "x", axis=0).all(axis=None)
    if formula.endswith("1"):
        assert table["estimate"][1] == pytest.approx(smf.ols("y ~ x + g", rows).fit().params["x"])


@pytest.mark.parametrize("unknown", ["q", None])
def test_rows_with_a_level_that_has_no_coefficient_are_left_out(unknown):
    tree, rows = cadet("y ~ g | 1", OLD), NEW.assign(g=NEW.g.where(NEW.g != "c", unknown))
    with pytest.warns(CondensWarning) as caught:
        table = tree.coefficients(rows)
        with pytest.raises(InputError, match="no coefficient"):
            tree.coefficients(rows[NEW.g == "c"])
    assert any("leave the rows out" in str(each.message) for each in caught)
    theirs = smf.ols("y ~ g", NEW[NEW.g != "c"]).fit()
    assert_allclose(table["estimate"], [*theirs.params, np.nan])
    assert_allclose(table["se"], [*theirs.bse, np.nan], rtol=1e-5)


def test_a_leaf_at_one_value_of_a_regressor_has_the_regression_at_that_value():
    tree = four_leaves("y ~ x * z + I(2 * x) | z")
    table = tree.coefficients(NEW).dropna()
    theirs = [smf.ols("y ~ x", rows).fit() for _, rows in NEW.groupby("z")]
    assert_allclose(table["estimate"], np.ravel([each.params for each in theirs]), atol=1e-7)
