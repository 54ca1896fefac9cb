"""Inputs that broke similar packages, each with its right outcome, for all three models."""

import copy
import os
import subprocess
import sys
from functools import cache, partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import condens
from condens import cadet, load
from condens.errors import CondensWarning, InputError

MODELS = {
    "cadet": cadet,
    "cadet_forest": partial(condens.cadet_forest, n_trees=20),
    "ocde": lambda *arguments, **options: condens.ocde(*arguments, **options),
}
HOSTILE = "<b>a_b & 50% $x$</b>"

every_model = pytest.mark.parametrize("model", MODELS)
tree_models = pytest.mark.parametrize("model", ["cadet", "cadet_forest"])


def table(n=200, seed=0):
    rng = np.random.default_rng(seed)
    x, g = rng.uniform(size=n), rng.choice(["a", "b", "c"], n)
    return pd.DataFrame({"x": x, "g": g, "y": rng.gamma(8, 1 + 3 * (x > 0.5) + 2 * (g == "b"))})


@pytest.fixture
def d():
    return table()


def fit(model, formula, data, **options):
    """Fit, and check on the way that the caller's table is left alone."""
    before = data.copy() if isinstance(data, pd.DataFrame) else None
    result = MODELS[model](formula, data, **options)
    assert before is None or before.equals(data)
    return result


@cache
def usual(model):
    return fit(model, "y ~ x + g", table())


def quantiles(fitted, data=None):
    values = fitted.predict(data, "quantile").to_numpy()
    assert np.isfinite(values).all()
    return values


@every_model
@pytest.mark.parametrize(
    ("family", "good", "bad", "remedy"),
    [
        ("gamma", lambda y: y, 0, "zero_gamma"),
        ("beta", lambda y: y / 100, 0, "zero_beta"),
        ("beta", lambda y: y / 100, 1, "zero_one_beta"),
        ("poisson", np.round, 2.5, '"gamma"'),
    ],
)
def test_a_response_outside_the_familys_support(d, model, family, good, bad, remedy):
    d["rain"] = good(d.y.clip(upper=99))
    d.loc[[37, 50, 90], "rain"] = bad
    option = "instrument" if model == "ocde" else "family"
    with pytest.raises(InputError) as error:
        fit(model, "rain ~ x", d, **{option: family})
    for part in ("rain", "3 of 200", "row 37", remedy):
        assert part in str(error.value)


@every_model
@pytest.mark.parametrize("scale", [1e9, 1e-9])
def test_the_unit_of_the_response(d, model, scale):
    scaled = fit(model, "y ~ x + g", d.assign(y=d.y * scale))
    np.testing.assert_allclose(quantiles(scaled) / scale, quantiles(usual(model)), rtol=1e-6)


def test_heavy_weights_find_nothing_in_noise(d):
    d["y"] = np.random.default_rng(5).normal(size=200)
    with pytest.warns(CondensWarning, match="weight_type="):
        assert len(cadet("y ~ .", d, weights=np.full(200, 100)).leaves()) == 1


@every_model
def test_a_constant_response(d, model):
    d.loc[d.x < 0.5, "y"] = 3.0
    assert np.isfinite(fit(model, "y ~ x", d).predict(d, "log_density", at="observed")).all()
    with pytest.raises(InputError, match='"y" is constant'):
        fit(model, "y ~ x", d.assign(y=3.0))


@every_model
@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ ."])
def test_no_usable_predictor_gives_the_marginal(d, model, formula):
    d = d.assign(x=1.0, g="a", empty=np.nan)
    fitted = fit(model, formula, d)
    assert np.ptp(quantiles(fitted), axis=0).max() < 1e-9
    assert fitted.predict(d[:1], "mean")[0] == pytest.approx(d.y.mean(), rel=0.05)


@every_model
def test_two_rows_give_their_marginal_and_one_is_refused(d, model):
    fitted = fit(model, "y ~ .", d[:2])
    assert fitted.nobs == 2 and "Log loss" in str(fitted.summary())
    assert np.ptp(quantiles(fitted, d[:2]), axis=0).max() < 1e-9
    low, high = sorted(d.y[:2])
    assert fitted.predict(d[:2], "median").between(low, high, inclusive="neither").all()
    with pytest.raises(InputError, match="its only row"):
        fit(model, "y ~ .", d[:1])


