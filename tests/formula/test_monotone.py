"""The direction that monotone= gives each predictor."""

import re

import numpy as np
import pandas as pd
import pytest

from condens.errors import InputError
from condens.formula import Frame, model_frame
from condens.formula.monotone import directions

MONOTONE_TERMS = (
    "k log(k) log(k,0.5) sqrt(k) exp(-k) I(3-k) I(k/-2) I(-2*k) I(k^3) I(k^0.5) I(2^k) I(0.5^k) "
    "I(k%/%3) I(k>4) I(4>=k) I(!(k>4)) I(mean(k)-k) I(k+log(k)) pmin(k,5) pmax(-k,-5) round(k/3) "
    "scale(k) scale(k,TRUE,-2) findInterval(k,c(3,6)) ordered(-k) ordered(k,levels=11:1) "
    "ordered(cut(k,c(0,2,10,20))) ordered(cut(-k,c(0,-20,-5))) cut(k,3,ordered_result=TRUE) "
    "as.integer(cut(-k,4))"
)


@pytest.mark.parametrize("term", MONOTONE_TERMS.split())
@pytest.mark.parametrize("asked", [1, -1])
def test_a_terms_direction_is_that_of_its_values(d, term, asked):
    design = model_frame(f"y ~ {term} + x", d).design
    of_term, of_x = directions(design, {"k": asked})
    values = Frame.of(design, {"k": np.arange(1, 12), "x": 0.0}).columns[0]
    steps = np.diff(values) * of_term * asked
    assert steps.min() >= 0 and steps.max() > 0
    assert of_x == 0


@pytest.mark.parametrize(
    ("right", "monotone", "expected"),
    [
        ("x + k", None, [0, 0]),
        ("x + k", {"x": 0, "k": np.int64(-1)}, [0, -1]),
        ("I(-x) | g | x", {"x": 1}, [1, -1, 0]),
        ("x + I(-x)", {"I(-x)": 1}, [-1, 1]),
        ("I(x^2) + k", {"I(x ^ 2)": 1}, [1, 0]),
        ("I(x / k) + x", {"I(x/k)": -1}, [-1, 0]),
        ("x + is.na(x)", {"x": 1}, [1, 0]),
        ("o + I(o < 'b') | b", {"o": 1, "b": -1}, [-1, 1, -1]),
    ],
)
def test_columns_and_terms_can_be_named(d, right, monotone, expected):
    d = d.assign(b=d.x > 0, o=pd.Categorical(d.g, ["c", "b", "a"], ordered=True))
    assert directions(model_frame(f"y ~ {right}", d).design, monotone).tolist() == expected


@pytest.mark.parametrize(
    ("right", "monotone", "message"),
    [
        ("x", ["x"], "must be a dict"),
        ("x", {"X": 1}, 'Did you mean "x"'),
        ("x", {"x": True}, "direction True"),
        ("x", {"x": 2}, "direction 2"),
        ("x + I(x^2)", {"x": 1}, "both rise and fall"),
        ("I(x * k)", {"x": 1}, "both rise and fall"),
        ("I(k - log(k))", {"k": 1}, "both rise and fall"),
        ("ordered(cut(k, 3, c('a', 'b', 'c')))", {"k": 1}, "both rise and fall"),
        ("ordered(k %% 3)", {"k": 1}, "both rise and fall"),
        ("x + I(x^2)", {"I(x^2)": 1}, 'reads "x" too'),
        ("k + log(k)", {"k": 1, "log(k)": -1}, "opposite things"),
        ("ns(x, 2) | 1", {"x": 1}, "is a basis"),
        ("k + offset(log(k))", {"k": 1}, "offset"),
        ("x * g | k", {"x": 1}, 'interaction "x:g"'),
        ("C(ordered(k), sum) | 1", {"k": 1}, "contrasts"),
    ],
)
def test_what_cannot_be_held_monotone_is_refused(d, right, monotone, message):
    with pytest.raises(InputError, match=message):
        directions(model_frame(f"y ~ {right}", d).design, monotone)


@pytest.mark.parametrize(("term", "column"), [("g", "g"), ("factor(k)", "k"), ("cut(x, 3)", "x")])
def test_the_remedy_for_an_unordered_factor_works(d, term, column):
    with pytest.raises(InputError, match="no order") as error:
        directions(model_frame(f"y ~ {term}", d).design, {column: 1})
    remedy = re.search(r"write (ordered\(.*\))", str(error.value))[1]
    assert directions(model_frame(f"y ~ {remedy}", d).design, {column: 1}).tolist() == [1]
