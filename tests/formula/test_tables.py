import datetime
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from condens.errors import CondensWarning, InputError
from condens.formula import Frame, Predictor, RowArguments, model_frame
from condens.formula.reread import on_own_rows
from condens.formula.text import MAX_LEVELS

Y = [1.0, 2.0, 4.0, 8.0]
DAYS = pd.Series(pd.to_datetime(["2020-01-02", None, "1969-12-31", "2020-01-02"]))
TEXT = pd.Series(["b", None, "a", "b"])
WHOLE = pd.Series([3, None, 1, 3], dtype="Int64")
FLAGS = pd.Series([True, None, False, True], dtype="boolean")
KINDS = {
    ("factor", ("a", "b"), (1, 0)): [
        TEXT,  # its dtype is "str" in pandas 3, and object before
        *map(TEXT.astype, [object, "string", pd.ArrowDtype(pa.string()), "category"]),
        TEXT.astype(pd.CategoricalDtype(["z", "b", "a"])),
        TEXT.fillna(" "),
        pl.Series(["b", None, "a", "b"]),
        pl.Series(["b", None, "a", "b"], dtype=pl.Categorical),
    ],
    ("ordered", ("b", "a"), (0, 1)): [
        TEXT.astype(pd.CategoricalDtype(["z", "b", "a"], ordered=True)),
        pl.Series(["b", None, "a", "b"], dtype=pl.Enum(["b", "a"])),
    ],
    ("numeric", (), (3, 1)): [
        *map(WHOLE.astype, ["Int64", "UInt8", "Float32", float, object, "int64[pyarrow]"]),
        WHOLE.astype(float).astype("Sparse[float]"),
        pd.Series([Decimal(3), None, Decimal(1), Decimal(3)]),
        pd.Series(pd.to_timedelta([3, None, 1, 3], unit="D")),
        pl.Series([3, None, 1, 3]),
        pl.Series([3, np.nan, 1, 3], dtype=pl.Float64),
    ],
    ("factor", ("False", "True"), (1, 0)): [
        *map(FLAGS.astype, ["boolean", object, "bool[pyarrow]", "category"]),
        pl.Series([True, None, False, True]),
    ],
    ("date", (), (18263, -1)): [
        *map(DAYS.astype, ["datetime64[ns]", "datetime64[s]", object]),
        DAYS.copy().astype("timestamp[us][pyarrow]"),  # pandas 3.0.0 overwrites its source's NaT
        DAYS.astype("date32[pyarrow]"),
        DAYS.dt.date,
        DAYS.dt.to_period("D"),
        pl.from_pandas(DAYS),
        pl.from_pandas(DAYS).cast(pl.Date),
    ],
}


def table(x):
    return (pl if isinstance(x, pl.Series) else pd).DataFrame({"y": Y, "x": x})


@pytest.mark.parametrize(("expected", "columns"), KINDS.items())
def test_every_dtype_of_a_kind_gives_the_same_frame(expected, columns):
    kind, levels, (first, second) = expected
    reference = model_frame("y ~ x", table(columns[0])).design
    for column in columns:
        frame = model_frame("y ~ x", table(column))
        (predictor,) = frame.design.predictors
        assert (predictor.kind, predictor.levels) == (kind, levels), column.dtype
        for encoded in (frame, Frame.of(reference, table(column))):
            np.testing.assert_array_equal(encoded.columns[0], [first, np.nan, second, first])
        assert len(Frame.of(reference, table(column)[:0])) == 0
    for nothing in (None, np.nan, pd.NA, pd.NaT):
        assert np.isnan(Frame.of(reference, {"x": nothing}).columns[0]).tolist() == [True]


def test_levels_of_numbers_sort_by_value_and_match_across_types():
    design = model_frame("y ~ factor(x)", {"y": Y, "x": [10, 2, 2**60 + 1, 2**60]}).design
    assert design.predictors[0].levels == ("2", "10", str(2**60), str(2**60 + 1))
    for new in ([10.0, 2.0], ["10", "2"]):
        assert Frame.of(design, {"x": new}).columns[0].tolist() == [1, 0]


def test_dates_in_other_zones_are_the_same_instants():
    design = model_frame("y ~ x", table(DAYS.dt.tz_localize("UTC"))).design
    tokyo = DAYS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    for column in (tokyo, pl.from_pandas(tokyo)):
        assert Frame.of(design, table(column)).columns[0][0] == 18263
    assert design.predictors[0].label(18263.25) == "2020-01-02 06:00 UTC"
    for other in (DAYS, [1.0] * 4, ["2020-01-02"] * 4):
        with pytest.raises(InputError, match="held dates with a time zone"):
            Frame.of(design, table(other))


def test_date_arithmetic():
    data = {"y": Y, "a": DAYS, "b": DAYS + pd.Timedelta(hours=36)}
    frame = model_frame("y ~ I(b - a) + I(a + 1) + I(a > '2000-01-01')", data)
    assert [each.kind for each in frame.design.predictors] == ["numeric", "date", "factor"]
    np.testing.assert_array_equal(frame.matrix()[:2], [[1.5, 18264, 1], [np.nan] * 3])


