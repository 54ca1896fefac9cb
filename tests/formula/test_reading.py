"""A value means the same in training, in new data, in at=, in by= and in a Dask partition."""

import datetime
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

from condens import cadet, cadet_forest, ocde
from condens.errors import CondensWarning, InputError
from condens.evaluation.groups import group_values, groups
from condens.formula import Frame, RowArguments, model_frame
from condens.formula.decimals import as_printed

K = np.arange(120) % 12
Y = 5 * (K > 0) + np.random.default_rng(0).normal(size=120)
TENTHS = pd.Series((K + 1) / 10)
DAYS = pd.Series(pd.Timestamp("1970-01-01") + pd.to_timedelta(K, unit="D"))
HOURS = pd.Series(pd.to_timedelta(6 * K, unit="h"))
SIZES = ["small", "medium", "large"]

# Each column, and the numbers that a model should see.
COLUMNS = {
    "float32": (TENTHS.astype("float32"), TENTHS),
    "nullable float32": (TENTHS.astype("Float32"), TENTHS),
    "Arrow float32": (TENTHS.astype("float32[pyarrow]"), TENTHS),
    "decimal": (TENTHS.map(lambda value: Decimal(str(value))), TENTHS),
    "nullable integer": (pd.Series(K, dtype="Int8"), K),
    "date": (DAYS.dt.date, K),
    "Arrow date": (DAYS.dt.date.astype("date32[pyarrow]"), K),
    "seconds": (DAYS.astype("datetime64[s]"), K),
    "zoned": (DAYS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"), K),
    "period": (DAYS.dt.to_period("D"), K),
    "duration": (HOURS.astype("timedelta64[ns]"), K / 4),
    "Arrow duration": (HOURS.astype("duration[ms][pyarrow]"), K / 4),
    "boolean objects": (pd.Series(K > 0, dtype=object), K > 0),
    "float32 levels": (TENTHS.astype("float32").astype("category"), K),
    "intervals": (pd.Series(pd.cut(K, [-9, -5, -1, 3, 7, 11])), K // 4),
    "bytes": (pd.Series([b"a", b"b", b"c"]).take(K // 4).reset_index(drop=True), K // 4),
    "Arrow order": (
        pd.Series(
            pd.arrays.ArrowExtensionArray(
                pa.DictionaryArray.from_arrays(K // 4, SIZES, ordered=True)
            )
        ),
        K // 4,
    ),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_gives_the_same_numbers_in_every_form(name):
    column, expected = COLUMNS[name]
    frame = model_frame("y ~ x", {"x": column, "y": Y})
    np.testing.assert_array_equal(frame.columns[0], expected)
    in_dask = dd.from_pandas(column.to_frame("x"), npartitions=1).compute(scheduler="sync")["x"]
    forms = [column.tolist(), column.astype(object), column.astype("string"), in_dask]
    for form in forms:
        np.testing.assert_array_equal(Frame.of(frame.design, {"x": form}).columns[0], expected)


@pytest.mark.parametrize("narrow", [np.float32, np.float16])
def test_narrow_floats_are_the_decimals_that_numpy_prints(narrow):
    bits = np.random.default_rng(0).bytes(20_000)
    values = np.frombuffer(bits, narrow)
    values = np.r_[values[np.isfinite(values)], narrow([np.nan, np.inf, 0, 0.9, 1000.1])]
    np.testing.assert_array_equal(as_printed(values), [float(str(value)) for value in values])


def test_float32_meets_typed_numbers_in_formulas_and_subsets():
    data = {"x": TENTHS.astype("float32"), "y": Y}
    frame = model_frame("y ~ I(x == 0.3)", data, RowArguments(subset="x <= 0.3"))
    np.testing.assert_array_equal(frame.columns[0], K[K <= 2] == 2)


def test_float32_is_remembered_by_an_update():
    # Widened, this 0.9 lies below the 0.9 that the term compares it with.
    data = pd.DataFrame({"x": np.float32([0.8, 0.9])[K % 2], "y": Y + 10 * (K % 2)})
    fit = cadet("y ~ x", data).update("y ~ I(x >= 0.9)")
    widened = {"x": data["x"].tolist()[:2]}
    np.testing.assert_allclose(fit.predict(widened, "mean"), data.groupby("x")["y"].mean())


@pytest.mark.parametrize("form", [list, pd.Series, np.asarray, lambda at: pl.Series(list(at))])
def test_durations_in_at_are_days(form):
    fit = cadet("y ~ 1", {"y": HOURS})
    at = form(pd.to_timedelta([12, 36], unit="h"))
    expected = stats.norm(np.mean(K / 4), np.std(K / 4)).cdf([0.5, 1.5])
    np.testing.assert_allclose(fit.predict(None, "cdf", at=at).iloc[0], expected)


def test_float32_in_at_finds_its_level_and_its_label():
    at = np.float32([0.1, 0.9])
    fit = cadet("factor(y) ~ 1", {"y": TENTHS.astype("float32")}, "categorical")
    np.testing.assert_allclose(fit.predict(None, "density", at=at).iloc[0], 1 / 12, rtol=0.01)
    cdf = cadet("y ~ 1", {"y": TENTHS}, "uniform")
    np.testing.assert_array_equal(*(cdf.predict(None, "cdf", at=each) for each in (at, [0.1, 0.9])))


@pytest.mark.parametrize("at", [HOURS[:2], DAYS[:2], DAYS[:2].to_numpy()])
def test_times_in_at_are_refused_for_a_number(at):
    with pytest.raises(InputError, match=r"durations|dates"):
        cadet("y ~ 1", {"y": Y}).predict(None, "cdf", at=at)


@pytest.mark.parametrize(
    ("values", "first"),
    [
        (pd.date_range("2020-01-01", periods=120).date, "<= 2020-01-30"),
        (pd.to_timedelta(range(120), unit="D"), "<= 29 days"),
        ([Decimal(k) for k in range(120)], "<= 29"),
        (pl.Series(np.arange(120, dtype="float32") / 10), "<= 2.9"),
        ([datetime.date(2020, 1 + k % 4, 1) for k in range(120)], "2020-01-01"),
    ],
)
def test_by_groups_every_type(values, first):
    frame = model_frame("y ~ 1", {"y": Y})
    masks = groups(group_values(frame, values, training=True))
    assert next(iter(masks)).startswith(first)
    assert [mask.sum() for mask in masks.values()] == [30] * 4


def bands(ages):
    return pd.cut(ages, range(10, 81, 10))


AGES = np.repeat([25, 35, 45, 55, 75], [60, 30, 30, 20, 20])
BANDED = {"band": bands(AGES), "y": 5 * (AGES > 50) + np.random.default_rng(0).normal(size=160)}


@pytest.mark.parametrize("model", [cadet, cadet_forest, ocde])
def test_an_ordered_level_without_rows_lies_between_its_neighbours(model):
    fit = model("y ~ band", BANDED)
    for level in (bands([65]), ["(60, 70]"], [pd.Interval(60.0, 70.0)]):
        assert fit.predict({"band": level}, "mean").iloc[0] == pytest.approx(5, abs=0.7)
    with pytest.warns(CondensWarning, match=r'"band" is beyond the levels .* it is "\(10, 20\]"'):
        assert fit.predict({"band": bands([15])}, "mean").iloc[0] == pytest.approx(0, abs=0.7)


def test_a_rule_names_the_empty_levels_that_it_takes():
    path = cadet("y ~ band", BANDED).explain({"band": "(60, 70]"}).tables["path"]
    assert "band in {(50, 60], (60, 70], (70, 80]}" in path["split"].tolist()


def test_a_letter_is_one_level_however_it_is_encoded():
    design = model_frame("y ~ g", {"g": ["a", "\u00e9"], "y": [1, 2]}).design
    assert Frame.of(design, {"g": ["e\u0301"]}).columns[0].tolist() == [1]


def test_codes_that_are_equal_as_numbers_stay_apart():
    design = model_frame("y ~ factor(g)", {"g": ["1.1", "1.2"], "y": [1, 2]}).design
    with pytest.warns(CondensWarning, match="never had"):
        assert np.isnan(Frame.of(design, {"g": ["1.10"]}).columns[0]).all()
