"""Derived numbers at extreme parameters, against closed forms, limits and brute force."""

import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
from scipy import integrate, special, stats

from condens import families, ocde
from condens.distributions import regions
from condens.metrics.cde import cde_loss
from condens.metrics.crps import crps
from condens.observations import Observations

LEVELS = np.array([1e-9, 0.05, 0.5, 0.95, 1 - 1e-9])


def one(family, *parameters):
    return family().distributions(np.array([parameters], float))


def observed(y):
    return Observations.of(np.array([float(y)]))


def square(distribution):
    """The integral of the squared density: the CDE loss of a response that cannot occur."""
    return cde_loss(distribution, observed(-1)).item()


@pytest.mark.parametrize("mean", [1e11, 1e15])
@pytest.mark.parametrize("size", [None, 1e12])
def test_huge_counts_are_nearly_normal(mean, size):
    counts = one(families.NegativeBinomial, size, mean) if size else one(families.Poisson, mean)
    sd = math.sqrt(mean + (mean**2 / size if size else 0))
    assert (counts.ppf(LEVELS) - mean) / sd == pytest.approx(special.ndtri(LEVELS), abs=1e-4)
    assert counts.logpdf(mean) == pytest.approx(stats.norm.logpdf(0, 0, sd), abs=1e-8)
    assert abs(regions.mode(counts) - mean) < sd / 100
    assert crps(counts, observed(mean)) / sd == pytest.approx(0.2336950, rel=1e-4)
    assert square(counts) * sd == pytest.approx(0.5 / math.sqrt(math.pi), rel=3e-3)
    assert counts.rvs(500).std() / sd == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("mean", [1e-3, 0.7, 40, 3e5])
def test_ordinary_counts_agree_with_scipy(mean):
    for ours, theirs in (
        (one(families.Poisson, mean), stats.poisson(mean)),
        (one(families.NegativeBinomial, 0.4, mean), stats.nbinom(0.4, 0.4 / (0.4 + mean))),
        (one(families.Geometric, 1 / (1 + mean)), stats.nbinom(1, 1 / (1 + mean))),
    ):
        counts = theirs.ppf(LEVELS[1:-1])
        assert ours.ppf(LEVELS[1:-1]).tolist() == counts.tolist()
        assert ours.logpdf(counts) == pytest.approx(theirs.logpmf(counts), abs=1e-8)
        assert ours.sf(counts) == pytest.approx(theirs.sf(counts), rel=1e-8)
        assert ours.var() == pytest.approx(theirs.var())


def test_a_large_poisson_s_far_tail_is_the_sum_of_its_probabilities():
    mean, start = 10**8, 10**8 + 60_000
    with localcontext(prec=50):
        k = Decimal(start)
        stirling = (k + Decimal("0.5")) * k.ln() - k + 1 / (12 * k)
        first = float(k * Decimal(mean).ln() - mean - stirling) - math.log(2 * math.pi) / 2
    later = first + np.cumsum(-np.log1p((np.arange(1, 10**5) + start - mean) / mean))
    counts = one(families.Poisson, mean)
    assert counts.logpdf(start) == pytest.approx(first, abs=1e-11)
    assert counts.sf(start) == pytest.approx(np.exp(later).sum(), rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("family", "parameters"),
    [
        (families.Gamma, (1e18, 1e12)),
        (families.Lognormal, (math.log(1e6), 1e-9)),
        (families.InverseGaussian, (1e6, 1e24)),
        (families.BoxCox, (1e6, 1e-9, -0.5)),
    ],
)
def test_a_narrow_distribution_is_nearly_normal(family, parameters):
    narrow, sd = one(family, *parameters), 1e-3
    assert narrow.var() == pytest.approx(sd**2, rel=1e-4)
    assert (narrow.ppf(LEVELS) - 1e6) / sd == pytest.approx(special.ndtri(LEVELS), abs=1e-3)
    assert square(narrow) * sd == pytest.approx(0.5 / math.sqrt(math.pi), rel=1e-4)


def test_a_narrow_weibull_has_a_gumbel_s_variance():
    assert one(families.Weibull, 1e9, 1e9).var() == pytest.approx(math.pi**2 / 6)


