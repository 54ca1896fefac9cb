import numpy as np
import pytest

from condens.errors import CondensWarning
from condens.metrics.conformal import Conformal

ONE = np.ones(1)


def conformal(entries, weights):
    return Conformal((1 - entries) / 2, entries, weights, None, weights.max(), "rows", len(weights))


@pytest.mark.parametrize("weight", [1, 100])
def test_conformal_level_is_the_finite_sample_quantile(weight):
    scores, new = conformal(np.arange(1, 20) / 100, np.full(19, weight)), weight * ONE
    assert scores.levels_for(0.9, new) == pytest.approx([0.18])
    assert scores.levels_for(0.91, new) == pytest.approx([0.19])
    assert scores.tails_for(0.9, new) == pytest.approx([0.41])
    with pytest.warns(CondensWarning, match="at least 99 rows, and it had 19"):
        assert scores.levels_for(0.99, new) == 1


def test_conformal_weights_count_as_repeats():
    rng = np.random.default_rng(4)
    entries, weights = rng.random(40), rng.integers(1, 5, 40)
    repeated = conformal(entries.repeat(weights), np.ones(weights.sum()))
    assert conformal(entries, weights).tails_for(0.8, ONE) == repeated.tails_for(0.8, ONE)


def test_a_heavier_new_row_gets_a_wider_region():
    scores = conformal(np.arange(1, 20) / 100, np.ones(19))
    # Half of 19 + w is reached by the 10th, the 12th and no score.
    with pytest.warns(CondensWarning, match="in 1 rows.*outweighs"):
        assert scores.levels_for(0.5, np.array([1, 5, 20])) == pytest.approx([0.1, 0.12, 1])
