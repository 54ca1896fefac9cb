"""Families with no values from R, against scipy and known truths; and users' own."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from condens import cadet, families
from condens.errors import InputError
from condens.families.base import resolve
from condens.families.registry import REGISTRY


@pytest.mark.parametrize("shape", [0.01, 0.3, 2, 500, 1e7])
def test_gamma_solves_its_likelihood_equation_at_any_shape(shape):
    y = np.maximum(np.random.default_rng(1).gamma(shape, size=400), 1e-250)
    gap = np.log(y.mean()) - np.log(y).mean()
    exact = optimize.brentq(lambda a: np.log(a) - special.digamma(a) - gap, 1e-4, 1e9)
    assert families.Gamma().mle(y).parameters["shape"] == pytest.approx(exact, rel=1e-6)


@pytest.mark.parametrize("shapes", [(0.2, 0.3), (0.1, 40), (3000, 9000)])
def test_beta_is_scipy_s(shapes):
    y = np.random.default_rng(2).beta(*shapes, 400)
    found = list(families.Beta().mle(y).parameters.values())
    assert found == pytest.approx(stats.beta.fit(y, floc=0, fscale=1)[:2], rel=1e-6)


def test_multivariate_densities_are_scipy_s():
    rng = np.random.default_rng(3)
    y = rng.normal(size=(100, 3)) @ rng.normal(size=(3, 3)) + 1e6
    normal = stats.multivariate_normal(y.mean(0), np.cov(y.T, bias=True))
    assert families.MultivariateGaussian().mle(y).distribution.logpdf(y) == pytest.approx(
        normal.logpdf(y)
    )
    shares = rng.dirichlet([1, 2, 5], 100)
    mle = families.Dirichlet().mle(shares)
    alpha = list(mle.parameters.values())
    assert mle.distribution.logpdf(shares) == pytest.approx(stats.dirichlet.logpdf(shares.T, alpha))


@pytest.mark.parametrize(("sigma", "nu"), [(0.1, -1.5), (0.3, 0.4), (0.7, 1.0), (0.25, -2.6)])
def test_box_cox_is_a_truncated_normal_and_recovers_it(sigma, nu):
    edge = -1 / (sigma * nu)
    z = stats.truncnorm(*((edge, np.inf) if nu > 0 else (-np.inf, edge)))
    draws = z.rvs(20_000, random_state=4)
    y = 7 * (1 + nu * sigma * draws) ** (1 / nu)
    truth = families.BoxCox().distribution(7, sigma, nu)
    assert truth.cdf(y[:20]) == pytest.approx(z.cdf(draws[:20]))
    assert truth.mean() == pytest.approx(y.mean(), rel=0.02)
    assert list(families.BoxCox(nu).mle(y).parameters.values())[:2] == pytest.approx(
        [7, sigma], rel=0.04
    )
    assert families.BoxCox().mle(y).parameters["nu"] == pytest.approx(nu, abs=0.25)
    families.check(families.BoxCox(nu), y[:500])


def test_a_moment_that_does_not_exist_is_infinite():
    assert families.BoxCox().distribution(1, 0.5, -0.8).mean() == np.inf
    assert families.Pareto().distribution(1.5, 1).var() == np.inf


@pytest.mark.parametrize(
    ("spelling", "name"),
    [("Gamma", "gamma"), ("normal", "gaussian"), ("inverse.gaussian", "inverse_gaussian")],
)
def test_r_s_spellings(spelling, name):
    assert resolve(spelling).name == name


@pytest.mark.parametrize(
    ("family", "y", "message"),
    [
        (
            "gamma",
            [1, 0, 0, 2],
            r'rain > 0, but 2 of 4 rows are 0 \(first: row b\).\n.*"zero_gamma"',
        ),
        ("poisson", [1, 2, 2.5, 2], r'1 of 4 rows is 2.5 \(first: row c\).\n.*"gamma"'),
        ("beta", [0.5, 0, 1, 0.2], r"0 < rain < 1, but that fails in 2 of 4 rows"),
        ("gaussian", list("uvuv"), 'rain is a factor.\n.*"categorical"'),
        ("categorical", [0.5, 1, 2, 3], "a factor or whole numbers"),
        ("dirichlet", [0.5, 0.2, 0.1, 0.3], "2 columns, but the formula has 1"),
        ("gama", [1, 2, 3, 4], 'Did you mean "gamma"'),
        (["poisson", "gamma"], [1, 2, 3, 4], "cannot compete"),
        ("gaussian", [1e200, 2, 3, 4], "Rescale"),
    ],
)
def test_a_response_that_does_not_fit_is_named(family, y, message):
    with pytest.raises(InputError, match=message):
        cadet("rain ~ 1", pd.DataFrame({"rain": y}, list("abcd")), family)


class HalfNormal(families.Family):
    name = "half_normal"
    parameters = ("scale",)
    support = families.POSITIVE

    def statistics(self, y, exposure, constants):
        return np.column_stack([y**2])

    @staticmethod
    def fit(means, constants, out):
        out[0] = math.sqrt(means[0])
        return 0.5 * (math.log(math.pi * means[0] / 2) + 1)

    def distribution(self, scale):
        return stats.halfnorm(scale=scale)


def test_a_user_s_family_is_checked_registered_and_offered():
    families.check(HalfNormal)
    x = np.linspace(0, 1, 2000)
    data = {"x": x, "y": np.abs(np.random.default_rng(5).normal(0, np.where(x < 0.5, 1, 9)))}
    families.register(HalfNormal)
    try:
        assert cadet("y ~ x", data, "half_normal").leaves()["scale"].tolist() == pytest.approx(
            [1, 9], rel=0.06
        )
        assert "half_normal" in set(cadet("y ~ x", data, "auto").leaves()["family"])
    finally:
        del REGISTRY["half_normal"]


def drops_a_constant(means, constants, out):
    out[0] = math.sqrt(means[0])
    return 0.5 * math.log(means[0])


def is_not_the_mle(means, constants, out):
    out[0] = 2.0
    return 0.5 * (math.log(math.pi * 2) + means[0] / 4)


def calls_scipy(means, constants, out):
    return stats.norm.logpdf(means[0])


def overruns(means, constants, out):
    out[1] = 1.0
    return 0.0


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (drops_a_constant, "Keep every constant"),
        (is_not_the_mle, "does not give the MLE"),
        (calls_scipy, "cannot compile"),
        (overruns, "past the end"),
    ],
)
def test_the_check_finds_faults(fit, message):
    with pytest.raises(InputError, match=message):
        families.check(type("Faulty", (HalfNormal,), {"fit": staticmethod(fit)}))


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(InputError, match="built in"):
        families.register(type("Mine", (HalfNormal,), {"name": "Gamma", "__module__": __name__}))


def test_a_family_of_your_own_may_have_the_name_of_a_newer_built_in_one(monkeypatch):
    from condens.families import registry

    class Mine(families.Gamma):
        name = "log_logistic"

    monkeypatch.setitem(registry.REGISTRY, "log_logistic", registry.REGISTRY["log_logistic"])
    assert registry.find("LogLogistic") is not Mine
    assert families.register(Mine) is registry.find("LogLogistic")
