import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from condens import cadet
from condens.errors import InputError
from condens.prediction import predictions
from tests.simulated import table

TRAIN, NEW = table(600), table(3, seed=2)


@pytest.fixture(scope="module")
def fit():
    return cadet("normal ~ x", TRAIN)


def test_every_type_matches_scipy(fit):
    parameters = fit.predict(NEW, "parameters")
    exact = stats.norm(parameters["mean"], parameters["sd"])
    at = np.array([[0.1], [0.5], [0.9]])
    methods = {
        "density": exact.pdf,
        "log_density": exact.logpdf,
        "cdf": exact.cdf,
        "quantile": exact.ppf,
    }
    for kind, method in methods.items():
        found = fit.predict(NEW, kind, at=at.ravel())
        assert found.columns.tolist() == [0.1, 0.5, 0.9]
        assert found.to_numpy() == pytest.approx(method(at).T)
    expected = {
        "mean": exact.mean(),
        "median": exact.mean(),
        "mode": exact.mean(),
        "variance": exact.var(),
    }
    for kind, values in expected.items():
        assert fit.predict(NEW, kind).to_numpy() == pytest.approx(values)
    interval = fit.predict(NEW, "interval", level=0.5).to_numpy().T
    assert interval == pytest.approx(np.array(exact.interval(0.5)))
    assert fit.predict(NEW, "cdf", at="observed").to_numpy() == pytest.approx(
        exact.cdf(NEW["normal"])
    )


@pytest.mark.parametrize("family", ["gaussian", "lognormal"])
def test_the_default_grid_resolves_the_density(family):
    y = np.random.default_rng(1).normal(size=2000)
    density = cadet("y ~ 1", {"y": y if family == "gaussian" else np.exp(2 * y)}, family).predict(
        NEW
    )
    assert np.trapezoid(density, density.columns) == pytest.approx(1, abs=0.06)


def test_the_default_grid_has_every_count_and_point_mass():
    assert cadet("count ~ x", TRAIN, "poisson").predict(NEW).columns[:3].tolist() == [0, 1, 2]
    assert 0 in cadet("rain ~ x", TRAIN, "zero_gamma").predict(NEW).columns


def test_chunks_do_not_change_the_result(fit, monkeypatch):
    whole = fit.predict(TRAIN, at=[1, 2, 3]), fit.residuals()
    monkeypatch.setattr(predictions, "ROWS_AT_ONCE", 250)
    monkeypatch.setattr(predictions, "VALUES_AT_ONCE", 200)
    pd.testing.assert_frame_equal(fit.predict(TRAIN, at=[1, 2, 3]), whole[0])
    pd.testing.assert_series_equal(fit.residuals(), whole[1])


def test_memory_is_little_more_than_the_result(fit):
    new = {"x": np.linspace(0, 1, 40_000)}
    tracemalloc.start()
    result = fit.predict(new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * result.to_numpy().nbytes


def test_an_oversized_result_is_refused(fit):
    new = {"x": np.zeros(100_000)}
    with pytest.raises(InputError, match=r"100,000 rows by 100,000 values is 80\.0 GB"):
        fit.predict(new, at=np.arange(100_000))
    with pytest.raises(InputError, match="at most 500,000,000"):
        fit.simulate(new, 100_000)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"type": "quantiles"}, 'Did you mean "quantile"'),
        ({"type": "quantile", "at": [5, 95]}, "Write 95% as 0.95"),
        ({"type": "interval", "at": 0.5}, "level="),
        ({"type": "interval", "level": 90}, "between 0 and 1"),
        ({"at": "obs"}, '"observed"'),
        ({"at": [[1, 2], [3, 4]]}, "shape"),
        ({"at": [1, None]}, "missing"),
        ({"margin": "normal"}, "one column"),
        ({"out_of_sample": True}, "Leave out either"),
    ],
)
def test_bad_arguments(fit, arguments, message):
    with pytest.raises(InputError, match=message):
        fit.predict(NEW, **arguments)


def test_a_factor():
    fit = cadet("kind ~ 1", TRAIN, "categorical")
    proportions = TRAIN["kind"].value_counts(normalize=True)
    assert fit.predict(NEW).iloc[0].to_dict() == pytest.approx(proportions.to_dict())
    assert (fit.predict(NEW, "mode") == proportions.idxmax()).all()
    assert set(fit.simulate()["sim_1"]) == set(proportions.index)
    brier = ((pd.get_dummies(TRAIN["kind"]) - proportions) ** 2).sum(axis=1).mean()
    assert fit.score(TRAIN, "cde") == pytest.approx(brier - 1)
    for kind in ("cdf", "quantile", "interval", "hdr", "mean", "median"):
        with pytest.raises(InputError, match='"kind" is a factor'):
            fit.predict(NEW, kind)
    for verb in (fit.residuals, fit.conformalize, lambda new: fit.score(new, "crps")):
        with pytest.raises(InputError, match='"kind" is a factor'):
            verb(NEW)


def test_a_vector():
    names = ["normal", "gamma"]
    fit = cadet("cbind(normal, gamma) ~ 1", TRAIN, "multivariate_gaussian")
    exact = stats.multivariate_normal(TRAIN[names].mean(), TRAIN[names].cov(ddof=0))
    assert fit.predict(NEW, at=NEW[names[::-1]]).iloc[0].to_numpy() == pytest.approx(
        exact.pdf(NEW[names])
    )
    assert fit.score(NEW) == pytest.approx(-exact.logpdf(NEW[names]).mean())
    assert fit.predict(NEW).columns.names == names
    assert fit.predict(NEW, "mean").iloc[0].to_numpy() == pytest.approx(exact.mean)
    assert fit.predict(NEW, "median", margin="gamma").iloc[0] == pytest.approx(exact.mean[1])
    assert fit.simulate(nsim=2)["sim_2"].corr().iloc[0, 1] == pytest.approx(
        TRAIN[names].corr().iloc[0, 1], abs=0.12
    )
    assert fit.residuals().columns.tolist() == names
    assert fit.summary().tables["calibration"]["response"].tolist() == names
    with pytest.raises(InputError, match='margin="normal"'):
        fit.predict(NEW, "quantile")
