import numpy as np
import pytest
from scipy import stats

from condens.metrics.pit import pit, pit_ranges, proportions_below, quantile_residuals
from condens.observations import Observations
from condens.resampling import Resampling
from tests.scipy_distributions import FromScipy, TwoParts, rows_of

N = 4000


def test_residuals_far_in_the_tails():
    y = np.array([-1e4, -100, -30, -9, 0.5, 9, 30, 100, 1e4])
    found = quantile_residuals(rows_of(9, stats.norm, 0, 1), Observations.of(y), np.ones(9))
    assert found == pytest.approx(y, rel=1e-4)
    counts = quantile_residuals(
        rows_of(3, stats.poisson, 2), Observations.of([40, 400, 4000]), np.ones(3) / 2
    )
    assert np.isfinite(counts).all()
    assert (np.diff(counts) > 0).all()
    assert counts[1] == pytest.approx(np.sqrt(-2 * stats.poisson.logpmf(400, 2)), rel=0.01)


def test_the_residual_of_a_bounded_row_lies_within_its_bounds():
    y = np.array([-100, -9, 0, 9, 100])
    observations = Observations.of(y).rounded(1)
    found = quantile_residuals(rows_of(5, stats.norm, 0, 1), observations, np.full(5, 0.5))
    assert (np.abs(found - y) < 0.5).all()


def test_a_row_outside_the_support_is_marked():
    found = quantile_residuals(
        rows_of(2, stats.uniform, 0, 1), Observations.of([-1, 2]), np.ones(2)
    )
    assert found.tolist() == [-38.5, 38.5]


@pytest.mark.parametrize(
    "distribution",
    [
        FromScipy(stats.poisson, np.linspace(0.05, 2, N)),
        TwoParts(0.3, rows_of(N, stats.gamma, 2), 0.0),
    ],
)
def test_pit_is_uniform_on_point_masses(distribution):
    observations = Observations.of(distribution.rvs())
    levels = np.array([0.05, 0.5, 0.95])
    values = pit(distribution, observations, np.random.default_rng(1).random(N))
    assert stats.kstest(values, "uniform").pvalue > 0.01
    below = proportions_below(
        pit_ranges(distribution, observations), Resampling(np.ones(N)), levels
    )
    assert below == pytest.approx(levels, abs=0.015)
