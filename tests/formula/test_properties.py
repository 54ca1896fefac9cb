import datetime
import re
import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from hypothesis import example, given, settings
from hypothesis import strategies as st

from condens.errors import CondensWarning, InputError
from condens.formula import Frame, model_frame
from condens.formula.functions import BUILT_IN
from condens.formula.operators import OPERATORS

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)

DATA = pd.DataFrame(
    {
        "y": [1.0, 2.5, 4.0, 8.0, 3.0, 0.5],
        "x": [0.5, -1.0, np.nan, 2.0, 0.0, 7.0],
        "k": [1, 2, 3, 1, 2, 5],
        "g": ["a", "b", None, "a", "c", "b"],
        "b": pd.array([True, False, None, True, True, False]),
        "t": pd.date_range("2020-01-01", periods=6),
    }
)


def replayed_frame(formula, data):
    """None for a refusal; else a frame of finite numbers that any subset of its rows reproduces."""
    before = data.copy()
    with warnings.catch_warnings(action="ignore", category=CondensWarning):
        try:
            frame = model_frame(formula, data)
        except InputError as error:
            assert not isinstance(error.__cause__, FutureWarning | DeprecationWarning)
            frame = None
        pd.testing.assert_frame_equal(data, before)
        if frame is None:
            return None
        assert np.isfinite(frame.observations.y).all() and not np.isinf(frame.matrix()).any()
        for rows in ([0], [1, 0], [len(frame) - 1], []):
            again = Frame.of(frame.design, frame.table.iloc[rows], response=True)
            np.testing.assert_allclose(again.matrix(), frame.matrix()[rows], atol=1e-12)
            np.testing.assert_array_equal(again.observations.y, frame.observations.y[rows])
    return frame


class Expression(NamedTuple):
    text: str
    value: Any = None  # what NumPy makes of it, if it is arithmetic on numbers


NUMBERS = [Expression(name, DATA[name].to_numpy(float)) for name in "xxkk"]
NUMBERS += [Expression(text, float(text)) for text in ("1", "2", "0.5")]
OTHER_ATOMS = [Expression(text) for text in (*"gbt.", "'a'", "NA", "TRUE")]
UNARY = {"abs": np.abs, "sqrt": np.sqrt, "log": np.log, "floor": np.floor, "exp": np.exp}
BINARY = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}


def applied(text, function, operands):
    values = [operand.value for operand in operands]
    if function is None or function.nin != len(values) or any(each is None for each in values):
        return Expression(text)
    with np.errstate(all="ignore"):
        return Expression(text, function(*values))


def call(name, arguments):
    text = f"{name}({', '.join(argument.text for argument in arguments)})"
    return applied(text, UNARY.get(name), arguments)


def operation(left, name, right):
    return applied(f"({left.text} {name} {right.text})", BINARY.get(name), [left, right])


def expressions(atoms, functions, operators, most_arguments):
    def compound(inner):
        arguments = st.lists(inner, min_size=1, max_size=most_arguments)
        calls = st.builds(call, st.sampled_from(list(functions)), arguments)
        return calls | st.builds(operation, inner, st.sampled_from(list(operators)), inner)

    return st.recursive(st.sampled_from(atoms), compound, max_leaves=4)


ARITHMETIC = expressions(NUMBERS, UNARY, BINARY, most_arguments=1)
ANY_EXPRESSION = expressions(
    NUMBERS + OTHER_ATOMS,
    [name for name in BUILT_IN if not name.startswith("np.")],
    OPERATORS,
    most_arguments=3,
)


@settings(quick, max_examples=200)
@given(ARITHMETIC | ANY_EXPRESSION)
def test_any_expression_is_refused_or_replayed(expression):
    """Arithmetic is accepted, with NumPy's values, if it reads a column and is never infinite."""
    frame = replayed_frame(f"y ~ I({expression.text})", DATA)
    if expression.value is None:
        return
    if np.ndim(expression.value) == 0 or np.isinf(expression.value).any():
        assert frame is None
    else:
        assert frame is not None
        np.testing.assert_allclose(frame.columns[0], expression.value, rtol=1e-12)


JOINED_NAMES = r" *[yxg.]( *[+*:] *[yxg.]){0,3} *"
PIECES = [*"yxg.+-*^:()`'\\,=~![] 1", "log(", "offset(", "cbind("]
ANY_TEXT = st.lists(st.sampled_from(PIECES), max_size=7).map("".join)


