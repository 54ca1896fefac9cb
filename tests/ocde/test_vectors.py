"""Vector responses."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from condens import ocde

COVARIANCE = np.array([[1, 0.8, -0.5], [0.8, 1, -0.3], [-0.5, -0.3, 1]])
SLOPES = np.array([2, -1, 0])
ROW = {"x": [0.6]}


def table(rows, seed):
    rng = np.random.default_rng(seed)
    x, errors = rng.uniform(size=rows), rng.multivariate_normal(np.zeros(3), COVARIANCE, rows)
    data = pd.DataFrame(errors + x[:, None] * SLOPES, columns=list("abc"))
    truth = stats.multivariate_normal(cov=COVARIANCE).logpdf(errors)
    return data.assign(x=x, truth=truth, k=rng.poisson(2 * x), e=errors[:, 0])


@pytest.fixture(scope="module")
def three():
    return ocde("cbind(a, b, c) ~ x", table(300, 0))


def test_the_joint_density_is_near_the_truth(three):
    test = table(2000, 1)
    assert three.score(test, "log") + test["truth"].mean() < 0.08


def test_margins_and_draws_agree_with_each_other_and_the_truth(three):
    distribution = three.predict(ROW, "distribution")
    draws = distribution.rvs(20_000)[:, 0]
    np.testing.assert_allclose(np.cov(draws.T), COVARIANCE, atol=0.2)
    np.testing.assert_allclose(distribution.mean()[0], 0.6 * SLOPES, atol=0.2)
    np.testing.assert_allclose(distribution.mean()[0], draws.mean(axis=0), atol=0.03)
    np.testing.assert_allclose(distribution.var()[0], draws.var(axis=0), rtol=0.05)
    levels = np.array([0.05, 0.5, 0.95])
    for j in range(3):
        quantiles = distribution.margin(j).ppf(levels)
        np.testing.assert_allclose(distribution.margin(j).cdf(quantiles), levels, atol=1e-9)
        np.testing.assert_allclose((draws[:, [j]] <= quantiles).mean(axis=0), levels, atol=0.01)


@pytest.mark.parametrize("options", [{}, {"method": "published", "smooth": True}])
def test_a_joint_density_integrates_to_1_and_to_its_margins(options):
    distribution = ocde("a + b ~ x", table(200, 0), **options).predict(ROW, "distribution")
    grid = np.linspace(-8, 9, 600)
    joint = distribution.pdf(np.stack(np.meshgrid(grid, grid, indexing="ij"), axis=-1))
    assert joint.sum() * (grid[1] - grid[0]) ** 2 == pytest.approx(1, abs=5e-3 if options else 1e-3)
    for j in range(2):
        summed = np.trapezoid(joint, grid, axis=1 - j)
        assert np.trapezoid(np.abs(summed - distribution.margin(j).pdf(grid)), grid) < 0.02


def test_a_count_and_a_number_make_a_vector():
    data = table(200, 0).assign(a=lambda d: 3 * d["k"] + d["e"])
    distribution = ocde("cbind(k, a) ~ x", data).predict(ROW, "distribution")
    grid = np.linspace(-5, 25, 61)
    joint = distribution.pdf(np.stack(np.meshgrid(np.arange(60), grid, indexing="ij"), axis=-1))
    np.testing.assert_allclose(joint.sum(axis=0), distribution.margin(1).pdf(grid), atol=1e-3)


def test_many_rows_of_a_margin_equal_each_alone(three, monkeypatch):
    monkeypatch.setattr("condens.distributions.chain.COMPONENTS_AT_ONCE", 400)
    distribution = three.predict(table(25, 2), "distribution").margin(1)
    np.testing.assert_allclose(
        distribution.cdf(0.1)[[0, 24]], distribution[np.array([0, 24])].cdf(0.1)
    )
