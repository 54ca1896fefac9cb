"""Figures that depend on where a censored or truncated response was not seen."""

import re
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from condens import cadet, load
from condens.errors import CondensWarning

rng = np.random.default_rng(3)
Y = rng.lognormal(0, 1, 600)
END, LIMIT = 1.23456789, 0.87654321
ROWS = pd.DataFrame({"y": Y, "time": np.minimum(Y, END), "value": np.maximum(Y, LIMIT), "d": 0.7})
LEFT_SIDES = {
    "right": "Surv(time, y == time)",
    "left": 'Surv(value, y == value, type="left")',
    "truncated": "Surv(d, y, y > 0)",
}
WORDS = {"right": "beyond the last event", "left": "least value detected", "truncated": "entry"}
NEW = pd.DataFrame(index=range(4))


@pytest.fixture(scope="module")
def fits():
    return {
        kind: cadet(f"{left} ~ 1", ROWS[Y > 0.7] if kind == "truncated" else ROWS, "lognormal")
        for kind, left in LEFT_SIDES.items()
    }


def messages(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CondensWarning)
        call()
    return [str(each.message) for each in caught]


@pytest.mark.parametrize(
    ("kind", "type", "at"),
    [
        *[("right", type, None) for type in ("mean", "variance", "interval", "hdr")],
        *[("right", type, [1, 2]) for type in ("survival", "hazard", "cdf", "limited_mean")],
        ("right", "quantile", 0.9),
        ("right", "tail_mean", 0.1),
        ("left", "mean", None),
        ("left", "quantile", 0.1),
        ("left", "density", 0.5),
        ("left", "limited_mean", 2),
        ("truncated", "mean", None),
        ("truncated", "quantile", 0.05),
        ("truncated", "survival", 0.5),
    ],
)
def test_it_warns_once_with_remedies_that_do_not(fits, kind, type, at):
    fit = fits[kind]
    (message,) = messages(lambda: fit.predict(NEW, type, at=at))
    assert WORDS[kind] in message
    remedies = re.findall(r'type="(\w+)", at=(\d+\.\d+)', message)
    assert remedies
    assert not messages(lambda: [fit.predict(NEW, each, at=float(u)) for each, u in remedies])


@pytest.mark.parametrize(
    ("kind", "type", "at"),
    [
        *[(kind, type, None) for kind in LEFT_SIDES for type in ("density", "survival")],
        *[("right", type, [0, END]) for type in ("survival", "hazard", "limited_mean")],
        ("right", "quantile", [0.01, 0.4]),
        ("right", "parameters", None),
        ("left", "tail_mean", 0.9),
        ("left", "survival", [0, LIMIT, 100]),
        ("truncated", "limited_mean", [1, 100]),
    ],
)
def test_what_was_seen_draws_no_warning(fits, kind, type, at):
    assert not messages(lambda: fits[kind].predict(NEW, type, at=at))


def test_light_censoring_leaves_the_mean_alone():
    time, dropout = rng.exponential(1, 1000), rng.exponential(10, 1000)
    data = {"time": np.minimum(time, dropout), "event": time < dropout}
    fit = cadet("Surv(time, event) ~ 1", data, "exponential")
    assert not messages(lambda: fit.predict(NEW, "mean"))


def test_it_warns_without_the_rows_and_once_on_dask(fits, tmp_path):
    fits["right"].save(tmp_path / "fit", data=False)
    bare = load(tmp_path / "fit")
    assert len(messages(lambda: bare.predict(NEW, "mean"))) == 1
    lazy = bare.predict(dd.from_pandas(ROWS, 3), "mean")
    assert len(messages(lambda: lazy.compute(scheduler="sync"))) == 1


def test_the_default_grid_spans_what_was_seen(fits):
    density = fits["right"].predict(NEW, "density")
    assert density.columns[[0, -1]].tolist() == [0, END]
    seen = fits["right"].predict(NEW, "cdf", at=END).iloc[0, 0]
    assert np.trapezoid(density.iloc[0], density.columns) == pytest.approx(seen, abs=0.005)
    assert fits["left"].predict(NEW).columns[0] == LIMIT
    assert fits["truncated"].predict(NEW).columns[0] == 0.7
