"""The values that SQLite and DuckDB compute from a tree's SQL are those of `predict`."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

from condens import cadet, load
from condens.errors import CondensWarning, InputError
from tests.prediction.databases import assert_agrees


def table(n, spread, seed):
    rng = np.random.default_rng(seed)
    x, w = spread * rng.normal(size=(2, n))
    z, g, e = rng.random(n), rng.choice(list("abc"), n), rng.lognormal(0, spread / 2, n)
    eta = np.where(z > 0.5, 1 + 0.5 * x, -0.7 - 0.3 * x) + 0.3 * (g == "b") + 0.2 * w
    p, trials = special.expit(eta), rng.integers(1, 30, n)
    share = rng.beta(8 * p, 8 * (1 - p)).clip(1e-4, 1 - 1e-4)
    positive = e * rng.gamma(3, np.exp(eta) / 3)
    columns = {
        "x": np.where(rng.random(n) < 0.05, np.nan, x),
        "w": w,
        "z": z,
        "g": g,
        "e": e,
        "trials": trials,
        "share": share,
        "positive": positive,
        "dose": pd.cut(w, [-np.inf, -1, 0, 1, np.inf], labels=list("1234")),
        "real": 3 * eta + rng.standard_t(8, n),
        "count": rng.poisson(3 * positive),
        "claim": positive * (rng.random(n) < 0.7),
        "k": rng.binomial(trials, share),
        "answer": np.where(rng.random(n) < p, "it's so", "no"),
        "grade": pd.cut(eta + rng.logistic(size=n), [-99, -1, 0, 1, 99], labels=list("DCBA")),
        "died": rng.random(n) < 0.8,
    }
    return pd.DataFrame(columns)


TRAINING = table(200, 1, seed=0)
# Far beyond the training rows, with missing values and a new level.
NEW = table(60, 3, seed=1)
NEW.loc[::7, "g"] = "new"
NEW.loc[::9, ["w", "dose"]] = NEW.loc[1::11, "z"] = np.nan


def fitted(formula, family, data=TRAINING, **options):
    return cadet(formula, data, family, max_depth=1, prune=None, **options)


@pytest.mark.parametrize(
    ("type", "at"),
    [
        *((each, None) for each in ("mean", "variance", "median", "mode")),
        *((each, 0.9) for each in ("quantile", "tail_mean", "cdf", "survival", "hazard")),
        *((each, 2) for each in ("density", "log_density", "limited_mean")),
    ],
)
def test_constant_leaves_give_every_type(type, at):
    assert_agrees(fitted("positive ~ z + g", "gamma"), NEW, type, at=at, rtol=1e-12)


def test_levels_and_margins():
    classes = fitted("answer ~ z", "categorical")
    assert_agrees(classes, NEW, "mode")
    assert_agrees(classes, NEW, "density", at="it's so")
    assert_agrees(fitted("grade ~ z", "ordinal"), NEW, "quantile", at=0.4)
    assert_agrees(fitted("real + w ~ z", "gaussian"), NEW, "mean", margin="real")


def test_a_leaf_of_zeros_keeps_its_row_of_the_root():
    data = TRAINING.assign(count=TRAINING["count"] * (TRAINING["g"] != "a"))
    for formula in ("count ~ g", "count ~ g + offset(log(e))"):
        tree = fitted(formula, "poisson", data)
        assert tree.leaves()["mean"].min() == 0
        assert_agrees(tree, NEW, "mean")
        assert_agrees(tree, NEW, "variance")


@pytest.mark.parametrize(
    ("formula", "family", "types"),
    [
        ("real ~ x * g | w | z", "gaussian", {"variance": None, "quantile": 0.9}),
        ("real ~ x + offset(x0) | z", "student_t", {"median": None}),
        ("positive ~ z + offset(log(e))", "gamma", {"variance": None, "quantile": 0.1}),
        ("positive ~ x + offset(log(e)) + offset(x0) | z", "lognormal", {"tail_mean": 0.9}),
        ("Surv(positive, died) ~ x | g | z", "weibull", {"survival": 1, "hazard": 1}),
        ("count ~ x + offset(log(e)) | z", "poisson", {"density": 0, "survival": 0}),
        ("count ~ z + offset(log(e))", "negative_binomial", {"variance": None}),
        ("count ~ 1 | x | z", "negative_binomial", {"variance": None}),
        ("count ~ x | z", "zero_poisson", {}),
        ("count ~ x | z", "zero_negative_binomial", {}),
        ("claim ~ x | z", "zero_gamma", {"median": None}),
        ("share ~ x | z", "beta", {"variance": None}),
        ("cbind(k, trials - k) ~ x | z", "binomial", {"variance": None}),
        ("cbind(k, trials - k) ~ z", "beta_binomial", {"variance": None}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*None was seen there")
def test_values_that_vary_within_a_leaf(formula, family, types):
    tree = fitted(formula, family, TRAINING.assign(x0=TRAINING["z"] / 9))
    for type, at in ({"mean": None} | types).items():
        assert_agrees(tree, NEW.assign(x0=0.3), type, at=at)


def test_probabilities_of_levels_from_regressions():
    assert_agrees(fitted("answer ~ x | z", "categorical"), NEW, "density", at="it's so")
    grades = fitted("grade ~ x | z", "ordinal")
    for level in "DB":
        assert_agrees(grades, NEW, "density", at=level)


@pytest.mark.parametrize(
    "terms",
    [
        "poly(x, 3) + poly(w, 2, raw=TRUE)",
        "ns(x, 3) + bs(w, df=5)",
        "cr(x, df=4) + bs(w, degree=1, knots=0)",
        "log(e) + I(w / e) + scale(x) + sqrt(e) + log10(trials)",
        "C(g, contr.sum) * dose + I(w > 0):x",
        "cut(w, 3) + is.na(x) + pmax(x, 0)",
    ],
)
def test_terms_of_a_model_matrix(terms):
    assert_agrees(fitted(f"real ~ {terms} | z", "gaussian"), NEW, "mean")


@pytest.mark.parametrize(
    "formula", ["positive ~ w + z + offset(log(e))", "positive ~ w + dose | z"]
)
def test_a_monotone_mean(formula):
    monotone = {"w": 1, "z": 1} | ({"dose": 1} if "dose" in formula else {})
    assert_agrees(fitted(formula, "lognormal", monotone=monotone), NEW, "mean")


def test_a_slope_is_held_back_where_its_leaf_had_no_rows():
    data = TRAINING.assign(w=np.where(TRAINING["z"] > 0.5, TRAINING["w"] / 20, TRAINING["w"]))
    data["positive"] *= np.exp(np.where(data["z"] > 0.5, 20 * data["w"], 0))
    tree = fitted("positive ~ w | z", "gamma", data, shrink=False)
    new = pd.DataFrame({"w": np.linspace(-4, 4, 33), "z": 0.9})
    steps = np.diff(np.log(tree.predict(new, "mean")))
    assert steps.min() == pytest.approx(0) and steps.max() > 1
    assert_agrees(tree, new, "mean")


def test_a_fit_saved_without_its_rows(tmp_path):
    tree = fitted("count ~ ns(x, 2) + g + offset(log(e)) | z", "poisson")
    tree.save(tmp_path / "tree", data=False)
    assert load(tmp_path / "tree").to_sql("mean") == tree.to_sql("mean")


def test_a_figure_beyond_the_last_event_draws_the_warning_of_predict():
    data = TRAINING.assign(time=TRAINING["positive"].clip(0, 1), died=TRAINING["positive"] < 1)
    with pytest.warns(CondensWarning, match="beyond the last event"):
        fitted("Surv(time, died) ~ z", "weibull", data).to_sql("mean")


@pytest.mark.parametrize(
    ("formula", "family", "arguments", "message"),
    [
        ("real ~ z", "gaussian", {"type": "interval"}, "not one value"),
        ("real ~ z", "gaussian", {"type": "quantile"}, "needs one level"),
        ("real ~ z", "gaussian", {"type": "cdf", "at": [0, 1]}, "Choose one with at="),
        ("real ~ z", "gaussian", {"type": "quantile", "at": 1}, "infinite in leaf"),
        ("real + w ~ z", "gaussian", {"type": "mean"}, "Choose one with margin="),
        ("answer ~ z", "categorical", {"type": "mean"}, "is a factor"),
        ("real ~ x | z", "gaussian", {"type": "cdf", "at": 0}, "varies within a leaf"),
        ("count ~ z + offset(log(e))", "poisson", {"type": "median"}, "varies within a leaf"),
        ("cbind(k, trials - k) ~ z", "binomial", {"type": "cdf", "at": 1e6}, "varies within"),
        ("grade ~ x | z", "ordinal", {"type": "median"}, "varies within a leaf"),
    ],
)
def test_refusals(formula, family, arguments, message):
    with pytest.raises(InputError, match=message):
        fitted(formula, family).to_sql(**arguments)


def test_a_median_that_is_0_at_usual_exposures_is_not_taken_for_a_constant():
    tree = fitted("count ~ z + offset(log(e))", "poisson", TRAINING.assign(e=1e6))
    with pytest.raises(InputError, match="varies within a leaf"):
        tree.to_sql("median")
