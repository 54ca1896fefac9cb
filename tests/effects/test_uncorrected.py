"""The model's own effects against averages of predictions, and the arguments of `effects`."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols

from condens import cadet, cadet_forest, ocde
from condens.errors import CondensWarning, InputError


@pytest.fixture(scope="module")
def d():
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"x": rng.random(200), "z": rng.normal(size=200), "w": rng.random(200)})
    d["g"] = rng.choice(["b", "a", "c"], 200)
    d["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(200), "D")
    d["y"] = 2 * d.x + 2 * d.z + rng.normal(size=200)
    d["halves"] = (d.y / 2).round() / 2 + 0.25
    return d


@pytest.mark.parametrize("model", [cadet, cadet_forest, ocde])
def test_a_quantile_is_that_of_the_averaged_distribution(d, model):
    fit = model("y ~ x + z", d, weights="w")
    found = fit.effects("x", "quantile", at=[0.1, 0.9], values=[0.2, 0.7])
    assert found.columns.tolist() == ["x", "at", "estimate", "se", "lower", "upper"]
    assert found.se.isna().all()
    for x, level, quantile in found[["x", "at", "estimate"]].to_numpy():
        below = fit.predict(d.assign(x=x), "cdf", at=quantile).iloc[:, 0]
        assert np.average(below, weights=d.w) == pytest.approx(level)
    mean = np.average(fit.predict(d.assign(x=0.2), "mean"), weights=d.w)
    assert fit.effects("x", values=0.2).estimate[0] == pytest.approx(mean)


def test_a_discrete_quantile_lies_on_the_lattice(d):
    fit = ocde("halves ~ x + z", d, response="discrete")
    quantile = fit.effects("x", "quantile", at=0.3, values=0.5).estimate[0]
    before, at = fit.predict(d.assign(x=0.5), "cdf", at=[quantile - 0.5, quantile]).mean()
    assert quantile % 0.5 == 0.25 and before < 0.3 <= at


def test_a_continuous_contrast_has_the_bootstrap_s_interval(d):
    fit = cadet("y ~ x + z | 1", d, prune=None).bootstrap(100)
    found = fit.effects("x", values=[0, 1], contrast=True, conf=0.9).iloc[0]
    exact = ols("y ~ x + z", d).fit()
    assert found.estimate == pytest.approx(exact.params.x)
    assert found.se == pytest.approx(exact.bse.x, rel=0.2)
    assert [found.lower, found.upper] == pytest.approx(exact.conf_int(0.1).loc["x"], abs=0.12)


def test_values_keep_their_type_and_order(d):
    days = cadet("y ~ day + z", d).effects("day")
    assert days.day.isin(d.day).all() and days.day.is_monotonic_increasing
    assert cadet("y ~ g", d).effects("g").g.tolist() == ["a", "b", "c"]
    assert cadet("y ~ relevel(factor(g), 'c')", d).effects("g").g.tolist() == ["c", "a", "b"]
    assert cadet("y ~ g", d).effects("g", values=["c", "b"], contrast=True).g.tolist() == ["b"]
    named = cadet("y ~ se", d.assign(se=d.x)).effects("se", values=0.5)
    assert named.columns.tolist() == ["se_", "estimate", "se", "lower", "upper"]


def test_a_factor_s_effect_without_the_correction_says_so(d):
    fit = cadet("y ~ g + z | 1", d)
    with pytest.warns(CondensWarning, match="model's own.*lack the response"):
        found = fit.effects("g", newdata=d[["g", "z"]], values="a")
    assert found.estimate[0] == pytest.approx(fit.predict(d.assign(g="a"), "mean").mean())


def test_a_value_far_outside_the_data_draws_a_warning(d):
    with pytest.warns(CondensWarning, match='"x" is far outside its training range'):
        cadet("y ~ x | 1", d).effects("x", values=[0.5, 500])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": "X"}, 'Did you mean "x"'),
        ({"x": "g", "values": ["A"]}, 'no level of "g". Did you mean "a"'),
        ({"x": "g", "values": ["a", "a"]}, "twice"),
        ({"x": "g", "by": "g"}, "cannot also be by="),
        ({"x": "g", "contrast": "a"}, "first in values="),
        ({"x": "x", "values": 1, "contrast": True}, "needs two values"),
        ({"x": "x", "values": [np.nan]}, "missing"),
        ({"x": "x", "type": "hdr"}, "Choose from"),
        ({"x": "x", "type": "quantile", "at": 90}, "Write 95% as 0.95"),
        ({"x": "x", "conf": 95}, "conf=0.95"),
    ],
)
def test_bad_arguments_are_refused_with_a_remedy(d, arguments, message):
    with pytest.raises(InputError, match=message):
        cadet("y ~ x + g", d, prune=None).effects(**arguments)
