"""The columns of the terms before the last bar. r_matrices.R writes R's answers."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from condens.errors import InputError
from condens.formula import Frame, RowArguments, model_frame, model_matrix, regression

R = json.loads(Path(__file__).with_name("r_matrices.json").read_text())
ROWS = pd.DataFrame(R["rows"]).astype(
    {
        "f": pd.CategoricalDtype(["v", "unused", "u"]),
        "o": pd.CategoricalDtype(["lo", "mid", "hi"], ordered=True),
        "t": "datetime64[s]",
    }
)
TRAINING = ROWS[:-4].assign(y=np.arange(len(ROWS) - 4.0))


def columns_of(frame):
    found = frame.design.regression
    names = [column.name for column in found.local + found.common]
    return pd.DataFrame(found.matrix(frame.columns, len(frame)), columns=names)


@pytest.mark.parametrize(
    ("side", "names", "sums"), R["matrices"], ids=[m[0] for m in R["matrices"]]
)
def test_the_matrix_is_rs(side, names, sums):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(crosses terms|removes nothing)")
        frame = model_frame(f"y ~ {side} | 1", TRAINING)
        design = frame.design
        again = model_frame(design.written_out(), TRAINING.assign(extra=1.0)).design
    found = columns_of(Frame.of(design, ROWS))
    assert list(found) == names == [column.name for column in again.regression.local]
    np.testing.assert_allclose(columns_of(frame), found[: len(TRAINING)], atol=1e-12)
    weights = np.sin(np.arange(1, len(ROWS) + 1))
    np.testing.assert_allclose(weights @ found.to_numpy(), sums, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize(
    ("right", "local", "common"),
    [
        ("x | x + k", "x", "k"),
        (". - g | g", "x k", "gb gc"),
        ("x | g:x", "x", "gb:x gc:x"),
        ("1 | g:x", "", "ga:x gb:x gc:x"),
        ("k * x | x * k + g", "k x k:x", "gb gc"),
        ("x:k:I(k^2) | g:x", "x:k:I(k^2)", "ga:x gb:x gc:x"),
        ("g:x | x", "ga:x gb:x gc:x", "x"),
        ("g | .", "gb gc", "x k"),
    ],
)
def test_the_middle_part_adds_to_the_first(d, right, local, common):
    found = model_frame(f"y ~ {right} | 1", d).design.regression
    assert [column.name for column in found.local] == local.split()
    assert [column.name for column in found.common] == common.split()


def test_columns_know_their_predictors(d):
    design = model_frame("y ~ x * g | k", d).design
    assert [each.name for each in design.predictors] == ["k", "x", "g"]
    found = {each.name: (each.predictors, each.plain) for each in design.regression.local}
    assert (found["x"], found["gb"], found["x:gb"]) == (((1,), 1), ((2,), None), ((1, 2), None))


def test_a_categorical_keeps_its_reference_and_its_predictor_stays_sorted(d):
    d["g"] = pd.Categorical(d.g, ["c", "a", "b"])
    frame = model_frame("y ~ g + same(g) | g", d, scope={"same": lambda g: g})
    assert frame.design.predictors[0].levels == ("a", "b", "c")
    found = columns_of(frame)
    assert list(found) == ["ga", "gb", "same(g)a", "same(g)b"]
    np.testing.assert_array_equal(found, np.column_stack([d.g == "a", d.g == "b"] * 2))


def test_missing_values_get_the_weighted_mean_before_products_and_one_indicator(d):
    d.loc[:9, "x"], d.loc[5:19, "g"] = np.nan, None
    found = columns_of(model_frame("y ~ x | x * g | 1", d, RowArguments(weights="k")))
    expanded = d.loc[d.index.repeat(d.k)]
    x = d.x.fillna(expanded.x.mean())
    shares = expanded.g.value_counts(normalize=True)
    b, c = (np.where(d.g.isna(), shares[level], d.g == level) for level in "bc")
    expected = {"x": x, "is.na(x)": d.x.isna(), "gb": b, "gc": c, "x:gb": x * b, "x:gc": x * c}
    expected["is.na(g)"] = d.g.isna()
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected, dtype=float))


@pytest.mark.parametrize(
    ("right", "local", "common"),
    [
        ("x + I(x^2) | ns(x, 2)", "x I(x^2) is.na(x)", "ns1 ns2"),
        ("x + is.na(x)", "x is.na(x)TRUE", ""),
        ("x | is.na(x)", "x", "is.na(x)TRUE"),
        ("x | k", "x is.na(x)", "k is.na(k)"),
    ],
)
def test_missing_rows_are_marked_once_for_each_column(d, right, local, common):
    d.loc[:9, ["x", "k"]] = np.nan
    found = model_frame(f"y ~ {right} | 1", d).design.regression
    assert [column.name for column in found.local] == local.split()
    assert [column.name.replace("(x, 2)", "") for column in found.common] == common.split()


def test_a_term_that_is_undefined_in_further_rows_has_its_own_indicator(d):
    d.loc[:9, "x"] = np.nan
    with pytest.warns(UserWarning, match="undefined"):
        found = columns_of(model_frame("y ~ x + log(x) | 1", d))
    np.testing.assert_array_equal(found["is.na(x)"], d.x.isna())
    np.testing.assert_array_equal(found["is.na(log(x))"], ~(d.x > 0))


@pytest.mark.parametrize(
    "side", ["relevel(g, 'b') * x", "C(g, helmert):poly(x, 2)", "cut(x, 3) + bs(k, 4) + scale(x)"]
)
def test_a_row_alone_is_coded_as_it_was_in_training(d, side):
    frame = model_frame(f"y ~ {side} | 1", d)
    for row in range(3):
        alone = columns_of(Frame.of(frame.design, d.iloc[[row]]))
        np.testing.assert_allclose(alone.iloc[0], columns_of(frame).iloc[row], atol=1e-12)


def test_new_rows_that_lack_a_regressors_column_are_refused(d):
    with pytest.raises(InputError, match='needs a column "g"'):
        Frame.of(model_frame("y ~ g | k", d).design, {"k": [1]})


def test_new_rows_are_filled_with_the_training_means(d):
    frame = model_frame("y ~ ns(x, 2) + C(g, sum) | 1", d)
    with pytest.warns(UserWarning, match='has "new".*mix of levels'):
        new = Frame.of(frame.design, {"x": [np.nan], "g": ["new"]})
    np.testing.assert_allclose(columns_of(new).iloc[0], columns_of(frame).mean())


def test_an_ordered_level_without_rows_lies_between_its_neighbours(d):
    order = pd.CategoricalDtype(["below", "a", "between", "b", "c", "above"], ordered=True)
    design = model_frame("y ~ g | 1", d.astype({"g": order})).design
    found = columns_of(Frame.of(design, {"g": ["below", "between", "above"]}))
    np.testing.assert_allclose(found, [[0, 0], [0.5, 0], [0, 1]])


def test_variables_with_one_value_or_none_give_finite_columns(d):
    d = d.assign(one="a", none=np.nan, blank=pd.Categorical([None] * len(d), ["a"]))
    found = columns_of(model_frame("y ~ one * x + none + blank | 1", d))
    assert list(found) == ["x", "none", "is.na(none)", "is.na(blank)"]
    np.testing.assert_array_equal(found.iloc[0], [d.x[0], 0, 1, 1])


def test_the_matrix_is_in_c_order_across_blocks(d, monkeypatch):
    monkeypatch.setattr(regression, "ROWS_A_BLOCK", 7)
    frame = model_frame("y ~ x * k | 1", d)
    found = frame.design.regression.matrix(frame.columns, len(d))
    assert found.flags.c_contiguous
    np.testing.assert_array_equal(found, np.column_stack([d.x, d.k, d.x * d.k]))


def test_a_product_that_overflows_is_refused(d):
    design = model_frame("y ~ x:k | 1", d).design
    with pytest.raises(InputError, match='"x:k" is too large'):
        columns_of(Frame.of(design, {"x": [1e200], "k": [1e200]}))


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ("v0 + factor(v1)", r'600 columns, and the limit is 500. "factor\(v1\)" gives 599'),
        ("factor(v0):factor(v1):factor(v2)", "216,000,000 columns.*\n.*after the last"),
        (".^2", "820 terms"),
        (".^40", "100,000 interactions"),
    ],
)
def test_too_many_columns_are_refused(side, message):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 41))).add_prefix("v")
    with pytest.raises(InputError, match=message):
        model_frame(f"v40 ~ {side} | 1", table)


def test_too_many_cells_are_refused(d, monkeypatch):
    monkeypatch.setattr(model_matrix, "MOST_MATRIX_CELLS", 3 * len(d))
    model_frame("y ~ x + g | k", d)
    with pytest.raises(InputError, match=r'4 columns of 60 rows.*"g" gives 2'):
        model_frame("y ~ x + g | k | 1", d)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("C(g, contr.sum, 1)", "no count of contrasts"),
        ("C(g, contr.foo)", "contr.helmert"),
        ("C(g, contr='foo')", "contr.helmert"),
        ("C(g, sum, base=2)", "not known"),
        ("C(g, base='b')", "position"),
        ("C(g, base=4)", "from 1 to 3"),
        ("C(g, Treatment('b'))", "relevel"),
        ("ns(x, 0)", "at least 1"),
        ("ns(x, knots=50)", "strictly between"),
        ("ns(x, knots=seq(-1, 1, 0.001))", "limit is 100"),
    ],
)
def test_faulty_terms_are_refused(d, term, message):
    with pytest.raises(InputError, match=message):
        model_frame(f"y ~ {term} | 1", d)
