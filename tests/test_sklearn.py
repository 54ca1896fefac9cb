import inspect

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from condens import cadet
from condens.sklearn import CadetForestRegressor, CadetRegressor, OcdeRegressor

rng = np.random.default_rng(4)
X = pd.DataFrame({"y": rng.uniform(size=300), "g": rng.choice(["a", "b"], 300)})[::-1]
Y = rng.lognormal(2 * (X.y > 0.5) + (X.g == "b"), 0.6)

CHECKED = [
    CadetRegressor(min_leaf=5, folds=3),
    CadetForestRegressor(n_trees=5, min_leaf=5),
    OcdeRegressor(),
]
EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "A weighted row stays whole in one fold or bag, while its copies would be spread over many."
    ),
}


@pytest.mark.parametrize("estimator", CHECKED, ids=lambda each: type(each).__name__)
def test_check_estimator(estimator):
    results = check_estimator(
        estimator, expected_failed_checks=EXCEPTIONS, on_fail=None, on_skip=None
    )
    failed = {
        each["check_name"]: each["exception"] for each in results if each["status"] == "failed"
    }
    assert not failed, "\n".join(f"{name}: {error!r:.300}" for name, error in failed.items())


@pytest.mark.parametrize("wrapper", [CadetRegressor, CadetForestRegressor, OcdeRegressor])
def test_parameters_and_defaults_are_the_models(wrapper):
    own = inspect.signature(wrapper._function).parameters
    defaults = {name: each.default for name, each in own.items()}
    for name in ("formula", "data", "weights", "progress"):
        del defaults[name]
    if wrapper is not OcdeRegressor:
        defaults["regression"] = False
    assert wrapper().get_params() == {**defaults, "rule": "log"}


def test_regression_leaves_and_monotone_give_the_formulas_fit():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 2))
    y = x[:, 0] - 0.2 * x[:, 1] + rng.normal(size=200)
    options = {"shrink": False, "monotone": {"x1": 1}}
    data = {"x0": x[:, 0], "x1": x[:, 1], "y": y}
    estimator = CadetRegressor(regression=True, **options).fit(x, y)
    expected = cadet("y ~ . | .", data, **options).predict(data, "mean")
    np.testing.assert_array_equal(estimator.predict(x), expected)
    forest = CadetForestRegressor(n_trees=5, regression=True).fit(x, y)
    assert np.diff(forest.predict([[4.0, 0.0], [5.0, 0.0]])) > 0.5
    with pytest.raises(ValueError, match="regression must be True or False"):
        CadetRegressor(regression="x0").fit(x, y)


def test_a_data_frame_keeps_its_factors_and_gives_the_formulas_fit():
    weights = np.arange(300) % 3
    estimator = CadetRegressor("gamma").fit(X, pd.Series(Y), weights)
    data = X.assign(target=Y)
    fit = cadet("target ~ y + g", data, "gamma", weights=weights)
    np.testing.assert_array_equal(estimator.predict(X), fit.predict(X, "mean"))
    np.testing.assert_array_equal(estimator.predict(X, "interval"), fit.predict(X, "interval"))
    assert estimator.score(X, Y, weights) == -fit.score(data, weights=weights)
    assert estimator.set_params(rule="crps").score(X, Y) == -fit.score(data, "crps")


def test_a_grid_search_finds_the_true_family():
    search = GridSearchCV(CadetRegressor(), {"family": ["gaussian", "lognormal"]}, cv=3)
    assert search.fit(X, Y).best_params_ == {"family": "lognormal"}


@pytest.mark.parametrize("estimator", CHECKED, ids=lambda each: type(each).__name__)
def test_in_a_pipeline_a_signal_scores_above_noise(estimator):
    pipeline, x = make_pipeline(StandardScaler(), estimator), X[["y"]].to_numpy()
    signal = cross_val_score(pipeline, x, np.log(Y), cv=KFold(2), error_score="raise")
    noise = cross_val_score(pipeline, x[::-1], np.log(Y), cv=KFold(2), error_score="raise")
    assert signal.mean() > noise.mean() + 0.2