@every_model
@pytest.mark.parametrize(
    ("formula", "change", "message"),
    [
        ("y ~ .", lambda d: d[:0], "no rows"),
        ("y ~ .", lambda d: d.assign(y=d.y.mask(d.index == 4, np.inf)), '"y" is infinite.*row 4'),
        ("y ~ .", lambda d: d.assign(x=d.x.mask(d.index == 4, -np.inf)), '"x" is infinite'),
        ("cbind(y, y2) ~ x", lambda d: d.assign(y2=2 * d.y), '"y", "y2" are collinear'),
        ("y ~ .", lambda d: d.assign(x=[f"{i},5" for i in range(200)]), '(?s)"x".*"0,5".*decimal'),
        ("y ~ .", lambda d: d.assign(x=[f"{i} 000" for i in range(200)]), "thousands"),
        ("y ~ .", lambda d: d.assign(x=["n/a", *map(str, d.x[1:])]), '(?s)"x".*"n/a".*missing'),
        ("y ~ .", lambda d: d.assign(id=[f"P{i}" for i in range(200)]), '"id".*"P0".*an id'),
        ("y ~ .", lambda d: d.set_axis(["x", "x", "y"], axis=1), 'one column named "x"'),
        ("y ~ valeu", lambda d: d.rename(columns={"x": "value"}), 'Did you mean "value"'),
    ],
)
def test_tables_that_are_refused(d, model, formula, change, message):
    with pytest.raises(InputError, match=message):
        fit(model, formula, change(d))


@every_model
def test_one_mask_for_missing_responses_and_weights_of_0(d, model):
    d.loc[3, "y"] = d.loc[8, "x"] = np.nan
    weights = pd.Series(np.arange(200) % 5)
    whole = fit(model, "y ~ .", d, weights=weights)
    kept = d.y.notna() & (weights > 0)
    assert whole.nobs == 159 and 8 in whole.predict(type="mean").index
    assert "1 dropped for a missing response" in " ".join(str(whole.summary()).split())
    cut = fit(model, "y ~ .", d[kept], weights=weights[kept])
    np.testing.assert_array_equal(quantiles(whole, d), quantiles(cut, d))


def test_whole_weights_repeat_rows(d):
    weights = np.arange(200) % 3 + 1
    weighted = cadet("y ~ .", d, "gamma", weights=weights, prune=None)
    repeated = cadet("y ~ .", d.loc[d.index.repeat(weights)], "gamma", prune=None)
    np.testing.assert_allclose(quantiles(weighted, d), quantiles(repeated, d), rtol=1e-9)
    assert weighted.aic == pytest.approx(repeated.aic)


@every_model
@pytest.mark.parametrize(("weight", "message"), [(-1, "negative"), (np.nan, "missing")])
def test_bad_weights(d, model, weight, message):
    with pytest.raises(InputError, match=message):
        fit(model, "y ~ .", d, weights=[weight] + [1] * 199)


@tree_models
def test_later_edits_to_the_inputs_do_not_change_a_fit(d, model):
    values = d[["x", "y"]].to_numpy(copy=True)
    weights = np.arange(200.0) % 3 + 1
    options = {"weights": weights}
    if model == "cadet":
        options["folds"] = np.arange(200) % 4
    data = pd.DataFrame(values, columns=["x", "y"], copy=False)
    fitted = fit(model, "y ~ x", data, **options)
    untouched = fit(model, "y ~ x", data.copy(), **copy.deepcopy(options))
    for array in (values, *options.values()):
        array[:100] = 1
    assert str(fitted.summary()) == str(untouched.summary())
    np.testing.assert_array_equal(quantiles(fitted.update()), quantiles(untouched))


@every_model
def test_missing_values_and_unseen_levels_in_new_data(model):
    new = pd.DataFrame({"x": [np.nan, 0.2, 0.2, np.nan], "g": ["a", None, "z", None]})
    with pytest.warns(CondensWarning, match='"g" has "z"') as caught:
        values = quantiles(usual(model), new)
    assert len(caught) == 1 and len(values) == 4
    np.testing.assert_array_equal(values[1], values[2])


