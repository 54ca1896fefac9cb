import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import scoringrules as sr
from scipy import special, stats

from condens.metrics.scores import RULES
from condens.observations import Observations
from tests.scipy_distributions import FromScipy, TwoParts, rows_of

ORACLE = json.loads((Path(__file__).parents[1] / "families/oracle.json").read_text())["families"]


def loss(rule, distribution, y, **options):
    return RULES[rule].loss(distribution, Observations.of(y), **options)


crps = partial(loss, "crps")
cde_loss = partial(loss, "cde")


class Circle(type(stats.vonmises)):
    def _get_support(self, kappa):
        return -np.pi, np.pi


IN_SCIPY = {
    "gaussian": lambda mean, sd: (stats.norm, mean, sd),
    "lognormal": lambda meanlog, sdlog: (stats.lognorm, sdlog, 0, np.exp(meanlog)),
    "gamma": lambda shape, rate: (stats.gamma, shape, 0, 1 / rate),
    "exponential": lambda rate: (stats.expon, 0, 1 / rate),
    "inverse_gaussian": lambda mean, shape: (stats.invgauss, mean / shape, 0, shape),
    "beta": lambda shape1, shape2: (stats.beta, shape1, shape2),
    "poisson": lambda **named: (stats.poisson, named["lambda"]),
    "bernoulli": lambda prob: (stats.bernoulli, prob),
    "geometric": lambda prob: (stats.geom, prob, -1),
    "pareto": lambda shape, scale: (stats.pareto, shape, 0, scale),
    "uniform": lambda min, max: (stats.uniform, min, max - min),
    "rayleigh": lambda scale: (stats.rayleigh, 0, scale),
    "von_mises": lambda mu, kappa: (Circle(name="circle"), kappa, mu),
    "laplace": lambda location, scale: (stats.laplace, location, scale),
    "weibull": lambda shape, scale: (stats.weibull_min, shape, 0, scale),
    "negative_binomial": lambda size, mu: (stats.nbinom, size, size / (size + mu)),
}


@pytest.mark.parametrize("name", ORACLE)
def test_crps_matches_r(name):
    expected = ORACLE[name]["crps"]
    distribution = rows_of(3, *IN_SCIPY[name](**ORACLE[name]["mle"]["params"]))
    found = crps(distribution, np.array(expected["y"], float))
    assert found == pytest.approx(expected["value"], rel=1e-7)


Y = np.array([1e-3, 0.3, 1, 2.5, 7, 40, 100])


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ((stats.norm, 2, 0.01), sr.crps_normal(Y, 2, 0.01)),
        ((stats.gamma, 0.02), sr.crps_gamma(Y, 0.02, 1.0)),
        ((stats.lognorm, 4), sr.crps_lognormal(Y, 0, 4)),
        ((stats.t, 1.2), sr.crps_t(Y, 1.2)),
        ((stats.beta, 0.2, 0.3), sr.crps_beta(np.minimum(Y, 1), 0.2, 0.3) + np.maximum(Y - 1, 0)),
        ((stats.poisson, 0.01), sr.crps_poisson(Y, 0.01)),
        ((stats.poisson, 30), sr.crps_poisson(Y, 30)),
    ],
)
def test_crps_matches_scoringrules_on_hard_shapes(spec, expected):
    assert crps(rows_of(len(Y), *spec), Y) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("spec", [(stats.poisson, 5e4), (stats.nbinom, 0.2, 1e-3)])
def test_crps_of_large_counts_is_the_sum_over_the_lattice(spec):
    y, k = np.array([-2, 0, 17, 3000.5, 50_100]), np.arange(-2, 80_000)
    cdf = spec[0].cdf(k, *spec[1:])
    below = np.clip(y[:, None] - k, 0, 1)
    expected = (below * cdf**2 + (1 - below) * (1 - cdf) ** 2).sum(axis=1)
    assert crps(rows_of(len(y), *spec), y) == pytest.approx(expected, rel=1e-6)


def test_crps_of_a_tail_with_no_mean_is_finite_until_its_square_has_no_integral():
    shapes = np.array([0.9, 0.52, 0.5, 0.3])
    found = crps(FromScipy(stats.pareto, shapes), np.ones(4))
    assert found == pytest.approx([1 / 0.8, 1 / 0.04, np.inf, np.inf], rel=1e-6)


@pytest.mark.parametrize("zeros", [0.3, 0.97])
def test_crps_with_a_point_mass(zeros):
    y = np.array([-1, 0, 0.5, 9])
    found = crps(TwoParts(1 - zeros, rows_of(4, stats.expon, 0, 2), 0.0), y)
    expected = sr.crps_exponentialM(y, mass=zeros, location=0.0, scale=2.0)
    assert found == pytest.approx(expected, rel=1e-6)


