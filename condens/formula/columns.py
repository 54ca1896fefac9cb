"""The many dtypes of a column, reduced to four: float, boolean, date and categorical.

A column of one of those four types is called plain.
"""

from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from condens.arrays import Vector
from condens.errors import InputError
from condens.formula.dates import as_dates, days_since_1970, duration_in_days, period_starts
from condens.formula.text import PLAIN_NUMBER, why_text

# What `pandas.api.types.infer_dtype` calls each content.
_CONTENTS = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(["date", "datetime", "datetime64"], "date"),
    **dict.fromkeys(["timedelta", "timedelta64"], "duration"),
    "boolean": "boolean",
    "string": "text",
    "empty": "empty",
}
# The same by the `kind` of a dtype.
_KINDS = {"i": "number", "u": "number", "f": "number", "b": "boolean", "M": "date", "m": "duration"}


def content_of(column: pd.Series) -> str:
    """Say what a column holds: "number", "boolean", "date", "duration", "text" or "other".

    A categorical is "text". Python objects that are all missing are "empty".
    """
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return "text"
    if isinstance(dtype, pd.PeriodDtype):
        return "date"
    if dtype.kind in _KINDS:
        return _KINDS[dtype.kind]
    present = column.dropna() if dtype.kind == "O" else column
    return _CONTENTS.get(types.infer_dtype(present), "other") if len(present) else "empty"


def plain(column: pd.Series) -> pd.Series:
    """Return the column as one of the four types, without copying float64."""
    dtype = column.dtype
    if dtype == np.float64:
        return column
    if isinstance(dtype, pd.CategoricalDtype):
        return as_factor(column)
    if isinstance(dtype, pd.PeriodDtype):
        return period_starts(column)
    if dtype.kind in "iuf":
        return with_values(column, column.to_numpy(float, na_value=np.nan))
    if dtype == np.bool_:
        return column.astype("boolean")
    content = content_of(column)
    if content == "boolean":
        return with_values(column, pd.array(_objects(column), dtype="boolean"))
    if content == "date":
        return as_dates(column)
    if content == "duration":
        return with_values(column, duration_in_days(column))
    if content in ("number", "empty"):
        return with_values(column, _objects(column).astype(float))
    if content != "text":
        _check_could_be_levels(column)
    return as_factor(column)


def kind_of(column: pd.Series) -> str:
    """Name a plain column's type as `Predictor.kind` does."""
    if is_text(column):
        return "ordered" if column.cat.ordered else "factor"
    if column.dtype.kind == "b":
        return "factor"
    return "date" if is_date(column) else "numeric"


def is_text(value: Any) -> bool:
    """Whether a constant is text, or a plain column is categorical."""
    return isinstance(value, str) or isinstance(getattr(value, "dtype", None), pd.CategoricalDtype)


def is_date(value: Any) -> bool:
    return isinstance(value, pd.Series) and value.dtype.kind == "M"


def as_factor(column: pd.Series) -> pd.Series:
    """Return a categorical whose levels are text: sorted, unless the column has an order."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        values = column.cat.categories
        ordered = column.cat.ordered
    else:
        # Given a Series, pandas 2 would convert objects such as datetimes, and so their labels.
        codes, values = pd.factorize(column.to_numpy() if column.dtype == object else column)
        ordered = False
    labels = [level_label(value) for value in values.tolist()]
    distinct = list(dict.fromkeys(labels))
    levels = pd.Index(distinct if ordered else sorted(distinct, key=_sort_key), dtype=object)
    # The code of a missing value is -1, which reads the last position.
    positions = np.append(levels.get_indexer(pd.Index(labels, dtype=object)), -1)
    return with_values(column, pd.Categorical.from_codes(positions[codes], levels, ordered=ordered))


def as_numbers(column: pd.Series) -> Vector:
    """Return a plain column as floats: 0 and 1 for booleans, days since 1970 for dates."""
    if is_text(column):
        if column.notna().any():
            raise InputError(why_text(column))
        return np.full(len(column), np.nan)
    if is_date(column):
        return days_since_1970(column)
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


def _objects(column: pd.Series) -> Vector:
    """The values as Python objects, with NaN for every kind of missing value."""
    return np.where(column.isna().to_numpy(), np.nan, column.astype(object).to_numpy())


def _check_could_be_levels(column: pd.Series) -> None:
    """Allow text among numbers, which is diagnosed later, or one type of single values."""
    examples = {type(value): value for value in column.dropna()}
    unusual = [value for value in examples.values() if not _is_text_or_number(value)]
    if not unusual:
        return
    if len(examples) > 1 or types.is_list_like(unusual[0]) or types.is_complex(unusual[0]):
        found = " and ".join(f"{cls.__name__} ({value!s:.30})" for cls, value in examples.items())
        raise InputError(
            f'"{column.name}" holds values of type {found}.\n'
            "Convert it to numbers, dates or text, or leave it out of the formula."
        )


def _is_text_or_number(value: Any) -> bool:
    return isinstance(value, str | Real) and not isinstance(value, bool)


def _sort_key(label: str) -> tuple[float, str]:
    """Sort numbers by value, and then text."""
    value = float(label.strip()) if PLAIN_NUMBER.fullmatch(label) else np.inf
    return value, label


def with_values(column: pd.Series, values: Any) -> pd.Series:
    """A column of these values, with the name and index of `column`."""
    return pd.Series(values, index=column.index, name=column.name, copy=False)
