"""Formulas with bars: their parts, their updates, their files, and the model that takes none."""

import numpy as np
import pytest

from condens import ocde
from condens.errors import InputError
from condens.formula import Frame, RowArguments, model_frame, updated_formula
from condens.storage.decode import decode
from condens.storage.encode import encode
from condens.storage.migrations import FORMAT
from condens.storage.records import CONTENT


def parts_of(design):
    """The names of the local columns, the common columns and the predictors to split on."""
    groups = design.regression.local, design.regression.common, design.predictors[: design.n_split]
    return " | ".join(" ".join(each.name for each in group) for group in groups)


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        (". | .", "x k gb gc |  | x k g"),
        ("1 | . | .", " | x k gb gc | x k g"),
        ("x | . | . - x", "x | k gb gc | k g"),
        (". - g | g | k", "x k | gb gc | k"),
        ("(. - g)^2 | x * g", "x k x:k |  | x g"),
        ("x | 1", "x |  | "),
        ("1 | 1 | 1", " |  | "),
        ("I(x > 0 | k > 5) | k > 3", "I(x > 0 | k > 5)TRUE |  | I(k > 3)"),
    ],
)
def test_each_part_has_its_own_terms(d, right, expected):
    design = model_frame(f"y ~ {right}", d).design
    assert parts_of(design) == expected
    assert parts_of(model_frame(design.written_out(), d.assign(extra=d.x)).design) == expected


def test_no_dot_holds_the_weights_or_the_groups(d):
    design = model_frame("y ~ . | .", d, RowArguments(weights="k", groups="g")).design
    assert parts_of(design) == "x |  | x"


@pytest.mark.parametrize(
    "right", ["x + {0} | . | .", "x | . + {0} | .", "x | . | . + {0}", "x + {0} | . | . + {0}"]
)
def test_an_offset_counts_once_in_any_part(d, right):
    frame = model_frame("y ~ " + right.format("offset(log(k))"), d)
    assert parts_of(frame.design) == "x | gb gc | x g"
    np.testing.assert_allclose(frame.observations.exposure, d.k)
    np.testing.assert_allclose(frame.design.exposure(d.assign(k=7)), 7)
    assert frame.design.without_predictors().formula == "y ~ offset(log(k)) | 1"


def test_offsets_in_two_parts_add(d):
    frame = model_frame("y ~ offset(x) | g + offset(log(k))", d)
    np.testing.assert_allclose(frame.observations.exposure, d.k * np.exp(d.x))


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("x | k | g | 1", "3 bars"),
        ("x || k", r"I\(a \| b\)"),
        ("| k", "nothing on one side"),
        ("x | | k", "nothing on one side"),
        ("x |", "nothing on one side"),
        ("x - 1 | k", "drops the intercept"),
        ("x | 0 + g | k", "drops the intercept"),
        ("x + (1 | g) | k", 'groups="g"'),
        ("log(y) | k", "computed from the response"),
    ],
)
def test_faulty_parts_are_refused(d, right, message):
    with pytest.raises(InputError, match=message):
        model_frame(f"y ~ {right}", d)


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("x + g | g | k", "changes nothing"),
        (". | k + I(k^2) | g", r'includes k, .*write "\. - k"'),
        ("x^2 | k", r"write I\(x\^2\)"),
        ("x / k | g", r"write I\(x / k\)"),
    ],
)
def test_likely_slips_draw_a_warning(d, right, message):
    with pytest.warns(UserWarning, match=message):
        model_frame(f"y ~ {right}", d)


@pytest.mark.parametrize(
    ("old", "change", "new"),
    [
        ("x * g | k", ".", "x + g + x:g | k"),
        ("x * g | k", ". - x:g", "x + g | k"),
        ("x + k | g + k", ". - k", "x | g"),
        ("x | k", ". * g | .", "x + g + x:g | k"),
        ("x | k", ". | . + g", "x | k + g"),
        ("x | k", ". | g | .", "x | g | k"),
        ("x | k", ". | 1", "x | 1"),
        ("x | k", "g", "g"),
        ("x | g | k", ". + k | .", "x + k | g | k"),
        ("x | g | k", ". - x | . + x | .", "1 | g + x | k"),
        ("x | g | k", "g | x", "g | x"),
        (". | .", ". - g | .", "x + k | x + k + g"),
        (".", ". | .", "x + k + g | x + k + g"),
        ("x * g", ". | k", "x + g + x:g | k"),
        ("x + offset(k)", ". | .", "x + offset(k) | x"),
        ("x + offset(k) | g", "1 | .", "offset(k) | g"),
        ("x | g + offset(k)", ". | 1", "x + offset(k) | 1"),
        ("x | g + offset(k)", ". + g | .", "x + g | g + offset(k)"),
        ("x | g + offset(k)", ". | g + offset(log(k))", "x | g + offset(log(k))"),
        ("x | g + offset(k)", ". - offset(k)", "x | g"),
        ("x | g + offset(k)", ". - offset(k) | .", "x | g"),
        ("x | g + offset(k)", "x | g", "x | g"),
        ("x | g", ". + offset(k)", "x + offset(k) | g"),
    ],
)
def test_an_update_changes_each_part(d, old, change, new):
    design = model_frame(f"y ~ {old}", d).design
    assert updated_formula(design, f"log(.) ~ {change}") == f"log(y) ~ {new}"


@pytest.mark.parametrize(
    ("old", "change", "message"),
    [
        ("x | k", ". + g", r'regression write "\. ~ \. \+ g \| \."'),
        ("x | g | k", ". | . + x", "could mean either part"),
        ("x | k", ". - k | .", 'not a term of the part "x"'),
        ("x + g | k", ". - x:g", "not a term of the model"),
        ("x | k", ". - 1 | .", "drops the intercept"),
    ],
)
def test_an_unclear_update_is_refused(d, old, change, message):
    with pytest.raises(InputError, match=message):
        updated_formula(model_frame(f"y ~ {old}", d).design, f". ~ {change}")


def test_a_saved_design_gives_the_same_matrix(d):
    d.loc[:4, "x"] = np.nan
    frame = model_frame("y ~ ns(x, 3) * C(g, contr.sum) | bs(k, 4) + poly(x, 2) | g", d)
    design = decode(encode(frame.design), FORMAT, {})
    assert parts_of(design) == parts_of(frame.design)
    np.testing.assert_array_equal(
        design.regression.matrix(Frame.of(design, d).columns, len(d)),
        frame.design.regression.matrix(frame.columns, len(d)),
    )


@pytest.mark.parametrize("call", ["open('{}', 'w')", "np.save('{}', x)", "x.to_csv('{}')"])
def test_a_call_written_into_a_saved_part_is_refused_and_never_run(d, call, tmp_path):
    trace = tmp_path / "trace.npy"
    parts = dict(encode(model_frame("y ~ . | 1", d).design))
    assert parts[CONTENT].count(b"x + k + g") == 1
    parts[CONTENT] = parts[CONTENT].replace(b"x + k + g", call.format(trace.as_posix()).encode())
    with pytest.raises(InputError, match=r"was edited|cannot be read"):
        decode(parts, FORMAT, {})
    assert not trace.exists()


def test_ocde_refuses_bars_and_gives_the_formula_without_them(d):
    with pytest.raises(InputError, match=r'cadet\(\) or cadet_forest\(\).*"y ~ k \+ x \+ g"'):
        ocde("y ~ x * g | k", d)
