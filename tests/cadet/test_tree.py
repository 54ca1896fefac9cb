import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from condens import cadet, families, parallel
from condens.errors import CondensWarning, InputError


def predictors(n, seed):
    rng = np.random.default_rng(seed)
    columns = {"x": rng.random(n), "z": rng.random(n), "g": rng.choice(list("abcd"), n)}
    return pd.DataFrame(columns), rng


@pytest.fixture(scope="module")
def spread():
    data, rng = predictors(1000, 1)
    return data.assign(y=rng.normal(0, np.where(data["x"] < 0.6, 1, 3)))


def test_a_change_of_spread_alone_is_found(spread):
    fit = cadet("y ~ .", spread)
    cut = float(fit.leaves()["rule"].iloc[0].removeprefix("x < "))
    assert cut == pytest.approx(0.6, abs=0.02)
    assert fit.leaves()["sd"].tolist() == pytest.approx([1, 3], rel=0.1)
    assert fit.summary().tables["splits"]["mostly changes"].tolist() == ["sd"]


@pytest.mark.parametrize("weight", [1, 100])
def test_noise_gives_the_root(weight):
    roots = 0
    for seed in range(20):
        data, rng = predictors(500, seed)
        fit = cadet(
            "y ~ .",
            data.assign(y=rng.normal(size=500)),
            weights=np.full(500, weight),
            weight_type="frequency",
        )
        roots += fit.predict(type="node").eq(1).all()
    assert roots >= 19


@pytest.mark.parametrize("seed", range(4))
def test_a_row_across_a_sharp_step_does_not_veto_it(seed):
    data, rng = predictors(200, seed)
    low = data["x"] < 0.5
    for y in (
        np.where(low, 0, 1000) + rng.normal(size=200),
        np.where(low, 1, rng.gamma(3, size=200)),
    ):
        fit = cadet("y ~ .", data.assign(y=y))
        assert pd.crosstab(fit.predict(type="node"), low).min(axis=1).eq(0).all()
        assert np.isfinite(fit.predict(type="log_density", at="observed")).all()


def test_the_cv_table_is_that_of_refitting_by_hand():
    data, rng = predictors(240, 3)
    # With under 255 values a predictor, the bins of a fold's own rows are those of all rows.
    data = data.assign(
        y=rng.normal(2.0 * (data["x"] > 0.5)), w=rng.integers(1, 4, 240), k=np.arange(240) % 3
    )
    options = {"weights": "w", "min_leaf": 40}
    table = cadet("y ~ . - g", data, folds="k", **options).cp_table()
    losses = np.empty((len(table), len(data)))
    for k in range(3):
        held = (data["k"] == k).to_numpy()
        whole = cadet("y ~ x + z", data[~held], prune=None, **options)
        share = data["w"][~held].sum() / data["w"].sum()
        for i, cp in enumerate(table["cp"]):
            losses[i, held] = -whole.prune(cp * share).predict(
                data[held], "log_density", at="observed"
            )
    w = data["w"].to_numpy() / data["w"].sum()
    assert table["cv"].to_numpy() == pytest.approx(losses @ w)
    paired = losses - losses[table["cv"].argmin()]
    se = np.sqrt((paired - (paired @ w)[:, None]) ** 2 @ w**2)
    assert table["se"].to_numpy() == pytest.approx(se, abs=1e-8)
    within = table[table["cv"] <= table["cv"].min() + table["se"]]
    assert table.loc[table["chosen"], "leaves"].item() == within["leaves"].min()


def test_whole_weights_are_repeated_rows(spread):
    weights = np.random.default_rng(0).integers(0, 4, len(spread))
    weighted = cadet("y ~ .", spread, weights=weights, prune=None)
    repeated = cadet("y ~ .", spread.loc[spread.index.repeat(weights)], prune=None)
    pd.testing.assert_frame_equal(weighted.leaves(), repeated.leaves(), rtol=1e-4)
    assert weighted.bic == pytest.approx(repeated.bic)


def test_frequencies_that_sum_to_one_draw_a_warning(spread):
    with pytest.warns(CondensWarning, match="weights count rows"):
        cadet("y ~ .", spread, weights=np.full(1000, 0.001), weight_type="frequency")


@pytest.mark.parametrize(
    ("family", "scale", "shift"),
    [("gaussian", 1, 1e9), ("gaussian", 1e-9, 0), ("gamma", 1e9, 0), ("auto", 1e-9, 0)],
)
def test_units_change_nothing(spread, family, scale, shift):
    data = spread.assign(y=spread["y"].abs().round(3) + 0.1)
    plain = cadet("y ~ .", data, family, prune=None)
    moved = cadet("y ~ .", data.assign(y=data["y"] * scale + shift), family, prune=None)
    assert moved.predict(type="node").equals(plain.predict(type="node"))
    back = (moved.predict(type="quantile") - shift) / scale
    pd.testing.assert_frame_equal(back, plain.predict(type="quantile"), atol=1e-5)


