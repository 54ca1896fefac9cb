"""The many dtypes of a column, reduced to four: float, boolean, date and categorical."""

from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from condens.arrays import Vector
from condens.errors import InputError
from condens.formula.text import why_text

MICROSECONDS_A_DAY = 86_400_000_000

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


def plain(column: pd.Series) -> pd.Series:
    """Return the column as one of the four types, without copying float64."""
    dtype = column.dtype
    if dtype == np.float64:
        return column
    if isinstance(dtype, pd.CategoricalDtype):
        return as_factor(column)
    if isinstance(dtype, pd.PeriodDtype):
        return plain(column.dt.to_timestamp())
    if dtype.kind in "iuf":
        return _like(column, column.to_numpy(float, na_value=np.nan))
    present = column.dropna() if dtype.kind == "O" else column
    content = types.infer_dtype(present) if len(present) or dtype.kind != "O" else "empty"
    if dtype.kind == "b" or content == "boolean":
        return _like(column, column.astype(object).where(column.notna()).astype("boolean"))
    if dtype.kind == "M" or content in ("date", "datetime", "datetime64"):
        return _dates(column)
    if dtype.kind == "m" or content in ("timedelta", "timedelta64"):
        spans = column.astype("timedelta64[us]").to_numpy()
        return _like(column, spans / np.timedelta64(1, "D"))
    if content in _NUMBERS:
        return _like(column, column.astype(object).where(column.notna()).to_numpy(float))
    if content == "complex" or (content != "string" and not present.map(types.is_scalar).all()):
        raise InputError(
            f'"{column.name}" holds values of type {type(present.iloc[-1]).__name__}.\n'
            "Convert it to numbers, dates or text, or leave it out of the formula."
        )
    return as_factor(column)


def kind_of(column: pd.Series) -> str:
    """Name a plain column's type as `Predictor.kind` does."""
    if is_text(column):
        return "ordered" if column.cat.ordered else "factor"
    return {"b": "factor", "M": "date"}.get(column.dtype.kind, "numeric")


def is_text(value: Any) -> bool:
    return isinstance(value, str) or isinstance(getattr(value, "dtype", None), pd.CategoricalDtype)


def as_factor(column: pd.Series) -> pd.Series:
    """Return a categorical whose levels are text: sorted, unless the column has an order."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.cat.codes.to_numpy(), column.cat.categories
        ordered = column.cat.ordered
    else:
        (codes, values), ordered = pd.factorize(column), False
    found = list(values)
    labels = [level_label(value) for value in found]
    by_value = all(isinstance(value, Real) for value in found)
    order = range(len(found))
    ranks = order if ordered else sorted(order, key=(found if by_value else labels).__getitem__)
    levels = pd.Index(list(dict.fromkeys(labels[rank] for rank in ranks)), dtype=object)
    positions = np.append(levels.get_indexer(pd.Index(labels, dtype=object)), -1)
    return _like(column, pd.Categorical.from_codes(positions[codes], levels, ordered=ordered))


def as_numbers(column: pd.Series) -> Vector:
    """Return a plain column as floats: 0 and 1 for booleans, days since 1970 for dates."""
    if is_text(column):
        if column.notna().any():
            raise InputError(why_text(column))
        return np.full(len(column), np.nan)
    if column.dtype.kind == "M":
        microseconds = column.dt.tz_localize(None).to_numpy().view(np.int64)
        return np.where(column.isna(), np.nan, microseconds / MICROSECONDS_A_DAY)
    if column.dtype.kind == "b":
        return column.to_numpy(float, na_value=np.nan)
    return column.to_numpy()


def level_label(value: Any) -> str:
    """Name a level so that 2, 2.0 and "2" are the same one."""
    if isinstance(value, float | np.floating | Decimal):
        return repr(float(value) + 0.0).removesuffix(".0")  # adding 0 turns -0 into 0
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def _like(column: pd.Series, values: Any) -> pd.Series:
    values = values.array if isinstance(values, pd.Series) else values
    return pd.Series(values, index=column.index, name=column.name, copy=False)


def _dates(column: pd.Series) -> pd.Series:
    zoned = any(getattr(value, "tzinfo", None) for value in column.dropna().iloc[:1])
    if isinstance(column.dtype, pd.ArrowDtype):
        column = column.astype(object)
    instants = pd.to_datetime(column, utc=True).dt.as_unit("us")
    return instants if zoned else instants.dt.tz_localize(None)
