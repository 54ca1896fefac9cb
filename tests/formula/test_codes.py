import numpy as np
import pytest

from condens.errors import CondensWarning, InputError
from condens.formula import model_frame
from condens.formula.codes import is_misread_zero, missing_value_codes

rng = np.random.default_rng(0)
AMOUNTS, AGES = rng.gamma(2, 200, 300), rng.integers(18, 81, 300)
PROFITS, ANSWERS = rng.normal(0, 900, 300), rng.integers(1, 6, 300)


@pytest.mark.parametrize(
    ("values", "codes", "rows"),
    [
        (AMOUNTS, [-999], 10),
        (AMOUNTS, [-200], 30),
        (AMOUNTS, [-1], 30),
        (AMOUNTS, [99999], 5),
        (AMOUNTS, [9.96921e36], 5),
        (AGES, [-9999], 1),
        (AGES, [-9, 999], 5),
        (AGES, [99], 40),
        (PROFITS, [-999], 5),
        (PROFITS, [-32768], 5),
        (ANSWERS, [-9, -8, -7], 4),
        (ANSWERS, [98, 99], 4),
    ],
)
def test_codes_are_found(values, codes, rows):
    assert missing_value_codes(np.r_[values, np.nan, np.repeat(codes, rows)].astype(float)) == codes


@pytest.mark.parametrize(
    "values",
    [
        AMOUNTS.clip(max=999),
        np.r_[AMOUNTS, 999999],
        np.r_[PROFITS, -999],
        np.r_[AMOUNTS, np.zeros(200)],
        np.arange(-1, 100).repeat(3),
        rng.poisson(30, 3000) - 14,
        np.repeat([92, 95, 99], 50),
        np.repeat([-1, 0, 1], 50),
        np.repeat([-1, 1], 50),
        10.0 ** np.arange(40),
    ],
)
def test_top_codes_outliers_and_scales_are_no_codes(values):
    assert missing_value_codes(values.astype(float)) == []


def test_a_misread_zero_is_told_from_a_p_value():
    with pytest.warns(CondensWarning, match='"x" is 5.4e-79 in 20 of 300 rows.*SAS'):
        model_frame("y ~ log(x)", {"y": PROFITS, "x": np.r_[AMOUNTS[20:], [5.397605e-79] * 20]})
    assert not is_misread_zero(np.r_[10.0 ** -np.arange(100), 5.4e-79]).any()


@pytest.mark.parametrize("term", ["factor(x)", "ifelse(x == -999, 0, x)", "pmax(x, 0)", ". - x"])
def test_a_code_that_the_formula_deals_with_is_silent(term):
    data = {"y": PROFITS, "x": np.r_[ANSWERS[20:], [-999] * 20]}
    assert len(model_frame(f"y ~ {term}", data)) == 300
    with pytest.warns(CondensWarning, match='"x" is -999 in 20 of 300 rows'):
        model_frame("y ~ x", data)


def test_a_code_is_named_before_its_logarithm_is_refused():
    with pytest.warns(CondensWarning, match="code for a missing"), pytest.raises(InputError):
        model_frame("log(y) ~ 1", {"y": np.r_[AMOUNTS, [-999] * 20]})
