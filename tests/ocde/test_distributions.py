"""Every kind of prediction is a distribution, and its methods agree with one another."""

import numpy as np
import pytest
from scipy import stats
from sklearn.tree import DecisionTreeClassifier

from condens import cadet, load, ocde
from condens.distributions.monotone import Monotone
from tests.ocde.problems import table

CASES = {
    "positive": ("gamma", {}),
    "share": ("share", {}),
    "count": ("count", {}),
    "heavy": ("heavy", {}),
    "two modes": ("bimodal", {}),
    "zeros": ("zeros", {}),
    "top code": ("capped", {}),
    "inner atom": ("heaped", {}),
    "rounded": ("rounded", {}),
    "quarters": ("rounded", {"response": "discrete"}),
    "support": ("normal", {"support": (-6, 6)}),
    "family": ("gamma", {"instrument": "lognormal"}),
    "truncated family": ("gamma", {"instrument": "gaussian"}),
    "uniform family": ("normal", {"instrument": "uniform"}),
    "discrete family": ("count", {"instrument": "poisson"}),
    "rounded family": ("count", {"instrument": "gaussian"}),
    "zero-adjusted family": ("zeros", {"instrument": "zero_gamma"}),
    "family beside zeros": ("zeros", {"instrument": "gaussian"}),
    "wide scipy": ("bimodal", {"instrument": stats.norm(0, 300)}),
    "narrow scipy": ("normal", {"instrument": stats.norm(0, 0.25)}),
    "discrete scipy": ("count", {"instrument": stats.nbinom(2, 0.3)}),
    "tree": ("bimodal", {"instrument": "tree"}),
    "custom": ("bimodal", {"classifier": DecisionTreeClassifier(min_samples_leaf=50)}),
    "published": ("normal", {"method": "published"}),
    "published in full": ("normal", {"method": "published", "debias": True, "smooth": True}),
    "published count": ("count", {"method": "published", "response": "discrete"}),
    "published scipy": ("normal", {"method": "published", "instrument": stats.norm(0, 2)}),
}
NEW = {"x": [0.02, 0.5, 0.97, np.nan, 40.0]}
pytestmark = pytest.mark.filterwarnings("ignore:.*never was in training")


@pytest.fixture(scope="module", params=CASES)
def fit(request):
    data, (name, options) = table(200), CASES[request.param]
    if options.get("instrument") == "tree":
        options = {"instrument": cadet(f"{name} ~ x", data)}
    return ocde(f"{name} ~ x", data, **options)


@pytest.fixture(scope="module")
def distribution(fit):
    return fit.predict(NEW, "distribution")


def cells(distribution):
    """Points and their probabilities, from the density alone: points by rows."""
    ends, step = (
        distribution.ppf(stats.norm.cdf(np.linspace(-7, 7, 1401))[:, None]),
        distribution.measure.step,
    )
    if step:
        points = np.arange(ends.min(), ends.max() + step / 2, step)[:, None]
        return np.broadcast_to(points, (len(points), len(distribution))), distribution.pdf(points)
    atoms = np.tile(np.array(distribution.measure.atoms)[:, None], len(distribution))
    edges = np.sort(np.vstack([ends, np.linspace(ends[300], ends[-300], 6000), atoms]), axis=0)
    points = (edges[1:] + edges[:-1]) / 2
    mass = distribution.pdf(points) * np.diff(edges, axis=0)
    return np.vstack([points, atoms]), np.vstack([mass, distribution.pdf(atoms)])


def test_the_density_has_mass_1_and_gives_the_cdf_and_the_moments(distribution):
    points, mass = cells(distribution)
    np.testing.assert_allclose(mass.sum(axis=0), 1, atol=5e-4)
    for cut in distribution.ppf(np.array([[0.1], [0.5], [0.9]])):
        np.testing.assert_allclose(
            (mass * (points <= cut)).sum(axis=0), distribution.cdf(cut), atol=2e-3
        )
    mass = mass / mass.sum(axis=0)
    mean = (mass * points).sum(axis=0)
    variance = (mass * (points - mean) ** 2).sum(axis=0)
    assert (np.abs(distribution.mean() - mean) < 2e-3 * np.sqrt(variance)).all()
    np.testing.assert_allclose(distribution.var(), variance, rtol=5e-3)


