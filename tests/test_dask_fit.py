"""Fits to a Dask DataFrame, against the same fits in memory. See test_dask for a cluster."""

import time

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

from condens import cadet, cadet_forest, compare, load, ocde
from condens.errors import CondensWarning, InputError
from condens.models.cadet.partitioned import blocks, census, constants, fitting, growth, passes
from condens.state import field_values

N, SAMPLE = 3000, 1000
RIGHT = "a + b + g + many + day"


def table(n, seed):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"a": rng.integers(200, size=n) / 7, "b": rng.integers(5, size=n)})
    d["g"], d["many"] = rng.choice(list("abc"), n), rng.choice(list("abcdefghijklmnop"), n)
    d["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(50, size=n), "D")
    d["x"], d["e"], d["w"] = rng.random(n), rng.uniform(0.5, 2, n), rng.integers(3, size=n)
    d["site"] = rng.integers(100, size=n)
    mean = 1 + 2 * (d.a > 12) + 2 * (d.g == "b") + d.b * (d.many < "f")
    d["y"], d["count"] = rng.gamma(3, mean), rng.poisson(mean * d.e)
    d["rain"] = d.y * (rng.random(n) < 0.6) * (d.b > 0)
    d["flat"] = np.where(d.a < 4, 5.5, d.y.round(1))
    d["size"], d["wins"] = np.where(d.y > 9, "big", "small"), rng.binomial(d.b, mean / 10)
    for name in "agy":
        d.loc[rng.random(n) < 0.05, name] = None
    d.loc[n - 3, ["g", "y"]] = "rare", 99.0
    return d


DATA, NEW = table(N, 0), table(N, 1).dropna()


def parted(data=DATA, n=3):
    return dd.from_pandas(data, npartitions=n, sort=False)


@pytest.fixture(autouse=True, scope="module")
def small_limits():
    """Make these rows need a sample, several blocks, several levels and several batches."""
    with pytest.MonkeyPatch.context() as patch, dask.config.set(scheduler="sync"):
        patch.setattr(census, "SAMPLE_ROWS", SAMPLE)
        patch.setattr(blocks, "CODES_IN_A_BLOCK", 8000)
        patch.setattr(growth, "GATHERED_ROWS", 900)
        patch.setattr(growth, "HISTOGRAM_BYTES", 500_000)
        patch.setattr(growth, "STATISTICS_BYTES", 40_000)
        yield


@pytest.fixture(scope="module")
def trees(small_limits):
    data = DATA.dropna(subset="y")
    return [cadet(f"y ~ {RIGHT}", each, "gamma", folds=4) for each in (parted(data), data)]


def assert_same_tree(first, second):
    first, second = first._model.grown, second._model.grown
    for name, values in field_values(first.tree).items():
        np.testing.assert_array_equal(values, getattr(second.tree, name), name)
    for name in ("cost", "competitor", "competitor_gain", "tied"):
        np.testing.assert_allclose(getattr(first, name), getattr(second, name), atol=1e-6)


@pytest.mark.parametrize(
    ("formula", "family", "options"),
    [
        (f"y ~ {RIGHT}", "gaussian", {"weights": "e"}),
        (f"y ~ {RIGHT}", "lognormal", {"weights": "w", "groups": "site", "subset": "b > 0"}),
        (f"count ~ {RIGHT} + offset(log(e))", "poisson", {}),
        (f"count ~ {RIGHT}", "negative_binomial", {}),
        (f"rain ~ {RIGHT}", "auto", {"max_depth": 3}),
        (f"flat ~ {RIGHT}", "gaussian", {"min_leaf": 2}),
        (f"size ~ {RIGHT}", "categorical", {}),
        ("cbind(wins, b - wins) ~ a + g", "binomial", {}),
        ("cbind(y, e) ~ a + factor(b)", "multivariate_gaussian", {}),
        ("log(y) ~ I(a^2) + g", "uniform", {"max_depth": 4}),
        ("y ~ 1", "gamma", {}),
    ],
)
def test_the_unpruned_tree_is_that_of_pandas(formula, family, options):
    fits = [cadet(formula, each, family, prune=None, **options) for each in (parted(), DATA)]
    assert_same_tree(*fits)
    assert fits[0].nobs == fits[1].nobs
    assert fits[0]._model.grown.tied.any() == formula.startswith("flat")


def test_however_the_rows_are_partitioned(monkeypatch):
    """Sorted, so that each partition has its own levels; with some empty; by the sample alone."""
    monkeypatch.setattr(constants, "MOST_ROWS", 0)
    ordered = DATA.sort_values(["g", "a"])
    parts = [ordered[:0], ordered[:1], ordered[1:2000], ordered[:0], ordered[2000:]]
    parts = [dask.delayed(part.astype({"g": "category"})) for part in parts]
    data = dd.from_delayed(parts, meta=DATA.astype({"g": "category"})[:0], verify_meta=False)
    with dask.config.set(scheduler="threads"):
        fit = cadet(f"y ~ {RIGHT}", data, "gamma", prune=None)
    assert_same_tree(fit, cadet(f"y ~ {RIGHT}", DATA, "gamma", prune=None))


def test_thresholds_route_the_rows_as_their_bins_did():
    fit = cadet("y ~ x + e", parted(), "gamma", prune=None, max_depth=4)
    routed = fit.predict(DATA.dropna(subset="y"), "node").value_counts()
    assert routed.to_dict() == fit.leaves()["n"].to_dict()


def test_the_curve_is_that_of_all_the_rows(trees):
    """So few rows are each a lot, and so have the folds that they have in memory."""
    ours, theirs = (each.cp_table() for each in trees)
    np.testing.assert_allclose(ours["cv"], theirs["cv"])
    np.testing.assert_allclose(ours["se"], theirs["se"], rtol=0.15)
    assert ours["chosen"].equals(theirs["chosen"])


def test_the_sample_is_predicted_out_of_sample(trees):
    ours, theirs = (each.score(per_row=True) for each in trees)
    assert len(ours) == SAMPLE
    np.testing.assert_allclose(ours, theirs[ours.index])


def test_leaves_are_of_all_the_rows(trees):
    ours, theirs = (each.prune(leaves=3).leaves() for each in trees)
    errors = [name for name in theirs if name.endswith("_se")]
    pd.testing.assert_frame_equal(ours.drop(columns=errors), theirs.drop(columns=errors))
    np.testing.assert_allclose(ours[errors], theirs[errors], rtol=0.25)
    assert trees[0].bic == pytest.approx(trees[1].bic)


def test_reports_name_the_sample_and_survive_saving(trees, tmp_path):
    fit = trees[0]
    fit.save(tmp_path / "tree")
    loaded = load(tmp_path / "tree")
    for report in (lambda each: each, lambda each: each.summary(), lambda each: each.calibration()):
        assert f"random {SAMPLE:,} of {fit.nobs:,} rows" in " ".join(str(report(fit)).split())
        assert str(report(loaded)) == str(report(fit))
    fit.save(tmp_path / "tree", data=False)
    assert load(tmp_path / "tree").score(NEW[:-3]) == fit.score(NEW[:-3])


def test_rows_that_are_left_out_are_counted():
    options = {"weights": "w", "subset": "b > 0", "groups": "site", "max_depth": 1, "folds": 2}
    for data in (parted(), DATA):
        text = " ".join(str(cadet("y ~ a", data, **options).summary()).split())
        assert f"{((DATA.w == 0) & (DATA.b > 0)).sum()} dropped for a weight of 0" in text
        assert f"{(DATA.b == 0).sum()} dropped by subset" in text
        assert f"sum to {DATA.w[(DATA.b > 0) & DATA.y.notna()].sum():,}" in text
        assert "100, by site" in text


@pytest.mark.parametrize("lots", [census.MOST_LOTS, 61])
def test_a_group_is_held_out_whole_across_partitions(monkeypatch, lots):
    for module in (census, blocks, fitting):
        monkeypatch.setattr(module, "MOST_LOTS", lots)
    rng = np.random.default_rng(0)
    data = DATA.assign(y=rng.normal(size=100)[DATA.site] + 0.1 * DATA.x, site=DATA.site.astype(str))
    fit = cadet("y ~ as.numeric(site)", parted(data), groups="site", folds=4)
    model = fit._model
    assert pd.Series(model.sample_folds).groupby(model.rows.sampling.groups).nunique().max() == 1
    assert len(fit.leaves()) <= 3  # folds of rows would keep a leaf for nearly every site
    assert ("about" in str(fit)) == (lots < 100)


def test_a_forest_of_all_predictors_is_that_of_pandas():
    data, options = DATA.dropna(subset="y"), {"n_trees": 5, "mtry": 5, "min_leaf": 30}
    ours, theirs = (
        cadet_forest(f"y ~ {RIGHT}", d, "gamma", **options) for d in (parted(data), data)
    )
    np.testing.assert_allclose(ours.predict(NEW, "mean"), theirs.predict(NEW, "mean"))
    scores = ours.score(per_row=True)
    np.testing.assert_allclose(scores, theirs.score(per_row=True)[scores.index])


def test_a_forest_that_draws_predictors_does_as_well(tmp_path):
    options = {"n_trees": 20, "mtry": 2}
    ours, theirs = (cadet_forest(f"y ~ {RIGHT}", d, "gamma", **options) for d in (parted(), DATA))
    assert ours.score(NEW[:-3]) == pytest.approx(theirs.score(NEW[:-3]), abs=0.02)
    assert len({tree.feature[0] for tree in ours._model.ensemble.trees}) > 2
    ours.save(tmp_path / "forest")
    assert str(load(tmp_path / "forest").summary()) == str(ours.summary())


def test_one_row_that_no_sample_has_decides_the_support():
    data = DATA.assign(count=DATA["count"].mask(DATA.index == 1234, 0.5))
    with pytest.raises(InputError, match="row 1234"):
        cadet("count ~ a", parted(data), "poisson")
    fit = cadet("count ~ 1", parted(data), "auto", prune=None)
    assert not fit._model.measure.discrete


def test_what_only_a_term_of_two_columns_shows_is_refused():
    x = stats.norm.rvs(size=N, random_state=0)
    data = pd.DataFrame({"u": x, "v": x + 1 + DATA.x, "y": DATA.e})
    data.loc[1500, "v"] = data.u[1500] - 0.01
    with pytest.raises(InputError, match="too rare"):
        cadet("y ~ I(v > u)", parted(data))
    with pytest.raises(InputError, match=r"(?s)needs I\(v - u\) > 0.*partition 1"):
        cadet("I(v - u) ~ y", parted(data), "gamma")


def test_a_tree_too_large_for_the_client_is_capped_or_refused(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_LEAVES", 60)
    with pytest.warns(CondensWarning, match="grown with max_depth=4"):
        assert len(cadet("y ~ x", parted(), prune=None).leaves()) <= 16
    with pytest.raises(InputError, match="max_depth of at most 4"):
        cadet("y ~ x", parted(), prune=None, max_depth=5)
    with pytest.raises(InputError, match="Give min_leaf="):
        cadet_forest("y ~ x", parted(), n_trees=5, min_leaf=5)


def test_copies_and_tables_of_counts_draw_a_warning():
    with pytest.warns(CondensWarning, match="exact copies"):
        cadet("y ~ x", parted(pd.concat([DATA[:300]] * 2)), max_depth=1, prune=None)
    counts = DATA.groupby(["b", "count"]).size().reset_index(name="n")
    with pytest.warns(CondensWarning, match="table of counts"):
        cadet("count ~ b", parted(counts), "poisson", weights="n", max_depth=1, folds=2)


@pytest.mark.parametrize(
    ("model", "formula", "options", "cause"),
    [
        (ocde, "y ~ a", {}, "Only cadet"),
        (cadet, "Surv(y, b > 1) ~ a", {}, "Surv"),
        (cadet, "y ~ a | g", {}, r'"\|"'),
        (cadet, "y ~ a", {"family": "student_t"}, "student_t"),
        (cadet, "y ~ a", {"monotone": {"a": 1}}, "monotone"),
        (cadet, "y ~ a", {"time": "day"}, "time="),
        (cadet, "y ~ a", {"folds": "site"}, "folds of your own"),
        (cadet, "y ~ a", {"weights": DATA.e}, "vector as weights"),
        (cadet, "y ~ a", {"subset": "a > mean(a)"}, "depends on other rows"),
        (cadet_forest, "y ~ a", {"folds": 3}, "folds= for a forest"),
    ],
)
def test_what_is_not_covered_is_refused_before_any_row_is_read(model, formula, options, cause):
    unreadable = parted().map_partitions(lambda part: 1 / 0, meta=DATA[:0])
    with pytest.raises(InputError, match=rf"(?s){cause}.*data\.compute\(\)"):
        model(formula, unreadable, **options)


def test_nothing_is_fitted_again_to_the_sample_alone(trees):
    fit = trees[0]
    for call in (lambda: fit.update(min_leaf=5), lambda: fit.bootstrap(2), lambda: compare(fit)):
        with pytest.raises(InputError, match="cannot be fitted again"):
            call()
    with pytest.raises(InputError, match='again with prune="cv"'):
        cadet("y ~ a", parted(), max_depth=1, prune="bic").prune("cv")
    with pytest.raises(InputError, match="leave out newdata"):
        fit.score(parted())


def test_advice_names_only_calls_that_work():
    rng = np.random.default_rng(0)
    data = DATA.assign(y=rng.lognormal(DATA.x), t=rng.normal(size=N))
    skewed = cadet("y ~ x", parted(data), "gamma", max_depth=1, prune=None)
    assert 'a new fit with family="lognormal"' in " ".join(skewed.summary().notes)
    overgrown = cadet("t ~ x + e", parted(data), min_leaf=5, prune=None)
    assert 'prune="cv" in a new fit' in " ".join(overgrown.summary().notes)
    # In memory the advice is sinh_arcsinh, which has no sufficient statistics.
    left_skewed = cadet("I(-y) ~ 1", parted(data))
    notes = " ".join(left_skewed.summary().notes)
    assert "Try another family" in notes and "sinh_arcsinh" not in notes


@pytest.mark.parametrize(("model", "options"), [(cadet, {}), (cadet_forest, {"n_trees": 10})])
def test_undeclared_groups_are_noticed(model, options):
    rng = np.random.default_rng(0)
    subjects = pd.DataFrame(rng.normal(size=(40, 3)), columns=["u", "v", "y"]).reset_index()
    rows = subjects.sample(800, replace=True, random_state=0, ignore_index=True)
    fit = model("y ~ u + v", parted(rows.assign(y=rng.normal(rows.y, 0.1))), **options)
    (note,) = [note for note in fit.summary().notes if "held out together" in note]
    assert "groups=" in note and "update" not in note


def test_progress_is_shown_during_a_pass(monkeypatch, capsys):
    monkeypatch.setattr(passes, "SECONDS_A_TICK", 0.01)
    shown = []

    def waits_for_the_bar():
        for _ in range(3000):
            shown.append(capsys.readouterr().err)
            if "".join(shown).count("counting") >= 3:
                return DATA
            time.sleep(0.01)
        raise AssertionError("the bar stood still")

    data = dd.from_delayed([dask.delayed(waits_for_the_bar)()], meta=DATA[:0], verify_meta=False)
    cadet("y ~ a", data, max_depth=1, prune=None, progress=True)
    assert "depth 1" in capsys.readouterr().err


def test_verbs_do_not_pass_the_sample_off_as_all_the_rows(trees):
    tree, _ = trees
    for verb in (tree.predict, tree.simulate):
        with pytest.raises(InputError, match="holds only a random 1,000 of"):
            verb()
    ax = tree.plot("quantiles", x="a", ax=Figure().subplots())
    assert "a random 1,000 of" in ax.get_title("right")


@pytest.mark.parametrize("left", ["count", "pmin(wins, 1)"])
def test_a_tree_plots_though_the_sample_misses_a_leaf(left, monkeypatch):
    monkeypatch.setattr(census, "SAMPLE_ROWS", 10)
    formula = f"{left} ~ a + b + offset(log(e))"
    tree = cadet(formula, parted(), "poisson", max_depth=5, prune=None)
    assert len(tree.leaves()) > 10
    assert tree.plot(ax=Figure().subplots()).has_data()
