"""Far quantiles, trends beyond the training range, and centile curves."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier

from condens import ocde
from condens.errors import InputError


def turns(curves):
    return np.count_nonzero(np.diff(np.sign(np.diff(curves, axis=0)), axis=0), axis=0)


@pytest.mark.parametrize(
    "law",
    [stats.lognorm(1), stats.t(3), stats.pareto(1.5), stats.norm()],
    ids=lambda d: d.dist.name,
)
def test_the_share_above_a_far_quantile(law):
    shares = []
    for seed in range(10):
        fit = ocde("y ~ 1", {"y": law.rvs(2000, np.random.default_rng(seed))})
        shares.append(law.sf(fit.predict({"y": [0]}, "quantile", at=[0.999]).iloc[0, 0]))
    assert 0.0006 < np.mean(shares) < 0.0016


def test_a_power_tail_goes_on_beyond_the_rows():
    law, ratios = stats.pareto(1.5), []
    for seed in range(15):
        fit = ocde("y ~ 1", {"y": law.rvs(2000, np.random.default_rng(seed))})
        ratios.append(fit.predict({"y": [0]}, "quantile", at=[0.9999]).iloc[0, 0] / law.ppf(0.9999))
    assert 0.7 < np.median(ratios) < 1.5


@pytest.mark.parametrize("predictors", [1, 5])
def test_a_trend_continues_with_growing_spread(predictors):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.random((200, predictors))).add_prefix("x")
    fit = ocde("y ~ .", rows.assign(y=5 * rows["x0"] + rng.normal(0, 0.3, 200)))
    new = pd.DataFrame(0.5, range(3), rows.columns).assign(x0=[0.95, 1.05, 1.2])
    np.testing.assert_allclose(fit.predict(new, "median"), 5 * new["x0"], atol=0.3)
    assert (np.diff(np.diff(fit.predict(new, "interval"))[:, 0]) > 0).all()


def test_a_growth_chart_is_smooth():
    rng = np.random.default_rng(0)
    age = 21 * rng.random(2000) ** 2

    def median(age):
        infancy = 4.5 * (1 - np.exp(-5 * age)) - 2.5 * (1 - np.exp(-age / 3))
        return 13 + infancy + 8 / (1 + np.exp((14 - age) / 3))

    y = median(age) * np.exp((0.08 + 0.002 * age) * rng.normal(size=len(age)))
    ages = np.linspace(0.01, 20.5, 1000)
    curves = ocde("y ~ age", {"age": age, "y": y}).predict(
        {"age": ages}, "quantile", at=[0.01, 0.5, 0.99]
    )
    assert turns(curves).max() <= 4
    np.testing.assert_allclose(curves[0.5], median(ages), rtol=0.03)


def test_s_makes_curves_smooth_where_the_truth_has_a_step_in_another_predictor():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.random((390, 4)), columns=list("abcd"))
    rows["y"] = np.sin(3 * rows["a"]) + 2 * (rows["b"] > 0.5) + rng.normal(0, 0.2, 390)
    new = pd.DataFrame({"a": np.linspace(0, 1, 500), "b": 0.8, "c": 0.5, "d": 0.5})
    assert turns(ocde("y ~ .", rows).predict(new, "quantile")).max() > 10
    assert turns(ocde("y ~ s(a) + b + c + d", rows).predict(new, "quantile")).max() <= 3


@pytest.mark.parametrize("options", [{"method": "published"}, {"classifier": DummyClassifier()}])
def test_s_is_refused_where_it_cannot_be_kept(options, few):
    with pytest.raises(InputError, match="asks for smooth curves"):
        ocde("normal ~ s(x)", few, **options)
