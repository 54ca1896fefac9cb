"""The values of expressions, and R's conversions among them.

A value is a plain column, a single constant, or a tuple of constants such as ``c(1, 2)``. A
constant is a number, a boolean, text or a `Timestamp`, and NaN stands for NA.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from condens.formula.columns import as_factor, as_numbers, is_date, plain
from condens.formula.dates import MICROSECONDS_A_DAY

State = dict[str, Any]  # what one call learned from the training rows


def as_tuple(value: Any) -> tuple[Any, ...]:
    """Return one constant or several as a tuple."""
    if isinstance(value, pd.Series | pd.DataFrame):
        raise TypeError("it needs constants, such as c(1, 2), where it has a column")
    return value if isinstance(value, tuple) else (value,)


def is_constant(column: pd.Series) -> bool:
    """Whether `elementwise` made this column of a constant. All others have names."""
    return column.name is None


def elementwise(function: Callable[..., pd.Series], *operands: Any, **options: Any) -> Any:
    """Apply a function of columns to any values. Constants alone give constants."""
    given = [each for each in operands if isinstance(each, pd.Series)]
    lengths = {len(as_tuple(each)) for each in operands if not isinstance(each, pd.Series)} - {1}
    if given and lengths:
        raise TypeError("it needs a column or a single number; to match several values, use %in%")
    if len(lengths) > 1:
        raise TypeError("its vectors differ in length")
    index = given[0].index if given else pd.RangeIndex(max(lengths, default=1))
    result = function(*(_as_column(each, index) for each in operands), **options)
    if given:
        return result
    constants = tuple(np.nan if pd.isna(each) else each for each in result.tolist())
    return constants if any(isinstance(each, tuple) for each in operands) else constants[0]


def _as_column(value: Any, index: pd.Index) -> pd.Series:
    if isinstance(value, pd.Series):
        return value
    constants = as_tuple(value)
    if len(constants) == 1 and type(constants[0]) in (int, float):
        return pd.Series(np.broadcast_to(float(constants[0]), len(index)), index=index, copy=False)
    column = plain(pd.Series(constants, dtype=object))
    positions = np.arange(len(index)) if len(constants) > 1 else np.zeros(len(index), int)
    return column.iloc[positions].set_axis(index)


def numbers(value: Any) -> Any:
    """Return a column or a single constant as floats."""
    if not isinstance(value, pd.Series):
        if not isinstance(value, int | float):
            raise TypeError("it needs a column of the data or a single number")
        return np.float64(value)
    if is_constant(value) and isinstance(value.dtype, pd.CategoricalDtype):
        raise TypeError(f'"{value.cat.categories[0]}" is text, where it needs a number')
    return pd.Series(as_numbers(value), index=value.index, copy=False)


def logical(column: pd.Series) -> pd.Series:
    """Return a column as booleans: any number but 0 is true."""
    if column.dtype.kind == "b":
        return column
    return (numbers(column) != 0).astype("boolean").mask(column.isna())


def flag(value: Any) -> bool:
    """Read an argument that is TRUE or FALSE."""
    if not isinstance(value, int | float) or value not in (0, 1):
        raise TypeError("it needs TRUE or FALSE; T and F mean those only if nothing has that name")
    return bool(value)


def labels(column: pd.Series) -> pd.Series:
    """Return each row's level as an object, and NaN if it is missing."""
    return as_factor(column).astype(object)


def dates_from_days(days: pd.Series, like: pd.Series | None = None) -> pd.Series:
    """Return the dates so many days after 1970, in the time zone of `like`."""
    known = np.isfinite(days.to_numpy())
    microseconds = np.where(known, np.rint(days * MICROSECONDS_A_DAY), 0).astype(np.int64)
    dates = pd.Series(microseconds.view("datetime64[us]"), index=days.index).where(known)
    return dates.dt.tz_localize(like.dt.tz) if like is not None and is_date(like) else dates
