import contextlib
import warnings

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from condens.errors import CondensWarning, InputError
from condens.formula import model_frame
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
ATOMS = st.sampled_from([*"xxkkgbt.12", "0.5", "'a'", "NA", "TRUE"])


def compound(inner):
    calls = st.builds(
        lambda name, arguments: f"{name}({', '.join(arguments)})",
        st.sampled_from([name for name in BUILT_IN if not name.startswith("np.")]),
        st.lists(inner, min_size=1, max_size=3),
    )
    return calls | st.builds("({} {} {})".format, inner, st.sampled_from(list(OPERATORS)), inner)


@contextlib.contextmanager
def refusals_allowed():
    with warnings.catch_warnings(), contextlib.suppress(InputError):
        warnings.simplefilter("ignore", CondensWarning)
        yield


def check_replay(formula, data):
    """A refusal, or finite numbers that any subset of the rows reproduces."""
    before, frame = data.copy(), None
    with refusals_allowed():
        frame = model_frame(formula, data)
    pd.testing.assert_frame_equal(data, before)
    if frame is None:
        return
    assert np.isfinite(frame.y).all() and not np.isinf(frame.matrix()).any()
    for rows in ([0], [1, 0], [len(frame) - 1], []):
        with warnings.catch_warnings(action="ignore", category=CondensWarning):
            again = frame.design.frame(frame.table.iloc[rows], response=True)
        np.testing.assert_allclose(again.matrix(), frame.matrix()[rows], atol=1e-12)
        np.testing.assert_array_equal(again.y, frame.y[rows])


@quick
@given(st.recursive(ATOMS, compound, max_leaves=4))
def test_any_expression_is_refused_or_replayed(expression):
    check_replay(f"y ~ I({expression})", DATA)


@quick
@given(
    st.lists(st.sampled_from([*"yxg.+-*^:()`'\\,=~![] 1", "log(", "offset(", "cbind("]), max_size=7)
)
def test_any_text_is_refused_or_replayed(pieces):
    check_replay("y ~" + "".join(pieces), DATA)
    check_replay("".join(pieces) + "~ k", DATA)


CELLS = [
    st.floats(),
    st.integers(),
    st.text(max_size=3),
    st.booleans(),
    st.dates(),
    st.timedeltas(),
]
COLUMNS = st.sampled_from([*CELLS, st.one_of(CELLS)]).flatmap(
    lambda cell: st.lists(cell | st.none(), min_size=4, max_size=4)
)


@quick
@given(st.text(min_size=1, max_size=4), COLUMNS)
def test_any_column_is_refused_or_replayed(name, values):
    column = pd.Series(values, dtype=object)
    check_replay("y ~ .", pd.DataFrame({name: column, "y": [1, 2, 3, 4]}))
    check_replay("y ~ 1", pd.DataFrame({"y": column}))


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
