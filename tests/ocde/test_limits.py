"""A support that is a column: claims that stop at each policy's limit."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from condens import compare, load, ocde
from condens.distributions.clipped import Clipped
from condens.errors import InputError


def ground_up(rows):
    return stats.lognorm(1, scale=np.exp(7 + 1.5 * rows["x"].to_numpy()))


def policies(n, seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"x": rng.random(n), "limit": rng.choice([2000.0, 5000, 20_000], n)})
    loss, most = ground_up(rows).rvs(random_state=rng), rng.integers(2, 8, n)
    return rows.assign(
        paid=np.minimum(loss, rows["limit"]).round(2),
        floor=rows["limit"] / 10,
        topped_up=np.maximum(loss, rows["limit"] / 10),
        used=rows["limit"] * rng.beta(2, 1.2, n),
        most=most,
        visits=np.minimum(rng.poisson(1 + 4 * rows["x"]), most),
        claimed=rng.random(n) < 0.6,
        id=np.arange(n) // 2,
        w=rng.uniform(1, 2, n),
    )


TRAIN, NEW = policies(1200, seed=0), policies(1000, seed=1)


@pytest.fixture(scope="module")
def fit():
    return ocde("paid ~ x", TRAIN, support=(0, "limit"))


def test_the_limit_takes_the_probability_beyond_it(fit):
    found, truth, limit = fit.predict(NEW, "distribution"), ground_up(NEW), NEW["limit"]
    assert np.abs(found.mass(limit) - truth.sf(limit)).mean() < 0.03
    assert (found.cdf(limit) == 1).all() and (found.ppf(1) == limit).all()
    assert not found.pdf(limit + 1).any() and (found.rvs() <= limit).all()
    assert found.mean().mean() == pytest.approx(NEW["paid"].mean(), rel=0.06)
    best = np.where(NEW["paid"] == limit, truth.logsf(limit), truth.logpdf(NEW["paid"]))
    assert fit.score(NEW, "log") + best.mean() < 0.02


def test_a_new_limit_is_priced_and_a_missing_one_is_none(fit):
    rows = pd.DataFrame({"x": 0.5, "limit": [3333, np.nan]})
    with pytest.warns(UserWarning, match="missing"):
        found = fit.predict(rows, "distribution")
    assert found.mass(3333) == pytest.approx([ground_up(rows).sf(3333)[0], 0], abs=0.05)
    assert found.ppf(1).tolist() == [3333, np.inf]


def test_clipping_against_simulation(fit):
    base = ocde("paid ~ 1", TRAIN, atoms=[2000]).predict(NEW[:3], "distribution")
    lower, upper = np.array([-np.inf, 500, 2000]), np.array([2000, 3000, np.inf])
    clipped, draws = Clipped(base, lower, upper), base.rvs(100_000).clip(lower, upper)
    points = np.array([400, 500, 1000, 2000, 3000])[:, None]
    np.testing.assert_allclose(clipped.cdf(points), (draws[:, None] <= points).mean(0), atol=0.006)
    np.testing.assert_allclose(clipped.mass(points), (draws[:, None] == points).mean(0), atol=0.006)
    np.testing.assert_allclose(clipped.mean(), draws.mean(0), rtol=0.02)
    np.testing.assert_allclose(clipped.var()[:2], draws.var(0)[:2], rtol=0.02)


def test_the_verbs_know_of_the_point_mass(fit, tmp_path):
    rows = NEW[(NEW["limit"] == 2000) & (NEW["x"] > 0.5)][:4]
    found = fit.predict(rows, "distribution")
    assert (fit.predict(rows, "mode") == 2000).all()
    for row, region in enumerate(fit.predict(rows, "hdr")):
        lower, upper = np.transpose(region)
        inside = found[row].cdf(upper) - found[row].cdf(lower) + found[row].mass(lower)
        assert inside.sum() == pytest.approx(0.9, abs=0.002)
    grid = np.linspace(0, 2000, 4001)[:-1, None]
    squares = np.trapezoid(found.pdf(grid) ** 2, grid, axis=0) + found.mass(2000) ** 2
    assert fit.score(rows, "cde") == pytest.approx(
        np.mean(squares - 2 * found.pdf(rows["paid"])), 1e-4
    )
    assert fit.predict(rows).to_numpy().max() < 0.01
    fit.save(tmp_path / "fit", data=False)
    assert load(tmp_path / "fit").score(NEW) == fit.score(NEW)
    assert "at most limit, with a point mass there" in str(fit.summary())
    assert "cannot be compared" in str(
        compare(fit, ocde("paid ~ 1", TRAIN, atoms=None), newdata=NEW)
    )


def test_a_limit_that_no_row_reaches_has_no_point_mass():
    found = ocde("used ~ x", TRAIN, support=(0, "limit")).predict(NEW, "distribution")
    assert not found.mass(NEW["limit"]).any() and (found.cdf(NEW["limit"]) == 1).all()
    assert found.mean().mean() == pytest.approx(NEW["used"].mean(), rel=0.05)


def test_counts_stay_discrete():
    found = ocde("visits ~ x", TRAIN, support=(0, "most")).predict(NEW, "distribution")
    truth = stats.poisson(1 + 4 * NEW["x"]).sf(NEW["most"] - 1)
    assert np.abs(found.pdf(NEW["most"]) - truth).mean() < 0.04
    np.testing.assert_allclose(found.pdf(np.arange(8)[:, None]).sum(axis=0), 1)


def test_a_floor():
    found = ocde("topped_up ~ x", TRAIN, support=("floor", None)).predict(NEW, "distribution")
    assert np.abs(found.mass(NEW["floor"]) - ground_up(NEW).cdf(NEW["floor"])).mean() < 0.03


def test_with_zeros_weights_and_groups():
    fit = ocde("I(paid * claimed) ~ x", TRAIN, support=(0, "limit"), weights="w", groups="id")
    found = fit.predict(NEW, "distribution")
    assert found.mass(0).mean() == pytest.approx(0.4, abs=0.06)
    assert np.abs(found.mass(NEW["limit"]) - 0.6 * ground_up(NEW).sf(NEW["limit"])).mean() < 0.04


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("paid ~ x", {"support": (0, "limt")}, 'Did you mean "limit"'),
        ("paid ~ x", {"support": (0, "claimed")}, "not a column of numbers"),
        ("paid ~ x", {"support": (0, "floor")}, "paid is outside it in"),
        ("paid ~ x", {"support": ("limit", "floor")}, "leaves no room"),
        ("paid ~ x", {"support": (0, TRAIN["limit"])}, "or name a column"),
        ("I(10 * floor) ~ x", {}, "at its limit in every row"),
        ("Surv(paid, claimed) ~ x", {}, "combined with Surv"),
        ("cbind(paid, used) ~ x", {}, "several columns"),
        ("paid ~ x", {"instrument": "gamma"}, "instrument="),
        ("paid ~ x", {"method": "published"}, "published"),
    ],
)
def test_what_is_refused(formula, options, message):
    with pytest.raises(InputError, match=message):
        ocde(formula, TRAIN, **{"support": (0, "limit")} | options)
