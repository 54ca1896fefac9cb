"""A family as a density with links, with or without sufficient statistics."""

import numpy as np
import pytest
from scipy import stats

from condens import cadet, families, load, ocde
from condens.distributions import Distribution
from condens.errors import InputError
from condens.families import scipy_fixes
from condens.families.checks import example
from condens.families.likelihood import Likelihood
from condens.families.registry import REGISTRY
from condens.observations import Observations
from tests.families.cases import FAMILIES, labelled

LINKED = [each for each in FAMILIES if len(each.links) == each.n_free and not each.fixed]
LINKED = [each for each in LINKED if each.links and each.has_statistics]


@pytest.mark.parametrize("family", LINKED, ids=labelled)
def test_the_search_over_links_finds_the_mle_that_statistics_give(family):
    rng, y = np.random.default_rng(0), example(family).y
    weights = rng.integers(1, 4, len(y))
    exposure = rng.uniform(0.5, 2, len(y)) if family.takes_exposure else None
    exposure = np.ceil(exposure) if family.takes_trials else exposure
    family = family.for_sample(Observations.of(y, weights))
    expected = family.mle(y, weights, exposure)
    likelihood = Likelihood.of(family, Observations.of(y, weights, exposure))
    found = likelihood.maximum()
    assert found == pytest.approx(list(expected.parameters.values()), rel=1e-5)
    assert likelihood.log_loss(found) == pytest.approx(expected.impurity, rel=1e-9)


class Logistic(families.Family):
    name = "logistic"
    parameters = ("location", "scale")
    links = ("identity", "log")

    def distribution(self, location, scale):
        return stats.logistic(location, scale)


Y = stats.logistic.rvs(size=200, random_state=1)


@pytest.mark.parametrize(("shift", "unit"), [(0, 1), (1e6, 1), (0, 1e-9), (-3e9, 1e9)])
def test_a_family_that_is_only_a_density_has_scipy_s_mle_in_any_unit(shift, unit):
    location, scale = Logistic().mle(shift + unit * Y).parameters.values()
    found = (location - shift) / unit, scale / unit
    assert found == pytest.approx(stats.logistic.fit(Y), abs=1e-5)


def test_it_is_checked_and_is_an_instrument_and_a_tree_s_family(monkeypatch, tmp_path):
    families.check(Logistic)
    monkeypatch.setitem(REGISTRY, "logistic", Logistic)
    fit = ocde("y ~ 1", {"y": Y}, instrument="logistic")
    assert f"location={stats.logistic.fit(Y)[0]:.4g}" in repr(fit)
    fit.save(tmp_path / "fit")
    assert load(tmp_path / "fit").score({"y": Y}) == fit.score({"y": Y})
    expected = stats.logistic.logpdf(Y, *stats.logistic.fit(Y)).sum()
    assert cadet("y ~ 1", {"y": Y}, "logistic").loglik == pytest.approx(expected, abs=1e-6)
    assert cadet("y ~ 1", {"y": Y}, "auto").leaves().columns[2:4].tolist() == ["mean", "sd"]


def test_a_likelihood_with_no_maximum_and_missing_links_are_named():
    with pytest.raises(InputError, match="did not converge"):
        Logistic().mle(np.ones(20))
    with pytest.raises(InputError, match="one link for each parameter"):
        type("Unlinked", (Logistic,), {"links": ()})().mle(Y)


@pytest.mark.parametrize("family", FAMILIES, ids=labelled)
def test_a_family_s_rows_are_a_distribution_and_its_mle_has_scipy_s_shapes(family):
    sample = example(family)
    mle, y = family.mle(sample.y), sample.y[:4]
    rows = family.for_sample(sample).distributions(np.array([[*mle.parameters.values()]]))
    assert isinstance(rows, Distribution) and rows.measure == family.support.measure
    frozen = mle.distribution
    density = frozen.logpmf if family.support.discrete else frozen.logpdf
    assert density(y) == pytest.approx(rows.logpdf(y)) and np.ndim(density(y[0])) == 0
    one = frozen.margin(0) if sample.is_vector else frozen
    assert np.ndim(one.mean()) == np.ndim(one.ppf(0.4)) == 0
    assert one.cdf(np.ones((2, 3))).shape == (2, 3)


def test_the_parameters_of_a_zero_adjusted_family_broadcast():
    p_zero, shape, y = np.array([[0.1], [0.6]]), np.array([1.0, 2.0, 5.0]), 1.5
    found = families.ZeroGamma().distribution(p_zero, shape, 2.0)
    assert found.cdf(y) == pytest.approx(p_zero + (1 - p_zero) * stats.gamma.cdf(2 * y, shape))
    assert found.mean() == pytest.approx((1 - p_zero) * shape / 2)


def test_the_mended_scipy_distributions_agree_with_scipy_s_own():
    """They override hooks of scipy's classes, and call two of its own."""
    p = np.array([0.01, 0.5, 0.99])
    for ours, theirs, shape in [
        (scipy_fixes.inverse_gaussian, stats.invgauss, 0.7),
        (scipy_fixes.pareto, stats.pareto, 3.0),
        (scipy_fixes.von_mises, stats.vonmises, 2.0),
    ]:
        y = ours.ppf(p, shape)
        assert theirs.cdf(y, shape) == pytest.approx(p)
        assert ours.sf(y, shape) == pytest.approx(1 - p)
        assert ours.logpdf(y, shape) == pytest.approx(theirs.logpdf(y, shape))
    assert np.isfinite(scipy_fixes.pareto.logpdf(1e200, 3.0))
    with np.errstate(all="ignore"):
        assert not scipy_fixes.inverse_gaussian.sf(np.geomspace(1e9, 1e90, 50), 0.7).any()
    assert scipy_fixes.inverse_gaussian.ppf(0.5, 1e-12) == pytest.approx(1e-12)
