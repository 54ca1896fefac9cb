"""Bootstrap limits against textbook intervals, for each way in which rows can be sampled."""

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy import stats

from condens import cadet, cadet_forest, load, ocde
from condens.errors import CondensWarning, InputError

ONE_ROW = {"x": [0.5]}


def table(n=200, seed=0):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"x": rng.random(n), "id": np.arange(n) // 10, "t": np.arange(n)})
    d["y"] = 2 * d.x + rng.normal(size=n)
    d["clustered"] = d.y + rng.normal(0, 2, n // 10)[d.id]
    d["count"], d["w"] = rng.poisson(3, n), rng.lognormal(size=n)
    d["grade"] = pd.cut(d.y, [-9, 0.5, 1.5, 9], labels=["low", "fair", "high"])
    return d


def half_width(formula, data, family="gaussian", **rows):
    fit = cadet(formula, data, family, prune=None, **rows).bootstrap(300)
    limits = fit.predict(ONE_ROW, "mean", conf=0.95)
    return (limits["upper"][0] - limits["lower"][0]) / 2


def student(values):
    return stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)


def test_independent_rows_give_student_s_interval():
    d = table()
    assert half_width("y ~ 1", d) == pytest.approx(student(d.y), rel=0.15)


@pytest.mark.parametrize("rows", [{"groups": "id"}, {"time": "t"}])
def test_groups_and_blocks_of_time_are_resampled_whole(rows):
    d = table()
    expected = student(d.groupby("id").clustered.mean())
    assert expected > 2.5 * student(d.clustered)
    assert half_width("clustered ~ 1", d, **rows) == pytest.approx(expected, rel=0.15)


def test_a_table_of_counts_is_resampled_like_its_expanded_rows():
    d = table()
    counts = d.groupby("count").size().rename("n").reset_index()
    found = half_width("count ~ 1", counts, "poisson", weights="n")
    assert found == pytest.approx(student(d["count"]), rel=0.15)


def test_sampling_weights_give_the_sandwich_interval():
    d = table()
    terms = d.w * (d.y - np.average(d.y, weights=d.w)) / d.w.sum()
    expected = 2 * np.hypot.reduce(terms)
    assert half_width("y ~ 1", d, weights=1000 * d.w) == pytest.approx(expected, rel=0.2)


def test_a_row_s_copies_do_not_make_a_tree_of_noise():
    d = table(300)
    refits = cadet("count ~ x + y", d, "poisson").bootstrap(20)._bootstrap.refits
    assert np.mean([refit.subtree.n_leaves == 1 for refit in refits]) >= 0.9


@pytest.fixture(scope="module")
def line():
    return cadet("y ~ x | 1", table(), prune=None).bootstrap(40)


@pytest.mark.parametrize("type", ["density", "cdf", "quantile", "interval", "mean", "parameters"])
def test_limits_have_the_estimate_s_shape_and_surround_it(line, type):
    new = pd.DataFrame({"x": [0.1, 0.9]}, index=["a", "b"])
    limits, plain = line.predict(new, type, conf=0.9), line.predict(new, type)
    assert list(limits) == ["estimate", "lower", "upper"] and limits["estimate"].equals(plain)
    assert (limits["lower"] <= plain).all(axis=None) and (plain <= limits["upper"]).all(axis=None)
    assert (limits["lower"] < limits["upper"]).to_numpy().mean() > 0.9


def test_the_fit_itself_is_unchanged_and_a_new_one_has_no_refits(line):
    plain = cadet("y ~ x | 1", table(), prune=None)
    assert line.simulate().equals(plain.simulate())
    assert "40 refits to resampled rows" in repr(line)
    for fit in (plain, line.update(family="student_t"), line.prune(leaves=1)):
        with pytest.raises(InputError, match=r"fit\.bootstrap\(\)"):
            fit.predict(ONE_ROW, "mean", conf=0.95)


@pytest.mark.parametrize("data", [True, False])
def test_the_refits_are_saved(line, data, tmp_path):
    line.save(tmp_path / "fit", data=data)
    found = load(tmp_path / "fit").predict(ONE_ROW, conf=0.9)
    assert found["upper"].equals(line.predict(ONE_ROW, conf=0.9)["upper"])


@pytest.mark.parametrize(
    "fit",
    [lambda d: cadet_forest("y ~ x", d, n_trees=5), lambda d: ocde("y ~ x", d[:40])],
    ids=["forest", "ocde"],
)
def test_the_limits_depend_on_the_seed_and_not_on_the_workers(fit):
    fit = fit(table())

    def upper(**options):
        return fit.bootstrap(3, **options).predict(ONE_ROW, "quantile", conf=0.5)["upper"]

    with parallel_config("threading"):
        assert upper(n_jobs=2).equals(first := upper()) and not upper(seed=1).equals(first)


def test_an_ordered_factor_s_limits_are_levels():
    fit = cadet("grade ~ x | 1", table(), "ordinal").bootstrap(20)
    limits = fit.predict({"x": np.linspace(0, 1, 30)}, "median", conf=0.9)
    assert limits["lower"].dtype == limits["estimate"].dtype
    assert (limits["lower"] <= limits["upper"]).all() and (limits["lower"] < limits["upper"]).any()


def test_an_angle_s_limits_do_not_go_round_the_circle():
    angles = np.random.default_rng(0).vonmises(np.pi, 4, 100)
    fit = cadet("a ~ 1", {"a": angles}, "von_mises").bootstrap(40)
    limits = fit.predict(ONE_ROW, "mean", conf=0.95)
    assert 0.1 < limits["upper"][0] - limits["lower"][0] < 0.3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"type": "hdr", "conf": 0.9}, 'type="interval"'),
        ({"type": "mean", "conf": 95}, "conf=0.95"),
        ({"type": "mean", "conf": 0.9, "out_of_sample": True}, "have seen the training rows"),
    ],
)
def test_what_has_no_limits_is_refused(line, arguments, message):
    with pytest.raises(InputError, match=message):
        line.predict(**arguments)


def test_too_few_refits_or_groups_draw_a_warning(line):
    with pytest.warns(CondensWarning, match="at least 199 refits"):
        line.predict(ONE_ROW, "mean", conf=0.99)
    with pytest.warns(CondensWarning, match="only 5 independent groups"):
        cadet("y ~ 1", table(50), groups="id").bootstrap(2)
