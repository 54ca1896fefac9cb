"""The note on a regressor that predicts the chance of a hurdle."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

from condens import cadet, cadet_forest


def simulated(log_odds, seed=0, n=600):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["my x", "w", "z"])
    data["near_z"] = data["z"] + rng.normal(size=n) / 2
    data["group"] = np.arange(n) % 20
    data["of_group"], data["luck"] = rng.normal(size=(2, 20))[:, data["group"]]
    is_positive = rng.random(n) < special.expit(log_odds(data))
    data["y"] = is_positive * rng.gamma(10, np.exp(data["w"] / 3))
    return data.assign(k=is_positive * (1 + rng.poisson(2, n)))


def remedies(fit):
    notes = fit.summary().notes
    return [note.partition("too:\n")[2] for note in notes if note.startswith("The chance that")]


@pytest.mark.parametrize(
    ("model", "formula", "family", "options"),
    [
        (cadet, "y ~ `my x` + w | z", "zero_gamma", {"folds": 3}),
        (cadet, "y ~ poly(`my x`, 2) | 1", "zero_gamma", {"folds": 3}),
        (cadet, "k ~ w | `my x` | z", "zero_poisson", {"folds": 3}),
        (cadet_forest, "y ~ `my x` + w | z", "zero_gamma", {"n_trees": 10, "min_leaf": 40}),
    ],
)
def test_the_remedy_runs_as_printed_and_is_better(model, formula, family, options):
    old, new = (simulated(lambda data: 2 * data["my x"], seed) for seed in (0, 1))
    fit = model(formula, old, family, **options)
    (call,) = remedies(fit)
    assert call.endswith('| . + `my x`")') and call in repr(fit.summary())
    assert "say little" not in repr(fit.summary())
    better = eval(call, {"fit": fit})
    assert better.score(new) < fit.score(new) - 0.05
    assert not remedies(better)


def test_a_stand_in_for_a_predictor_that_is_split_on_draws_no_note():
    data = simulated(lambda data: 2 * data["z"])
    assert not remedies(cadet("y ~ near_z + w | z", data, "zero_gamma", folds=3))


def test_the_luck_of_groups_draws_no_note():
    data = simulated(lambda data: 3 * data["luck"], n=2000)
    data["of_group"] += data["luck"] / 2
    assert remedies(cadet("y ~ of_group | 1", data, "zero_gamma", folds=3))
    assert not remedies(cadet("y ~ of_group | 1", data, "zero_gamma", folds=3, groups="group"))
