import numpy as np
import pandas as pd
import pytest

from condens import cadet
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
