"""Scores and shares of censored rows, against the same rows before they were censored."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

from condens import families
from condens.metrics.calibration_tests import pit_findings
from condens.metrics.follow_up import FollowUp
from condens.metrics.pit import pit, pit_ranges, quantile_residuals
from condens.metrics.pit_shares import pit_shares
from condens.metrics.thresholds import brier_score, crps_to_horizon
from condens.observations import Observations
from condens.resampling import Resampling

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
SCHEMES = {"right": "right", "truncated": "right", "left": "left", "interval": "interval"}


def lognormal(meanlog, sdlog=1.0):
    return families.Lognormal().distributions(np.column_stack(np.broadcast_arrays(meanlog, sdlog)))


def poisson(mean):
    return families.Poisson().distributions(mean[:, None])


def censored(lower, upper, entry=None):
    y = np.where(np.isfinite(lower), lower, upper)
    bounds = np.column_stack([lower, upper])
    return replace(Observations.of(y), bounds=bounds, entry=entry, is_censored=True)


def right(y, limit, entry=None):
    return censored(np.minimum(y, limit), np.where(y <= limit, y, np.inf), entry)


def left(y, limit):
    return censored(np.where(y > limit, y, -np.inf), np.maximum(y, limit))


def sample(scheme, n, seed=0):
    """Each row's meanlog and value, which rows are seen, and what is seen of those."""
    rng = np.random.default_rng(seed)
    meanlog = rng.uniform(0, 1, n)
    y, limit, entry = rng.lognormal(meanlog), rng.exponential(3, n), rng.uniform(0, 2, n)
    if scheme == "truncated":
        seen = y > entry
        return meanlog, y, seen, right(y, entry + limit, entry).take(seen)
    start = np.floor(y - entry) + entry
    rows = {
        "right": right(y, limit),
        "left": left(y, limit / 2),
        "interval": censored(
            np.minimum(start, entry + 8), np.where(y > entry + 8, np.inf, start + 1)
        ),
    }
    return meanlog, y, np.ones(n, bool), rows[scheme]


def followed(rows, censoring, weights=None):
    return FollowUp.of([rows], rows.weights if weights is None else weights, censoring)


@pytest.mark.parametrize("scheme", ["right", "left", "truncated"])
def test_weighted_scores_estimate_those_of_the_uncensored_rows(scheme):
    meanlog, y, seen, rows = sample(scheme, 30_000)
    follow_up = followed(rows, SCHEMES[scheme])
    horizon = follow_up.horizon()
    at = np.linspace(horizon, 60, 400) if scheme == "left" else np.linspace(0, horizon, 100)
    at = np.append(follow_up.start, at[at > follow_up.start]) if scheme == "truncated" else at

    # A wrong model, so that the scores are not those of its own distribution.
    above_start = y > follow_up.start
    wrong = stats.lognorm(0.7, scale=np.exp(2 * meanlog[above_start][:10_000]))
    cdf = 1 - wrong.sf(at[:, None]) / wrong.sf(follow_up.start)
    truth = ((cdf - (y[above_start][:10_000] <= at[:, None])) ** 2).mean(axis=1)

    model = lognormal(2 * meanlog[seen], 0.7)
    for k in (20, 50):
        found = brier_score(model, rows, at[[k]], follow_up).mean()
        assert found == pytest.approx(truth[k], rel=0.06)
    found = crps_to_horizon(model, rows, horizon, follow_up, tolerance=0.01).mean()
    assert found == pytest.approx(integrate.trapezoid(truth, at), rel=0.04)


def test_the_brier_score_has_grafs_weights_where_times_tie():
    # Censoring: 1 of the 5 left after the event at 2, and 1 of the 3 left after that at 3.
    y = np.array([1.0, 2, 2, 3, 3, 4, 5])
    rows = right(y + np.array([0, 0, 9, 0, 9, 0, 9]), y)
    factors = followed(rows, "right").factors(rows, np.array([2, 4.5]))
    assert factors[0] == pytest.approx(np.ones(7))
    assert factors[1] == pytest.approx([1, 1, 0, 5 / 4, 0, 15 / 8, 15 / 8])


@pytest.mark.parametrize("scheme", ["right", "left", "truncated"])
def test_weights_count_as_repeated_rows(scheme):
    meanlog, _, seen, rows = sample(scheme, 200)
    model, counts = lognormal(meanlog[seen]), 1 + np.arange(len(rows)) % 3 * rows.is_exact
    copies, censoring, at = np.arange(len(rows)).repeat(counts), SCHEMES[scheme], np.array([1.5])
    weighted = brier_score(model, rows, at, followed(rows, censoring, counts * 1.0))
    many = rows.take(copies)
    assert weighted[copies] == pytest.approx(
        brier_score(model[copies], many, at, followed(many, censoring))
    )


@pytest.mark.parametrize("side", ["right", "left"])
def test_counts_under_one_limit_score_as_if_they_were_seen(side):
    mean = np.linspace(1, 8, 50)
    y = np.random.default_rng(0).poisson(mean).astype(float)
    rows = {"right": right, "left": left}[side](y, 4.0)
    follow_up = followed(rows, side)
    assert follow_up.horizon() == 4
    counts = np.arange(60.0)[:, None]
    errors = (stats.poisson.cdf(counts, mean) - (y <= counts)) ** 2
    assert brier_score(poisson(mean), rows, np.array([4.0]), follow_up) == pytest.approx(errors[4])
    if side == "right":
        horizon, expected = 3.25, errors[:3].sum(axis=0) + errors[3] / 4
    else:
        horizon, expected = 4.25, errors[4:].sum(axis=0) - errors[4] / 4
    assert crps_to_horizon(poisson(mean), rows, horizon, follow_up) == pytest.approx(expected)


