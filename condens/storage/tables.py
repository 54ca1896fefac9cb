"""A training table as arrays and plain values, and back, under any version of pandas."""

from datetime import tzinfo
from typing import Any

import numpy as np
import pandas as pd

from condens.formula.columns import plain

Packed = dict[str, Any]


def pack_table(table: pd.DataFrame) -> Packed:
    columns = {name: _pack(table[name], is_label=False) for name in table}
    return {"index": _pack_index(table.index), "columns": columns}


def unpack_table(packed: Packed) -> pd.DataFrame:
    index = _unpack_index(packed["index"])
    columns = {name: _unpack(column) for name, column in packed["columns"].items()}
    table = pd.DataFrame(columns, index=pd.RangeIndex(len(index)), copy=False)
    table.index = index
    table.columns = pd.Index(list(columns), dtype=object)
    return table


def _pack_index(index: pd.Index) -> Packed:
    names = tuple(map(_scalar, index.names))
    if isinstance(index, pd.RangeIndex):
        return {"names": names, "range": (index.start, index.stop, index.step)}
    levels = (pd.Series(index.get_level_values(k)) for k in range(index.nlevels))
    return {"names": names, "levels": tuple(_pack(level, is_label=True) for level in levels)}


def _unpack_index(packed: Packed) -> pd.Index:
    if "range" in packed:
        return pd.RangeIndex(*packed["range"], name=packed["names"][0])
    levels = [_unpack(level) for level in packed["levels"]]
    if len(levels) == 1:
        return pd.Index(levels[0], dtype=levels[0].dtype).rename(packed["names"][0])
    return pd.MultiIndex.from_arrays(levels, names=packed["names"])


def _pack(column: pd.Series, *, is_label: bool) -> Packed:
    """Keep the dtype if it is a usual one; else what a model reads from it, or a label's text."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return {"values": column.to_numpy()}
    if isinstance(dtype, pd.DatetimeTZDtype):
        return {"values": column.dt.tz_convert(None).to_numpy(), "zone": _zone_name(dtype.tz)}
    if isinstance(dtype, pd.CategoricalDtype):
        levels = _pack(pd.Series(dtype.categories), is_label=True)
        return {"codes": column.cat.codes.to_numpy(), "levels": levels, "ordered": dtype.ordered}
    if isinstance(column.array, pd.arrays.IntegerArray | pd.arrays.FloatingArray):
        values = column.to_numpy(dtype.numpy_dtype, na_value=0)
        return {"values": values, "missing": column.isna().to_numpy()}
    return _pack_distinct(column, is_label=is_label)


def _pack_distinct(column: pd.Series, *, is_label: bool) -> Packed:
    """Keep each distinct value once, and each row's position among them, or -1 if it is missing."""
    codes, found = pd.factorize(column)
    values = tuple(found.tolist())
    if not is_label and not all(isinstance(value, str | int | float) for value in values):
        return _pack(plain(column), is_label=False)
    keeps_dtype = isinstance(column.dtype, pd.StringDtype | pd.BooleanDtype | pd.PeriodDtype)
    dtype = column.dtype.name if keeps_dtype else "object"
    return {"codes": codes, "distinct": tuple(map(_scalar, values)), "dtype": dtype}


def _unpack(packed: Packed) -> pd.Series:
    if "levels" in packed:
        levels = _unpack(packed["levels"])
        return pd.Series(pd.Categorical.from_codes(packed["codes"], levels, packed["ordered"]))
    if "distinct" in packed:
        values = np.array([*packed["distinct"], np.nan], dtype=object)[packed["codes"]]
        return pd.Series(values, dtype=_dtype(packed["dtype"]))
    if "missing" in packed:
        return pd.Series(pd.array(packed["values"])).mask(packed["missing"])
    column = pd.Series(packed["values"], copy=False)
    if "zone" in packed:
        return column.dt.tz_localize("UTC").dt.tz_convert(packed["zone"])
    return column


def _zone_name(zone: tzinfo) -> str:
    """The name that zoneinfo or pytz gives a time zone. One that has none is saved as UTC."""
    return getattr(zone, "key", None) or getattr(zone, "zone", None) or "UTC"


def _dtype(name: str) -> Any:
    """To pandas 2, "str" is NumPy's text, in which a missing value would become "nan"."""
    dtype = pd.api.types.pandas_dtype(name)
    return object if dtype.kind == "U" else dtype


def _scalar(value: Any) -> Any:
    return value if isinstance(value, str | int | float | None) else str(value)
