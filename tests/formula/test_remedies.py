"""Each test takes the remedy out of a message, runs it, and checks what it gives."""

import io
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

from condens import cadet, ocde
from condens.errors import CondensWarning, InputError
from condens.formula import Frame, model_frame

AWKWARD = pytest.mark.parametrize("name", ["v", "my id", 'size in "', "a\\b", "2020"])
rng = np.random.default_rng(0)
AMOUNTS = rng.gamma(5, 20, 100)


def refusal(call):
    with pytest.raises(InputError) as caught:
        call()
    return str(caught.value)


def found(pattern, message):
    return re.search(pattern, message, re.MULTILINE)[1]


def in_backticks(name):
    return f"`{name}`"


@AWKWARD
@pytest.mark.parametrize("dtype", ["float64", "float32", "Float64"])
@pytest.mark.parametrize("formula", ["y ~ .", "{} ~ y"])
def test_a_code_is_made_missing(name, dtype, formula):
    values = np.r_[AMOUNTS[:90], [-999.9] * 6, [-998] * 4]
    data = pd.DataFrame({name: pd.Series(values, dtype=dtype), "y": AMOUNTS[::-1]})
    formula = formula.format(in_backticks(name))
    with pytest.warns(CondensWarning, match="code for a missing value") as caught:
        model_frame(formula, data)
    exec(found("use (data.*)", str(caught[0].message)), {"data": data})
    assert data[name].isna().tolist() == [False] * 90 + [True] * 10
    model_frame(formula, data)


@pytest.mark.filterwarnings("ignore:.*(code for|misread)")
@pytest.mark.parametrize(
    ("value", "family", "rows", "zeros"), [(-200, "gamma", 80, 0), (16.0**-65, "poisson", 100, 20)]
)
def test_a_family_that_refuses_a_code_or_a_misread_zero(value, family, rows, zeros):
    data = pd.DataFrame({"my y": np.r_[AMOUNTS[:80].round(), [value] * 20]})
    message = refusal(lambda: cadet("`my y` ~ 1", data, family))
    exec(found("use (data.*)", message), {"data": data})
    assert cadet("`my y` ~ 1", data, family).nobs == rows and data["my y"].eq(0).sum() == zeros


@AWKWARD
def test_an_id_is_left_out_or_declared(name):
    data = {"y": AMOUNTS, "x": AMOUNTS[::-1], name: [f"k{i}" for i in range(100)]}
    message = refusal(lambda: model_frame("y ~ .", data))
    assert model_frame(eval(found('as in (".*")\\.$', message)), data).design.terms == ("x",)
    term = found(r"write (factor\(.*\))\.$", message)
    assert len(model_frame(f"y ~ {term}", data).design.predictors[0].levels) == 100


@pytest.mark.parametrize(
    ("formula", "weights"),
    [("k / `at risk` ~ 1", "at risk"), ("I(k / `at risk`) ~ 1", None), ("rate ~ 1", "at risk")],
)
def test_a_rate_becomes_a_count_with_an_offset(formula, weights):
    data = pd.DataFrame({"k": [0, 1, 2, 0], "at risk": [0.3, 0.7, 0.9, 0.5]})
    data["rate"] = data["k"] / data["at risk"]
    message = refusal(lambda: cadet(formula, data, "poisson", weights=weights))
    assert ("no weights=" in message) == bool(weights)
    fit = cadet(eval(found('use (".*?")', message)), data, "poisson")
    assert fit.predict({"at risk": [1]}, "mean").iloc[0] == pytest.approx(3 / 2.4)


def test_a_rate_in_ocde_is_sent_to_a_tree():
    data = {"k": np.arange(100) % 3, "e": AMOUNTS}
    message = refusal(lambda: ocde("k / e ~ 1", data, instrument="poisson"))
    formula, family = re.search(r'use (".*") in cadet\(\) with (.*)\.', message).groups()
    fit = eval(f"cadet({formula}, data, {family})")
    assert fit.predict({"e": [1]}, "mean").iloc[0] == pytest.approx(99 / AMOUNTS.sum())


