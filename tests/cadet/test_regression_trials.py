"""A quick slice of benchmarks/regression_trials.py."""

import numpy as np
import pytest

from benchmarks import regression_trials as trials


def test_a_trials_effect_is_not_shrunk_away():
    effects = [trials.mean_effect(seed) for seed in range(12)]
    assert np.mean(effects) == pytest.approx(trials.EFFECT, abs=0.07)


def test_honest_intervals_cover():
    covered = np.concatenate([trials.honest_intervals(seed) for seed in range(8)])
    assert len(covered) > 8
    assert covered.mean() > 0.8


@pytest.mark.parametrize("family", trials.GLM_FAMILIES)
def test_a_true_glm_stays_the_root(family):
    assert sum(trials.keeps_the_root(seed, family, n=200) for seed in range(3)) >= 2


def test_a_common_term_carries_inflation_past_the_data():
    assert trials.inflated_over_true(0) == pytest.approx(1, abs=0.1)