def test_scores_see_a_narrow_peak_far_from_the_rest():
    y = np.array([0, 20, 57.0])
    mixture = TwoParts(0.95, rows_of(3, stats.norm, 0, 1), rows_of(3, stats.norm, 57, 1e-3))
    parameters = [np.tile(each, (3, 1)) for each in ([0, 57.0], [1, 1e-3], [0.95, 0.05])]
    assert crps(mixture, y) == pytest.approx(sr.crps_mixnorm(y, *parameters), rel=1e-6)
    square = (0.95**2 + 0.05**2 / 1e-3) / (2 * np.sqrt(np.pi))
    assert cde_loss(mixture, y) == pytest.approx(square - 2 * mixture.pdf(y), rel=1e-5)


@pytest.mark.parametrize(("shift", "unit"), [(0, 1e-9), (0, 1e9), (1e9, 1)])
def test_scores_follow_the_unit(shift, unit):
    distribution, y = FromScipy(stats.norm, shift, unit), np.array([shift + unit / 2])
    assert crps(distribution, y) / unit == pytest.approx(sr.crps_normal(0.5, 0, 1), rel=1e-6)
    expected = 1 / (2 * np.sqrt(np.pi)) - 2 * stats.norm.pdf(0.5)
    assert cde_loss(distribution, y) * unit == pytest.approx(expected, rel=1e-5)


def test_cde_loss_with_a_pole():
    shapes = np.array([3, 1, 0.7, 0.6])
    square = special.gamma(2 * shapes - 1) / special.gamma(shapes) ** 2 / 2 ** (2 * shapes - 1)
    assert cde_loss(FromScipy(stats.gamma, shapes), np.full(4, -1)) == pytest.approx(
        square, rel=1e-3
    )
    assert (cde_loss(FromScipy(stats.gamma, [0.5, 0.2]), np.ones(2)) == np.inf).all()
    assert (cde_loss(FromScipy(stats.beta, 2, [0.5, 0.2]), np.full(2, 0.5)) == np.inf).all()


def test_cde_loss_sums_probabilities():
    means = np.array([0.2, 9, 4000])
    for mean, tolerance in zip(means, (1e-8, 1e-8, 1e-3), strict=True):
        found = cde_loss(FromScipy(stats.poisson, mean), np.array([-1.0]))
        assert found == pytest.approx(special.i0e(2 * mean), rel=tolerance)
    zeros = TwoParts(0.6, FromScipy(stats.expon, 0, 1), 0.0)
    assert cde_loss(zeros, np.zeros(1)) == pytest.approx(0.4**2 + 0.6**2 / 2 - 2 * 0.4)


def test_log_pinball_and_interval_scores_match_scoringrules():
    y, levels = np.array([-3, 0.2, 5]), np.array([0.1, 0.8])
    normal = rows_of(3, stats.norm, 0, 2)
    assert loss("log", normal, y) == pytest.approx(sr.logs_normal(y, 0, 2))
    expected = np.mean([sr.quantile_score(y, 2 * stats.norm.ppf(p), p) for p in levels], axis=0)
    assert loss("pinball", normal, y, at=levels) == pytest.approx(expected)
    end = np.full(3, 2 * stats.norm.ppf(0.9))
    expected = sr.interval_score(y, -end, end, 0.2)
    assert loss("interval", normal, y, level=0.8) == pytest.approx(expected)


def test_the_log_score_of_a_bounded_row_is_of_its_probability():
    observations = Observations.of([0.2, 5]).rounded(1)
    expected = -np.log(stats.norm.cdf([0.7, 5.5], 0, 2) - stats.norm.cdf([-0.3, 4.5], 0, 2))
    assert RULES["log"].loss(rows_of(2, stats.norm, 0, 2), observations) == pytest.approx(expected)


def test_crps_survives_a_tail_that_scipy_cannot_evaluate():
    mu, scale, y = np.linspace(0.2, 3, 20), 1e9, np.full(20, 7e8)
    t = np.linspace(0, 300 * scale, 300_001)[1:] - 5e5
    found = crps(FromScipy(stats.invgauss, mu, 0, scale), y)
    assert np.isfinite(found).all()
    assert found[9] == pytest.approx(
        1e6 * ((stats.invgauss.cdf(t, mu[9], 0, scale) - (t > y[9])) ** 2).sum(), rel=1e-5
    )