@every_model
def test_the_dtype_does_not_change_the_fit(d, model):
    k = (d.x * 9).round().mask(d.index % 17 == 0)
    flag = (d.y > 20).astype(object).mask(d.index % 13 == 0)
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(d.index % 50, unit="D")
    d = d.assign(g=d.g.astype(object), k=k, flag=flag, day=day)
    nullable = d.astype({"g": "string", "k": "Int64", "flag": "boolean"})
    others = [nullable, pl.from_pandas(nullable), d.assign(day=day.date)] + [
        d.astype({"g": dtype}) for dtype in ("str", "category", pd.ArrowDtype(pa.string()))
    ]
    fitted = fit(model, "y ~ .", d)
    expected = quantiles(fitted)
    for other in others:
        np.testing.assert_array_equal(quantiles(fitted, other), expected)
    for other in others[1:2] if model == "ocde" else others:
        np.testing.assert_array_equal(quantiles(fit(model, "y ~ .", other)), expected)


def test_date_thresholds_print_as_dates(d):
    d["day"] = pd.to_datetime(np.where(d.x > 0.5, "2021-03-03", "2021-03-01"))
    assert "2021-03-02" in str(cadet("y ~ day", d))


@every_model
def test_levels_alike_are_kept_apart(d, model):
    d["g"] = d.g.replace({"b": "A "})
    with pytest.warns(CondensWarning, match='"A " and "a"'):
        fitted = fit(model, "y ~ .", d)
    low, high = fitted.predict({"x": 0.2, "g": ["a", "A "]}, "median")
    assert high > 1.5 * low


@every_model
def test_awkward_names_work_and_print_unchanged(d, model):
    names = ["Sepal.Width", "a b", "größe", "class", 0]
    x = np.random.default_rng(1).uniform(size=(200, 5))
    data = pd.DataFrame(x, columns=names).assign(y=d.y)
    fitted = fit(model, "y ~ Sepal.Width + `a b` + I(größe^2) + log(class) + `0`", data)
    assert set(fitted.importance(data, repeats=1).index) == {
        *("Sepal.Width", "a b", "I(größe^2)", "log(class)", "0")
    }


@every_model
def test_a_misspelt_family_or_type(d, model):
    with pytest.raises(InputError, match='Did you mean "gamma"'):
        fit(model, "y ~ x", d, **{"instrument" if model == "ocde" else "family": "gama"})
    with pytest.raises(InputError, match='Did you mean "quantile"'):
        usual(model).predict(d, "quantiles")


@every_model
def test_new_data_are_matched_by_name_alone(d, model):
    np.testing.assert_array_equal(quantiles(usual(model), d[["g", "x"]]), quantiles(usual(model)))
    x = d.pop("x")  # noqa: F841
    with pytest.raises(InputError, match='column "x"'):
        usual(model).predict(d)


@every_model
def test_formula_traps(d, model):
    d["k"] = np.arange(200) % 7 - 3
    d.loc[5, "x"] = np.nan
    frame = fit(model, "scale(y) ~ . - x - k + I(k^2) + scale(x)", d)._model.rows
    assert [each.name for each in frame.design.predictors] == ["g", "I(k^2)", "scale(x)"]
    np.testing.assert_array_equal(frame.columns[1], d.k**2)
    assert np.isnan(frame.columns[2]).sum() == 1


@tree_models
def test_a_doubled_exposure_doubles_the_mean_everywhere(d, model):
    from scipy.stats import poisson

    rng = np.random.default_rng(3)
    d["e"] = rng.uniform(1, 3, 200)
    d["n"] = rng.poisson(d.e * (2 + 6 * (d.x > 0.5)))
    fitted = fit(model, "n ~ x + offset(log(e))", d, family="poisson")
    doubled, mean = d.assign(e=2 * d.e), 2 * fitted.predict(d, "mean")
    np.testing.assert_allclose(fitted.predict(doubled, "mean"), mean)
    assert fitted.simulate(doubled, 50).to_numpy().mean() == pytest.approx(mean.mean(), rel=0.02)
    assert fitted.score(doubled) == pytest.approx(-poisson.logpmf(d.n, mean).mean())
    pit = fitted.residuals(doubled, "pit")
    assert pit.between(poisson.cdf(d.n - 1, mean) - 1e-9, poisson.cdf(d.n, mean) + 1e-9).all()


