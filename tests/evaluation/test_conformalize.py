import pickle

import numpy as np
import pandas as pd
import pytest

from condens import cadet, load
from condens.distributions import regions
from condens.errors import CondensWarning, InputError
from tests.simulated import table


def test_coverage_with_a_wrong_family():
    covered = []
    for seed in range(1, 51):
        rows = table(400, seed)
        train, held, test = rows.iloc[:200], rows.iloc[200:300], rows.iloc[300:]
        fit = cadet("lognormal ~ x", train, "exponential", prune=None, max_depth=1)
        conformal, y = fit.conformalize(held), test["lognormal"]
        plain, interval = (each.predict(test, "interval") for each in (fit, conformal))
        region = np.array(conformal.predict(test, "hdr").tolist())[:, 0]
        ends = (plain.to_numpy(), interval.to_numpy(), region)
        covered.append([y.between(*each.T).mean() for each in ends])
    plain, *conformal = np.mean(covered, axis=0)
    assert plain > 0.94
    assert conformal == pytest.approx([0.9, 0.9], abs=0.02)


def test_too_few_rows_give_the_whole_line():
    fit = cadet("gamma ~ 1", table(100), "gamma").conformalize(table(5, seed=2))
    with pytest.warns(CondensWarning, match="at least 9 rows"):
        assert fit.predict({"x": 0}, "interval").iloc[0].tolist() == [-np.inf, np.inf]


def test_training_rows_are_refused():
    rows = table(300)
    with pytest.raises(InputError, match="100 of these 300 rows were used in fitting"):
        cadet("gamma ~ x", rows.iloc[:100]).conformalize(rows.reset_index(drop=True))
    with pytest.raises(InputError, match="used in fitting"):
        cadet("count ~ g", rows, "poisson").conformalize(rows)


def test_rows_that_repeat_by_nature_are_accepted():
    first, second = (table(300, seed).reset_index(drop=True) for seed in (1, 2))
    fit = cadet("count ~ g", first, "poisson").conformalize(second)
    interval = fit.predict(second, "interval")
    assert second["count"].between(interval["lower"], interval["upper"]).mean() >= 0.9


def test_each_column_of_a_vector_has_its_own_scores():
    train, held = table(300), table(99, seed=2)
    joint = cadet("normal + gamma ~ 1", train, "multivariate_gaussian").conformalize(held)
    alone = cadet("gamma ~ 1", train).conformalize(held)
    found = joint.predict(held, "interval", margin="gamma")
    pd.testing.assert_frame_equal(found, alone.predict(held, "interval"))


def test_fresh_counts_at_the_same_predictors_are_accepted():
    rows = table(300)
    fit = cadet("count ~ x", rows, "poisson")
    fresh = rows.assign(count=fit.simulate()["sim_1"])
    interval = fit.conformalize(fresh).predict(fresh, "interval")
    assert fresh["count"].between(interval["lower"], interval["upper"]).mean() >= 0.9


def sites(n, seed):
    """The spread differs ninefold between the values of g, which the model does not know."""
    rows = table(n, seed)
    return rows.assign(y=rows["z"] * rows["g"].map({"a": 1, "b": 3, "c": 9}))


BLIND = cadet("y ~ 1", sites(200, 1))
HELD, NEW = sites(300, 2), sites(60, 3)


def test_coverage_holds_in_each_group():
    held, new = sites(3000, 4), sites(3000, 5)

    def coverage(fit):
        interval = fit.predict(new, "interval")
        return new["y"].between(interval["lower"], interval["upper"]).groupby(new["g"]).mean()

    assert coverage(BLIND.conformalize(held))["c"] < 0.8
    assert coverage(BLIND.conformalize(held, by="g")).tolist() == pytest.approx([0.9] * 3, abs=0.04)


@pytest.mark.parametrize("rows", [{}, {"weights": "e"}, {"groups": "k"}])
def test_a_group_is_conformalized_as_if_alone(rows):
    held = HELD.assign(k=np.arange(300) // 4)
    within = BLIND.conformalize(held, by="g", **rows)
    alone, new = BLIND.conformalize(held[held["g"] == "b"], **rows), NEW["g"] == "b"
    for type in ("interval", "hdr"):
        assert within.predict(NEW, type)[new].equals(alone.predict(NEW[new], type))
    losses = within.score(NEW, "interval", per_row=True)
    assert losses[new].mean() == pytest.approx(alone.score(NEW[new], "interval"))


def test_new_missing_and_small_groups_get_the_whole_line():
    fit = BLIND.conformalize(HELD.assign(g=["rare"] * 5 + list(HELD["g"][5:])), by="g")
    causes = {"d": 'g is "d"', None: "g is missing", "rare": "g = rare.* 9 rows, and it had 5"}
    for value, cause in causes.items():
        with pytest.warns(CondensWarning, match=cause):
            found = fit.predict({"g": ["a", value]}, "interval")
        assert np.isinf(found).to_numpy().tolist() == [[False, False], [True, True]]


def test_missing_values_can_be_a_group_and_codes_can_change_type():
    coded = BLIND.conformalize(HELD.assign(g=HELD["g"].map({"a": 1, "b": 2})), by="g")
    expected = BLIND.conformalize(HELD, by="g").predict({"g": ["a", "b", "c"]}, "interval")
    for codes in ([1, 2, None], ["1", "2", ""]):
        pd.testing.assert_frame_equal(coded.predict({"g": codes}, "interval"), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": HELD["g"]}, "name of one column"),
        ({"by": "x"}, "pandas.cut"),
        ({"by": "y"}, "part of the response"),
        ({"by": "g", "groups": "g"}, "just one of the groups"),
    ],
)
def test_groups_that_cannot_be_covered_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        BLIND.conformalize(HELD, **options)


def test_the_groups_are_printed_saved_and_read_from_partitions(tmp_path):
    dd = pytest.importorskip("dask.dataframe")
    fit = BLIND.conformalize(HELD, by="g")
    fit.save(tmp_path / "fit", data=False)
    loaded = load(tmp_path / "fit")
    assert "conformalized within each value of g" in str(loaded)
    lazy = loaded.predict(dd.from_pandas(NEW, npartitions=3, sort=False), "interval")
    pd.testing.assert_frame_equal(lazy.compute(), fit.predict(NEW, "interval"))
    with pytest.raises(InputError, match='needs a column "g"'):
        loaded.predict(NEW[["x"]], "interval")


@pytest.mark.parametrize("by", [None, "g"])
def test_regions_are_scored_once_and_only_when_wanted(by, monkeypatch, tmp_path):
    tree, held, new = cadet("gamma ~ x", table(200), "gamma"), table(150, seed=2), table(9, seed=3)
    expected = tree.conformalize(held, by=by).predict(new, "hdr").tolist()
    calls, entry_level = [], regions.entry_level
    monkeypatch.setattr(regions, "entry_level", lambda *a: calls.append(a) or entry_level(*a))
    fit = tree.conformalize(held, by=by)
    fit.predict(new, "interval"), fit.score(new, "interval"), fit.summary()
    assert not calls
    held.loc[:, ["gamma", "x"]] = 1.0  # The fit has its own copy.
    fit.save(tmp_path / "fit", data=False)
    for each in (fit, load(tmp_path / "fit"), pickle.loads(pickle.dumps(fit))):
        assert each.predict(new, "hdr").tolist() == expected
    assert len(calls) == 1
