"""What holds for any family. Registering one is what gets it tested."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate

from condens import cadet, cadet_forest, families
from condens.families.base import resolve
from condens.families.checks import example
from condens.observations import Observations
from tests.families.cases import FAMILIES, WITH_STATISTICS, labelled, log_density, table

ORACLE = json.loads(Path(__file__).with_name("oracle.json").read_text())["families"]
del ORACLE["laplace"]  # its MLE, the median, has no sufficient statistics
every_family = pytest.mark.parametrize("family", FAMILIES, ids=labelled)


@every_family
def test_passes_the_public_check(family):
    assert families.check(family) is None


@pytest.mark.parametrize("name", ORACLE)
@pytest.mark.parametrize("key", ["mle", "weighted_mle"])
def test_the_mle_is_r_s(name, key):
    r = ORACLE[name]
    fit = cadet("y ~ 1", {"y": r["y"]}, name, weights=r["weights"] if key != "mle" else None)
    assert fit.predict(type="parameters").iloc[0].to_dict() == pytest.approx(
        r[key]["params"], rel=1e-6
    )
    assert fit.loglik == pytest.approx(r[key]["loglik"], rel=1e-9)


@pytest.mark.parametrize("name", ORACLE)
def test_predictions_are_r_s(name):
    r = ORACLE[name]
    fit, row = cadet("y ~ 1", {"y": r["y"]}, name), {"y": [0]}
    for kind, at, expected in [
        ("density", r["points"]["x"], r["points"]["density"]),
        ("cdf", r["points"]["x"], r["points"]["cdf"]),
        ("quantile", r["quantiles"]["p"], r["quantiles"]["value"]),
    ]:
        assert fit.predict(row, kind, at=at).iloc[0].tolist() == pytest.approx(expected, rel=1e-6)
    crps = fit.score({"y": r["crps"]["y"]}, "crps", per_row=True)
    assert crps.tolist() == pytest.approx(r["crps"]["value"], rel=1e-6)


@pytest.mark.parametrize("family", WITH_STATISTICS, ids=labelled)
@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(picks=st.lists(st.integers(0, 11), min_size=1, max_size=12))
def test_a_few_tied_rows_have_a_finite_impurity_that_is_their_log_loss(family, picks):
    pool = example(family, 12).y
    y = np.concatenate([pool[picks], pool[:1]])
    if family.support.atoms and not y.any():
        return
    mle = family.mle(y)
    assert np.isfinite(mle.impurity)
    assert mle.impurity == pytest.approx(-log_density(mle.distribution, y).mean(), abs=1e-4)


def moments_by_quadrature(one, jumps):
    """The mass, mean and variance of one distribution, from its density alone."""
    if one.measure.discrete:
        y = np.arange(-5.0, 2000)
        mass = one.pdf(y)
    else:
        edges = np.unique(
            one.ppf(np.r_[1e-12, np.geomspace(1e-9, 0.5, 60), 1 - np.geomspace(0.5, 1e-12, 80)])
        )
        edges = np.union1d(np.linspace(edges[:-1], edges[1:], 150), jumps)
        nodes, weights = np.polynomial.legendre.leggauss(4)
        half = np.diff(edges)[:, None] / 2
        y = (edges[:-1, None] + half * (nodes + 1)).ravel()
        mass = one.pdf(y) * (half * weights).ravel()
        y, mass = (
            np.r_[y, one.measure.atoms],
            np.r_[mass, [one.pdf(a)[0] for a in one.measure.atoms]],
        )
    return mass.sum(), mass @ y, mass @ (y - mass @ y) ** 2


@every_family
@pytest.mark.parametrize("combine", [None, "pooled", "mixture"])
def test_every_prediction_is_a_distribution(family, combine):
    data, left, y = table(family)
    jumps = getattr(family.for_sample(Observations.of(y)), "cuts", ())
    if combine:
        fit = cadet_forest(f"{left} ~ .", data, family, n_trees=4, combine=combine)
    else:
        fit = cadet(f"{left} ~ .", data, family, max_depth=2, prune=None)
    whole = fit.predict(data[:2], "distribution")
    draws = whole.rvs(4000)
    assert np.isfinite(whole.logpdf(draws[:50])).all()
    margins = [whole.margin(j) for j in range(len(whole.measure.margins))] or [whole]
    for j, predicted in enumerate(margins):
        p = np.array([0.001, 0.05, 0.3, 0.5, 0.9, 0.999])[:, None]
        quantiles = predicted.ppf(p)
        assert (np.diff(quantiles, axis=0) >= 0).all()
        excess = predicted.cdf(quantiles) - p
        assert (excess > -1e-9).all()
        assert (excess < predicted.mass(quantiles) + 1e-9).all()
        drawn = draws[..., j] if whole.measure.margins else draws
        if period := predicted.measure.period:  # an angle's CDF covers the turn about its mean
            drawn = drawn - period * np.round((drawn - predicted.mean()) / period)
        below = (drawn <= quantiles[3]).mean(0)
        assert below == pytest.approx(predicted.cdf(quantiles[3]), abs=0.035)
        mass, mean, variance = moments_by_quadrature(predicted[0], jumps)
        assert mass == pytest.approx(1, abs=1e-3)
        if family.name != "pareto":  # whose moments lie too far out for the quadrature
            assert predicted.mean()[0] == pytest.approx(
                mean, rel=2e-3, abs=0.05 * (combine == "mixture") * (family.name == "von_mises")
            )
            assert predicted.var()[0] == pytest.approx(variance, rel=1e-2)


@pytest.mark.parametrize("name", ["dirichlet", "logistic_normal", "multivariate_lognormal"])
def test_a_margin_is_the_integral_of_the_joint_density(name):
    y = np.random.default_rng(3).dirichlet([4, 7, 3], 200)
    simplex = name != "multivariate_lognormal"
    law = resolve(name).mle(y if simplex else y[:, :2]).distribution
    first = 0.3

    def joint(second):
        point = [first, second, 1 - first - second][: 2 + simplex]
        return np.exp(law.logpdf(np.array(point)))

    total = integrate.quad(joint, 0, 1 - first if simplex else 20, points=[0.5])[0]
    assert np.exp(law.margin(0).logpdf(np.array(first))) == pytest.approx(total, rel=1e-5)