FAR_DATES = [datetime.date(2500, 1, 1), None, datetime.date(1200, 3, 1), datetime.date(2020, 1, 1)]
FAR_TIMES = pd.Series(np.array(FAR_DATES, "datetime64[s]"))


@pytest.mark.parametrize(
    "column",
    [
        FAR_DATES,
        FAR_TIMES,
        FAR_TIMES.astype(object),
        FAR_TIMES.dt.tz_localize("UTC").astype(object),
        pd.Series(pa.array(FAR_DATES), dtype="date32[pyarrow]"),
        pd.PeriodIndex(["2500-01", None, "1200-03", "2020-01"], freq="M"),
        pl.Series(FAR_DATES),
    ],
)
def test_dates_beyond_the_reach_of_nanoseconds(column):
    frame = model_frame("y ~ x + I(x - 0.5) + ifelse(x > '2000-01-01', x, NA)", table(column))
    assert {each.kind for each in frame.design.predictors} == {"date"}
    days = np.array([193579, np.nan, -281177, 18262])
    late = np.where(days > 0, days, np.nan)
    np.testing.assert_array_equal(frame.columns, [days, days - 0.5, late])


def test_levels_of_objects_are_named_alike_in_every_pandas():
    times = pd.Series([datetime.datetime(2020, 1, day) for day in (1, 2, 1, 2)], dtype=object)
    (predictor,) = model_frame("y ~ factor(x)", table(times)).design.predictors
    assert predictor.levels == ("2020-01-01 00:00:00", "2020-01-02 00:00:00")


@pytest.mark.parametrize("value", [0.1, 30.0, -2.5e-9, 1e22, 0.1 + 0.2])
def test_a_threshold_prints_exactly(value):
    text = Predictor("x", "numeric").label(value)
    assert float(text) == value and not text.endswith(".0")


@pytest.mark.parametrize("side", ["y ~ v", "v ~ y"])
@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda i: f"{i},5", r'row 0 has "0,5".\n.*decimal=","'),
        (lambda i: f"{i % 2},5", 'decimal=","'),
        (lambda i: f"{i + 1} 000", r'use read_csv\(thousands=" "\)\.'),
        (lambda i: "n/a" if i == 7 else f"{i}.5", r'row 7 has "n/a".\n.*na_values'),
        (lambda i: "?" if i == 7 else f"{i % 3}", "na_values"),
        (lambda i: "v" if i == 7 else f"{i}", "header"),
        (lambda i: f"{i + 1},000.5", r'read_csv\(thousands=","'),
        (lambda i: f"${i}", "symbol"),
        (lambda i: f"{i % 4}.5%", "symbol"),
        (lambda i: f"{i}.5", "to_numeric"),
        (lambda i: f"2020-01-{i % 9 + 10}", "dates as text"),
        (lambda i: f"{i % 9 + 1} March 2020", "dates as text"),
        (lambda i: f"P{i:04}", 'such as "P0000", so it looks like an id'),
    ],
)
def test_text_that_is_no_factor(d, side, write, message):
    d["v"] = [write(i) for i in range(len(d))]
    with pytest.raises(InputError, match=message):
        model_frame(side, d)
    assert model_frame("y ~ factor(v)", d).design.predictors[0].kind == "factor"


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        (["North", "north ", "South"], '"North" and "north "'),
        (["0", "1", "2", "3+"], r'"3\+" among its numbers'),
        ([f"{i} kg" for i in range(30)], "numbers with a unit"),
    ],
)
def test_doubtful_factors_are_kept_with_a_warning(d, levels, message):
    with pytest.warns(CondensWarning, match=message):
        frame = model_frame("y ~ v", d.assign(v=np.resize(levels, len(d))))
    assert set(frame.design.predictors[0].levels) == set(levels)


@pytest.mark.parametrize("levels", [["1", "2", "3"], ["18-24", "25-34", "65+"], ["None", "A1"]])
def test_real_factors_pass_in_silence(d, levels):
    frame = model_frame("y ~ v", d.assign(v=np.resize(levels, len(d))))
    assert frame.design.predictors[0].levels == tuple(sorted(levels))


def test_too_many_levels():
    rows = np.arange(MAX_LEVELS + 1)
    with pytest.raises(InputError, match="the limit is 10,000"):
        model_frame("y ~ factor(v)", {"y": rows, "v": rows})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y;x\n1,5;2\n2,5;3\n", "sep=';'"),
        ("Claims,,\ny,x,g\n1,2,a\n", "header=1"),
        ("Claims,,\nv,w,g\n1,2,a\n", "skiprows"),
        ("y, x\n1, 2\n2, 3\n", 'Did you mean " x"'),
        ("y,x\n", "no rows"),
        ("y,x\n,1\n,2\n", "missing in every row"),
    ],
)
def test_misread_files(text, message):
    with pytest.raises(InputError, match=message):
        model_frame("y ~ x", pd.read_csv(io.StringIO(text)))