def test_quantiles_invert_the_cdf_and_never_cross(distribution):
    levels = np.r_[0, 1e-9, np.linspace(0.001, 0.999, 300), 1 - 1e-9, 1][:, None]
    quantiles = distribution.ppf(levels)
    assert (quantiles[1:] >= quantiles[:-1]).all() and np.isfinite(quantiles[1:-1]).all()
    reached, mass = distribution.cdf(quantiles), distribution.mass(quantiles)
    assert (reached >= levels - 1e-10).all() and (reached - mass <= levels + 1e-10).all()


def test_a_value_with_mass_is_the_quantile_at_its_own_cdf(distribution):
    values = distribution.ppf(np.linspace(0.01, 0.99, 50)[:, None])
    massive = distribution.mass(values) > 0
    assert (distribution.ppf(distribution.cdf(values))[massive] == values[massive]).all()
    np.testing.assert_allclose(
        distribution.ppf(distribution.cdf(values)), values, rtol=1e-6, atol=1e-6
    )


def test_the_two_tails_add_up_and_infinity_has_no_density(distribution):
    points = np.r_[-np.inf, -1e300, -3, 0, 0.25, 1.5, 7, 1e300, np.inf][:, None]
    np.testing.assert_allclose(distribution.cdf(points) + distribution.sf(points), 1, atol=1e-12)
    np.testing.assert_allclose(
        distribution.cdf(points[[0, -1]]), np.tile([[0], [1]], len(distribution)), atol=1e-12
    )
    assert (distribution.pdf(points[[0, 1, -2, -1]]) == 0).all() and not np.isnan(
        distribution.logpdf(points)
    ).any()


def test_a_row_is_predicted_the_same_alone(fit, distribution):
    alone = fit.predict({"x": NEW["x"][1:2]}, "quantile", at=[0.3]).to_numpy()
    assert alone.item() == pytest.approx(distribution.ppf(0.3)[1], rel=1e-9)


def test_it_predicts_the_same_when_saved_without_its_rows(fit, distribution, tmp_path):
    if fit._model.options.classifier is not None:
        pytest.skip("a user's classifier can only be pickled")
    fit.save(tmp_path / "fit", data=False)
    again = load(tmp_path / "fit")
    np.testing.assert_array_equal(
        again.predict(NEW, "distribution").ppf(0.3), distribution.ppf(0.3)
    )
    assert repr(again) == repr(fit)


@pytest.mark.parametrize("options", [{}, {"instrument": "gaussian"}])
def test_the_upper_tail_is_accurate_where_the_cdf_is_1(options):
    distribution = ocde("bimodal ~ x", table(120), **options).predict({"x": [0.5]}, "distribution")
    start = distribution.ppf(1 - 1e-15)[0]
    points = np.linspace(
        start, start + 40 * distribution.sf(start)[0] / distribution.pdf(start)[0], 20_001
    )
    integral = np.trapezoid(distribution.pdf(points), points)
    assert distribution.sf(points[0])[0] - distribution.sf(points[-1])[0] == pytest.approx(
        integral, rel=1e-3, abs=0
    )
    assert distribution.sf(points[2000]) > 0 and distribution.cdf(points[2000]) == 1


def test_an_instrument_without_a_mean_gives_none(few):
    fit = ocde("heavy ~ x", few, instrument=stats.cauchy(2))
    assert fit.predict(NEW, "mean").isna().all()


def test_a_spline_with_wild_slopes_rises_and_inverts():
    curve = Monotone(
        np.array([0, 1, 1.1, 9]), np.array([-2, 0, 5, 5.5]), np.array([50, 0.01, 3, 1])
    )
    x = np.linspace(-3, 12, 3001)
    assert (np.diff(curve(x)) > 0).all()
    np.testing.assert_allclose(curve.inverse(curve(x)), x, atol=1e-8)
    slope = (curve(x + 1e-8) - curve(x - 1e-8)) / 2e-8
    np.testing.assert_allclose(np.exp(curve.log_slope(x)), slope, rtol=1e-2)
