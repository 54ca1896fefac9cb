"""The formula language against R's answers, which r_answers.R wrote."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from condens.errors import InputError
from condens.formula import model_frame, updated_formula
from condens.formula.columns import as_numbers, is_date, kind_of
from condens.formula.evaluate import Evaluator
from condens.formula.scope import Bindings, capture
from condens.formula.syntax import parse_expression, parse_formula
from condens.formula.terms import right_terms
from condens.formula.variables import levels_of

pytestmark = pytest.mark.filterwarnings("ignore::condens.errors.CondensWarning")

R = json.loads(Path(__file__).with_name("r_answers.json").read_text())
COLUMNS = pd.DataFrame({name: [1.0, 2.0, 4.0] for name in "yabcd"})


def floats(values):
    return np.array([np.nan if each in ("NA", None) else float(each) for each in values])


ROWS = pd.DataFrame(
    {
        "x": floats(R["rows"]["x"]),
        "k": floats(R["rows"]["k"]),
        "b": pd.array(R["rows"]["b"], dtype="boolean"),
        "g": R["rows"]["g"],
        "o": pd.Categorical(R["rows"]["o"], ["lo", "mid", "hi"], ordered=True),
        "t": pd.to_datetime(R["rows"]["t"]),
    }
)


def test_the_predictors_are_the_variables_of_r_s_terms():
    found = [
        [side, " ".join(sorted(model_frame(f"y ~ {side}", COLUMNS).design.terms))]
        for side, _ in R["formulas"]
    ]
    assert found == R["formulas"]


def test_update_leaves_the_variables_that_r_does():
    refused = 0
    for old, change, expected in R["updates"]:
        design = model_frame(f"y ~ {old}", COLUMNS).design
        try:
            _, right = parse_formula(updated_formula(design, f". ~ {change}"))
        except InputError as error:  # R ignores the removal of a variable that is not there
            assert str(error).split('"')[1] not in design.terms
            refused += 1
        else:
            found = sorted(term.text for term in right_terms(right, (), ()))
            assert found == expected.split(), (old, change)
    assert refused < len(R["updates"]) / 2


def assert_same(column, kind, values):
    if kind in ("number", "date"):
        assert is_date(column) == (kind == "date")
        np.testing.assert_allclose(as_numbers(column), floats(values), rtol=1e-13, atol=1e-15)
    else:
        assert [None if pd.isna(each) else each for each in column] == values


@pytest.mark.parametrize("answer", R["values"], ids=lambda answer: answer[0])
def test_values_in_training_and_on_a_few_new_rows(answer):
    text, kind, values, *levels = answer
    term = parse_expression(f"I({text})")
    names = capture([term], ROWS, {})
    evaluator = Evaluator(names)
    column = evaluator.columns(term, ROWS)[-1]
    assert_same(column, kind, values)
    if levels:
        assert (kind_of(column), list(levels_of(column))) == (kind, levels[0])
    # New rows have fewer levels, and nothing to say in which order those go.
    new = ROWS.astype({"o": object}).iloc[[8, 1]]
    trained = Bindings(names.constants, {}, evaluator.state)
    assert_same(Evaluator(trained).columns(term, new)[-1], kind, [values[8], values[1]])
