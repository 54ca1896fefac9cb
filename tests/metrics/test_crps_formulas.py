"""The CRPS by formulas and shared grids agrees with the adaptive quadrature."""

import numpy as np
import pytest
import scoringrules as sr

from condens import cadet, cadet_forest
from condens.distributions.mixture import Mixture
from condens.families.base import resolve
from condens.metrics.crps import crps, crps_by_quadrature
from condens.metrics.crps_formulas import crps_by_formula
from condens.observations import Observations
from tests.simulated import table

Y = np.array([-2, 0, 1e-3, 0.3, 1, 2.5, 7, 40, 1000])
ORDINARY = {
    "gaussian": [(1, 2), (1e6, 1e-3)],
    "gamma": [(3, 2), (0.05, 1), (1e5, 1e5)],
    "exponential": [(0.3,)],
    "lognormal": [(0, 0.01), (1, 3)],
    "weibull": [(0.4, 2), (30, 2)],
    "poisson": [(0,), (1e-9,), (0.02,), (3,), (1e5,)],
    "zero_gamma": [(0.3, 2, 1), (0.99, 2, 1)],
    "negative_binomial": [(2, 1)],
    "zero_poisson": [(0.4, 3)],
}
EXTREME = [("lognormal", (0, 9)), ("gamma", (1e10, 1e10)), ("zero_gamma", (1 - 1e-9, 2, 1))]


def by_quadrature(distribution, y):
    return crps_by_quadrature(distribution, Observations.of(y), tolerance=1e-8)


def rows_of(name, parameters):
    return resolve(name).distributions(np.tile(np.array(parameters, float), (len(Y), 1)))


@pytest.mark.parametrize("name", ORDINARY)
def test_one_family(name):
    for parameters in ORDINARY[name]:
        rows = rows_of(name, parameters)
        assert crps_by_formula(rows, Y) == pytest.approx(by_quadrature(rows, Y), rel=1e-7, abs=0)


@pytest.mark.parametrize(("name", "parameters"), EXTREME)
def test_what_would_cancel_is_left_to_the_quadrature(name, parameters):
    rows = rows_of(name, parameters)
    assert crps(rows, Observations.of(Y)) == pytest.approx(by_quadrature(rows, Y), rel=1e-6, abs=0)


@pytest.mark.parametrize("least_sd", [0.5, 1e-4], ids=["on a grid", "by pairs"])
def test_mixtures_of_normals_match_scoringrules(least_sd):
    rng = np.random.default_rng(0)
    parameters = np.column_stack([rng.normal(size=30), np.geomspace(least_sd, 2, 30)])
    index, weights = rng.integers(30, size=(200, 12)), rng.dirichlet(np.ones(12), 200)
    mixture = Mixture(resolve("gaussian").distributions(parameters), index, weights)
    y = rng.normal(0, 3, 200)
    expected = sr.crps_mixnorm(y, *parameters.T[:, index], weights, backend="numpy")
    assert crps_by_formula(mixture, y) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("normal ~ x + g", "gaussian"),
        ("normal ~ x | g", "gaussian"),
        ("gamma ~ x + g", "gamma"),
        ("gamma ~ x + g", "weibull"),
        ("lognormal ~ x + g", "lognormal"),
        ("I(gamma * (count > 1)) ~ x + g", "zero_gamma"),
        ("count ~ x + g", "poisson"),
        ("count ~ x + offset(log(e))", "poisson"),
    ],
)
def test_trees_and_mixture_forests(formula, family):
    data = table(300)
    forest = cadet_forest(formula, data, family, n_trees=10, min_leaf=15, combine="mixture")
    for fit in (cadet(formula, data, family, max_depth=2, prune=None), forest):
        rows, y = fit.predict(data[:60], "distribution"), fit._model.rows.observations.y[:60]
        assert crps_by_formula(rows, y) == pytest.approx(by_quadrature(rows, y), rel=1e-6)