@settings(quick, max_examples=200)
@given(st.from_regex(JOINED_NAMES, fullmatch=True) | ANY_TEXT)
@example("g * .")
@example("x + y")
def test_any_text_is_refused_or_replayed(text):
    """Names joined by +, * or : are the predictors, unless the response is among them.

    On the left, different numeric columns joined by + are the responses.
    """
    on_right = replayed_frame(f"y ~{text}", DATA)
    on_left = replayed_frame(f"{text}~ k", DATA)
    if not re.fullmatch(JOINED_NAMES, text):
        return
    names = re.findall("[a-z]", text.replace(".", "x k g b t"))
    if "y" in names:
        assert on_right is None
    else:
        assert on_right is not None
        assert [each.name for each in on_right.design.predictors] == list(dict.fromkeys(names))
    if text.replace(" ", "") in ("y", "x", "y+x", "x+y"):
        assert on_left is not None
        np.testing.assert_array_equal(on_left.observations.y, DATA[names].dropna().squeeze())


CELLS = [
    st.floats(),
    st.integers(),
    st.text(max_size=3),
    st.text("abc", min_size=1, max_size=2),
    st.booleans(),
    st.dates(),
    st.timedeltas(),
    st.timedeltas(datetime.timedelta(-1000), datetime.timedelta(1000)),
]
COLUMNS = st.sampled_from([*CELLS, st.one_of(CELLS)]).flatmap(
    lambda cell: st.lists(cell | st.none(), min_size=4, max_size=4)
)


def expected_predictor(cells):
    """The kind and the numbers of a column that must be accepted; else None and None."""
    present = {cell for cell in cells if not pd.isna(cell)}
    types = {type(cell) for cell in cells if not pd.isna(cell)}
    is_words = types == {str} and all(re.fullmatch("[abc]+", cell) for cell in present)
    if types <= {int, float} and all(abs(cell) < np.inf for cell in present):
        kind = "numeric"
        numbers = {cell: float(cell) for cell in present}
    elif types == {bool} or is_words:
        kind = "factor"
        numbers = {cell: position for position, cell in enumerate(sorted(present))}
    elif types == {datetime.date}:
        kind = "date"
        numbers = {cell: (cell - datetime.date(1970, 1, 1)).days for cell in present}
    elif types == {datetime.timedelta} and all(abs(cell.days) < 100_000 for cell in present):
        kind = "numeric"
        numbers = {cell: cell / datetime.timedelta(days=1) for cell in present}
    else:
        return None, None
    return kind, np.array([numbers.get(cell, np.nan) for cell in cells], float)


@settings(quick, max_examples=150)
@given(st.text(min_size=1, max_size=4).filter(lambda name: name != "y"), COLUMNS)
@example("x", [datetime.date(1, 1, 1), None, datetime.date(9999, 12, 31), None])
@example("x", [1, 2.5, None, np.nan])
def test_any_column_is_refused_or_replayed(name, cells):
    """Finite numbers, booleans, words, dates and durations are predictors, under any name.

    All but dates are responses too, if they have two different values.
    """
    column = pd.Series(cells, dtype=object)
    as_predictor = replayed_frame("y ~ .", pd.DataFrame({name: column, "y": [1, 2, 3, 4]}))
    as_response = replayed_frame("y ~ 1", pd.DataFrame({"y": column}))
    kind, numbers = expected_predictor(cells)
    if kind is None:
        return
    assert as_predictor is not None
    assert [(each.name, each.kind) for each in as_predictor.design.predictors] == [(name, kind)]
    np.testing.assert_allclose(as_predictor.columns[0], numbers, rtol=1e-15)
    answered = numbers[~np.isnan(numbers)]
    if kind == "date" or len(set(answered)) < 2:
        assert as_response is None
    else:
        assert as_response is not None
        np.testing.assert_allclose(as_response.observations.y, answered, rtol=1e-15)


@quick
@given(
    st.recursive(
        st.sampled_from(["x", "k", "2.0", "3.0"]),
        lambda inner: (
            st.builds("({})".format, inner)
            | st.builds("-{}".format, inner)
            | st.builds("{} {} {}".format, inner, st.sampled_from("+-*"), inner)
            | st.builds("({})^2".format, inner)
        ),
        max_leaves=6,
    )
)
def test_arithmetic_agrees_with_python(expression):
    expected = eval(f"x + {expression}".replace("^", "**"), {"x": DATA.x, "k": DATA.k * 1.0})
    np.testing.assert_allclose(model_frame(f"y ~ I(x + {expression})", DATA).columns[0], expected)