@pytest.mark.parametrize(
    ("model", "argument"), [(cadet, "family"), (ocde, "instrument")], ids=["cadet", "ocde"]
)
def test_another_family_is_named_by_the_argument_that_takes_it(model, argument):
    data = {"y": AMOUNTS - 100}
    message = refusal(lambda: model("y ~ 1", data, **{argument: "gamma"}))
    remedy = eval(f"dict({found('Use (.*?),', message)})")
    assert list(remedy) == [argument] and model("y ~ 1", data, **remedy).nobs == 100


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "2,25", "3"], [1.5, 2.25, 3]),
        (["1.000,5", "2,25", "?"], [1000.5, 2.25, np.nan]),
        (["1 000", "2 500", "7"], [1000, 2500, 7]),
        (["1'000.5", "2.5", "7"], [1000.5, 2.5, 7]),
        (["1\u00a0000,5", "2,5", "7"], [1000.5, 2.5, 7]),
        (["1,000.5", "2.5", "7"], [1000.5, 2.5, 7]),
        (["1.5", "2.5", "3.5", "#DIV/0!", "."], [1.5, 2.5, 3.5, np.nan, np.nan]),
    ],
)
def test_numbers_are_read_again(cells, expected):
    text = "y;x\n" + "".join(f"{row};{cell}\n" for row, cell in enumerate(cells))

    def read_csv(**options):
        return pd.read_csv(io.StringIO(text), sep=";", **options)

    call = found(r"use (read_csv\(.*\))", refusal(lambda: model_frame("y ~ x", read_csv())))
    np.testing.assert_array_equal(model_frame("y ~ x", eval(call)).columns[0], expected)


@pytest.mark.parametrize("text", ["y;x\n1;2\n2;3\n", "Title,\n\nA note,\ny,x\n1,2\n2,3\n"])
def test_a_file_is_read_again(text):
    def read_csv(**options):
        return pd.read_csv(io.StringIO(text), **options)

    call = found(r"(read_csv\(.*\))", refusal(lambda: model_frame("y ~ x", read_csv())))
    assert model_frame("y ~ x", eval(call)).columns[0].tolist() == [2, 3]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1970-01-02", "1970-01-03 12:00"], [[1, 2.5]]),
        ([" 1970-01-02", " 1970-01-03", "--"], [[1, 2, np.nan]]),
        (["02.01.1970", "14.01.1970"], [[1, 13]]),
        (["1/2/1970", "1/14/1970"], [[1, 13]]),
        (["2 Jan 1970", "3 Jan 1970"], [[1, 2]]),
        (["02/01/1970", "03/01/1970"], [[1, 2], [31, 59]]),
    ],
)
def test_dates_are_converted(texts, expected):
    data = pd.DataFrame({"x": texts, "y": range(len(texts))})
    message = refusal(lambda: model_frame("y ~ x", data))
    calls = re.findall(r"(?:\.str\.strip\(\))?\.pipe\(.*?\)", message)
    columns = [eval(f"x{call}", {"x": data["x"], "pandas": pd}) for call in calls]
    read = [model_frame("y ~ x", data.assign(x=column)).columns[0] for column in columns]
    np.testing.assert_array_equal(read, expected)


@pytest.mark.parametrize("zones", [("UTC", None), (None, "UTC")])
def test_a_time_zone_is_given_or_removed(zones):
    old, new = (pd.Series(pd.date_range("1970-01-02", periods=2, tz=zone)) for zone in zones)
    design = model_frame("y ~ x", {"x": old, "y": [1, 2]}).design
    call = found(r"(\.dt.*)\.$", refusal(lambda: Frame.of(design, {"x": new})))
    assert Frame.of(design, {"x": eval(f"new{call}")}).columns[0].tolist() == [1, 2]


def test_levels_that_look_alike_are_merged():
    data = pd.DataFrame({"g": ["\u00e9", "e\u0301", "b", "B ", "\uff42"], "y": range(5)})
    with pytest.warns(CondensWarning, match="kept apart") as caught:
        model_frame("y ~ g", data)
    data["g"] = eval("data.g" + found(r"with (\.str.*)", str(caught[0].message)))
    assert model_frame("y ~ g", data).design.predictors[0].levels == ("b", "\u00e9")


def test_other_things_are_made_tables(tmp_path):
    table = pl.DataFrame({"y": [1, 2]})
    table.write_csv(tmp_path / "it's.csv")
    for data in (tmp_path / "it's.csv", table.lazy(), table.to_arrow()):
        call = found(r"[Pp]ass (.*)\.$", refusal(lambda data=data: model_frame("y ~ 1", data)))
        assert len(model_frame("y ~ 1", eval(call, {"pandas": pd, "data": data}))) == 2
