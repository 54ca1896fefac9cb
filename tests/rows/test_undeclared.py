"""Protection for a fit that was told of no groups or times."""

import re

import numpy as np
import pandas as pd
import pytest

from condens import cadet
from tests.rows.tables import MODELS, random_walk, steps, visits

FORMULA = "y ~ a + b + c"
SUBJECTS = visits(50, 8, seed=0)
RNG = np.random.default_rng(0)


def notes(fit):
    return [note for note in fit.summary().notes if "groups=" in note or "time=" in note]


def followed(fit, note):
    """The fit that the note's remedy gives."""
    return eval(re.search(r"fit\.update\(.*\)", note).group(), {"fit": fit})


@pytest.mark.parametrize("model", MODELS)
def test_subjects_are_noticed_and_their_column_is_named(model):
    fit = MODELS[model](FORMULA, SUBJECTS.sample(frac=1, random_state=0))
    (note,) = notes(fit)
    assert "near copy" in note and "Groups: 50, by id" in str(followed(fit, note))


@pytest.mark.parametrize(
    "rows",
    [
        SUBJECTS.drop(columns="id").assign(a=SUBJECTS.a + RNG.normal(0, 0.003, 400)),
        SUBJECTS.drop(columns="id").assign(b=RNG.random(400), c=RNG.random(400)),
        SUBJECTS.assign(**{k: SUBJECTS[k] + RNG.normal(0, 0.03, 400) for k in "abc"}),
    ],
    ids=["near copies", "one predictor is the subject's", "loose copies with a label"],
)
def test_other_traces_of_subjects(rows):
    (note,) = notes(MODELS["forest"](FORMULA, rows.sample(frac=1, random_state=0)))
    assert "groups=" in note


@pytest.mark.parametrize("formula", ["y ~ t", "y ~ a + b"])
def test_a_series_is_noticed(formula):
    fit = cadet(formula, random_walk(400, seed=0))
    (note,) = notes(fit)
    assert "row order" in note and "Times: 400" in str(followed(fit, note))


def independent_tables():
    rows = steps(400, seed=0)
    dose = np.repeat(np.linspace(0, 1, 20), 10)
    site = np.repeat([f"site {k}" for k in range(30)], 10)
    effects = np.repeat(RNG.normal(0, 2, 30), 10) + RNG.normal(size=300)
    grid = pd.DataFrame(np.indices((20, 20)).reshape(2, -1).T / 20, columns=["x", "g"])
    return {
        "plain": rows,
        "sorted by a predictor": rows.sort_values("x"),
        "sorted by the response": rows.sort_values(["g", "y"]),
        "rounded": rows.assign(x=rows.x.round(2)),
        "replicated doses": {"x": dose, "g": "a", "y": np.sin(6 * dose) + RNG.normal(0, 0.1, 200)},
        "a factor of sites": {"x": RNG.random(300), "g": site, "y": effects},
        "a grid": grid.assign(y=3 * grid.x + 2 * (grid.g > 0.5) + RNG.normal(0, 0.2, 400)),
    }


@pytest.mark.parametrize(
    ("layout", "rows"),
    independent_tables().items(),
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_independent_rows_get_no_note(layout, rows):
    assert not notes(MODELS["forest"]("y ~ x + g", rows)), layout


@pytest.mark.parametrize("model", MODELS)
def test_exact_copies_do_not_flatter_a_fit(model):
    rows = pd.DataFrame(RNG.normal(size=(100, 4)), columns=list("yabc"))
    fit = MODELS[model](FORMULA, pd.concat([rows] * 4))
    assert "300, each held out with its original" in str(fit.summary())
    assert fit.score() > cadet("y ~ 1", rows).score(rows) - 0.03