@every_model
def test_a_model_without_offsets_refuses_one(d, model):
    with pytest.raises(InputError, match="offset"):
        fit(model, "y ~ g + offset(log(x))", d)


@every_model
def test_three_levels_for_three_rows(d, model):
    result = usual(model).predict(d[:3], "quantile", at=[0.1, 0.5, 0.9])
    assert result.shape == (3, 3) and result.columns.tolist() == [0.1, 0.5, 0.9]


@every_model
@pytest.mark.filterwarnings("error")
def test_a_point_outside_the_support(d, model):
    fitted = usual(model) if model == "ocde" else fit(model, "y ~ x", d, family="gamma")
    assert (fitted.predict(d, "density", at=[-1]) == 0).all(axis=None)
    assert (fitted.predict(d, "log_density", at=[-1]) == -np.inf).all(axis=None)


@every_model
def test_the_same_seed_with_two_workers(d, model):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    again = fit(model, "y ~ x + g", d, n_jobs=2)
    np.testing.assert_array_equal(quantiles(again), quantiles(usual(model)))
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


@every_model
def test_data_simulated_from_the_fits_own_seed_cost_no_accuracy(d, model):
    held_out = table(2000, seed=9)
    other = fit(model, "y ~ x + g", d, seed=7)
    assert usual(model).score(held_out) < other.score(held_out) + 0.05


def test_a_new_process_gives_the_same_fits_and_writes_and_prints_nothing(d, tmp_path):
    script = """
import sys, condens, pandas
data = pandas.read_pickle(sys.argv[1])
for model, expected in pandas.read_pickle(sys.argv[2]).items():
    options = {"n_trees": 20} if model == "cadet_forest" else {}
    fit = getattr(condens, model)("y ~ x + g", data, **options)
    assert (fit.predict(type="quantile").to_numpy() == expected).all(), model
"""
    d.to_pickle(data := tmp_path / "data.pkl")
    pd.to_pickle({m: quantiles(usual(m)) for m in MODELS}, expected := tmp_path / "expected.pkl")
    (folder := tmp_path / "read-only").mkdir(mode=0o555)
    done = subprocess.run(
        [sys.executable, "-c", script, data, expected],
        cwd=folder,
        env={**os.environ, "HOME": str(folder)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert not list(folder.iterdir())


@every_model
def test_saved_with_an_own_function_then_damaged(d, model, tmp_path):
    def kink(v):
        return abs(v - 0.3)

    fitted = getattr(condens, model)("y ~ kink(x)", d)
    fitted.save(path := tmp_path / "fit.condens")
    with pytest.raises(InputError, match='calls "kink"'):
        load(path)
    loaded = load(path, functions={"kink": kink})
    np.testing.assert_array_equal(quantiles(loaded, d), quantiles(fitted, d))
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="truncated"):
        load(path, functions={"kink": kink})


@every_model
def test_markup_in_names_stays_text(d, model):
    from matplotlib import pyplot

    d = d.rename(columns={"x": HOSTILE}).assign(g=d.g.replace({"b": "a|b"}))
    fitted = fit(model, f"y ~ `{HOSTILE}` + g", d)
    summary = fitted.summary()
    assert HOSTILE in " ".join(str(summary).split())
    assert "<b>a" not in summary.to_html() and "&lt;b&gt;a_b &amp; 50%" in summary.to_html()
    assert r"a\_b \& 50\% \$x\$" in summary.to_latex()
    assert "<b>a" not in summary.to_markdown() and "a|b" not in summary.to_markdown()
    axes = fitted.plot("quantiles", x=HOSTILE)
    axes.figure.canvas.draw()
    assert r"\$x\$" in axes.get_xlabel() or not axes.xaxis.label.get_parse_math()
    pyplot.close(axes.figure)
