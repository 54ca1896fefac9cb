"""The many dtypes of a column, reduced to four: float, boolean, date and categorical."""

from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from condens.arrays import Vector
from condens.errors import InputError
from condens.formula.text import PLAIN_NUMBER, why_text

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
    if dtype == np.bool_:
        return column.astype("boolean")
    present = column.dropna() if dtype.kind == "O" else column
    content = types.infer_dtype(present) if len(present) or dtype.kind != "O" else "empty"
    if dtype.kind == "b" or content == "boolean":
        return _like(column, column.astype(object).where(column.notna()).astype("boolean"))
    if dtype.kind == "M" or content in ("date", "datetime", "datetime64"):
        return _dates(column)
    if dtype.kind == "m" or content in ("timedelta", "timedelta64"):
        return _like(column, _days(column))
    if content in _NUMBERS:
        return _like(column, column.astype(object).where(column.notna()).to_numpy(float))
    if content != "string":
        _check_could_be_levels(present)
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
    labels = [level_label(value) for value in values.tolist()]
    distinct = list(dict.fromkeys(labels))
    levels = pd.Index(distinct if ordered else sorted(distinct, key=_rank), dtype=object)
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


def _check_could_be_levels(present: pd.Series) -> None:
    """Allow text among numbers, which is diagnosed later, or one type of single values."""
    examples = {type(value): value for value in present}
    odd = [v for v in examples.values() if isinstance(v, bool) or not isinstance(v, str | Real)]
    if odd and (len(examples) > 1 or types.is_list_like(odd[0]) or types.is_complex(odd[0])):
        found = " and ".join(f"{cls.__name__} ({value!s:.30})" for cls, value in examples.items())
        raise InputError(
            f'"{present.name}" holds values of type {found}.\n'
            "Convert it to numbers, dates or text, or leave it out of the formula."
        )


def _rank(label: str) -> tuple[float, str]:
    """Sort numbers by value, and then text."""
    return (float(label.strip()) if PLAIN_NUMBER.fullmatch(label) else np.inf), label


def _like(column: pd.Series, values: Any) -> pd.Series:
    values = values.array if isinstance(values, pd.Series) else values
    return pd.Series(values, index=column.index, name=column.name, copy=False)


def _days(spans: pd.Series) -> Vector:
    try:
        return spans.astype("timedelta64[us]").to_numpy() / np.timedelta64(1, "D")
    except pd.errors.OutOfBoundsTimedelta:
        raise InputError(f'"{spans.name}" has too long a duration. Convert it to days.') from None


def _dates(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.ArrowDtype):
        column = column.astype(object)
    sample = column.dropna().iloc[: None if column.dtype == object else 1]
    zones = {getattr(value, "tzinfo", None) is not None for value in sample}
    if len(zones) > 1:
        raise InputError(f'Only some dates in "{column.name}" have a time zone. Give all or none.')
    zoned = any(zones)
    instants = pd.to_datetime(column, utc=True).dt.as_unit("us")
    return instants if zoned else instants.dt.tz_localize(None)