def test_empty_rows_and_trailing_separators_change_nothing(d):
    clean = d.to_csv(index=False, lineterminator="\n")
    untidy = clean.replace("\n", ",\n") + ",,,,\n\n,,,,\n"
    frames = [model_frame("y ~ .", pd.read_csv(io.StringIO(text))) for text in (clean, untidy)]
    np.testing.assert_array_equal(*(frame.matrix() for frame in frames))
    assert frames[1].design.dropped == 2


def test_saved_row_numbers_draw_a_warning(d):
    with pytest.warns(CondensWarning, match="index_col=0"):
        model_frame("y ~ .", pd.read_csv(io.StringIO(d.to_csv())))


@pytest.mark.filterwarnings("ignore:The weights are whole numbers")
def test_one_mask_for_response_weights_and_labels(d):
    d.index = [7] * len(d)
    d["y"] = d.y.mask(np.arange(60) == 2)
    d["x"] = d.x.mask(np.arange(60) == 4)
    weights = np.arange(60.0)
    frame = model_frame("y ~ scale(x) + offset(log(k))", d, RowArguments(weights))
    kept = np.delete(np.arange(60), [0, 2])
    assert (frame.design.dropped, frame.design.left_out.tolist()) == (1, [0, 2])
    np.testing.assert_array_equal(frame.observations.given_weights, kept)
    np.testing.assert_array_equal(frame.observations.given_exposure, d.k.iloc[kept])
    np.testing.assert_array_equal(frame.columns, model_frame("y ~ scale(x)", d.iloc[kept]).columns)
    for labels in (range(60), list(kept)):
        np.testing.assert_array_equal(frame.align(labels, "folds"), kept)
    np.testing.assert_array_equal(frame.align("g", "folds"), d.g.iloc[kept])
    with pytest.raises(InputError, match="59 values for 60 rows"):
        frame.align(range(59), "folds")

    other = on_own_rows(frame, "x ~ g", {}, {})
    assert (other.design.dropped, other.design.left_out.tolist()) == (2, [0, 2, 4])
    np.testing.assert_array_equal(other.align(range(60), "folds"), other.observations.weights)


@pytest.mark.filterwarnings("ignore:The weights are whole numbers")
def test_a_row_of_weight_0_is_not_read(d):
    d.loc[0, ["y", "x", "g"]] = [-1, np.inf, "only here"]
    frame = model_frame("log(y) ~ .", d.assign(w=np.arange(60)), RowArguments("w"))
    assert frame.design.terms == ("x", "k", "g")
    assert frame.design.predictors[2].levels == ("a", "b", "c")


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([-1] + [1] * 59, "negative"),
        ([None] + [1] * 59, "missing"),
        ([np.inf] * 60, "infinite"),
        ([0] * 60, "zero in every row"),
        ([1] * 59, "59 values"),
        (2, "one value a row"),
        ("K", 'Did you mean "k"'),
        ("g", "is text"),
        (pd.Series(1, index=range(59, -1, -1)), "another order"),
    ],
)
def test_bad_weights(d, weights, message):
    with pytest.raises(InputError, match=message):
        model_frame("y ~ x", d, RowArguments(weights))


def test_vector_responses(d):
    with pytest.raises(InputError, match='"y", "z" are collinear'):
        model_frame("cbind(y, x, z) ~ g", d.assign(z=2e9 * d.y + 1))
    shares = d.assign(a=d.y / (1 + d.y), b=1 / (1 + d.y))
    assert model_frame("a + b ~ g", shares).observations.y.shape == (60, 2)


def test_shares_may_miss_1_by_their_rounding_and_no_more(d):
    a = (d.y / (1 + d.y)).round(3)
    assert model_frame("a + b ~ g", d.assign(a=a, b=0.9995 - a)).observations.is_composition
    for other in (d.assign(a=a, b=0.99 - a), d.assign(a=d.x, b=1 - d.x)):
        with pytest.raises(InputError, match='"a", "b" are collinear'):
            model_frame("a + b ~ g", other)


def test_unseen_levels_draw_one_warning(d):
    design = model_frame("g ~ factor(k) + x", d).design
    new = pd.DataFrame({"x": 0, "k": [1, 99, 1], "g": ["z", "b", None]}, index=[5, 5, 2])
    with pytest.warns(CondensWarning, match=r'"g" has "z"; "factor\(k\)" has "99"') as caught:
        frame = Frame.of(design, new, response=True)
    assert len(caught) == 1 and frame.index.tolist() == [5, 5, 2]
    np.testing.assert_array_equal(frame.observations.y, [-1, 1, np.nan])
    np.testing.assert_array_equal(frame.columns[0], [0, np.nan, 0])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.ones((3, 2)), "not a ndarray"),
        ("data.csv", "not a str"),
        ({"y": [1, 2], "x": [1, 2, 3]}, "does not make a table"),
        ({"y": [1, 2], "x": [[1], [2]]}, "type list"),
        ({"y": [1, 2], "x": [1j, 2j]}, "type complex"),
        ({"y": DAYS, "x": Y}, "is a date"),
        (pd.DataFrame([[1, 2, 3]], columns=["y", "x", "x"]), 'more than one column named "x"'),
    ],
)
def test_what_is_no_table(data, message):
    with pytest.raises(InputError, match=message):
        model_frame("y ~ x", data)
