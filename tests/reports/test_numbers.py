import numpy as np
import pytest

from condens.notation import count, percent
from condens.reports.cells import cell_texts
from condens.reports.content import Column, Table


def shown(*columns, across=False):
    return cell_texts(Table("t", "", tuple(Column("c", each) for each in columns), across=across))


def read(text):
    return float(text.replace(",", ""))


@pytest.mark.parametrize("power", [-300, -9, -4, -3, 0, 3, 6, 9, 300])
def test_numbers_keep_their_digits_at_any_scale(power):
    values = np.array([1.2345, 4.5678, 9.9999, 0.5]) * 10.0**power
    (texts,) = shown(values)
    assert [read(text) for text in texts] == pytest.approx(values, rel=5e-3, abs=0)
    assert max(map(len, texts)) <= 10


def test_small_differences_between_large_numbers_show():
    assert shown([1e9 + 0.25, 1e9 + 1.5]) == [["1,000,000,000.25", "1,000,000,001.50"]]
    quantiles = shown([1e9 - 1.64], [1e9], [1e9 + 1.64], [0.9])
    assert quantiles == [["999,999,998.36"], ["1,000,000,000.00"], ["1,000,000,001.64"], ["0.9000"]]


def test_a_small_number_beside_large_ones_is_not_zero():
    assert shown([12345.6, 0.00123]) == [["12,346", "0.001230"]]


def test_blanks_infinities_and_negative_zero():
    assert shown([np.nan, None, np.inf, -1e-9, 2.5]) == [["", "", "inf", "0.000", "2.500"]]


def test_a_standard_error_never_rounds_to_zero():
    column = Column("mean", [1442.3, 1885.1], errors=[94.2, 0.012])
    assert cell_texts(Table("t", "", (column,))) == [["1,442    (94)", "1,885 (0.012)"]]


def test_a_row_can_share_its_decimals():
    assert shown([8.5131, 1381.2], [0.104, 31.2], across=True) == [
        ["8.513", "1,381"],
        ["0.104", "31"],
    ]


def test_counts_and_proportions():
    assert [count(value) for value in (2926, 2.5, 1234.5678)] == ["2,926", "2.50", "1,235"]
    proportions = [percent(value) for value in (0, 1e-5, 0.573, 0.99999, 1)]
    assert proportions == ["0.0%", "<0.1%", "57.3%", ">99.9%", "100.0%"]


def test_a_ratio_near_1_shares_its_decimals_with_its_interval():
    lines = [[0.999988, 0.999973, 1.0000019], [1.24, 1.091, 1.409], [np.nan] * 3]
    columns = tuple(Column("c", each, "ratio") for each in zip(*lines, strict=True))
    assert list(zip(*cell_texts(Table("t", "", columns)), strict=True)) == [
        ("0.999988", "0.999973", "1.000002"),
        ("1.240", "1.091", "1.409"),
        ("", "", ""),
    ]
