import math

import numpy as np
import pandas as pd
import pytest
from scipy import special

from condens.errors import CondensWarning, InputError
from condens.formula import Frame, caller_scope, model_frame, updated_formula
from condens.formula.reread import on_own_rows
from condens.formula.syntax import MAX_CHARACTERS, MAX_NESTING


def names(frame):
    return [predictor.name for predictor in frame.design.predictors]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("y ~ .", "x k g"),
        ("y ~ . - k", "x g"),
        ("y ~ . - (k + g)", "x"),
        ("y ~ 1", ""),
        ("y ~ -1 + x + 0", "x"),
        ("y ~ x * g", "x g"),
        ("y ~ x:g + k + x", "x g k"),
        ("y ~ x * g - x:g", "x g"),
        ("y ~ .^2", "x k g"),
        ("y ~ (x + g)^2", "x g"),
        ("y ~ log(k) + log( `k` )", "log(k)"),
        ("scale(y) ~ .", "x k g"),
        ("I(y / k) ~ . + k", "x g k"),
        ("y + x ~ .", "k g"),
        ("cbind(y, log(k)) ~ .", "x g"),
        ("y ~ . + offset(log(k))", "x g"),
        ("y ~\n  x +\n  Q('g')", "x g"),
        ("y ~ poly(x,2)", "poly(x,2)[1] poly(x,2)[2]"),
    ],
)
def test_terms(d, formula, expected):
    assert names(model_frame(formula, d)) == expected.split()


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(k^2 + 1)", lambda d: d.k**2 + 1),
        ("I(k**-1)", lambda d: 1 / d.k),
        ("I(k^30)", lambda d: d.k.astype(float) ** 30),
        ("I(-x^2)", lambda d: -(d.x**2)),
        ("I(2^x^2)", lambda d: 2 ** (d.x**2)),
        ("I(1 - x - k / 2 * x)", lambda d: 1 - d.x - d.k / 2 * d.x),
        ("I(2 * k %% 3 + k %/% 2)", lambda d: 2 * (d.k % 3) + d.k // 2),
        ("I(x > 0 & k < 5 | g == 'a')", lambda d: (d.x > 0) & (d.k < 5) | (d.g == "a")),
        ("I(!k == 3)", lambda d: d.k != 3),
        ("I(g %in% c('a', 'c'))", lambda d: d.g != "b"),
        ("I(k %in% [1, 2.0])", lambda d: d.k <= 2),
        ("I((x > 0) + (k > 5))", lambda d: 1.0 * (d.x > 0) + (d.k > 5)),
        ("log(k, base = 2)", lambda d: np.log2(d.k)),
        ("np.sqrt(k)", lambda d: d.k**0.5),
        ("sin(2 * pi * x)", lambda d: np.sin(2 * np.pi * d.x)),
        ("pmin(x, .5)", lambda d: d.x.clip(upper=0.5)),
        ("round(x, 1)", lambda d: d.x.round(1)),
        ("ifelse(x > 0, k, -1)", lambda d: d.k.where(d.x > 0, -1)),
        ("ifelse(x > 0, log(x), NA)", lambda d: np.log(d.x.where(d.x > 0))),
        ("ifelse(x > 0, 'up', 'down')", lambda d: d.x > 0),
        ("ifelse(g == 'c', 'a', g)", lambda d: d.g == "b"),
        ("scale(x)", lambda d: (d.x - d.x.mean()) / d.x.std()),
        ("center(x)", lambda d: d.x - d.x.mean()),
        ("I(x / sd(x) - max(k, na.rm = TRUE))", lambda d: d.x / d.x.std() - d.k.max()),
        ("as.numeric(factor(k))", lambda d: d.k),
        ("ordered(g, levels = c('c', 'b', 'a'))", lambda d: d.g.map({"c": 0, "b": 1, "a": 2})),
        ("qlogis(k / 12)", lambda d: special.logit(d.k / 12)),
    ],
)
def test_values_at_fit_and_on_a_few_new_rows(d, term, expected):
    frame = model_frame(f"y ~ {term}", d)
    values = expected(d).to_numpy(float)
    np.testing.assert_allclose(frame.columns[0], values, atol=1e-14)
    np.testing.assert_allclose(Frame.of(frame.design, d[5:8]).columns[0], values[5:8], atol=1e-14)


