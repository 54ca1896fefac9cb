import numpy as np
import pytest
from scipy import stats

from condens.errors import CondensWarning
from condens.evaluation.conformal import Conformal
from condens.evaluation.pit import pit, pit_bounds, quantile_residuals, shares_below
from condens.evaluation.symptoms import findings
from tests.evaluation.laws import Blend, Law, rows_of

N = 4000


def test_residuals_far_in_the_tails():
    y = np.array([-1e4, -100, -30, -9, 0.5, 9, 30, 100, 1e4])
    found = quantile_residuals(rows_of(9, stats.norm, 0, 1), y, np.ones(9))
    assert found == pytest.approx(y, rel=1e-4)
    counts = quantile_residuals(
        rows_of(3, stats.poisson, 2), np.array([40, 400, 4000]), np.ones(3) / 2
    )
    assert np.isfinite(counts).all()
    assert (np.diff(counts) > 0).all()
    assert counts[1] == pytest.approx(np.sqrt(-2 * stats.poisson.logpmf(400, 2)), rel=0.01)


def test_a_row_outside_the_support_is_marked():
    found = quantile_residuals(rows_of(2, stats.uniform, 0, 1), np.array([-1, 2]), np.ones(2))
    assert found.tolist() == [-38.5, 38.5]


@pytest.mark.parametrize(
    "distribution",
    [Law(stats.poisson, np.linspace(0.05, 2, N)), Blend(0.3, rows_of(N, stats.gamma, 2), 0.0)],
)
def test_pit_is_uniform_on_point_masses(distribution):
    y, levels = distribution.rvs(), np.array([0.05, 0.5, 0.95])
    values = pit(distribution, y, np.random.default_rng(1).random(N))
    assert stats.kstest(values, "uniform").pvalue > 0.01
    shares = shares_below(pit_bounds(distribution, y), np.ones(N), levels)
    assert shares == pytest.approx(levels, abs=0.015)


def symptoms(y, weight=1.0):
    bounds = pit_bounds(rows_of(len(y), stats.norm, 0, 1), y)
    return [each.symptom for each in findings(bounds, np.full(len(y), weight))]


def test_each_fault_is_named():
    z = np.random.default_rng(2).normal(size=N)
    assert symptoms(1.3 * z)[0] == "too narrow"
    assert symptoms(0.7 * z)[0] == "too wide"
    assert symptoms(np.where(z > 1, 1.5 * z, z)) == ["light upper tail"]
    assert symptoms(np.where(z < -1, 1.5 * z, z)) == ["light lower tail"]
    assert symptoms(np.minimum(z, 2)) == ["heavy upper tail"]
    assert symptoms(np.where(np.abs(z) < 1, z / 2, z)) == ["wrong shape"]


@pytest.mark.parametrize("weight", [1.0, 100.0])
def test_a_right_model_seldom_draws_a_note(weight):
    samples = np.random.default_rng(3).normal(size=(300, 1000))
    assert np.mean([bool(symptoms(y, weight)) for y in samples]) < 0.04


def conformal(entries, weights):
    return Conformal((1 - entries) / 2, entries, weights)


def test_conformal_level_is_the_finite_sample_quantile():
    entries = np.arange(1, 20) / 100
    for weight in (1, 100):
        scores = conformal(entries, np.full(19, weight))
        assert scores.region_level(0.9) == pytest.approx(0.18)
        assert scores.region_level(0.91) == pytest.approx(0.19)
        assert scores.tail(0.9) == pytest.approx(0.41)
    with pytest.warns(CondensWarning, match="at least 99 rows, and it had 19"):
        assert scores.region_level(0.99) == 1


def test_conformal_weights_count_as_repeats():
    rng = np.random.default_rng(4)
    entries, weights = rng.random(40), rng.integers(1, 5, 40)
    repeated = conformal(entries.repeat(weights), np.ones(weights.sum()))
    assert conformal(entries, weights).tail(0.8) == repeated.tail(0.8)