def test_crps_under_truncation_is_the_integral_of_the_conditional_distribution():
    y, meanlog = np.array([1.5, 3, 9]), np.array([0.0, 1, -6])
    rows = right(y, 5.0, entry=np.ones(3))
    found = crps_to_horizon(lognormal(meanlog), rows, 5.0, followed(rows, "right"))
    for k, sf in enumerate(stats.lognorm(1, scale=np.exp(m)).sf for m in meanlog):
        expected, _ = integrate.quad(
            lambda t, k=k, sf=sf: (sf(t) / sf(1) - (y[k] > t)) ** 2, 1, 5, points=[min(y[k], 5)]
        )
        assert found[k] == pytest.approx(expected, rel=1e-5)


def test_an_early_event_among_few_entrants_does_not_take_all_the_weight():
    _, _, _, rows = sample("right", 100)
    lower, upper = np.vstack([rows.limits + 10, [1, 1]]).T
    rows = censored(lower, upper, entry=np.append(np.full(100, 10.0), 0))
    follow_up = followed(rows, "right")
    assert follow_up.start == 10
    assert follow_up.masses[-1] == 0
    assert follow_up.masses.max() < 0.2


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_right_model_has_a_uniform_pit_and_no_finding(scheme):
    meanlog, _, seen, rows = sample(scheme, 5000)
    model, uniforms = lognormal(meanlog[seen]), np.random.default_rng(1).random(len(rows))
    assert stats.kstest(pit(model, rows, uniforms), "uniform").pvalue > 0.01
    assert pit_findings(pit_ranges(model, rows), Resampling(rows.weights), 1, SCHEMES[scheme]) == []


@pytest.mark.parametrize("scheme", ["right", "left", "interval"])
def test_shares_of_a_wrong_model_are_those_of_the_uncensored_rows(scheme):
    meanlog, y, _, rows = sample(scheme, 10_000)
    model = lognormal(meanlog, 0.6)
    ranges, resampling = pit_ranges(model, rows), Resampling(rows.weights)
    truth = (model.cdf(y)[:, None] <= LEVELS).mean(axis=0)
    assert pit_shares(ranges, resampling, LEVELS, scheme).below == pytest.approx(truth, abs=0.025)
    assert [each.misfit for each in pit_findings(ranges, resampling, 1, scheme)] == ["too narrow"]


def test_shares_are_scipys_kaplan_meier_estimate():
    meanlog, _, _, rows = sample("right", 300)
    ranges = pit_ranges(lognormal(meanlog, 1.2), rows)
    data = stats.CensoredData.right_censored(ranges[:, 0], ~rows.is_exact)
    found = pit_shares(ranges, Resampling(rows.weights), LEVELS[:4], "right").below
    assert found == pytest.approx(stats.ecdf(data).cdf.evaluate(LEVELS[:4]))


def test_censored_counts_have_the_shares_of_their_levels():
    rng = np.random.default_rng(0)
    mean = rng.uniform(1, 4, 20_000)
    rows = right(rng.poisson(mean) * 1.0, rng.integers(0, 7, len(mean)))
    shares = pit_shares(pit_ranges(poisson(mean), rows), Resampling(rows.weights), LEVELS, "right")
    assert shares.below == pytest.approx(LEVELS, abs=0.01)


def test_heavy_censoring_hides_the_upper_levels_but_not_a_fault():
    def findings(seed, sdlog):
        rng = np.random.default_rng(seed)
        rows = right(rng.lognormal(size=1000), rng.uniform(0, 0.5, 1000))
        ranges, resampling = (
            pit_ranges(lognormal(np.zeros(1000), sdlog), rows),
            Resampling(rows.weights),
        )
        assert np.isnan(pit_shares(ranges, resampling, LEVELS[2:], "right").below).all()
        return bool(pit_findings(ranges, resampling, 1, "right"))

    assert sum(findings(seed, 1) for seed in range(50)) <= 2
    assert all(findings(seed, 0.7) for seed in range(5))


def test_one_visit_resolves_no_quantile_but_shows_a_fault():
    early = np.random.default_rng(0).lognormal(size=500) < 1
    rows = censored(np.where(early, -np.inf, 1), np.where(early, 1, np.inf))
    ranges, resampling = pit_ranges(lognormal(np.full(500, 0.35)), rows), Resampling(rows.weights)
    assert np.isnan(pit_shares(ranges, resampling, LEVELS, "interval").below).all()
    (finding,) = pit_findings(ranges, resampling, 1, "interval")
    assert "too many rows below" in finding.sentence


def test_an_event_far_out_has_its_residual_among_censored_rows():
    rows = right(np.array([1e4 * np.e**40, 1e30]), np.array([np.inf, 1e25]), entry=np.ones(2))
    z = quantile_residuals(lognormal(np.zeros(2)), rows, np.full(2, 0.5))
    assert z == pytest.approx(np.log(rows.y), rel=0.02)
