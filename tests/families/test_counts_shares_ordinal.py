"""Trials, hurdles, shares with both ends, ordered levels, and offsets for amounts."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from condens import cadet, cadet_forest, compare, families, load, ocde
from condens.errors import CondensWarning, InputError

R = json.loads(Path(__file__).with_name("counts_shares_ordinal.json").read_text())
POLR = R.pop("ordinal")
LEVELS = POLR["levels"]
RATINGS = pd.DataFrame(POLR["rows"]).astype({"y": pd.CategoricalDtype(LEVELS, ordered=True)})
GROUPS = pd.DataFrame({"g": ["a", "b", "c"]})


def trials_table(n=200):
    rng = np.random.default_rng(0)
    x, size = rng.uniform(size=n), rng.integers(5, 40, n)
    k = rng.binomial(size, np.where(x < 0.5, 0.2, 0.7))
    return pd.DataFrame({"x": x, "k": k, "m": size - k, "n": size})


TRIALS = trials_table()


@pytest.mark.parametrize("name", R)
def test_the_fit_and_its_distribution_are_r_s(name):
    r, row = R[name], {"trials": [12]}
    left = "cbind(y, trials - y)" if "trials" in r["rows"] else "y"
    fit = cadet(f"{left} ~ 1", r["rows"], name, prune=None)
    assert fit.loglik == pytest.approx(r["loglik"], abs=1e-6)
    found = fit.predict(row, "parameters").iloc[0].to_dict()
    assert found == pytest.approx(r["parameters"], rel=1e-5)
    for kind, at in [("density", r["at"]), ("cdf", r["at"]), ("quantile", r["p"])]:
        assert fit.predict(row, kind, at=at).iloc[0].tolist() == pytest.approx(r[kind], abs=1e-5)


def test_a_tree_with_a_leaf_for_each_group_is_polr():
    fit = cadet("y ~ g", RATINGS, "ordinal", prune=None)
    assert fit.loglik == pytest.approx(POLR["loglik"], abs=1e-6)
    found, zeta = fit.predict(GROUPS, "parameters"), pd.Series(POLR["thresholds"])
    assert (found.loc[0, zeta.index] - found["location"][0]).to_dict() == pytest.approx(
        zeta.to_dict(), abs=1e-4
    )
    expected = np.array(POLR["probabilities"])
    assert fit.predict(GROUPS).to_numpy() == pytest.approx(expected, abs=1e-5)
    assert fit.predict(GROUPS, "cdf").to_numpy() == pytest.approx(expected.cumsum(1), abs=1e-5)
    with pytest.raises(InputError, match=r"Write ordered\(y, levels"):
        cadet("y ~ g", POLR["rows"], "ordinal")


@pytest.mark.parametrize(
    "model",
    [
        lambda *given: cadet(*given, "categorical", prune=None),
        lambda *given: cadet_forest(*given, "ordinal", n_trees=3, min_leaf=20, combine="mixture"),
        ocde,
    ],
)
def test_an_ordered_factor_has_a_cdf_and_quantiles_in_every_model(model):
    order = ["below", *LEVELS[:2], "unused", *LEVELS[2:]]
    data = RATINGS.assign(y=RATINGS["y"].cat.set_categories(order))
    fit = model("y ~ g", data)
    cumulative = fit.predict(GROUPS).reindex(columns=order, fill_value=0).cumsum(axis=1)
    assert fit.predict(GROUPS, "cdf", at=order).to_numpy() == pytest.approx(cumulative.to_numpy())
    quantiles = fit.predict(GROUPS, "quantile", at=[0.1, 0.5, 0.9])
    for p in quantiles:
        assert quantiles[p].tolist() == (cumulative >= p).idxmax(axis=1).tolist()
    median = fit.predict(GROUPS, "median")
    assert median.dtype == data["y"].dtype and median.tolist() == quantiles[0.5].tolist()
    with pytest.warns(CondensWarning, match="never had"):
        observed = fit.predict(GROUPS.assign(y=["unused", "severe", "other"]), "cdf", at="observed")
    assert observed.tolist() == pytest.approx([cumulative["mild"][0], 1, np.nan], nan_ok=True)
    assert fit.predict(GROUPS, "distribution")[1:].cdf(0) == pytest.approx(cumulative["none"][1:])
    with pytest.raises(InputError, match="is a factor"):
        fit.predict(type="mean")


@pytest.mark.parametrize("model", [cadet, cadet_forest])
def test_successes_are_given_their_row_s_trials(model, tmp_path):
    model("cbind(k, m) ~ x", TRIALS, "binomial").save(tmp_path / "fit")
    fit = load(tmp_path / "fit")
    prob = fit.predict(TRIALS[["x"]], "parameters")["prob"]
    assert np.abs(prob - np.where(TRIALS["x"] < 0.5, 0.2, 0.7)).mean() < 0.03
    assert fit.predict(TRIALS, "mean").tolist() == pytest.approx(TRIALS["n"] * prob)
    expected = -stats.binom.logpmf(TRIALS["k"], TRIALS["n"], prob).mean()
    assert fit.score(TRIALS) == pytest.approx(expected)
    with pytest.warns(CondensWarning, match="for one trial"):
        assert fit.predict(TRIALS[["x"]], "mean").tolist() == pytest.approx(prob)


def test_trials_follow_an_update_and_the_family_decides_how_a_pair_is_read():
    fit = cadet("cbind(k, n - k) ~ x", TRIALS, "binomial", max_depth=1)
    row = {"x": [0.9], "n": [1000]}
    assert fit.predict(row, "mean")[0] == pytest.approx(700, rel=0.03)
    assert fit.update(data=TRIALS).loglik == fit.update(". ~ .").loglik == fit.loglik
    with pytest.warns(CondensWarning, match="as a vector"):
        vector = fit.update(family="poisson")
    assert vector.predict(row, "mean").shape == (1, 2)
    assert vector.update(family="binomial").loglik == fit.loglik
    assert fit.update(family="beta_binomial").loglik >= fit.loglik - 1e-3
    assert "no predictors" in str(compare(fit, folds=2))
    empty = pd.concat([TRIALS, TRIALS[:3].assign(k=0, n=0)])
    assert fit.update(data=empty, prune=None).loglik == fit.loglik


@pytest.mark.parametrize("family", ["binomial", "beta_binomial", "ordinal", "zero_poisson"])
def test_a_leaf_of_zeros_does_not_rule_out_other_counts(family):
    data = TRIALS.assign(k=np.where(TRIALS["x"] < 0.3, 0, TRIALS["k"] // 5))
    left = "cbind(k, n - k)" if "binomial" in family else "k"
    fit = cadet(f"{left} ~ x", data, family, max_depth=2, prune=None)
    assert 0.95 < fit.predict({"x": [0.1], "n": [20]}, at=0).iloc[0, 0] < 0.999


def test_binomial_is_still_the_bernoulli_on_yes_or_no():
    data = pd.DataFrame({"a": [0, 1, 1, 0, 1], "b": [1, 1, 0, 0, 0]})
    assert "bernoulli" in str(cadet("a ~ 1", data, "binomial"))
    both = cadet("cbind(a, b) ~ 1", data, "binomial").predict(type="parameters")
    assert both.iloc[0].to_dict() == pytest.approx({"prob[a]": 0.6, "prob[b]": 0.4})
    one = cadet("cbind(a, 1 - a) ~ 1", data, "binomial")
    assert one.loglik == pytest.approx(cadet("a ~ 1", data, "bernoulli").loglik)


TIMES = pd.DataFrame({"time": np.arange(1, 41) * 1.5, "status": [0, 1, 1, 0] * 10})


@pytest.mark.parametrize(
    ("formula", "data", "family", "message"),
    [
        ("cbind(k, 10 - k) ~ x", TRIALS, "binomial", "more successes than trials"),
        ("cbind(k / n, m) ~ x", TRIALS, "binomial", "not a whole number"),
        ("cbind(k, m) ~ offset(x)", TRIALS, "binomial", "takes no offset"),
        ("cbind(k, m) ~ x", TRIALS, ["binomial", "poisson"], "does not model successes"),
        ("k ~ x", TRIALS, "beta_binomial", r"needs the response cbind\("),
        ("k ~ x", TRIALS, "binomial", r"cbind\(successes, failures\)"),
        ("cbind(k, m) ~ x", TRIALS, "gamma", 'family="binomial"'),
        ("cbind(k, 40 - k) ~ x", TRIALS, "gaussian", 'family="binomial"'),
        ("cbind(time, status) ~ 1", TIMES, "weibull", r"Surv\(time, status\)"),
        ("cbind(time, status) ~ 1", TIMES, "binomial", r"Surv\(time, status\)"),
        ("y ~ 1", {"y": ["<0.5", "0.7", "1.2"]}, "gamma", r'Surv\(y, seen, type="left"\)'),
        ("y ~ 1", {"y": ["<0.5", "<0.5", "1.2"]}, "gamma", r'Surv\(y, seen, type="left"\)'),
        ("cbind(time, status) ~ 1", TIMES, "student_t", r"Surv\(time, status\)"),
        ("log(y) ~ 1", {"y": [">100", "7.5", "12"]}, "gaussian", r"Surv\(y, seen\)"),
        ("k ~ offset(x)", TRIALS, "zero_poisson", "takes no offset"),
    ],
)
def test_a_refusal_names_what_was_meant(formula, data, family, message):
    with pytest.raises(InputError, match=message):
        cadet(formula, data, family)


def test_a_pair_that_is_fitted_draws_a_warning_only_if_it_looks_misread():
    for status in (TIMES["status"], TIMES["status"] + 1, TIMES["status"] > 0):
        with pytest.warns(CondensWarning, match=r"Surv\(time, status\)"):
            cadet("cbind(time, status) ~ 1", TIMES.assign(status=status))
    for left in ("cbind(k, n - k)", "cbind(successes, failures)"):
        with pytest.warns(CondensWarning, match='family="binomial"'):
            cadet(f"{left} ~ 1", TRIALS.eval("successes = k\nfailures = m"), "poisson")
    with warnings.catch_warnings(action="error"):
        cadet("cbind(k, m) ~ 1", TRIALS, "poisson")
        cadet("cbind(time, status) ~ 1", TIMES, families.Product("gamma", "bernoulli"))


@pytest.mark.parametrize("excess", [1e-9, 1e-4, 0.3, 40, 1e6])
@pytest.mark.parametrize("size", [None, 1e-3, 2, 1e6])
def test_a_hurdle_s_mean_is_the_sample_s_at_any_size(excess, size):
    family = families.ZeroNegativeBinomial(size) if size else families.ZeroPoisson()
    top = np.ceil(excess) + 1
    share = excess / (top - 1)
    found = family.mle([0, 1, top], weights=[1, 1 - share + 1e-300, share]).distribution
    assert found.mean() == pytest.approx((1 + excess) / 2, rel=1e-9)


def test_the_beta_binomial_is_scipy_s_and_tends_to_the_binomial():
    k, family = np.arange(-1, 62), families.BetaBinomial()
    for rho, theirs in [(1 / 11, stats.betabinom(60, 3, 7)), (1e-13, stats.binom(60, 0.3))]:
        ours = family.distribution(0.3, rho, 60)
        assert ours.pmf(k) == pytest.approx(theirs.pmf(k), rel=1e-8, abs=0)
        assert ours.sf(k[:-1]) == pytest.approx(
            theirs.pmf(k)[::-1].cumsum()[::-1][1:], abs=0, rel=1e-8
        )


def amounts(n=400):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": rng.integers(0, 2, n), "e": rng.uniform(0.1, 3, n)})
    return data.assign(y=data["e"] * rng.gamma(2, 1 + 4 * data["g"]))


def test_an_offset_scales_an_amount_as_in_a_glm():
    import statsmodels.api as sm

    data = amounts()
    x, offset = sm.add_constant(data["g"]), np.log(data["e"])
    glm = sm.GLM(data["y"], x, sm.families.Gamma(sm.families.links.Log()), offset=offset).fit()
    fit = cadet("y ~ g + offset(log(e))", data, "gamma")
    assert fit.predict(type="mean").tolist() == pytest.approx(glm.fittedvalues, rel=1e-6)
    loglik = 0
    for _, rows in data.groupby("g"):
        y, mean = rows["y"], glm.fittedvalues[rows.index]
        best = optimize.minimize_scalar(
            lambda a, y=y, mean=mean: -stats.gamma.logpdf(y, a, scale=mean / a).sum(), bounds=(1, 4)
        )
        loglik -= best.fun
    assert fit.loglik == pytest.approx(loglik, abs=1e-6)

    ols = sm.OLS(np.log(data["y"]) - offset, x).fit()
    fit = cadet("y ~ g + offset(log(e))", data, "lognormal")
    assert np.log(fit.predict(type="median")).tolist() == pytest.approx(ols.fittedvalues + offset)
    assert fit.loglik == pytest.approx(fit.predict(type="log_density", at="observed").sum())


@pytest.mark.parametrize("zeros", [0, 150])
def test_auto_with_an_offset_models_amounts(zeros):
    data = amounts()
    data.loc[data.index < zeros, "y"] = 0
    fit = cadet("y ~ g + offset(log(e))", data, "auto")
    assert ("zero_" in str(fit)) == bool(zeros)
    doubled = fit.predict(data.assign(e=2 * data["e"]), "mean")
    assert doubled.tolist() == pytest.approx(2 * fit.predict(type="mean"))


def test_auto_takes_the_new_families_where_they_fit_and_nowhere_else():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=800)

    def chosen(y):
        return str(cadet("y ~ x", {"x": x, "y": y}, "auto", folds=3))

    assert "zero_one_beta" in chosen(np.clip(rng.normal(x, 0.3), 0, 1))
    assert "zero_poisson" in chosen(rng.poisson(3 + 3 * (x > 0.5)) * (rng.random(800) < 0.6))
    assert "of 3 offered" in chosen(rng.poisson(np.where(x > 0.5, 8, 0.2)))
    latent = pd.cut(
        6 * x + rng.logistic(size=800), [-np.inf, *range(7), np.inf], labels=[*"abcdefgh"]
    )
    assert "ordinal" in chosen(latent)
    ends_or_middle = np.where(x > 0.5, rng.choice([0, 2], 800), rng.binomial(2, 0.5, 800))
    assert "categorical" in chosen(pd.Categorical(ends_or_middle, ordered=True))
