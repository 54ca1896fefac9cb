"""A tree's coefficients and their errors, against statsmodels, R and the likelihood by hand."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import special, stats
from statsmodels.tools.numdiff import approx_fprime, approx_hess

from condens import cadet, load
from condens.errors import InputError
from condens.models.cadet.estimates import node_errors

R = json.loads(Path(__file__).with_name("r_regressions.json").read_text())
TERMS = "x + g"


def simulated(n=240, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.normal(size=n), "g": rng.choice(list("abc"), n)})
    data = data.assign(z=rng.random(n), e=rng.uniform(0.5, 3, n), w=rng.integers(1, 4, n))
    data["group"] = np.arange(n) % 30
    eta = 0.4 * data.x + 0.5 * (data.g == "b")
    data["y"] = eta + rng.normal(size=30)[data.group] / 2 + rng.normal(size=n)
    data["split"] = data.y + np.where(data.z < 0.5, 0, 6 + 2 * data.x)
    data["claims"] = rng.poisson(data.e * np.exp(eta))
    data["spread"] = rng.negative_binomial(2, 2 / (2 + 4 * np.exp(eta)))
    data["yes"] = rng.binomial(1, special.expit(eta))
    data["s"] = rng.binomial(6, special.expit(eta))
    return data.assign(f=6 - data.s, cost=rng.gamma(3, np.exp(eta)), p=rng.uniform(0.2, 5, n))


DATA = simulated()


def glm(left, family="gaussian", terms=TERMS, data=DATA, **options):
    return cadet(f"{left} ~ {terms} | 1", data, family, shrink=False, **options)


def two_leaves(formula, family="gaussian", data=DATA, **options):
    tree = cadet(formula, data, family, max_depth=1, prune=None, **options)
    return tree, tree.predict(data, "node").to_numpy() == 2


def assert_equals(table, estimates, errors, rtol=1e-4):
    """statsmodels puts the factor before x."""
    order = [0, 3, 1, 2]
    assert table["term"].tolist() == ["(Intercept)", "x", "gb", "gc"]
    assert_allclose(table["estimate"], np.asarray(estimates)[order], atol=1e-6)
    assert_allclose(table["se"], np.asarray(errors)[order], rtol=rtol)


@pytest.mark.parametrize(
    ("left", "family", "response"), [("y", "gaussian", "y"), ("cost", "lognormal", "np.log(cost)")]
)
def test_least_squares(left, family, response):
    theirs = smf.ols(f"{response} ~ {TERMS}", DATA).fit()
    assert_equals(glm(left, family).coefficients(), theirs.params, theirs.bse)


def test_information_criteria_count_the_sd_as_r_does():
    fit, theirs = glm("y"), smf.ols(f"y ~ {TERMS}", DATA).fit()
    expected = [theirs.llf, theirs.aic + 2, theirs.bic + np.log(len(DATA))]
    assert_allclose([fit.loglik, fit.aic, fit.bic], expected)


@pytest.mark.parametrize(
    ("left", "family", "their_left", "their_family"),
    [
        ("claims", "poisson", "claims", sm.families.Poisson()),
        ("yes", "bernoulli", "yes", sm.families.Binomial()),
        ("cbind(s, f)", "binomial", "s + f", sm.families.Binomial()),
    ],
)
def test_glms_without_a_dispersion(left, family, their_left, their_family):
    offset = np.log(DATA.e) if family == "poisson" else None
    fit = glm(left, family, TERMS if offset is None else f"{TERMS} + offset(log(e))")
    theirs = smf.glm(f"{their_left} ~ {TERMS}", DATA, family=their_family, offset=offset).fit()
    assert_equals(fit.coefficients(), theirs.params, theirs.bse)
    assert_allclose([fit.loglik, fit.aic], [theirs.llf, theirs.aic])


@pytest.mark.parametrize(
    ("family", "theirs"),
    [("gamma", sm.families.Gamma), ("inverse_gaussian", sm.families.InverseGaussian)],
)
def test_glms_take_the_observed_information_at_the_dispersions_mle(family, theirs):
    fit = glm("cost", family)
    model = smf.glm(f"cost ~ {TERMS}", DATA, family=theirs(sm.families.links.Log()))
    estimates = model.fit(tol=1e-14).params
    hessian = model.hessian(estimates, scale=1 / fit.leaves()["shape"].item(), observed=True)
    assert_equals(fit.coefficients(), estimates, np.sqrt(np.diag(np.linalg.inv(-hessian))))


def test_negative_binomial():
    model = smf.negativebinomial(f"spread ~ {TERMS}", DATA)
    theirs = model.fit(model.fit(disp=False).params, method="newton", disp=False)
    assert_equals(glm("spread", "negative_binomial").coefficients(), theirs.params, theirs.bse)


@pytest.mark.parametrize(("left", "family"), [("y", "gaussian"), ("spread", "negative_binomial")])
@pytest.mark.parametrize("groups", [None, "group"])
def test_frequency_weights_equal_expanded_rows(left, family, groups):
    weighted = glm(left, family, weights="w", groups=groups)
    expanded = glm(left, family, data=DATA.loc[DATA.index.repeat(DATA.w)], groups=groups)
    pd.testing.assert_frame_equal(weighted.coefficients(), expanded.coefficients(), rtol=1e-5)
    pd.testing.assert_frame_equal(weighted.leaves(), expanded.leaves(), rtol=1e-5)


def test_clustered_errors():
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": DATA.group}}
    theirs = smf.ols(f"y ~ {TERMS}", DATA).fit(**clustered)
    assert_equals(glm("y", groups="group").coefficients(), theirs.params, theirs.bse)
    theirs = smf.poisson(f"spread ~ {TERMS}", DATA).fit(disp=False, **clustered)
    assert_equals(
        glm("spread", "poisson", groups="group").coefficients(), theirs.params, theirs.bse
    )


def test_sampling_weights_give_a_sandwich_whatever_their_unit():
    theirs = smf.wls(f"y ~ {TERMS}", DATA, weights=DATA.p).fit(cov_type="HC1")
    for unit in (1, 1e4):
        table = glm("y", weights=DATA.p * unit).coefficients()
        assert_equals(table, theirs.params, theirs.bse, rtol=0.01)


def test_too_few_clusters_give_no_errors():
    assert glm("y", groups=DATA.group % 2).coefficients()["se"].isna().all()


R_FAMILIES = {
    "weibull": "weibull",
    "lognormal": "lognormal",
    "loglogistic": "log_logistic",
    "exponential": "exponential",
    "gaussian_left": "gaussian",
    "weibull_interval": "weibull",
    "betareg": "beta",
    "polr": "ordinal",
    "glm_nb": "negative_binomial",
}


@pytest.mark.parametrize("name", R_FAMILIES)
def test_rs_regressions(name):
    theirs, rows = R["regressions"][name], pd.DataFrame(R["rows"])
    rows["grade"] = pd.Categorical(rows.grade, R["regressions"]["polr"]["levels"], ordered=True)
    fit = cadet(f"{theirs['formula']} | 1", rows, R_FAMILIES[name], shrink=False)
    table = fit.coefficients().set_index("term")
    own = table.loc[list(theirs["coefficients"])]
    assert_allclose(own["estimate"], list(theirs["coefficients"].values()), atol=2e-6)
    assert_allclose(own["se"], list(theirs.get("observed_se", theirs["se"]).values()), rtol=1e-4)
    assert fit.loglik == pytest.approx(theirs["log_likelihood"])
    n_others = {"exponential": 0, "polr": 3}.get(name, 1)
    assert fit.aic == pytest.approx(2 * (len(own) + n_others - theirs["log_likelihood"]))
    if name == "polr":
        thresholds = fit.leaves().iloc[0][list(theirs["thresholds"])].astype(float)
        intercept = table.loc["(Intercept)"]
        assert_allclose(thresholds - intercept.estimate, [*theirs["thresholds"].values()], 1e-5)
        assert intercept.se == pytest.approx(theirs["thresholds_se"]["poor|fair"], 1e-4)
    if name == "weibull":
        leaf = fit.leaves().iloc[0]
        assert leaf["shape_se"] / leaf["shape"] == pytest.approx(theirs["log_scale_se"], 1e-4)


def test_the_split_and_the_leaves_of_lmtree():
    theirs, rows = R["lmtree"], pd.DataFrame(R["tree_rows"])
    tree = cadet(theirs["formula"], rows, shrink=False)
    assert_allclose(tree.predict(type="node") == 2, rows[theirs["variable"]] <= theirs["break"])
    expected = [*theirs["left"]["coefficients"].values(), *theirs["right"]["coefficients"].values()]
    assert_allclose(tree.coefficients()["estimate"], expected, atol=1e-7)
    assert tree.loglik == pytest.approx(theirs["log_likelihood"])


@pytest.mark.parametrize("groups", [None, "group"])
def test_common_terms_and_a_shared_parameter_enter_one_information(groups):
    data = DATA.assign(t=DATA.cost * np.where(DATA.z < 0.5, 1, 20))
    tree, left = two_leaves("t ~ x | g | z", "weibull", data, shrink=False, groups=groups)
    x = np.column_stack([left, left * data.x, ~left, ~left * data.x, data.g == "b", data.g == "c"])

    def logs(values):
        return stats.weibull_min.logpdf(data.t, np.exp(values[-1]), scale=np.exp(x @ values[:-1]))

    table = tree.coefficients()
    assert table["node"].tolist() == [2, 2, 3, 3, 0, 0]
    at = np.append(table["estimate"], np.log(tree.leaves()["shape"].iloc[0]))
    scores = approx_fprime(at, logs, centered=True)
    assert_allclose(scores.sum(axis=0), 0, atol=1e-3)
    covariance = np.linalg.inv(-approx_hess(at, lambda values: logs(values).sum()))
    if groups:
        influences = pd.DataFrame(scores @ covariance).groupby(data.group).sum()
        covariance = (influences.T @ influences).to_numpy() * 30 / 29 * 239 / 234
    assert_allclose(table["se"], np.sqrt(np.diag(covariance))[:-1], rtol=0.02 if groups else 1e-4)


def test_shrunk_estimates_have_the_errors_of_the_plain_mle_and_give_the_predictions():
    tree, left = two_leaves("split ~ x | z")
    table, leaves = tree.coefficients().set_index("node"), tree.leaves()
    for node, rows in ((2, DATA[left]), (3, DATA[~left])):
        assert_allclose(table.loc[node, "se"], smf.ols("split ~ x", rows).fit().bse, rtol=1e-5)
        intercept, slope = table.loc[node, "estimate"]
        assert_allclose(tree.predict(rows, "mean"), intercept + slope * rows.x)
        assert leaves.loc[node, "mean"] == pytest.approx(intercept + slope * rows.x.mean())
        of_mean = np.sqrt(smf.ols("split ~ x", rows).fit().scale / len(rows))
        assert leaves.loc[node, "mean_se"] == pytest.approx(of_mean, 1e-5)


@pytest.mark.parametrize("shrink", [False, True])
@pytest.mark.parametrize("formula", ["y ~ x + twice + high | high", "y ~ x + twice | high | high"])
def test_aliased_columns_are_nan_and_the_others_absorb_them(formula, shrink):
    data = DATA.assign(twice=2 * DATA.x, high=1.0 * (DATA.z > 0.5))
    data["y"] += data.high * (5 + 3 * data.x)
    tree, _ = two_leaves(formula, data=data, shrink=shrink)
    table = tree.coefficients()
    is_aliased = table["term"].isin(["twice", "high"])
    assert table[["estimate", "se"]].isna().eq(is_aliased, axis=0).all(axis=None)
    lines = table[~is_aliased].pivot(index="node", columns="term", values="estimate")
    lines = lines.loc[tree.predict(type="node")].to_numpy()
    assert_allclose(lines[:, 0] + lines[:, 1] * data.x, tree.predict(type="mean"), atol=1e-8)


@pytest.mark.parametrize("formula", ["y ~ . | 1", "y ~ 1 | . | 1"])
def test_a_ridge_on_more_columns_than_rows_has_estimates_and_no_errors(formula):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 31))).add_prefix("x")
    table = cadet(formula, wide.rename(columns={"x0": "y"})).coefficients()
    assert table["estimate"].abs().lt(1).all()
    assert table["se"].isna().all()


def test_under_separation_only_the_endless_coefficient_lacks_an_error():
    data = DATA.assign(claims=DATA.claims * (DATA.g != "c"))
    table = cadet("claims ~ x + g | 1", data, "poisson").coefficients()
    theirs = smf.poisson("claims ~ g + x", data[data.g != "c"]).fit(disp=False)
    assert table["estimate"].notna().all()
    assert_allclose(table["se"], [*theirs.bse.iloc[[0, 2, 1]], np.nan], rtol=1e-4)


def test_a_slope_held_at_zero_has_no_error_and_the_others_have_those_without_it():
    fit, theirs = glm("y", monotone={"x": -1}), smf.ols("y ~ g", DATA).fit()
    assert_equals(fit.coefficients(), [*theirs.params, 0], [*theirs.bse, np.nan])
    intervals = fit.summary(brief=True).tables["coefficients"][["2.5%", "97.5%"]]
    assert_allclose(intervals, np.insert(theirs.conf_int(), 1, np.nan, axis=0), atol=1e-5)
    assert "monotone= holds" in " ".join(repr(fit).split())


def test_levels_that_are_held_together_have_the_error_of_one_level():
    data = DATA.assign(g=pd.Categorical(DATA.g, ordered=True), y=DATA.y + 2 * (DATA.g == "b"))
    table = glm("y", data=data, monotone={"g": 1}).coefficients()
    theirs = smf.ols("y ~ I(g != 'a') + x", data).fit()
    assert_equals(table, theirs.params.iloc[[0, 1, 1, 2]], theirs.bse.iloc[[0, 1, 1, 2]])


def test_a_frozen_slope_has_no_error_and_is_an_offset_to_the_others():
    data = DATA.assign(k=np.random.default_rng(0).poisson(np.exp(DATA.x / 2 + (DATA.z > 0.5))))
    tree, left = two_leaves("k ~ x | z", "poisson", data, monotone={"z": 1}, shrink=False)
    totals, table = data.k.groupby(~left).sum(), tree.coefficients()
    assert table["se"][1::2].isna().all()
    assert_allclose(table["se"][::2], totals**-0.5, rtol=1e-4)
    assert_allclose(tree.leaves()["mean_se"], tree.leaves()["mean"] * totals.values**-0.5, 1e-3)


def test_constant_leaves_have_an_intercept_on_the_link():
    tree, left = two_leaves("claims ~ x + offset(log(e))", "poisson")
    totals = DATA.groupby(~left)[["claims", "e"]].sum()
    table = tree.coefficients()
    assert table["term"].tolist() == ["(Intercept)"] * 2
    assert_allclose(table["estimate"], np.log(totals.claims / totals.e))
    assert_allclose(table["se"], totals.claims**-0.5, rtol=1e-5)
    assert "exposure" not in tree.leaves()
    for family, formula in (("uniform", "y ~ x"), ("gaussian", "y + cost ~ x")):
        with pytest.raises(InputError, match=r"Use leaves\(\)"):
            cadet(formula, DATA, family, prune="bic").coefficients()


@pytest.mark.parametrize(("right", "monotone"), [("1 | x", None), ("x", {"x": 1})])
def test_rates_have_their_totals(right, monotone):
    tree, left = two_leaves(f"claims ~ {right} + offset(log(e))", "poisson", monotone=monotone)
    totals = DATA.groupby(~left)[["e", "claims"]].sum()
    assert_allclose(tree.leaves()[["exposure", "events"]], totals)


def test_without_the_training_rows_there_are_estimates_and_honest_errors(tmp_path):
    tree, _ = two_leaves("split ~ x | g | z")
    tree.save(tmp_path / "tree", data=False)
    bare, new = load(tmp_path / "tree"), simulated(seed=1)
    pd.testing.assert_frame_equal(bare.coefficients(), tree.coefficients().assign(se=np.nan))
    pd.testing.assert_frame_equal(bare.coefficients(new), tree.coefficients(new))


def test_update_adds_and_removes_bars_shrinkage_and_constraints():
    options = {"max_depth": 1, "prune": None}
    fit = cadet("split ~ z", DATA, **options)
    for formula, changes in (
        ("split ~ x | z", {}),
        ("split ~ x | g | z", {"shrink": False}),
        ("split ~ x | g | z", {"shrink": True, "monotone": {"x": -1}}),
        ("split ~ z", {"monotone": None}),
    ):
        fit, options = fit.update(formula, **changes), options | changes
        expected = cadet(formula, DATA, **options).coefficients()
        pd.testing.assert_frame_equal(fit.coefficients(), expected)


def test_an_inner_node_has_the_errors_that_it_would_have_as_a_leaf():
    tree, _ = two_leaves("split ~ x | z")
    errors = node_errors(tree._model.subtree, np.arange(3))
    assert errors["mean"][0] == pytest.approx(np.sqrt(smf.ols("split ~ x", DATA).fit().scale / 240))
    assert_allclose(errors[1:], tree.leaves()[["mean_se", "sd_se"]])


@pytest.mark.parametrize(("left", "family"), [("y", "gaussian"), ("yes", "bernoulli")])
def test_an_offset_off_the_log_scale_is_no_exposure(left, family):
    tree, _ = two_leaves(f"{left} ~ x + offset(e) | z", family, folds=2)
    for table in (tree.leaves(), tree.leaves(simulated(seed=1))):
        assert not {"exposure", "events"} & set(table)
    for report in (tree, tree.summary(), tree.explain(0)):
        assert "exposure" not in repr(report) and "rate" not in repr(report).split()
