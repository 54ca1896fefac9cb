"""Trees and forests with a regression in each leaf."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from condens import cadet, cadet_forest, load
from condens.errors import InputError
from condens.families.location import has_location, location_of
from condens.families.registry import REGISTRY
from condens.fit import unwrapped
from tests.cadet.regression_tables import CASES, table

pytestmark = pytest.mark.filterwarnings("ignore:.*outside the range")
DATA, NEW = table(400), table(1000, seed=1)


def slopes(fit, term):
    return fit.coefficients().query("term == @term").estimate.to_numpy()


def test_every_family_with_a_location_is_tried():
    families = [each() for name, each in REGISTRY.items() if name not in ("product", "categorical")]
    tried = {family for _, family in CASES} - {"categorical"}
    assert {each.name for each in families if has_location(each)} == tried


@pytest.mark.parametrize(("left", "family"), CASES)
def test_every_family_finds_a_change_of_slope(left, family):
    fit = cadet(f"{left} ~ x | w | z + x", DATA, family, max_depth=1, prune=None)
    name, _, cut = fit.leaves().rule.iloc[0].split()
    assert (name, float(cut)) == ("z", pytest.approx(0.5, abs=0.06))
    sign = -1 if family == "piecewise_exponential" else 1
    assert np.sign(slopes(fit, "x")).tolist() == [-sign, sign]
    assert fit.score(NEW) < fit.prune(leaves=1).score(NEW) - 0.05
    # The likelihood that was maximised is that of the distributions that are predicted.
    assert fit.loglik == pytest.approx(-len(DATA) * fit.score(DATA), rel=1e-8)

    leaves = fit._model.subtree.leaves
    location, parameters = location_of(leaves.families[0]), leaves.parameters[1]
    np.testing.assert_allclose(
        location.table(location.coordinates(parameters)[None])[0], parameters
    )


@pytest.mark.parametrize(
    ("left", "expected"),
    [
        ("real", {"gaussian", "student_t"}),
        ("amount", {"gamma"}),
        ("count", {"negative_binomial"}),
        ("claim", {"zero_gamma"}),
        ("share", {"beta"}),
        ("grade", {"ordinal"}),
        ("Surv(time, event)", {"gamma", "weibull"}),
    ],
)
def test_auto_finds_the_family(left, expected):
    fit = cadet(f"{left} ~ x + w | z", NEW, "auto", prune="bic")
    assert fit._model.criterion.families[0].name in expected


@pytest.mark.parametrize("right", ["x", "x | 1"])
def test_auto_reads_intervals_with_no_exact_row_as_amounts(right):
    d = NEW.assign(low=np.floor(3 * NEW.amount), high=np.floor(3 * NEW.amount) + 1)
    fit = cadet(f'Surv(low, high, type="interval2") ~ {right}', d, "auto", max_depth=0)
    assert np.mean(fit.predict(d, "mean")) == pytest.approx(3 * d.amount.mean(), rel=0.1)


@pytest.mark.parametrize("combine", ["pooled", "mixture"])
def test_a_forest_nears_the_true_density(combine):
    rng = np.random.default_rng(0)
    d = pd.DataFrame(rng.random((3000, 3)), columns=list("xzw"))
    mean = 8 * d.x * d.z + 4 * d.w
    d["y"] = rng.normal(mean, 0.3)
    truth = -stats.norm(mean, 0.3).logpdf(d.y)[1000:].mean()
    forest = cadet_forest("y ~ . | .", d[:1000], n_trees=30, min_leaf=20, combine=combine)
    assert forest.score(d[1000:]) < truth + 0.06


@pytest.mark.parametrize("combine", [None, "pooled", "mixture"])
def test_rare_events_keep_their_total(combine):
    rng = np.random.default_rng(0)
    d = table(5000).assign(years=rng.uniform(0.1, 1, 5000))
    d["claims"] = rng.poisson(0.05 * d.years * np.exp(0.4 * d.x + (d.z > 0.7)))
    formula = "claims ~ x + w + offset(log(years)) | z + g"
    if combine:
        fit = cadet_forest(formula, d, "poisson", n_trees=20, min_leaf=100, combine=combine)
    else:
        fit = cadet(formula, d, "poisson", prune=None, min_leaf=100)
    assert np.sum(fit.predict(d, "mean")) == pytest.approx(d.claims.sum(), rel=0.07)


def test_units_and_origins_do_not_matter():
    moved = DATA.assign(x=1e-7 * DATA.x + 1e-3, w=1e9 * DATA.w, real=1e6 * DATA.real + 1e10)
    own, other = (cadet("real ~ x + w | z + g", d).predict(d, "mean") for d in (DATA, moved))
    np.testing.assert_allclose((other - 1e10) / 1e6, own, atol=1e-4)


@pytest.mark.parametrize(("left", "family"), [("amount", "gamma"), ("count", "poisson")])
def test_frequency_weights_equal_expanded_rows(left, family):
    d = DATA.assign(times=np.random.default_rng(0).integers(1, 4, len(DATA)))
    options = {"family": family, "prune": None, "max_depth": 1}
    weighted = cadet(f"{left} ~ x | w | z", d, weights="times", weight_type="frequency", **options)
    expanded = cadet(f"{left} ~ x | w | z", d.loc[d.index.repeat(d.times)], **options)
    np.testing.assert_allclose(weighted.predict(d, "mean"), expanded.predict(d, "mean"), rtol=1e-4)


def test_a_tight_fit_keeps_its_spread_below_the_gaps_between_responses():
    x = np.arange(30.0)
    y = 10 * x + np.random.default_rng(0).normal(0, 0.01, 30)
    fit = cadet("y ~ x | 1", {"x": x, "y": y}, shrink=False)
    assert fit.leaves().sd.iloc[0] == pytest.approx(np.std(y - np.polyval(np.polyfit(x, y, 1), x)))


def test_a_line_with_no_noise_is_recovered():
    fit = cadet("y ~ x | z", DATA.assign(y=2 * DATA.x + 1))
    np.testing.assert_allclose(fit.predict(NEW, "median"), 2 * NEW.x + 1, atol=1e-6)


def test_more_columns_than_rows_get_a_ridge_with_an_honest_spread():
    rng = np.random.default_rng(0)
    d = pd.DataFrame(rng.normal(size=(1040, 60))).add_prefix("x")
    d["y"] = 3 * d.x0 - 2 * d.x1 + rng.normal(size=1040)
    fit = cadet("y ~ . | 1", d[:40])
    assert fit.score(d[40:]) < cadet("y ~ 1", d[:40]).score(d[40:]) - 0.2
    assert 0.8 < np.mean(np.abs(fit.residuals(d[40:])) < 1.96) < 0.995
    with pytest.raises(InputError, match=r"61 coefficients, too many for 40 rows.*\n.*shrink=True"):
        cadet("y ~ . | 1", d[:40], shrink=False)


@pytest.mark.parametrize("family", ["bernoulli", "poisson"])
def test_separation_gets_a_ridge_or_an_error(family):
    d = DATA.assign(yes=DATA.yes * (DATA.g != "b"))
    mean = cadet("yes ~ g + w | 1", d, family).predict(d[d.g == "b"], "mean")
    assert 1e-4 < np.min(mean) < np.max(mean) < 0.1
    with pytest.raises(InputError, match="separation"):
        cadet("yes ~ g + w | 1", d, family, shrink=False)


@pytest.mark.parametrize("shrink", [True, False])
def test_a_column_that_is_all_but_constant_in_a_leaf_gives_nothing_wild(shrink):
    d = DATA.assign(v=np.where(DATA.z < 0.5, 1e-5 * DATA.w, DATA.w))
    fit = cadet("real ~ x + v | z", d, shrink=shrink, max_depth=1, prune=None)
    assert np.abs(fit.predict({"x": [0], "v": [1.5], "z": [0.1]}, "mean")[0]) < 2 * np.ptp(d.real)


def test_a_leaf_of_tied_responses_does_not_rule_out_others():
    d = DATA.assign(real=DATA.real.mask(DATA.z < 0.2, 1.0))
    assert cadet("real ~ x | z", d, prune=None).score(NEW) < 3


def test_the_slopes_stay_mles_where_only_a_hurdle_has_none():
    d = DATA.assign(claim=DATA.claim.where(DATA.z > 0.5, DATA.amount))
    fit = cadet("claim ~ x | z", d, "zero_lognormal", shrink=False, max_depth=1, prune=None)
    left = d[(fit.predict(d, "node") == 2) & (d.claim > 0)]
    assert slopes(fit, "x")[0] == pytest.approx(np.polyfit(left.x, np.log(left.claim), 1)[0])


def test_a_forest_repeats_on_any_workers_and_after_saving(tmp_path):
    options = {"n_trees": 6, "min_leaf": 30}
    one, two = (cadet_forest("real ~ x | w | z", DATA, n_jobs=k, **options) for k in (1, 2))
    two.save(tmp_path / "fit", data=False)
    np.testing.assert_array_equal(
        load(tmp_path / "fit").predict(NEW, "mean"), one.predict(NEW, "mean")
    )


@pytest.mark.parametrize(
    ("left", "family", "message"),
    [
        ("real", "uniform", "no location"),
        ("real", "von_mises", "no location"),
        ("g", "auto", "ordered"),
        ("cbind(real, amount)", "gaussian", "each column"),
        ("cbind(real, amount)", "auto", "each column"),
    ],
)
def test_a_family_with_no_location_is_refused(left, family, message):
    d = DATA.assign(real=DATA.real.clip(-3, 3))
    with pytest.raises(InputError, match=message):
        cadet(f"{left} ~ x | z", d, family)
    with pytest.raises(InputError, match=message):
        cadet(f"{left} ~ x", d, family, monotone={"x": 1})


def test_an_offset_too_large_for_an_exposure_names_the_remedy():
    with pytest.raises(InputError, match=r"I\(y - baseline\)"):
        cadet("real ~ x + offset(before) | z", DATA.assign(before=5000 + DATA.w))


def test_far_more_columns_than_rows_do_not_collapse_the_spread():
    rng = np.random.default_rng(0)
    d = pd.DataFrame(rng.normal(size=(50, 300))).add_prefix("x")
    assert 0.6 < cadet("y ~ . | 1", d.assign(y=d.x0 + rng.normal(size=50))).leaves().sd.iloc[0] < 2


@pytest.mark.parametrize("seed", range(3))
def test_a_skewed_regressor_does_not_explode_in_a_leaf_that_lacks_its_large_values(seed):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"x": rng.lognormal(0, 1.5, 300), "z": rng.random(300)})
    d["k"] = rng.poisson(2 + 2 * np.log1p(d.x))
    grid = pd.DataFrame({"x": d.x.max(), "z": np.linspace(0, 1, 50)})
    forest = cadet_forest("k ~ x | z", d, "poisson", n_trees=20, min_leaf=15)
    for fit in (forest, cadet("k ~ x | z", d, "poisson", shrink=False, prune=None)):
        assert np.max(fit.predict(grid, "mean")) < 8 * d.k.max()


def test_each_leaf_s_trend_goes_on_beyond_all_the_rows():
    fit = cadet("amount ~ x | z", DATA, "gamma", max_depth=1, prune=None)
    mean = np.asarray(fit.predict({"x": [0, 5.5], "z": [0.9, 0.9]}, "mean"))
    assert np.log(mean[1] / mean[0]) == pytest.approx(5.5 * slopes(fit, "x")[1])


@pytest.mark.parametrize("shrink", [True, False])
def test_an_outlying_regressor_in_one_leaf_does_not_flatten_the_other(shrink):
    d = DATA.assign(y=DATA.real + 3 * (DATA.z > 0.5), x=DATA.x.mask(DATA.z == DATA.z.min(), 99999))
    fit = cadet("y ~ x | z", d, shrink=shrink, max_depth=1, prune=None)
    assert slopes(fit, "x")[1] == pytest.approx(0.7, abs=0.1)


def test_auto_adds_a_baseline_to_the_mean():
    d = DATA.assign(before=100 + 10 * DATA.w, y=100 + 10 * DATA.w + DATA.real)
    fit = cadet("y ~ x + offset(before) | z", d, "auto", prune="bic")
    assert np.std(d.y - fit.predict(d, "mean")) < 0.8


@pytest.mark.parametrize("combine", ["pooled", "mixture"])
def test_a_forest_of_claims_keeps_its_total(combine):
    forest = cadet_forest("claim ~ x | z + g + w", NEW, "zero_gamma", n_trees=20, combine=combine)
    assert np.sum(forest.predict(NEW, "mean")) == pytest.approx(NEW.claim.sum(), rel=0.05)


def test_a_fold_s_common_coefficients_owe_nothing_to_its_held_out_rows():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(120, 20))).add_prefix("g")
    common, folds = " + ".join(data.columns), np.arange(120) % 4
    data["z"] = np.arange(120) >= 60
    y = 4 * data.z + rng.normal(size=120)

    def without_first_fold(y):
        tree = cadet(f"y ~ 1 | {common} | z", data.assign(y=y), folds=folds, max_depth=1)
        return unwrapped(tree).fold_trees.paths[0].leaves.values[1, 1:21]

    moved = without_first_fold(y + (folds == 0) * data.g0) - without_first_fold(y)
    assert np.abs(moved).max() < 0.02  # that of g0 from all rows moves by about 0.2
