"""What a distribution makes of observations: their log-likelihood and PIT, against scipy."""

import numpy as np
import pytest
from scipy import stats

from condens import cadet
from condens.errors import InputError
from condens.observations import Observations
from tests.scipy_distributions import FromScipy, TwoParts, rows_of
from tests.simulated import table


def close(expected):
    """A relative comparison, so that a tiny probability is not equal to 0."""
    return pytest.approx(np.asarray(expected), rel=1e-9, abs=0)


def bounded(y, lower, upper):
    return Observations.of(y).within(np.array(lower, float), np.array(upper, float))


def test_exact_values():
    y, shapes = np.array([0.1, 2, 9]), np.array([0.5, 2, 3])
    distribution, exact = FromScipy(stats.gamma, shapes), stats.gamma(shapes)
    observations = Observations.of(y)
    tails = [exact.cdf(y), exact.sf(y)]
    assert distribution.log_likelihood(observations) == close(exact.logpdf(y))
    assert np.array(distribution.pit_bounds(observations)) == close([tails, tails])
    assert np.array(distribution.pit(observations, np.array([0, 0.3, 1]))) == close(tails)


def test_counts():
    y, uniforms = np.array([1, 2, 5, 60]), np.array([0, 0.25, 1, 0.5])
    distribution, exact = rows_of(4, stats.poisson, 3), stats.poisson(3)
    observations = Observations.of(y)
    assert distribution.log_likelihood(observations) == close(exact.logpmf(y))
    least, greatest = distribution.pit_bounds(observations)
    assert np.array(least) == close([exact.cdf(y - 1), exact.sf(y - 1)])
    assert np.array(greatest) == close([exact.cdf(y), exact.sf(y)])
    below, above = distribution.pit(observations, uniforms)
    assert below == close(exact.cdf(y - 1) + uniforms * exact.pmf(y))
    assert above == close(exact.sf(y) + (1 - uniforms) * exact.pmf(y))


def test_a_point_mass_beside_a_density():
    distribution = TwoParts(0.7, rows_of(2, stats.expon, 0, 1), 0.0)
    observations = Observations.of([0, 2])
    assert distribution.log_likelihood(observations) == close(np.log([0.3, 0.7 * np.exp(-2)]))
    at_two = 0.3 + 0.7 * stats.expon.cdf(2)
    (least, _), (greatest, _) = distribution.pit_bounds(observations)
    assert least == pytest.approx([0, at_two])
    assert greatest == close([0.3, at_two])
    below, _ = distribution.pit(observations, np.full(2, 0.5))
    assert below == close([0.15, at_two])


def test_bounds():
    lower, upper = np.array([-1, 0.5, 3]), np.array([2, 0.6, 8])
    distribution, exact = rows_of(3, stats.norm, 1, 2), stats.norm(1, 2)
    observations = bounded(upper, lower, upper)
    probability = exact.cdf(upper) - exact.cdf(lower)
    assert distribution.log_likelihood(observations) == close(np.log(probability))
    least, greatest = distribution.pit_bounds(observations)
    assert np.array(least) == close([exact.cdf(lower), exact.sf(lower)])
    assert np.array(greatest) == close([exact.cdf(upper), exact.sf(upper)])
    below, _ = distribution.pit(observations, np.full(3, 0.25))
    assert below == close(exact.cdf(lower) + probability / 4)


def test_bounds_hold_a_point_mass_at_their_upper_end_alone():
    counts = rows_of(2, stats.poisson, 3).log_likelihood(bounded([2, 4], [1, 2], [2, 4]))
    pmf = stats.poisson(3).pmf
    assert counts == close(np.log([pmf(2), pmf(3) + pmf(4)]))
    zeros = TwoParts(0.7, rows_of(2, stats.expon, 0, 1), 0.0)
    found = zeros.log_likelihood(bounded([0, 1], [-1, 0], [0, 1]))
    assert found == close(np.log([0.3, 0.7 * stats.expon.cdf(1)]))


def test_open_bounds():
    distribution, exact = rows_of(3, stats.norm, 1, 2), stats.norm(1, 2)
    observations = bounded([0, 4, 1], [-np.inf, 4, -np.inf], [0, np.inf, np.inf])
    assert distribution.log_likelihood(observations) == close([exact.logcdf(0), exact.logsf(4), 0])
    (least, _), (greatest, _) = distribution.pit_bounds(observations)
    assert least == close([0, exact.cdf(4), 0])
    assert greatest == close([exact.cdf(0), 1, 1])


def test_far_tails_keep_their_digits():
    distribution = rows_of(4, stats.norm, 0, 1)
    y = np.array([-30, -12, 12, 30])
    below, above = distribution.pit(Observations.of(y), np.full(4, 0.5))
    assert below == close(stats.norm.cdf(y))
    assert above == close(stats.norm.sf(y))
    observations = bounded(y, [-np.inf, -13, 12, 30], [-30, -12, 13, np.inf])
    cell, tail = np.log(stats.norm.sf(12) - stats.norm.sf(13)), stats.norm.logsf(30)
    assert distribution.log_likelihood(observations) == close([tail, cell, cell, tail])


def test_a_probability_that_underflows_is_approximated_from_the_density():
    distribution = rows_of(2, stats.norm, 0, 1)
    narrow = distribution.log_likelihood(Observations.of([-100, 100]).rounded(1e-4))
    assert narrow == pytest.approx(stats.norm.logpdf(100) + np.log(1e-4), abs=1e-4)
    beyond = distribution.log_likelihood(bounded([-100, 100], [-np.inf, 100], [-100, np.inf]))
    assert beyond == pytest.approx(stats.norm.logsf(100), rel=1e-3)


def test_rows_outside_the_support_are_impossible():
    distribution, exact = rows_of(2, stats.uniform, 0, 1), Observations.of([-3, 3])
    for observations in (exact, exact.rounded(1)):
        assert (distribution.log_likelihood(observations) == -np.inf).all()
        below, above = distribution.pit(observations, np.full(2, 0.5))
        assert (below.tolist(), above.tolist()) == ([0, 1], [1, 0])


def test_a_factor_has_a_likelihood_and_no_pit():
    rows = table(100)
    distribution = cadet("kind ~ 1", rows, "categorical").predict(rows[:3], "distribution")
    observations = Observations.of([0, 1, 2])
    proportions = rows["kind"].value_counts(normalize=True).sort_index()
    assert distribution.log_likelihood(observations) == close(np.log(proportions))
    with pytest.raises(InputError, match="A factor has no order"):
        distribution.pit_bounds(observations)