@pytest.mark.parametrize(
    ("term", "width"),
    [("poly(x, 3)", 3), ("bs(x, df=5)", 5), ("ns(x, 4)", 4), ("cr(x, 4)", 4), ("cc(x, 4)", 4)],
)
def test_a_basis_is_replayed_and_keeps_missing_rows(d, term, width):
    d.loc[1, "x"] = np.nan
    frame = model_frame(f"y ~ {term}", d)
    assert np.isnan(frame.matrix()).sum(axis=1).tolist() == [0, width] + [0] * 58
    for rows in (slice(0, 3), slice(1, 2), slice(0, 0)):
        np.testing.assert_allclose(Frame.of(frame.design, d[rows]).matrix(), frame.matrix()[rows])
    assert np.isfinite(Frame.of(frame.design, {"x": 50.0}).matrix()).all()


@pytest.mark.parametrize(
    "term", ["I(x > 0)", "I(x != 1)", "ifelse(x > 0, 1, 2)", "scale(x)", "I(!x)"]
)
def test_a_missing_operand_gives_one_missing_value(d, term):
    d.loc[3, "x"] = np.nan
    assert np.flatnonzero(np.isnan(model_frame(f"y ~ {term}", d).columns[0])).tolist() == [3]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y", 'no "~"'),
        ("~ x", "no response"),
        ("y ~", "ends too soon"),
        ("y ~ log(x", r'"\)" is missing'),
        ("y ~ x k", "backticks"),
        ("y ~ x ~ k", "not expected"),
        ("y ~ k + (x | g)", "not a term"),
        ("y ~ 2 * x", r"I\(2 \* x\)"),
        ("y ~ 2020", "backticks"),
        ("y ~ X", 'Did you mean "x"'),
        ("y ~ . - gg", 'Did you mean "g"'),
        ("y ~ lg(x)", 'Did you mean "log"'),
        ("y ~ y + x", "computed from the response"),
        ("log(y) ~ I(y / k)", "computed from the response"),
        ("y + 1 ~ x", "ambiguous"),
        ("y ~ log(.)", "reads no column"),
        ("y ~ mean(x)", "one value a row"),
        ("y ~ log(g)", '"g" is text'),
        ("y ~ sqrt(x, k)", "takes 1 argument"),
        ("y ~ I(x * c(1, 2))", "single number"),
        ("y ~ poly(k, 40)", "distinct values"),
        ("y ~ bs(x, df=100000)", "limit is 100"),
        ("y ~ factor(g, levels=c('a', 'b'))", 'lacks "c"'),
        ("y ~ I(offset(x))", "stand alone"),
        ("y ~ offset(log(k - 1))", "exposure above 0"),
        ("log(x) ~ k", r'"log\(x\)" is undefined'),
        ("y ~ log(k - 1)", "infinite"),
        ("cbind(y, g) ~ x", '"g" is a factor'),
        ("y ~ __import__('os')", "not a known function|reads no column"),
        ("y ~ " + "(" * 5000 + "x" + ")" * 5000, f"{MAX_NESTING} deep"),
        ("y ~ I(x" + " * x" * 5000 + ")", f"{MAX_NESTING} deep"),
        ("y ~ x" + " " * MAX_CHARACTERS, "characters"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals(d, formula, message):
    with pytest.raises(InputError, match=message):
        model_frame(formula, d)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x^2", r"I\(x\^2\)"),
        ("y ~ x / k", r"I\(x / k\)"),
        ("y ~ x - k", "removes nothing"),
        ("y ~ log(x)", "undefined in"),
    ],
)
def test_likely_slips_draw_a_warning(d, formula, message):
    with pytest.warns(CondensWarning, match=message):
        model_frame(formula, d)


