"""With time=, a figure out of sample never looks ahead."""

import numpy as np
import pandas as pd
import pytest

from condens import cadet, compare
from condens.errors import InputError
from tests.rows.tables import MODELS, random_walk

WALK = random_walk(200, seed=0)
pytestmark = pytest.mark.filterwarnings("ignore::condens.errors.CondensWarning")


def held_out(fit):
    return fit.predict(None, "median", out_of_sample=True)


@pytest.mark.parametrize("model", MODELS)
def test_later_rows_have_no_part_in_an_earlier_prediction(model):
    # The tree's size is a choice inside the fit, and is made again in each fold.
    changed = WALK.assign(y=WALK.y.mask(WALK.t >= 180, WALK.y[180:].to_numpy()[::-1].mean()))
    changed["y"] += np.where(WALK.t >= 180, np.linspace(-1, 1, 200), 0)
    fit, other = (MODELS[model]("y ~ a + b", rows, time="t") for rows in (WALK, changed))
    predicted = held_out(fit)
    assert predicted[:20].isna().all() and predicted[40:].notna().all()
    pd.testing.assert_series_equal(predicted, held_out(other))
    assert "forward validated" in str(fit.summary())


@pytest.mark.parametrize("model", ["tree", "forest"])
def test_a_random_walk_is_reported_as_it_then_goes(model):
    optimism = {"t": [], None: []}
    for seed in range(16):
        walk = random_walk(240, seed)
        for time, found in optimism.items():
            fit = MODELS[model]("y ~ a + b", walk[:200], time=time)
            found.append(fit.score(walk[200:], "crps") - fit.score(rule="crps"))
    assert np.mean(optimism["t"]) < 2 * np.std(optimism["t"]) / np.sqrt(16)
    assert np.mean(optimism[None]) > np.mean(optimism["t"]) + 0.5


def test_the_order_of_rows_and_the_kind_of_time_do_not_matter():
    fit = cadet("y ~ a + b", WALK, time="t")
    dated = WALK.assign(t=pd.Timestamp("2020-01-01") + pd.to_timedelta(WALK.t, "D"))
    other = cadet("y ~ . ", dated.sample(frac=1, random_state=0), time="t")
    pd.testing.assert_series_equal(held_out(fit), held_out(other).sort_index())


def test_a_comparison_goes_forward_if_any_fit_does():
    report = compare(cadet("y ~ a", WALK, time="t"), cadet("y ~ b", WALK))
    assert "each predicted from earlier ones" in " ".join(str(report).split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"time": WALK.t.map("week {}".format)}, "needs an order"),
        ({"time": WALK.t.mask(WALK.t == 3)}, "missing in 1 of 200"),
        ({"time": "t", "folds": WALK.t % 3}, "block of consecutive times"),
    ],
)
def test_bad_times(arguments, message):
    with pytest.raises(InputError, match=message):
        cadet("y ~ a", WALK, **arguments)
