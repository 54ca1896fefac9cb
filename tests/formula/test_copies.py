"""A frame shares nothing that its user can edit, and using it changes nothing in it."""

import copy

import numpy as np
import pandas as pd
import polars as pl
import pytest

from condens.formula import Frame, RowArguments, model_frame, tables
from condens.formula.evaluate import evaluate

PANDAS_3 = int(pd.__version__.split(".")[0]) >= 3
WRAPPERS = {
    "DataFrame": lambda y, x: pd.DataFrame({"y": y, "x": x}, copy=False),
    "DataFrame of a matrix": lambda y, x: pd.DataFrame(y.base.T, columns=["y", "x"], copy=False),
    "indexed": lambda y, x: pd.DataFrame({"y": y, "x": x}, pd.Index(x, copy=False), copy=False),
    "dict of arrays": lambda y, x: {"y": y, "x": x},
    "dict of Series": lambda y, x: {
        "y": pd.Series(y, pd.Index(x, copy=False), copy=False),
        "x": pd.Series(x, pd.Index(x, copy=False), copy=False),
    },
    "dict of nullable arrays": lambda y, x: {
        "y": y,
        "x": pd.arrays.FloatingArray(x, np.zeros(len(x), bool)),
    },
    "polars": lambda y, x: pl.DataFrame({"y": y, "x": x}),
}


def contents(frame):
    """A copy of all that a frame holds of its data."""
    held = [*frame.columns, frame.observations.y, frame.observations.weights, frame.index]
    return np.column_stack([*held, frame.table.to_numpy(float)])


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_later_edits_to_the_arrays_behind_a_table_do_not_reach_it(wrapper):
    values = np.random.default_rng(0).uniform(1, 2, (2, 20))
    frame = model_frame("y ~ x + I(x)", WRAPPERS[wrapper](*values), RowArguments("x"))
    before = contents(frame)
    values[:] = 0
    np.testing.assert_array_equal(contents(frame), before)


def test_nor_do_edits_to_one_row_of_new_data(d):
    values = np.array([1.0, 2.0])
    row = pd.Series(values, ["y", "x"], copy=False)
    frame = Frame.of(model_frame("y ~ x", d).design, row)
    values[:] = 0
    assert frame.columns[0].tolist() == [2]


@pytest.mark.parametrize("wrap", [np.asarray, lambda each: pd.Series(each, copy=False), pl.Series])
@pytest.mark.filterwarnings("ignore:The weights are whole numbers")
def test_nor_do_edits_to_a_vector_of_weights_or_labels(d, wrap):
    values = np.arange(1.0, 61)
    frame = model_frame("y ~ x", d, RowArguments(wrap(values)))
    labels = frame.align(wrap(values), "folds")
    values[:] = 0
    np.testing.assert_array_equal([frame.observations.weights, labels], [np.arange(1, 61)] * 2)


@pytest.mark.parametrize("shape", [(60,), (60, 1)])
def test_nor_do_edits_to_an_array_that_a_function_returned(d, shape):
    values = d.x.to_numpy(copy=True).reshape(shape)
    frame = model_frame("y ~ f(x)", d, scope={"f": lambda x: values[x.index[0] : x.index[-1] + 1]})
    values[:] = 0
    np.testing.assert_array_equal(frame.columns[0], d.x)


@pytest.mark.parametrize("is_large", [False, True])
def test_only_a_large_table_is_shared_and_it_is_still_safe_from_edits(d, monkeypatch, is_large):
    monkeypatch.setattr(tables, "CELLS_COPIED_AT_ONCE", d.size - 1 if is_large else d.size)
    before = d.copy()
    frame = model_frame("y ~ x", d)
    assert np.shares_memory(frame.columns[0], d.x.to_numpy()) == (is_large and PANDAS_3)
    d.loc[:, ["x", "y"]] = 0.0
    np.testing.assert_array_equal(frame.columns[0], before.x)
    np.testing.assert_array_equal(frame.observations.y, before.y)


@pytest.mark.parametrize("call", ["clumsy(x)", "clumsy(v = x)"])
def test_the_callers_data_are_not_changed(d, call):
    def clumsy(v):
        v[v < 0] = 0
        return v

    d = d.rename(columns={"k": 0})
    before = d.copy()
    frame = model_frame(f"y ~ {call} + .", d, scope={"clumsy": clumsy})
    pd.testing.assert_frame_equal(d, before)
    np.testing.assert_array_equal(frame.columns[1], before.x)


def test_training_keeps_the_state_of_every_call_from_the_kept_rows(d):
    d.loc[0, ["y", "x", "k"]] = [np.nan, 1000, 1000]
    state = model_frame("center(y) ~ I(x - mean(x)) + offset(k / max(k))", d).design.bindings.state
    assert state == {
        "center(y)": {"center": pytest.approx(d.y.mean()), "scale": 1},
        "mean(x)": {"value": pytest.approx(d.x[1:].mean())},
        "max(k)": {"value": d.k[1:].max()},
    }


def test_new_data_never_write_to_the_bindings(d, monkeypatch):
    from formulaic.transforms import TRANSFORMS

    def scribbling(*arguments, _state, **options):
        result = b_spline(*arguments, _state=_state, **options)
        _state["knots"].append(99.0)
        _state["used"] = True
        return result

    design = model_frame("scale(y) ~ bs(x, 4) + center(k) + offset(scale(k))", d).design
    del design.bindings.state["center(k)"]  # a call that has no state must not leave any either
    before = copy.deepcopy(design.bindings.state)
    b_spline = TRANSFORMS["bs"]
    monkeypatch.setitem(TRANSFORMS, "bs", scribbling)
    Frame.of(design, d[:9], response=True)
    for term in design.term_nodes:
        evaluate(term, d[:9], design.bindings)
    assert design.bindings.state == before
