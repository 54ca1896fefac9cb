"""Sizes that arguments set are refused before anything is allocated, and the page states them."""

import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from condens import cadet, cadet_forest, compare, limits, ocde
from condens.distributions import base
from condens.errors import InputError
from condens.models.cadet import forest_size
from condens.prediction import simulate
from tests.simulated import table

DATA = table(200)
HUGE = 10**12
CALLS = {
    "nsim": lambda fit, n: fit.simulate(nsim=n),
    "nsim of one row": lambda fit, n: fit.simulate(DATA[:1], n),
    "nsim of no rows": lambda fit, n: fit.simulate(DATA[:0], n),
    "rvs": lambda fit, n: fit.predict(type="distribution").rvs(n),
    "at": lambda fit, n: fit.predict(at=range(n)),
    "levels": lambda fit, n: fit.predict(type="quantile", at=range(n)),
    "pinball": lambda fit, n: fit.score(DATA, "pinball", at=range(n)),
    "pdf": lambda fit, n: fit.predict(type="distribution").pdf(range(n)),
    "repeats": lambda fit, n: fit.importance(repeats=n),
    "folds": lambda fit, n: fit.update(folds=range(n)),
    "groups": lambda fit, n: fit.update(groups=range(n)),
    "by": lambda fit, n: fit.calibration(DATA, by=range(n)),
    "n_jobs": lambda fit, n: fit.update(n_jobs=n),
    "n_trees": lambda fit, n: cadet_forest("normal ~ x", DATA, n_trees=n),
    "atoms": lambda fit, n: ocde("normal ~ x", DATA, atoms=range(n)),
}


@pytest.fixture(scope="module")
def fit():
    return cadet("normal ~ x", DATA)


@pytest.mark.parametrize("size", [HUGE, np.int64(2**62), 10**30])
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_huge_size_is_refused_unallocated(fit, call, size):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"limit|at most"):
            call(fit, size)
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def test_points_that_broadcast_to_too_many_are_refused(fit):
    points = np.broadcast_to(0.5, (10**7, 1))
    for method in ("pdf", "cdf", "ppf", "mass"):
        with pytest.raises(InputError, match="at most 500,000,000"):
            getattr(fit.predict(type="distribution"), method)(points)


def test_too_many_folds_are_refused(fit, monkeypatch):
    monkeypatch.setattr(limits, "MOST_FOLDS_BY_ROWS", 10 * len(DATA))
    for call in (fit.update, lambda folds: compare(fit, fit.update(seed=1), folds=folds)):
        for folds in (11, np.arange(len(DATA)) % 11):
            with pytest.raises(InputError, match="folds=10"):
                call(folds=folds)
    assert fit.update(folds=10).nobs == len(DATA)


@pytest.mark.parametrize("name", ["nsim", "nsim of one row", "rvs", "n_trees"])
def test_the_remedy_is_the_largest_size_that_runs(fit, name, monkeypatch):
    for module in (limits, simulate):
        monkeypatch.setattr(module, "MOST_VALUES", 1000)
    monkeypatch.setattr(simulate, "MOST_SIMULATIONS", 50)
    monkeypatch.setattr(forest_size, "MOST_LEAVES", 200)
    with pytest.raises(InputError) as caught:
        CALLS[name](fit, HUGE)
    size = int(re.search(r"Use \w+=(\d+)", str(caught.value))[1])
    CALLS[name](fit, size)
    with pytest.raises(InputError):
        CALLS[name](fit, size + 1)


def test_a_forest_refuses_too_many_rows_at_once(monkeypatch):
    forest = cadet_forest("normal ~ x", DATA, n_trees=5, min_leaf=20)
    monkeypatch.setattr(forest_size, "MOST_ROWS_BY_TREES", 500)
    with pytest.raises(InputError, match="parts of 100 rows"):
        forest.predict(DATA, "mean")
    assert len(forest.predict(DATA[:100], "mean")) == 100


def test_work_in_blocks_gives_the_same_values(fit, monkeypatch):
    rows, points = fit.predict(DATA[:7], "distribution"), np.linspace(-1, 5, 30)[:, None]
    whole = rows.cdf(points), rows.rvs(30)
    monkeypatch.setattr(base, "VALUES_AT_ONCE", 50)
    np.testing.assert_array_equal(rows.cdf(points), whole[0])
    np.testing.assert_array_equal(rows.rvs(30), whole[1])


@pytest.mark.parametrize("module", [limits, forest_size])
def test_the_page_states_every_limit(module):
    page = (Path(__file__).parents[1] / "docs" / "limits.md").read_text()
    stated = set(re.findall(r"\d+(?:,\d{3})*", page))
    assert {f"{v:,}" for k, v in vars(module).items() if k.startswith("MOST_")} <= stated
