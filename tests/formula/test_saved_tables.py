"""A saved table means the same under every version of pandas."""

import zoneinfo

import numpy as np
import pandas as pd
import pytest

from condens.storage.tables import pack_table, unpack_table


def unpacked(column):
    return unpack_table({"index": {"names": (None,), "range": (0, 3, 1)}, "columns": {"v": column}})


@pytest.mark.parametrize("dtype", ["str", "string", "object"])
def test_missing_text_stays_missing(dtype):
    column = unpacked({"codes": np.array([1, -1, 0]), "distinct": ("a", "nan"), "dtype": dtype}).v
    assert column.isna().tolist() == [False, True, False]
    assert column.dropna().tolist() == ["nan", "a"]


# A zone's name stands for pytz's zone in pandas 2, and for zoneinfo's in pandas 3.
@pytest.mark.parametrize("zone", ["Europe/Oslo", zoneinfo.ZoneInfo("Europe/Oslo")])
@pytest.mark.parametrize("unit", ["s", "us", "ns"])
def test_a_time_zone_is_saved_by_name(zone, unit):
    days = pd.DatetimeIndex(["2020-03-28", None, "2020-03-30"]).as_unit(unit).tz_localize(zone)
    packed = pack_table(pd.DataFrame({"v": days}, index=days))
    assert packed["columns"]["v"]["zone"] == "Europe/Oslo"
    table = unpack_table(packed)
    for found in (pd.DatetimeIndex(table.v), table.index):
        assert found.unit == unit
        assert list(map(str, found)) == list(map(str, days))
