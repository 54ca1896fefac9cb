"""Survival, the hazard, the limited mean and the tail mean."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from condens import cadet, cadet_forest, families, ocde
from condens.errors import InputError
from condens.families.checks import example
from condens.prediction import partial_means
from condens.prediction.hazard import hazard
from condens.prediction.partial_means import limited_mean, tail_mean
from tests.families.cases import FAMILIES, labelled
from tests.simulated import table

LEVELS = np.array([0.001, 0.3, 0.5, 0.99, 1 - 1e-6, 1 - 1e-12])[:, None]
ROWS = table(200)
FEW = ROWS.iloc[:3]


def one(family, *parameters):
    return family.distributions(np.array([parameters], float))


def column(*values):
    return np.array(values, float)[:, None]


def close(expected, rel=1e-7):
    return pytest.approx(expected, rel=rel, abs=0, nan_ok=True)


@pytest.mark.parametrize("sd", [1e-4, 1.3, 5])
def test_lognormal(sd):
    fitted, mean, z = one(families.Lognormal(), 8, sd), np.exp(8 + sd**2 / 2), special.ndtri(LEVELS)
    limits = np.exp(8 + sd * z)
    assert tail_mean(fitted, LEVELS) == close(mean * special.ndtr(sd - z) / (1 - LEVELS))
    expected = mean * special.ndtr(z - sd) + limits * (1 - LEVELS)
    assert limited_mean(fitted, limits) == close(expected)
    z = column(-3, 1, 37, 39, 100)
    y = np.exp(8 + sd * z)
    assert hazard(fitted, y) == close(np.sqrt(2 / np.pi) / special.erfcx(z / 2**0.5) / sd / y)


def test_a_far_layer_keeps_its_digits():
    limits = column(2e4, 1e5, 1e7, 2e7)
    z = (np.log(limits) - 8) / 1.3
    excess = np.exp(8 + 1.3**2 / 2) * special.ndtr(1.3 - z) - limits * special.ndtr(-z)
    found = limited_mean(one(families.Lognormal(), 8, 1.3), limits)
    assert np.diff(found, axis=0) == close(-np.diff(excess, axis=0))


@pytest.mark.parametrize("shape", [0.5, 1, 1.001, 1.3, 50])
def test_pareto(shape):
    fitted = one(families.Pareto(), shape, 2)
    quantiles = 2 * (1 - LEVELS) ** (-1 / shape)
    factor = shape / (shape - 1) if shape > 1 else np.inf
    assert tail_mean(fitted, LEVELS) == close(factor * quantiles)
    logs = np.log(quantiles / 2)
    expected = 2 + 2 * logs * special.exprel((1 - shape) * logs)
    assert limited_mean(fitted, quantiles) == close(expected)
    y = column(3, 1e7, 1e120, 1e290)
    assert hazard(fitted, y) == close(shape / y)


@pytest.mark.parametrize("p_zero", [0, 0.4, 0.8])
def test_gamma_with_zeros(p_zero):
    fitted, rest = one(families.ZeroGamma(), p_zero, 2, 0.5), stats.gamma(2, scale=2)
    quantiles = rest.isf(np.minimum((1 - LEVELS) / (1 - p_zero), 1))
    above = (1 - p_zero) * 4 * stats.gamma(3, scale=2).sf(quantiles)
    assert tail_mean(fitted, LEVELS) == close(above / (1 - LEVELS))
    u = column(0, 0.1, 3, 50)
    expected = (1 - p_zero) * (4 * stats.gamma(3, scale=2).cdf(u) + u * rest.sf(u))
    assert limited_mean(fitted, u) == close(expected)
    y = column(0, 1, 1e4, 1e12)
    assert hazard(fitted, y) == close(np.where(y == 0, p_zero, y / (4 + 2 * y)))


@pytest.mark.parametrize("mean", [0.01, 3, 1e6])
def test_poisson(mean):
    fitted, exact = one(families.Poisson(), mean), stats.poisson(mean)
    levels = LEVELS[:4]
    q = exact.ppf(levels)
    excess = mean * exact.sf(q - 1) - q * exact.sf(q)
    assert tail_mean(fitted, levels) == close(q + excess / (1 - levels))
    for u in (q, q + 0.3):
        assert limited_mean(fitted, u) == close(mean * exact.cdf(q - 1) + u * exact.sf(q))
    counts = np.rint(mean + column(0, 5, 100) * (mean**0.5 + 3))
    ratios = 1 + np.cumprod(mean / (counts + np.arange(1, 10_000)), axis=1).sum(axis=1)
    assert hazard(fitted, counts)[:, 0] == close(1 / ratios, rel=1e-6)
    assert not hazard(fitted, counts + 0.5).any()


def test_the_ends_of_a_support():
    fitted = one(families.Uniform(), 1, 3)
    points = column(-np.inf, 0, 2, 4, np.inf)
    assert limited_mean(fitted, points) == close(column(-np.inf, 0, 1.75, 2, 2))
    assert hazard(fitted, points) == close(column(0, 0, 1, np.nan, np.nan))
    assert tail_mean(fitted, column(0, 0.5, 1)) == close(column(2, 2.5, 3))


@pytest.mark.parametrize("df", [0.8, 1.05, 4])
def test_student_t_has_power_tails_on_both_sides(df):
    fitted, exact = one(families.StudentT(), 0, 1, df), stats.t(df)
    q = exact.isf(1 - LEVELS)
    above = (df + q**2) / (df - 1) * exact.pdf(q) if df > 1 else np.full(q.shape, np.inf)
    assert tail_mean(fitted, LEVELS) == close(above / (1 - LEVELS), rel=1e-6)
    assert limited_mean(fitted, q[:4]) == close((q * (1 - LEVELS) - above)[:4], rel=1e-6)


def test_a_tail_that_the_mean_leaves_out_is_left_out_of_the_tail_mean():
    fitted = one(families.BoxCox(), 5, 0.2, -0.5)
    assert tail_mean(fitted, column(1e-12))[0] == close(fitted.mean())


@pytest.mark.parametrize(
    "family", [each for each in FAMILIES if each.support.measure.ordered], ids=labelled
)
def test_the_two_sides_of_a_quantile_make_up_the_mean(family):
    sample = example(family, 200, 0)
    data = pd.DataFrame({"y": sample.y, "trials": sample.exposure})
    response = "cbind(y, trials - y)" if family.takes_trials else "y"
    fit, row = cadet(f"{response} ~ 1", data, family, prune=None), data[:1]
    q = fit.predict(row, "quantile", at=0.7).iloc[0, 0]
    below = fit.predict(row, "limited_mean", at=q).iloc[0, 0]
    excess = 0.3 * (fit.predict(row, "tail_mean", at=0.7).iloc[0, 0] - q)
    assert below + excess == pytest.approx(fit.predict(row, "mean").iloc[0], rel=1e-6, abs=1e-9)


FITS = {
    "tree": lambda: cadet("count ~ x + offset(log(e))", ROWS, "poisson"),
    "pooled": lambda: cadet_forest("normal ~ x", ROWS, n_trees=5),
    "mixture": lambda: cadet_forest("rain ~ x", ROWS, "zero_gamma", n_trees=5, combine="mixture"),
    "ocde": lambda: ocde("gamma ~ 1", ROWS),
}


@pytest.mark.parametrize("model", FITS)
def test_every_model_agrees_with_the_average_of_its_quantiles(model):
    fit = FITS[model]()
    fitted = fit.predict(FEW, "distribution")
    quantiles = fitted.ppf(np.tile((np.arange(4000)[:, None] + 0.5) / 4000, len(FEW)))
    limited = fit.predict(FEW, "limited_mean", at=[3.0, 1.0])
    for u in limited:
        assert limited[u].to_numpy() == close(np.minimum(quantiles, u).mean(axis=0), rel=2e-3)
    tail = fit.predict(FEW, "tail_mean", at=0.5)[0.5]
    assert tail.to_numpy() == close(quantiles[2000:].mean(axis=0), rel=2e-3)
    y = fit.predict(FEW, "cdf", at="observed")
    assert fit.predict(FEW, "survival", at="observed").to_numpy() == close(1 - y.to_numpy())
    at_risk = 1 - fitted.cdf(2 - 1e-5)
    assert fit.predict(FEW, "hazard", at=2)[2].to_numpy() == close(fitted.pdf(2) / at_risk, 1e-3)


def test_a_margin_out_of_sample_and_on_dask():
    fit = cadet("cbind(normal, gamma) ~ x", ROWS, "multivariate_gaussian")
    held = fit.predict(type="distribution", margin="gamma", out_of_sample=True)
    found = fit.predict(type="tail_mean", at=0.9, margin="gamma", out_of_sample=True)[0.9]
    excess = held.var() ** 0.5 * stats.norm.pdf(stats.norm.ppf(0.9)) / 0.1
    assert found.to_numpy() == close(held.mean() + excess)
    for type in ("survival", "hazard", "limited_mean", "tail_mean"):
        lazy = fit.predict(dd.from_pandas(ROWS, 2, sort=False), type, margin=1).compute(
            scheduler="sync"
        )
        pd.testing.assert_frame_equal(lazy, fit.predict(ROWS, type, margin=1))
        with pytest.raises(InputError, match="margin="):
            fit.predict(FEW, type)


def test_a_leaf_is_integrated_once_for_all_its_rows(monkeypatch):
    fit, sizes, areas = cadet("gamma ~ x", ROWS, "gamma"), [], partial_means.TailAreas
    monkeypatch.setattr(partial_means, "TailAreas", lambda d: sizes.append(len(d)) or areas(d))
    fit.predict(type="limited_mean", at=2)
    fit.predict(type="tail_mean", at=0.9)
    assert sum(sizes) == 2 * fit.predict(type="node").nunique()