def test_printed_rules_select_each_leaf_s_rows():
    data, rng = predictors(1500, 4)
    data["y"] = rng.normal(np.sin(9 * data["x"]) + (data["g"] < "c") + data["z"])
    data.loc[::7, "z"], data.loc[::11, "g"] = np.nan, None
    fit = cadet("y ~ .", data, prune=None)

    def holds(text):
        name = next(word for word in text.split() if word in data)
        missing = data[name].isna()
        if text.endswith("missing") and " is " in text:
            return missing ^ ("not" in text)
        passes = missing & text.endswith(" or missing")
        text = text.removesuffix(" or missing")
        if name != "g":
            return passes | data.eval(text)
        listed = data["g"].isin(text.split(" ", 2)[2].strip("{}").split(", "))
        return passes | (listed ^ ("!=" in text)) & ~missing

    nodes = fit.predict(type="node")
    for node, rule in fit.leaves()["rule"].items():
        selected = np.all([holds(part.strip("()")) for part in rule.split(" and ")], 0)
        assert (selected == (nodes == node)).all(), rule


@pytest.mark.parametrize(
    ("family", "draw"),
    [
        ("poisson", lambda rng, low: np.where(low, 0, rng.poisson(30, len(low)))),
        ("zero_gamma", lambda rng, low: np.where(low, 0, rng.gamma(3, size=len(low)))),
        ("categorical", lambda rng, low: np.where(low, "u", rng.choice(["v", "w"], len(low)))),
        ("uniform", lambda rng, low: rng.random(len(low)) + 2 * ~low),
    ],
)
def test_a_leaf_on_a_boundary_borrows_one_row_from_the_root(family, draw):
    data, rng = predictors(200, 5)
    low = (data["x"] < 0.5).to_numpy()
    data["y"] = draw(rng, low)
    fit, root = cadet("y ~ x", data, family, max_depth=1), cadet("y ~ 1", data, family)
    stranger = data[~low][:1].assign(x=0.0)
    expected = root.predict(stranger, at="observed").item() / (low.sum() + 1)
    assert fit.predict(stranger, at="observed").item() == pytest.approx(expected)
    assert np.isfinite(fit.predict(stranger, "parameters")).all(axis=None)


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_exposure_scales_the_mean(family):
    data, rng = predictors(6000, 6)
    data["e"] = rng.uniform(0.2, 3, len(data))
    rate = np.where(data["x"] < 0.5, 1, 6)
    data["n"] = rng.negative_binomial(2 * data["e"], 2 / (2 + rate))
    fit = cadet("n ~ x + offset(log(e))", data, family, max_depth=1)
    totals = data.groupby(fit.predict(type="node"))[["n", "e"]].sum()
    assert fit.leaves()["mean"].tolist() == pytest.approx((totals["n"] / totals["e"]).tolist())
    doubled = fit.predict(data.assign(e=2 * data["e"]), "mean")
    assert doubled.to_numpy() == pytest.approx(2 * fit.predict(data, "mean").to_numpy())
    assert fit.predict(type="log_density", at="observed").sum() == pytest.approx(fit.loglik)
    if family == "negative_binomial":
        assert fit.leaves()["size"].tolist() == pytest.approx([2, 2], rel=0.1)
        marginal = families.NegativeBinomial().mle(data["n"], exposure=data["e"])
        assert fit.prune(leaves=1).leaves()["size"].item() == pytest.approx(
            marginal.parameters["size"]
        )
    with pytest.raises(InputError, match="takes no offset"):
        cadet("n ~ x + offset(log(e))", data)


def test_standard_errors_are_the_fisher_information_s():
    y = np.random.default_rng(7).gamma(0.7, 3000, 400)
    leaf = cadet("y ~ 1", {"y": y}, "gamma").leaves().iloc[0]
    a = leaf["shape"]
    assert leaf["shape_se"] == pytest.approx(
        np.sqrt(a / (400 * (a * special.polygamma(1, a) - 1))), rel=1e-3
    )
    assert leaf["mean_se"] == pytest.approx(leaf["sd"] / 20, rel=1e-3)
    leaf = cadet("y ~ 1", {"y": y + 1e9}).leaves().iloc[0]
    assert [leaf["mean_se"], leaf["sd_se"]] == pytest.approx(
        [y.std() / 20, y.std() / 800**0.5], rel=1e-3
    )
    assert leaf["95%"] == pytest.approx(stats.norm.ppf(0.95, y.mean() + 1e9, y.std()), abs=1e-3)


