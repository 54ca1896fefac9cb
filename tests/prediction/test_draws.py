"""Draws repeat from a fit and a seed, and are independent between fits."""

import pickle

import numpy as np
import pytest

from condens import cadet, cadet_forest, load, ocde
from condens.distributions.ordered_levels import OrderedLevels
from condens.families import Binomial
from condens.families.base import resolve
from tests.families import cases
from tests.simulated import table

DATA, NEW = table(60), table(2000, seed=2).assign(x=0.7)
# 4.5 standard errors of a correlation between independent draws.
CHANCE = 0.1
DRAWS = {
    "simulate": lambda fit, seed=0: fit.simulate(NEW, seed=seed).iloc[:, 0].to_numpy(),
    "rvs": lambda fit, seed=0: fit.predict(NEW, "distribution").rvs(random_state=seed),
    "some rows": lambda fit, seed=0: fit.predict(NEW, "distribution")[0].rvs(2000, seed)[:, 0],
}


@pytest.fixture(scope="module")
def fits():
    return [
        cadet("count ~ x", DATA, "poisson"),
        cadet("gamma ~ x", DATA, "gamma"),
        cadet("gamma ~ x", DATA, "lognormal"),
        cadet("gamma ~ x", DATA[:50], "gamma"),
        cadet("gamma ~ x", DATA, "gamma", weights="e"),
        cadet_forest("gamma ~ x", DATA, "gamma", n_trees=3, min_leaf=10, groups=np.arange(60) // 2),
        ocde("gamma ~ x", DATA),
    ]


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_different_fits_and_seeds_draw_independently(fits, draw):
    correlations = np.corrcoef([*map(draw, fits), draw(fits[0], seed=1)])
    assert np.abs(correlations - np.eye(len(correlations))).max() < CHANCE


def test_a_copy_of_a_fit_draws_the_same(fits, tmp_path):
    for fit in fits[-3:]:
        copies = [pickle.loads(pickle.dumps(fit)), fit.update(n_jobs=2)]
        for data in (True, False):
            fit.save(tmp_path / "fit", data=data)
            copies.append(load(tmp_path / "fit"))
        for copy in copies:
            np.testing.assert_array_equal(DRAWS["simulate"](copy), DRAWS["simulate"](fit))


def test_margins_draw_independently():
    fit = cadet("cbind(normal, z) ~ 1", DATA)
    joint = fit.predict(NEW, "distribution")
    by_name = [fit.predict(NEW, "distribution", margin=k).rvs() for k in (0, 1)]
    assert abs(np.corrcoef(by_name)[0, 1]) < CHANCE
    np.testing.assert_array_equal(joint.margin(1).rvs(), by_name[1])


def test_randomised_residuals_of_two_fits_are_independent():
    rare = dict(zip("ab", np.random.default_rng(0).poisson(0.1, (2, 2000)), strict=True))
    residuals = [cadet(f"{name} ~ 1", rare, "poisson").residuals(rare) for name in rare]
    assert abs(np.corrcoef(residuals)[0, 1]) < CHANCE


def assert_draws_follow_the_cdf(rows, n=20_000):
    draws = rows.rvs(n, 1)
    np.testing.assert_array_equal(rows.rvs(5, 2), rows.rvs(5, 2))
    for points in rows.ppf(np.array([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])[:, None]):
        p = rows.cdf(points)
        errors = np.abs((draws <= points).mean(axis=0) - p)
        assert (errors <= 4.5 * np.sqrt(p * (1 - p) / n) + 1 / n).all()


@pytest.mark.parametrize("family", cases.FAMILIES, ids=cases.labelled)
def test_draws_follow_the_cdf(family):
    data, left, _ = cases.table(family, 100)
    fit = cadet(f"{left} ~ x", data, family, max_depth=1, prune=None)
    whole = fit.predict(data.iloc[[data.x.argmin(), data.x.argmax()]], "distribution")
    for rows in [whole.margin(j) for j in range(len(whole.measure.margins))] or [whole]:
        assert_draws_follow_the_cdf(OrderedLevels.of(rows) if rows.measure.levels else rows, 4000)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        (Binomial(), (0.3, 40)),
        ("beta_binomial", (0.3, 0.2, 40)),
        ("von_mises", (3.0, 0.5)),
        ("inverse_gaussian", (100, 0.01)),
        ("poisson", (1e12,)),
    ],
)
def test_draws_follow_the_cdf_in_harder_cases(name, parameters):
    assert_draws_follow_the_cdf(resolve(name).distributions(np.array([parameters], float)))


def test_counts_too_large_for_numpy_are_drawn():
    draws = resolve("poisson").distributions(np.array([[1e19]])).rvs(50)
    assert draws.std() == pytest.approx(1e19**0.5, rel=0.4)