def test_thousands_of_written_terms():
    wide = pd.DataFrame(np.arange(6002.0).reshape(2, -1)).add_prefix("v")
    assert len(model_frame("v0 ~ " + " + ".join(wide.columns[1:]), wide).columns) == 3000


@pytest.mark.parametrize("name", ["Sepal.Width", "a b", "größe", "class", "µg", "a`b\\", "NA", "."])
def test_awkward_names_print_unchanged(d, name):
    frame = model_frame("y ~ .", d[["y", "x"]].rename(columns={"x": name}))
    assert names(frame) == [name]
    squared = on_own_rows(frame, f"y ~ I({frame.design.terms[0]}^2)", {}, {})
    np.testing.assert_array_equal(squared.columns[0], d.x**2)


def test_a_column_named_by_a_number(d):
    d = d.rename(columns={"x": 0})
    assert names(model_frame("y ~ `0`", d)) == ["0"]
    with pytest.raises(InputError, match="backticks"):
        model_frame("y ~ 0 + k", d)


def test_constants_and_functions_are_captured_at_fit(d):
    scope = {"power": 2, "twice": lambda v: 2 * v, "special": special, "knots": np.array([0, 0.5])}
    formula = "y ~ I(k^power) + twice(x) + special.expit(x) + bs(x, knots=knots)"
    frame = model_frame(formula, d, scope=scope)
    scope.update(power=3, twice=abs)
    expected = np.column_stack([d.k**2, 2 * d.x, special.expit(d.x)])
    np.testing.assert_allclose(Frame.of(frame.design, d).matrix()[:, :3], expected)
    assert frame.design.variables == ("k", "x")
    np.testing.assert_allclose(on_own_rows(frame, "y ~ twice(k)", {}, scope).columns[0], 2 * d.k)


def test_own_function_hides_a_built_in_but_an_import_does_not(d):
    def sqrt(v):
        return -v

    log, scale = math.log, 2.0  # noqa: F841
    frame = model_frame("y ~ sqrt(k) + log(k) + scale(k)", d, scope=caller_scope())
    np.testing.assert_allclose(frame.matrix()[:, :2], np.column_stack([-d.k, np.log(d.k)]))


@pytest.mark.parametrize(
    "function",
    [lambda v: v - v.mean(), lambda v: v.rank(), lambda v: v.shift(fill_value=0), np.cumsum],
)
def test_a_function_that_reads_other_rows_is_refused(d, function):
    with pytest.raises(InputError, match="depends on the other rows"):
        model_frame("y ~ f(x)", d, scope={"f": function})


def test_a_vector_outside_the_data_is_no_predictor(d):
    for formula in ("y ~ z", "y ~ I(x * z)"):
        with pytest.raises(InputError):
            model_frame(formula, d, scope={"z": d.x.to_numpy()})


@pytest.mark.parametrize(
    ("old", "change", "new"),
    [
        ("y ~ .", ". ~ . - x", "y ~ k + g"),
        ("y ~ x", "~ . + g", "y ~ x + g"),
        ("y ~ x", ". ~ . - x", "y ~ 1"),
        ("y - x ~ k", "I(. * 2) ~ .", "I((y - x) * 2) ~ k"),
        ("y ~ x + offset(log(k))", ". ~ . - offset(log(k))", "y ~ x"),
        ("y ~ x + offset(log(k))", ". ~ . + g", "y ~ x + offset(log(k)) + g"),
    ],
)
def test_update(d, old, change, new):
    assert updated_formula(model_frame(old, d).design, change) == new


def test_update_refuses_to_remove_what_is_not_there(d):
    with pytest.raises(InputError, match=r'Did you mean "log\(k\)"'):
        updated_formula(model_frame("y ~ log(k)", d).design, ". ~ . - log(x)")


def test_update_never_adds_up_a_vector_response(d):
    with pytest.raises(InputError, match="several responses"):
        updated_formula(model_frame("y + x ~ g", d).design, ". + k ~ .")
