"""What trees and forests with regressions print, and the note that proposes one."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from condens import cadet, cadet_forest, load

LONG = [f"a_rather_long_name_{j}" for j in range(40)]


@pytest.fixture(scope="module")
def rows():
    rng, n = np.random.default_rng(0), 600
    data = pd.DataFrame(rng.normal(size=(n, 42)), columns=[*LONG, "x", "base"])
    data["z"], data["e"] = rng.random(n), rng.uniform(0.5, 2, n)
    data["trt"] = rng.choice(["control", "drug"], n)
    high, noise = data["z"] > 0.5, rng.normal(size=n)
    data["y"] = data["base"] + 2 * (data["trt"] == "drug") * high + noise
    data["shifted"] = data["x"] + 2 * high + noise
    data["spread"] = data["x"] + np.where(high, 4, 1) * noise
    data["wide"] = data[LONG[0]] + data[LONG[7]] * np.where(high, 2, -2) + noise
    data["line"] = 2 * data["x"] + data["base"] + noise
    data["k"] = rng.poisson(data["e"] * np.exp(np.where(high, 0.7, -0.7) * data["x"]))
    data["rate"] = rng.poisson(data["e"] * np.exp(1 + 0.6 * data["x"] + 0.5 * data["base"]))
    data["time"], data["seen"] = np.exp(data["line"] / 2), rng.random(n) < 0.8
    return data


def words(report):
    return " ".join(repr(report).split())


def stump(formula, data, family="gaussian", **options):
    return cadet(formula, data, family, max_depth=1, prune=None, folds=2, **options)


def test_a_root_reads_as_least_squares(rows):
    few = rows.head(15)
    table = cadet("y ~ trt + base | 1", few, "gaussian", shrink=False).summary().tables
    ols = smf.ols("y ~ trt + base", few).fit()
    expected = np.column_stack([ols.params, ols.bse, ols.pvalues, ols.conf_int()])
    assert table["coefficients"].drop(columns="term").to_numpy() == pytest.approx(expected, 1e-3)


def test_a_root_shows_a_glm_s_rate_ratios(rows):
    fit = cadet("rate ~ x + base + offset(log(e)) | 1", rows, "poisson")
    glm = smf.poisson("rate ~ x + base", rows, exposure=rows["e"]).fit(disp=False)
    shown = fit.summary(brief=True).tables["coefficients"][["rate ratio", "2.5%", "97.5%"]]
    expected = np.exp(np.column_stack([glm.params, glm.conf_int()]))
    assert shown.to_numpy()[1:] == pytest.approx(expected[1:], 1e-4)
    assert f"Events: {rows['rate'].sum():,}" in words(fit) and "log(lambda)" in words(fit)


def test_a_tree_of_rates_prints_each_leaf_s_ratio_and_totals(rows):
    fit = stump("k ~ x + offset(log(e)) | z", rows, "poisson", shrink=False)
    printed = fit.summary(brief=True).tables["tree"].set_index("node")
    for node, own in rows.groupby(np.asarray(fit.predict(rows, type="node"))):
        glm = smf.poisson("k ~ x", own, exposure=own["e"]).fit(disp=False)
        shown = printed.loc[str(node), ["exposure", "events", "exp(intercept)", "x ratio"]].tolist()
        assert shown == pytest.approx([own["e"].sum(), own["k"].sum(), *np.exp(glm.params)], 1e-4)


@pytest.mark.parametrize(
    ("formula", "family", "ratio"),
    [
        ("Surv(time, seen) ~ x | 1", "weibull", "time ratio"),
        ("Surv(time, seen) ~ x | 1", "piecewise_exponential", "hazard ratio"),
        ("seen ~ x | 1", "bernoulli", "odds ratio"),
        ("time ~ x | 1", "gamma", "ratio"),
    ],
)
def test_a_ratio_has_its_link_s_name(rows, formula, family, ratio):
    assert ratio in cadet(formula, rows, family).summary(brief=True).tables["coefficients"]


def test_common_terms_print_once_and_no_spread_is_called_a_floor(rows):
    fit = stump("y ~ trt | base | z", rows)
    summary = fit.summary()
    for tables in (summary.tables, fit.summary(brief=True).tables):
        (common,) = tables["common"].to_dict("records")
        assert common["term"] == "base" and common["2.5%"] < 1 < common["97.5%"]
    assert "base" not in summary.tables["coefficients"]["term"].tolist()
    assert "shrunk toward its parent's" in words(summary) and "barely" not in words(summary)


@pytest.mark.parametrize(
    ("formula", "change"),
    [("y ~ trt + base", "trtdrug"), ("shifted ~ x", "(Intercept)"), ("spread ~ x", "sd")],
)
def test_a_split_names_what_it_changes_and_its_real_gain(rows, formula, change):
    fit = stump(f"{formula} | z", rows)
    (split,) = fit.summary().tables["splits"].to_dict("records")
    assert split["mostly changes"] == change
    assert split["log-lik gain"] == pytest.approx(fit.loglik - fit.prune(leaves=1).loglik)


def test_many_regressors_print_those_that_matter(rows):
    fit = stump(f"wide ~ {' + '.join(LONG)} | z", rows)
    printed = fit.summary(brief=True).tables["tree"]
    assert {LONG[0], LONG[7]} < set(printed) and len(set(printed) & set(LONG)) == 3
    assert "coefficients() lists all" in words(fit)


def test_many_leaves_and_long_names_fit_every_format(rows, tmp_path):
    formula = f"I(wide + round(4 * x)) ~ {LONG[0]} + {LONG[7]} + trt | base | z + x"
    fit = cadet(formula, rows, "gaussian", prune=None, min_leaf=15, folds=2)
    assert len(fit.leaves()) > 12
    fit.save(tmp_path / "fit", data=False)
    reports = [fit.summary(brief=True), fit.summary(), fit.explain(0)]
    for report in (*reports, load(tmp_path / "fit").summary()):
        assert max(map(len, repr(report).splitlines())) <= 80
        assert LONG[7] in repr(report) and LONG[7] in report.to_html()
        assert all(
            LONG[7].replace("_", r"\_") in each
            for each in (report.to_latex(), report.to_markdown())
        )


def test_an_explanation_adds_up_to_the_prediction(rows):
    fit = stump("k ~ x + offset(log(e)) | base | z", rows, "poisson")
    tables, mean = fit.explain(5).tables, fit.predict(rows.iloc[[5]], type="mean").iloc[0]
    *products, total = tables["regression"]["product"]
    assert [sum(products), total] == pytest.approx([np.log(mean)] * 2)
    assert tables["path"][["mean", "95%"]].iloc[-1].tolist() == pytest.approx(
        [mean, stats.poisson.ppf(0.95, mean)]
    )


def test_what_is_not_a_plain_mle_is_said(rows):
    assert "too few rows" in words(cadet("y ~ x + base + z | 1", rows.head(20), "gaussian"))
    assert "separation" in words(cadet("yes ~ x | 1", rows.assign(yes=rows["x"] > 0), "bernoulli"))
    aliased = cadet("y ~ x + I(2 * x) | 1", rows, "gaussian")
    assert "earlier columns: I(2 * x)." in words(aliased)
    parted = rows.assign(yes=np.where(rows["z"] > 0.5, rows["x"] > 0, rows["x"] * rows["base"] > 0))
    assert "Leaf 3 has no MLE" in words(
        stump("yes ~ x | I(z > 0.5)", parted, "bernoulli", shrink=False)
    )
    held = words(stump("line ~ x + base | z", rows, monotone={"x": -1, "base": 1}))
    assert "never falls with base, and never rises with x" in held
    assert "monotone= allows no change with x." in held


def test_an_aliased_column_is_blank_only_in_its_own_nodes(rows):
    data = rows.assign(x=np.where(rows["z"] > 0.5, rows["x"], 1))
    fit = stump("y ~ x + I(2 * x) | I(z > 0.5)", data, shrink=False)
    printed = fit.summary(brief=True).tables["tree"][["(Intercept)", "x", "I(2 * x)"]]
    root, high = (smf.ols("y ~ x", each).fit().params for each in (data, data[data["z"] > 0.5]))
    expected = [
        [*root, np.nan],
        [data["y"][data["z"] <= 0.5].mean(), np.nan, np.nan],
        [*high, np.nan],
    ]
    assert printed.to_numpy() == pytest.approx(np.array(expected), abs=1e-3, nan_ok=True)


def test_an_inner_node_has_no_intercept_beside_a_common_term_that_the_leaves_absorb(rows):
    fit = stump("y ~ trt | high | high", rows.assign(high=rows["z"] > 0.5))
    root = fit.summary(brief=True).tables["tree"].iloc[0]
    assert np.isnan(root["(Intercept)"]) and np.isfinite(root["trtdrug"])
    assert "absorb a common term" in words(fit)


def test_a_leaf_s_interval_counts_its_own_clusters(rows):
    data = rows.assign(clinic=np.floor(40 * rows["z"]))
    fit = stump("y ~ trt | I(z > 0.75)", data, groups="clinic", shrink=False)
    table = fit.summary().tables["coefficients"]
    multiples = (table["97.5%"] - table["estimate"]) / table["estimate SE"]
    assert multiples.tolist() == pytest.approx(stats.t.ppf(0.975, [29, 29, 9, 9]))


def test_a_glm_s_heading_has_no_leaves_and_says_what_its_parameters_are(rows):
    glm = words(cadet("y ~ x | 1", rows, "gaussian"))
    assert "Leaves" not in glm and "with 3 parameters" in glm
    assert "effective parameters" in words(cadet("y ~ x + base + z | 1", rows.head(20), "gaussian"))
    assert "Leaves: 1" in words(cadet("y ~ 1", rows, "gaussian"))


def test_a_forest_names_the_remedy_for_a_tree_s_verbs(rows):
    forest = cadet_forest("y ~ trt | z", rows, "gaussian", n_trees=2, min_leaf=100)
    with pytest.raises(AttributeError, match=r"Fit one with cadet\(\)"):
        forest.coefficients()
    with pytest.raises(AttributeError, match="has no attribute 'coef'"):
        forest.coef()
    assert not hasattr(forest, "leaves")


def test_a_forest_says_that_it_averages_regressions(rows):
    forest = cadet_forest("y ~ trt + base | z", rows, "gaussian", n_trees=5, min_leaf=50)
    assert "regressions averaged" in words(forest) and "mtry = 1 of 1" in words(forest)


def test_a_predictor_s_terms_are_shuffled_together(rows):
    fit = cadet("line ~ poly(x, 2) + I(x^3) + base | 1", rows, "gaussian", folds=2)
    assert fit.importance(repeats=1).index.tolist() == ["x", "base"]


def proposals(fit):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        notes = fit.summary().notes
    return [note.partition("try\n")[2] for note in notes if note.startswith("A regression")]


@pytest.mark.parametrize(
    ("formula", "family", "proposed"),
    [
        ("line ~ `my x` + base", "gaussian", "line ~ `my x` + base | `my x` + base"),
        ("line ~ x * base", "gaussian", "line ~ x + base | x + base"),
        ("time ~ size + base", "gamma", "time ~ log(size) + base | size + base"),
        (
            "rate ~ x + base + offset(log(e))",
            "poisson",
            "rate ~ x + base | x + base + offset(log(e))",
        ),
        (
            f"line ~ x + base + {' + '.join(LONG[:3])}",
            "gaussian",
            "line ~ {0} | {0}".format(f"x + base + {' + '.join(LONG[:3])}"),
        ),
        (
            f"line ~ x * base + {' + '.join(LONG[:3])}",
            "gaussian",
            "line ~ {0} | {0}".format(f"x + base + {' + '.join(LONG[:3])}"),
        ),
        ("Surv(time, seen) ~ x + base", "lognormal", "Surv(time, seen) ~ x + base | x + base"),
        (
            f"line ~ x + base + {LONG[0]} + factor(round(20 * z))",
            "gaussian",
            f"line ~ x + base + {LONG[0]} | x + base + {LONG[0]} + factor(round(20 * z))",
        ),
    ],
)
def test_the_proposed_regression_runs_as_printed_and_is_better(rows, formula, family, proposed):
    data = rows.assign(**{"my x": rows["x"]}, size=np.exp(rows["x"]))
    fit = cadet(formula, data.head(400), family, folds=3)
    (call,) = proposals(fit)
    assert all(line in repr(fit.summary()) for line in call.splitlines())
    better = eval(call, {"fit": fit})
    assert f"tree: {proposed} Family" in words(better)
    assert np.mean(better.score(data.tail(200))) < np.mean(fit.score(data.tail(200)))


@pytest.mark.parametrize(
    "formula",
    [
        "I(x + 3 * (z > 0.5)) ~ z + base",
        "x ~ z + base",
        "line ~ 1",
        "cut(line, 3) ~ x",
        "line ~ x | base",
    ],
)
def test_no_regression_is_proposed_for_steps_noise_or_no_location(rows, formula):
    assert not proposals(cadet(formula, rows, "auto", folds=3))


def test_a_leaf_without_the_reference_level_claims_no_contrast_with_it(rows):
    high = rows["z"] > 0.5
    data = rows.assign(g=np.where(rows["base"] > 0, "b", "c"))
    data.loc[~high & (rows["trt"] == "drug"), "g"] = "a"
    fit = stump("k ~ x + g | I(z > 0.5)", data, "poisson", shrink=False)
    table, own = fit.coefficients().set_index("node"), data[high]
    assert table["se"].notna().tolist() == [True] * 4 + [False, True, False, False]
    intercept, slope, of_b, _ = table.loc[3, "estimate"]
    fitted = np.exp(intercept + slope * own["x"] + of_b * (own["g"] == "b"))
    assert fitted.to_numpy() == pytest.approx(fit.predict(own, type="mean").to_numpy())
    ratios = fit.summary().tables["coefficients"].query("term == 'gb'")["rate ratio"]
    assert ratios.isna().tolist() == [False, True]
    assert fit.summary(brief=True).tables["tree"]["gb ratio"].isna().tolist() == [0, 0, 1]
    assert "reference level: (Intercept) (in leaf 3)" in words(fit)


def test_a_fit_without_its_rows_prints_an_aliased_column_in_few_digits(tmp_path):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=600), "z": np.sign(rng.normal(size=600))})
    data["high"] = 1.0 * (data["z"] > 0)
    data["y"] = data["x"] * data["z"] + data["high"] + rng.normal(size=600)
    fit = stump("y ~ x + I(2 * x) + high | z", data)
    fit.save(tmp_path / "fit", data=False)
    bare = load(tmp_path / "fit")
    assert not re.search(r"\d{7}", words(bare) + words(bare.summary()))
    table = bare.coefficients().set_index("node")["estimate"]
    matrix = np.column_stack([np.ones(600), data["x"], 2 * data["x"], data["high"]])
    fitted = np.where(data["z"] < 0, matrix @ table[2], matrix @ table[3])
    assert fitted == pytest.approx(fit.predict(type="mean").to_numpy())
