import numpy as np
import pytest
from scipy import stats

from condens.metrics.calibration_tests import pit_findings
from condens.metrics.pit import pit_ranges
from condens.observations import Observations
from condens.resampling import Resampling
from tests.scipy_distributions import rows_of


def faults(y, weight=1.0):
    ranges = pit_ranges(rows_of(len(y), stats.norm, 0, 1), Observations.of(y))
    return [each.misfit for each in pit_findings(ranges, Resampling(np.full(len(y), weight)))]


def test_each_fault_is_named():
    z = np.random.default_rng(2).normal(size=4000)
    assert faults(1.3 * z)[0] == "too narrow"
    assert faults(0.7 * z)[0] == "too wide"
    assert faults(np.where(z > 1, 1.5 * z, z)) == ["light upper tail"]
    assert faults(np.where(z < -1, 1.5 * z, z)) == ["light lower tail"]
    assert faults(np.minimum(z, 2)) == ["heavy upper tail"]
    assert faults(np.where(np.abs(z) < 1, z / 2, z)) == ["wrong shape"]


@pytest.mark.parametrize("weight", [1.0, 100.0])
def test_a_right_model_seldom_draws_a_note(weight):
    samples = np.random.default_rng(3).normal(size=(300, 1000))
    assert np.mean([bool(faults(y, weight)) for y in samples]) < 0.04


def test_a_wrong_shape_is_seen_in_few_rows_and_a_right_one_passes():
    rng, few = np.random.default_rng(0), Resampling(np.ones(30))

    def misfits(residuals):
        pits = stats.norm.cdf((residuals - residuals.mean()) / residuals.std())
        return [each.misfit for each in pit_findings(np.column_stack([pits, pits]), few)]

    assert sum(bool(misfits(rng.normal(size=30))) for _ in range(300)) <= 3
    assert sum(misfits(rng.lognormal(size=30)) == ["light upper tail"] for _ in range(100)) > 60
