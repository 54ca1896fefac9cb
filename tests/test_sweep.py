"""A quick slice of benchmarks/sweep.py, which says what any sound fit must satisfy."""

import numpy as np
import pytest

from benchmarks.sweep import FRESH_ROWS, RESPONSES, failures_of, judge, table
from condens import cadet

SLICE = [
    *(("cadet", response, n) for response in RESPONSES for n in (20, 1000)),
    *(("cadet_forest", response, 100) for response in RESPONSES),
    *(("ocde", response, 20) for response in RESPONSES),
    ("ocde", "two values", 100),
    ("ocde", "rare event", 100),
    ("ocde", "rare count", 1000),
]


@pytest.mark.parametrize(("model", "response", "n"), SLICE)
def test_a_default_fit_is_sound(model, response, n):
    verdict = judge(model, response, n, seed=1)
    assert verdict.is_sound, verdict.failures


@pytest.mark.filterwarnings("ignore")
def test_each_requirement_can_fail():
    rng = np.random.default_rng(0)
    train, fresh = table("normal", 500, rng), table("normal", FRESH_ROWS, rng)
    fit = cadet("y ~ x + z + g", train.assign(y=train.y / 9 + train.x + 2), "pareto")
    assert len(failures_of(fit, train, fresh.assign(y=fresh.y + 2))) >= 4