@pytest.mark.parametrize("shape", [0.4, 0.55, 1.4, 3])
def test_crps_of_a_pareto_at_its_minimum(shape):
    expected = 1 / (2 * shape - 1) if shape > 0.5 else np.inf
    assert crps(one(families.Pareto, shape, 1), observed(1)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("sigma", "nu"), [(0.154, -1.4), (0.5, -1.4), (0.4, -0.7), (0.3, -2.5)])
def test_a_box_cox_power_tail(sigma, nu):
    distance = -1 / (sigma * nu)

    def integral(function, low, high):
        return integrate.quad(function, low, high, epsabs=1e-12, limit=500)[0]

    def beyond(y):
        # y lies this far inside the point at which the normal is cut.
        gap = distance * y**nu
        mass = integral(lambda u: math.exp(-((gap * u - distance) ** 2) / 2), 0, 1)
        return gap * mass / math.sqrt(2 * math.pi) / special.ndtr(distance)

    heavy = one(families.BoxCox, 1, sigma, nu)
    assert heavy.sf([2, 1e30]) == pytest.approx([beyond(2), beyond(1e30)], rel=1e-8, abs=0)
    below = integral(lambda y: heavy.cdf(y).item() ** 2, 0, 1)
    above = integral(lambda t: beyond(math.exp(t)) ** 2 * math.exp(t), 0, 100)
    assert crps(heavy, observed(1)) == pytest.approx(below + above, rel=1e-5)
    mean = 1 - integral(lambda y: heavy.cdf(y).item(), 0, 1)
    mean += integral(lambda t: beyond(math.exp(t)) * math.exp(t), 0, 100) if nu < -1 else np.inf
    assert heavy.mean() == pytest.approx(mean, rel=1e-6)


@pytest.mark.parametrize("shape", [0.3, 0.5, 0.52, 0.7, 3])
def test_the_square_of_a_density_with_a_pole(shape):
    gamma = beta = np.inf
    if shape > 0.5:
        gamma = special.gamma(2 * shape - 1) / special.gamma(shape) ** 2 / 2 ** (2 * shape - 1)
        beta = special.beta(3, 2 * shape - 1) / special.beta(2, shape) ** 2
    assert square(one(families.Gamma, shape, 1)) == pytest.approx(gamma, rel=1e-4)
    assert square(one(families.Beta, 2, shape)) == pytest.approx(beta, rel=1e-4)


def test_a_faint_pole_is_left_out():
    like_gamma = one(families.BoxCox, 1, 0.75, 1 / 3)
    expected = integrate.quad(lambda y: like_gamma.pdf(y).item() ** 2, 1e-6, 50)[0]
    assert square(like_gamma) == pytest.approx(expected, rel=1e-3)


def test_the_square_of_widely_spread_counts():
    probabilities = stats.nbinom.pmf(np.arange(10**5), 0.2, 0.2 / (0.2 + 1e10))
    counts = one(families.NegativeBinomial, 0.2, 1e10)
    assert square(counts) == pytest.approx((probabilities**2).sum(), rel=3e-3)
    assert regions.mode(counts) == 0


def test_a_reweighted_power_tail_keeps_its_moments():
    y = 1 + np.random.default_rng(0).pareto(1.2, 40)
    fit = ocde("y ~ 1", {"y": y}, instrument=stats.pareto(1.2))
    heavy = fit.predict({"y": [1]}, "distribution")
    t = np.linspace(0, 150, 30_001)
    mean = 1 + np.trapezoid(heavy.sf(np.exp(t)) * np.exp(t), t)
    assert heavy.mean() == pytest.approx(mean, rel=1e-3) and heavy.var() == np.inf


@pytest.mark.parametrize(
    ("family", "scipy_s"),
    [
        (families.Gamma, stats.gamma(2, scale=1 / 4)),
        (families.NegativeBinomial, stats.nbinom(2, 1 / 3)),
    ],
)
def test_a_family_s_distribution_serves_as_an_instrument(family, scipy_s):
    data = {"y": scipy_s.rvs(30, random_state=0)}
    fits = [ocde("y ~ 1", data, instrument=each) for each in (family().distribution(2, 4), scipy_s)]
    assert fits[0].score(data) == fits[1].score(data)