def test_each_leaf_takes_its_own_family():
    data, rng = predictors(3000, 8)
    data["y"] = np.where(data["x"] < 0.5, rng.lognormal(0, 1, 3000), rng.normal(30, 6, 3000))
    fit = cadet("y ~ .", data, ["gaussian", "gamma", "lognormal"])
    assert fit.leaves()["family"].iloc[[0, -1]].tolist() == ["lognormal", "gaussian"]
    assert "lognormal" in str(fit).splitlines()[6]
    assert fit.predict(type="log_density", at="observed").sum() == pytest.approx(fit.loglik)


@pytest.mark.parametrize(
    ("draw", "response", "step", "atoms"),
    [
        (lambda rng: rng.poisson(2, 600), "auto", 1, ()),
        (lambda rng: rng.normal(6, 0.8, 600).round(), "auto", None, ()),
        (lambda rng: rng.normal(6, 0.8, 600).round(), "discrete", 1, ()),
        (lambda rng: rng.gamma(2, size=600) * (rng.random(600) < 0.6), "auto", None, (0,)),
        (lambda rng: rng.random(600) < 0.3, "auto", 1, ()),
    ],
)
def test_auto_reads_the_kind_of_response(draw, response, step, atoms):
    data, rng = predictors(600, 9)
    fit = cadet("y ~ .", data.assign(y=draw(rng)), "auto", response=response)
    measure = fit.predict(type="distribution").measure
    assert (measure.step, measure.atoms) == (step, atoms)


def test_a_vector_response_splits_on_its_correlation():
    data, rng = predictors(1500, 10)
    a = rng.normal(size=1500)
    data = data.assign(
        a=a, b=np.where(data["x"] < 0.5, 0.8, -0.8) * a + 0.6 * rng.normal(size=1500)
    )
    fit = cadet("cbind(a, b) ~ .", data)
    assert fit.leaves()["cor[a, b]"].tolist() == pytest.approx([0.8, -0.8], abs=0.05)
    mixed = cadet("cbind(n, c) ~ x", data.assign(n=rng.poisson(2, 1500), c=np.exp(a)), "auto")
    assert mixed.leaves()["family"].tolist() == ["poisson x lognormal"]


def test_an_angle_is_calibrated_across_the_cut():
    data, rng = predictors(1500, 11)
    fit = cadet("y ~ x", data.assign(y=rng.vonmises(3, 2, 1500)), "von_mises")
    assert stats.kstest(fit.residuals(), "norm").pvalue > 0.01


def test_pruning_and_explaining(spread):
    fit = cadet("y ~ .", spread)
    table = fit.cp_table()
    for row in table.head(5).itertuples():
        pruned = fit.prune(row.cp)
        assert len(pruned.leaves()) == len(fit.prune(leaves=row.leaves).leaves()) == row.leaves
        assert -pruned.loglik / 1000 == pytest.approx(row.training)
    assert len(fit.leaves()) == 2
    assert fit.aic == pytest.approx(2 * 5 - 2 * fit.loglik)
    texts = {
        str(fit.explain(row)) for row in (spread.iloc[3], spread[3:4], dict(spread.iloc[3]), 3)
    }
    assert len(texts) == 1
    assert f"leaf {fit.predict(type='node')[3]}" in texts.pop()


@pytest.mark.parametrize(
    "options",
    [
        {"min_leaf": 0},
        {"max_depth": -1},
        {"prune": "cvv"},
        {"prune": True},
        {"folds": 1},
        {"seed": -1},
    ],
    ids=str,
)
def test_a_bad_option_is_named(spread, options):
    with pytest.raises(InputError, match=next(iter(options))):
        cadet("y ~ .", spread, **options)


def test_threads_that_share_one_tree_change_nothing(monkeypatch):
    monkeypatch.setattr(parallel, "ROWS_FOR_A_THREAD", 100)
    monkeypatch.setattr("joblib.cpu_count", lambda: 4)
    assert [parallel.threads_for(n, 2000) for n in (None, 3, -1, -2, 99)] == [1, 3, 4, 3, 4]
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.random(2000), "g": rng.choice(["a", "b", "c", None], 2000)})
    data["y"] = rng.gamma(2, 1 + data.x + (data.g == "b")).round(1) + 0.1
    one, four = (cadet("y ~ .", data, "gamma", prune=None, min_leaf=5, n_jobs=n) for n in (1, -1))
    pd.testing.assert_frame_equal(four.leaves(), one.leaves(), check_exact=True)


@pytest.mark.parametrize("values", [[0, 0.2, 0.7, 1], [0, 0.5, 3.1, 9.7]])
def test_statistics_are_the_same_when_a_run_of_rows_gives_a_term_none(values, monkeypatch):
    y = np.repeat(values, 50)
    model = cadet("y ~ 1", {"y": y}, "auto", prune=None)._model
    whole = model.criterion.statistics(model.rows.observations)
    assert any(term.has_own_rows for term in model.criterion.terms)
    monkeypatch.setattr("condens.models.cadet.criterion.ROWS_AT_ONCE", 7)
    np.testing.assert_allclose(model.criterion.statistics(model.rows.observations), whole)
