"""The formulas that a search calls in place of a family's distribution."""

import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
from scipy import stats

from condens import families
from condens.families.base import resolve
from condens.families.checks import example
from condens.families.count_hurdles import TruncatedNegativeBinomial, TruncatedPoisson
from condens.families.linked import from_linked, to_linked
from condens.observations import Observations
from tests.families.cases import FAMILIES, labelled

SEARCHED = [each for each in FAMILIES if each.links and not each.support.margins]


@pytest.mark.parametrize("family", SEARCHED, ids=labelled)
def test_the_log_density_is_the_distribution_s_with_parameters_for_each_row(family):
    y = example(family, 60).y
    family = family.for_sample(Observations.of(y))
    centre = to_linked(family, np.array(list(family.mle(y).parameters.values())))
    noise = np.random.default_rng(0).normal(0, 0.05, (len(y), len(centre)))
    rows = from_linked(family, centre + noise)
    if family.takes_trials:
        rows = family.exposed(rows, y + np.arange(1, len(y) + 1))
    with np.errstate(all="ignore"):
        for given, table in [(rows.T, rows), (rows[0], rows[[0] * len(y)])]:
            expected = family.distributions(table).logpdf(y)
            assert family.log_density(y, *given) == pytest.approx(expected, abs=1e-9)


def binomial(y, prob, n):
    return math.comb(int(n), int(y)) * prob**y * (1 - prob) ** (n - y)


def negative_binomial(y, size, mu):
    coefficient = math.prod((size + k) / (k + 1) for k in range(int(y)))
    return coefficient * (size / (size + mu)) ** size * (mu / (size + mu)) ** y


def poisson(y, rate):
    return math.prod(rate / (k + 1) for k in range(int(y))) * (-rate).exp()


def hurdle(base):
    return lambda y, p_zero, *rest: (1 - p_zero) * base(y, *rest) / (1 - base(0, *rest))


EXACT = {
    "bernoulli": lambda y, prob: binomial(y, prob, 1),
    "beta": lambda y, a, b: (a + b - 1) * binomial(a - 1, y, a + b - 2),
    "binomial": binomial,
    "geometric": lambda y, prob: prob * (1 - prob) ** y,
    "negative_binomial": negative_binomial,
    "poisson": poisson,
    "zero_negative_binomial": hurdle(negative_binomial),
    "zero_poisson": hurdle(poisson),
}


@pytest.mark.parametrize(
    ("name", "y", "parameters"),
    [
        ("bernoulli", 0, (1e-20,)),
        ("beta", 1e-11, (30, 3e12)),
        ("beta", 1 - 1e-11, (3e12, 30)),
        ("binomial", 0, (1e-30, 1e9)),
        ("binomial", 1e9, (1 - 1e-15, 1e9)),
        ("binomial", 200, (2e-12, 1e14)),
        ("binomial", 3, (1 - 1e-12, 10)),
        ("geometric", 1e14, (1e-14,)),
        ("negative_binomial", 0, (1e11, 1e-12)),
        ("negative_binomial", 7, (1e15, 5)),
        ("negative_binomial", 7, (1e6, 5)),
        ("negative_binomial", 300, (1e-4, 1e9)),
        ("negative_binomial", 1e5, (1e11, 1.001e5)),
        ("poisson", 1e5, (1.001e5,)),
        ("zero_negative_binomial", 2, (0.3, 1e13, 1e-15)),
        ("zero_poisson", 2, (1e-20, 1e-15)),
    ],
)
def test_the_log_density_holds_its_digits_at_the_extremes(name, y, parameters):
    with localcontext(prec=60):
        expected = float(EXACT[name](Decimal(y), *map(Decimal, parameters)).ln())
    found = resolve(name, trials=True).log_density(np.array([y], float), *map(float, parameters))
    assert found == pytest.approx([expected], rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("name", "parameters", "y", "probabilities"),
    [
        ("bernoulli", (1,), [0, 1], [0, 1]),
        ("binomial", (0, 3), [0, 3], [1, 0]),
        ("binomial", (1, 1e6), [0, 5, 1e6], [0, 0, 1]),
        ("geometric", (1,), [0, 1], [1, 0]),
        ("negative_binomial", (2, 0), [0, 1], [1, 0]),
        ("poisson", (0,), [0, 1], [1, 0]),
        ("zero_gamma", (0.25, 0.5, 1), [0], [0.25]),
        ("zero_lognormal", (1, 0, 1), [0, 1], [1, 0]),
        ("zero_negative_binomial", (0.25, 2, 0), [0, 1, 2], [0.25, 0.75, 0]),
        ("zero_one_beta", (0.25, 0.75, 0.5, 0.5), [0, 0.5, 1], [0.25, 0, 0.75]),
        ("zero_one_beta", (0.5, 0.75, 1, 1), [0, 0.5, 1], [np.nan] * 3),
        ("zero_poisson", (0, 0), [0, 1, 2], [0, 1, 0]),
    ],
)
def test_the_log_density_at_the_ends_of_the_parameters(name, parameters, y, probabilities):
    logs = resolve(name, trials=True).log_density(np.array(y, float), *np.array(parameters, float))
    assert np.exp(logs) == pytest.approx(probabilities, rel=1e-12, abs=0, nan_ok=True)


def test_a_truncated_count_has_its_own_density():
    y = np.arange(1.0, 9)
    for family, parameters, whole in [
        (TruncatedPoisson(), (2.0,), stats.poisson(2)),
        (TruncatedNegativeBinomial(), (3.0, 1.0), stats.nbinom(3, 0.75)),
    ]:
        expected = whole.logpmf(y) - whole.logsf(0)
        assert family.log_density(y, *parameters) == pytest.approx(expected)
        assert family.distribution(*parameters).logpmf(y) == pytest.approx(expected)


class Shifted:
    def distribution(self, rate):
        return stats.expon(1, 1 / rate)


@pytest.mark.parametrize(
    "family",
    [
        type("Own", (families.Exponential,), {"distribution": Shifted.distribution}),
        type("Mixed", (Shifted, families.Exponential), {}),
    ],
)
def test_a_subclass_with_another_distribution_does_not_inherit_the_formulas(family):
    y = np.array([1.5, 4.0])
    assert family().log_density(y, 2.0) == pytest.approx(np.log(2) - 2 * (y - 1))
    assert family().log_survival(y, 2.0) == pytest.approx(-2 * (y - 1))


def test_a_subclass_of_a_closed_form_keeps_the_formulas_that_its_distribution_needs():
    class Wrapped(families.StudentT):
        def distributions(self, parameters):
            return super().distributions(parameters)

    assert Wrapped().distribution(0, 1, 3).logpdf(2) == pytest.approx(stats.t.logpdf(2, 3))
