"""OCDE on censored and truncated responses, against the laws that the rows were drawn from."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, special, stats

from condens import load, ocde
from condens.distributions.monotone import Monotone
from condens.errors import InputError
from condens.formula import model_frame
from condens.models.ocde.instrument.censored.cells import Cells
from condens.models.ocde.instrument.censored.curve import LinkCurve
from condens.models.ocde.instrument.censored.error_laws import LAWS, NORMAL
from condens.models.ocde.instrument.censored.transformation_model import (
    Form,
    Sample,
    TransformationModel,
    row_terms,
)
from condens.models.ocde.odds import pit_grid
from condens.models.ocde.odds.mixture_density import _CensoredMixtureLoss, _components

KINDS = ("right", "left", "interval", "truncated")


def censored(kind, y, limit, **columns):
    """The left side of a formula, and the table that records `y` under such censoring."""
    data = pd.DataFrame({"y": y, "limit": limit, **columns})
    if kind == "right":
        return "Surv(t, seen)", data.assign(t=np.minimum(y, limit), seen=y <= limit)
    if kind == "left":
        data = data.assign(t=np.maximum(y, limit / 2), seen=y > limit / 2)
        return 'Surv(t, seen, type="left")', data
    if kind == "interval":
        visits = np.outer(limit, [np.nan, 0.4, 1, 2, np.nan])
        passed, rows = (visits < y[:, None]).sum(axis=1), np.arange(len(y))
        data = data.assign(lower=visits[rows, passed], upper=visits[rows, passed + 1])
        return 'Surv(lower, upper, type="interval2")', data
    data = data.assign(entry=limit / 3, t=np.minimum(y, 2 * limit), seen=y <= 2 * limit)
    return "Surv(entry, t, seen)", data[y > limit / 3]


def cdf(fit, at, **predictors):
    """Rows by points, with no warning of those that lie beyond the events."""
    return fit.predict(predictors or {"x": [0]}, "distribution").cdf(np.c_[at]).T


@pytest.mark.parametrize("kind", KINDS)
def test_the_pit_of_fresh_rows_is_uniform(kind):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 3390)
    y = np.exp(x) * rng.weibull(1.5, len(x))
    left, data = censored(kind, y[:390], rng.lognormal(0, 0.8, 390), x=x[:390])
    fit = ocde(f"{left} ~ x", data)
    pits = fit.predict({"x": x[390:]}, "distribution").cdf(y[390:])
    # Taking the recorded values as exact gives 0.13 or more.
    assert stats.kstest(pits, "uniform").statistic < 0.06
    assert abs(np.corrcoef(pits, x[390:])[0, 1]) < 0.15


@pytest.mark.parametrize("kind", ["right", "truncated"])
def test_predictions_do_not_follow_a_predictor_of_the_censoring_alone(kind):
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, 300)
    left, data = censored(kind, rng.gamma(2, 0.5, 300), np.exp(x + rng.normal(0, 0.3, 300)), x=x)
    low, high = cdf(ocde(f"{left} ~ x", data), [0.5, 1, 1.5], x=[-0.8, 0.8])
    assert low == pytest.approx(high, abs=0.05)
    # Truncated rows say little of the values below their entries.
    true = stats.gamma(2, scale=0.5).sf([0.5, 1, 1.5])
    assert (1 - low) / (1 - low[0]) == pytest.approx(true / true[0], abs=0.08)


def test_a_layer_is_priced_from_losses_with_a_deductible_and_limits():
    truth = stats.lognorm(1.3, scale=np.exp(8))
    layer = np.geomspace(20_000, 100_000, 200)
    prices = []
    for seed in range(2):
        rng = np.random.default_rng(seed)
        loss = truth.isf(truth.sf(1000) * rng.random(8000))
        limit = rng.choice([5_000, 20_000, 100_000], 8000)
        data = pd.DataFrame({"deductible": 1000, "loss": np.minimum(loss, limit), "limit": limit})
        fit = ocde("Surv(deductible, loss, loss < limit) ~ 1", data)
        above = 1 - cdf(fit, [1000, *layer])[0]
        prices.append(integrate.trapezoid(above[1:], layer) / np.array([above[0], 1]))
    price = integrate.trapezoid(truth.sf(layer), layer) / np.array([truth.sf(1000), 1])
    assert np.mean(prices, axis=0) == pytest.approx(price, rel=0.1)
    assert "Response: continuous, at least 0\n" in str(fit)


def test_a_cured_fraction_levels_the_curve_off():
    rng = np.random.default_rng(2)
    y = np.where(rng.random(1000) < 0.5, rng.exponential(size=1000), 1e9)
    left, data = censored("right", y, rng.uniform(0, 20, 1000))
    at = [0.5, 2, 6, 18]
    assert cdf(ocde(f"{left} ~ 1", data), at)[0] == pytest.approx(stats.expon.cdf(at) / 2, abs=0.04)


def test_values_censored_at_zero_are_negative():
    y = np.random.default_rng(3).normal(size=600)
    fit = ocde('Surv(y, y > 0, type="left") ~ 1', pd.DataFrame({"y": np.maximum(y, 0)}))
    assert cdf(fit, [-1, 0, 1])[0] == pytest.approx(stats.norm.cdf([-1, 0, 1]), abs=0.05)


@pytest.mark.parametrize("options", [{"response": "discrete"}, {"instrument": "poisson"}], ids=str)
def test_a_censored_count_exceeds_its_bound_and_its_entry(options):
    rng = np.random.default_rng(4)
    y, limit, entry = rng.poisson(4, 2000), rng.integers(3, 8, 2000), rng.integers(-1, 3, 2000)
    data = pd.DataFrame({"entry": entry, "t": np.minimum(y, limit), "seen": y <= limit})[y > entry]
    fit = ocde("Surv(entry, t, seen) ~ 1", data, **options)
    assert cdf(fit, [1, 3, 5])[0] == pytest.approx(stats.poisson(4).cdf([1, 3, 5]), abs=0.03)


@pytest.mark.parametrize("kind", KINDS)
def test_a_wrong_instrument_is_corrected(kind):
    rng = np.random.default_rng(5)
    left, data = censored(kind, rng.gamma(2, 0.5, 1500), rng.lognormal(0, 0.8, 1500))
    fit = ocde(f"{left} ~ 1", data, instrument=stats.expon(0, 3))
    at = [0.5, 1, 2]
    assert cdf(fit, at)[0] == pytest.approx(stats.gamma(2, scale=0.5).cdf(at), abs=0.04)


def test_only_events_make_a_point_mass():
    rng = np.random.default_rng(6)
    y = rng.exponential(size=800) * (rng.random(800) > 0.3)
    left, data = censored("right", y, np.where(rng.random(800) < 0.1, 0, 1.5))
    fit = ocde(f"{left} ~ 1", data)
    assert "at least 0, with a point mass at 0\n" in str(fit)
    assert cdf(fit, [0, 1])[0] == pytest.approx([np.mean(y == 0), np.mean(y <= 1)], abs=0.02)


def test_an_event_is_no_copy_of_a_row_censored_at_its_time():
    rng = np.random.default_rng(10)
    events = pd.DataFrame({"t": rng.exponential(size=15), "x": rng.normal(size=15), "seen": True})
    data = pd.concat([events, events.assign(seen=False)], ignore_index=True)
    assert model_frame("Surv(t, seen) ~ x", data).sampling.copies is None
    assert (
        model_frame("Surv(t, seen) ~ x", data.assign(seen=True)).design.roles.counts["copies"] == 15
    )


def test_a_life_table_keeps_its_events():
    times = np.r_[np.arange(1, 21) * 30.5, 625.25]
    table = pd.DataFrame({"t": times, "seen": times < 620, "n": [100] * 20 + [8000]})
    fit = ocde("Surv(t, seen) ~ 1", table, weights="n", weight_type="frequency")
    assert cdf(fit, [320.25, 625.25])[0] == pytest.approx([0.1, 0.2], abs=0.01)


def test_a_fit_is_saved_and_refuses_what_it_cannot_fit(tmp_path):
    rng = np.random.default_rng(7)
    x = rng.normal(size=35)
    left, data = censored("right", np.exp(x + rng.normal(size=35)), np.full(35, 2), x=x)
    fit = ocde(f"{left} ~ x", data)
    fit.save(tmp_path / "fit.zip")
    assert (cdf(load(tmp_path / "fit.zip"), [1, 3], x=x) == cdf(fit, [1, 3], x=x)).all()
    with pytest.raises(InputError, match="cannot take a censored or truncated response"):
        fit.update(method="published")
    with pytest.raises(InputError, match="never equals"):
        fit.update(atoms=[2])
    with pytest.raises(InputError, match="cannot fit a point mass at 3"):
        ocde(f"{left} ~ x", data.assign(t=np.r_[3, data["t"][1:]]), atoms=[3])


def test_a_straight_normal_model_is_the_censored_and_truncated_mle():
    rng = np.random.default_rng(8)
    y, entry = rng.normal(size=(2, 3000)) - [[0], [1]]
    y, entry = y[y > entry], entry[y > entry]
    ends = np.array([np.minimum(y, entry + 2), np.where(y > entry + 2, np.inf, y), entry])

    def loss(theta):
        law = stats.norm(*theta)
        logs = np.where(np.isinf(ends[1]), law.logsf(ends[0]), law.logpdf(ends[0]))
        return (law.logsf(entry) - logs).sum()

    form = Form(LinkCurve("the response", Monotone.line(0, 1), np.zeros(1)), NORMAL)
    model = TransformationModel.fit(form, Sample.of(Cells(ends, ends), np.ones(len(y))))
    found = np.array([model.centre[0], model.scale[0]]) / model.slopes
    assert found == pytest.approx(optimize.minimize(loss, [0, 1]).x, abs=0.003)


@pytest.mark.parametrize("law", LAWS)
def test_a_law_has_the_derivatives_that_it_claims(law):
    ends = np.array([[0.3, -np.inf, 1, -1], [0.3, -2, np.inf, 0.5], [-1, -np.inf, 0.5, -2]])

    def terms(centre=0.0, log_scale=0.0):
        return row_terms(law, ends, ends[0] == ends[1], np.full(4, centre), np.exp([log_scale] * 4))

    assert terms().by_centre == pytest.approx((terms(1e-6).logs - terms(-1e-6).logs) / 2e-6)
    by_log_scale = (terms(0, 1e-6).logs - terms(0, -1e-6).logs) / 2e-6
    assert terms().by_log_scale == pytest.approx(by_log_scale)
    far = np.array([1e2, 1e3, 1e4])
    assert all((np.diff(law.log_pdf(side * far)[0]) < 0).all() for side in (-1, 1))


def test_the_odds_are_judged_above_the_entry():
    lower, upper, entry = np.array([[0.4, 0.7, 0.0], [0.4, 1.0, 0.2], [0.3, 0.5, 0.0]])
    pits = pit_grid.PitIntervals(lower, upper, entry)
    output, rows = np.random.default_rng(9).normal(0, 0.3, (1, 9)).repeat(3, axis=0), np.arange(3)
    weights, means, sds, _ = (each[0] for each in _components(output))

    def below(pit):
        return stats.norm.cdf(special.ndtri(pit)[:, None], means, sds) @ weights

    high = upper + 1e-7 * (lower == upper)
    mean_odds = (below(high) - below(lower)) / (high - lower)
    expected = np.log(mean_odds * (1 - entry) / (1 - below(entry)))
    loss = _CensoredMixtureLoss.of(pits, np.zeros(9))
    losses, derivative = loss(output, rows)
    assert -losses == pytest.approx(expected, abs=2e-3)
    steps = [(loss(output + step, rows)[0] - losses) / 1e-6 for step in 1e-6 * np.eye(9)]
    assert derivative == pytest.approx(np.transpose(steps), abs=1e-4)

    scores = special.ndtri(pit_grid.INTERIOR_GRID)
    odds = stats.norm.pdf(scores[:, None], means, sds) @ weights / stats.norm.pdf(scores)
    assert pits.gains(np.log(np.tile(odds, (3, 1)))) == pytest.approx(expected, abs=5e-3)
