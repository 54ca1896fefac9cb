"""How a user's column is read, given the type that it had in training.

`read_column` is the one way in, for training rows, new data, Dask partitions, ``at=``, ``by=``
and the arguments that have a value for each row.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from condens.formula.columns import content_of, with_values
from condens.formula.decimals import as_printed
from condens.formula.text import PLAIN_NUMBER

NARROW_FLOATS = ("float32", "float16")
# The type of numbers whose float32 values are widened bit for bit, and not read as they print.
BINARY_NUMBER = "binary number"
NUMBER_TYPES = ("number", BINARY_NUMBER, *NARROW_FLOATS)

_BOOLEANS = {"True": True, "False": False, "1": True, "0": False}


def column_type(column: pd.Series) -> str:
    """Name what a column holds: "float32", "float16", or else what `content_of` calls it."""
    if _is_ordered_in_arrow(column.dtype):
        return "text"
    return _narrow_type(column.dtype) or content_of(column)


def column_types(table: pd.DataFrame, names: Iterable[str]) -> dict[str, str]:
    return {name: column_type(table[name]) for name in names}


def read_table(table: pd.DataFrame, types: Mapping[str, str]) -> pd.DataFrame:
    """Return the table with each column that has one of the `types` read as that."""
    read = table.copy(deep=False)
    for name in types.keys() & set(table.columns):
        given = table[name]
        column = read_column(given, types[name])
        if column is not given:
            read[name] = column
    return read


def read_column(column: pd.Series, trained_as: str = "") -> pd.Series:
    """Return a column in a form that means what the training column did, if there was one.

    A float32 or float16 becomes the decimal that it prints as. Text becomes the number, date,
    duration or boolean that it spells, if training had those: Dask turns Python objects into
    text. A column that cannot be converted is returned as it is, for its user to refuse.
    """
    column = _in_pandas_type(column, trained_as)
    if content_of(column) in ("text", "empty"):
        column = _parsed(column, trained_as)
    if trained_as == BINARY_NUMBER:
        return column
    content = content_of(column)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _with_printed_levels(column)
    if narrow := _narrow_type(column.dtype):
        return with_values(column, as_printed(column.to_numpy(narrow, na_value=np.nan)))
    if column.dtype == object and content == "number":
        column = _with_printed_objects(column)
    if trained_as in NARROW_FLOATS and content == "number":
        return _with_widening_undone(column, trained_as)
    return column


def _in_pandas_type(column: pd.Series, trained_as: str) -> pd.Series:
    """Give pandas' own types to Arrow's ordered factor, and to periods held as Python objects."""
    if _is_ordered_in_arrow(column.dtype):
        return with_values(column, column.array.__arrow_array__().to_pandas().array)
    if trained_as == "date" and content_of(column) == "other":
        return column.infer_objects()
    return column


def _is_ordered_in_arrow(dtype: Any) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and getattr(dtype.pyarrow_dtype, "ordered", False)


def _narrow_type(dtype: Any) -> str | None:
    """The name of the floats in a NumPy, nullable, Arrow or sparse dtype, if they are narrow."""
    if dtype.kind != "f":
        return None
    name = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype)).name
    return name if name in NARROW_FLOATS else None


def _with_printed_levels(column: pd.Series) -> pd.Series:
    levels = column.cat.categories
    narrow = _narrow_type(levels.dtype)
    return column.cat.rename_categories(as_printed(levels.to_numpy(narrow))) if narrow else column


def _with_printed_objects(column: pd.Series) -> pd.Series:
    narrow = (np.float32, np.float16)
    if set(map(type, column)).isdisjoint(narrow):
        return column
    values = [float(str(value)) if isinstance(value, narrow) else value for value in column]
    return with_values(column, np.array(values, object))


def _with_widening_undone(column: pd.Series, narrow: str) -> pd.Series:
    """Read 0.8999999761581421 as 0.9: ``data.iloc[0]`` and ``tolist()`` widen a float32 so."""
    if column.dtype.kind in "iu":
        return column
    values = column.astype(object).where(column.notna()) if column.dtype == object else column
    wide = values.to_numpy(float, na_value=np.nan)
    with np.errstate(over="ignore"):
        narrowed = wide.astype(narrow)
    was_narrow = narrowed == wide
    decimals = wide.copy()
    decimals[was_narrow] = as_printed(narrowed[was_narrow])
    return with_values(column, decimals)


def _parsed(column: pd.Series, trained_as: str) -> pd.Series:
    """Convert each distinct text, or none if any fails. Blank text is a missing value."""
    parse = _PARSERS.get(trained_as)
    if parse is None:
        return column
    codes, distinct = pd.factorize(column)
    texts = [str(value).strip() for value in distinct]
    is_blank = np.array([not text for text in texts], bool)
    try:
        values = parse([text for text in texts if text])
    except (ValueError, KeyError, OverflowError):
        return column
    # The code of a missing value is -1, which reads the last position.
    positions = np.append(np.where(is_blank, -1, np.cumsum(~is_blank) - 1), -1)
    return with_values(column, pd.api.extensions.take(values, positions[codes], allow_fill=True))


def _numbers(texts: list[str]) -> Any:
    if not all(map(PLAIN_NUMBER.fullmatch, texts)):
        raise ValueError("not numbers")
    # Whole numbers stay so, since as floats two long codes could merge into one level.
    if texts and all(text.isdecimal() for text in texts):
        return np.array(list(map(int, texts)), object)
    return np.array(texts, float)


def _dates(texts: list[str]) -> Any:
    """Only ISO 8601 is read, such as 2020-01-31: in other forms, day and month can be confused."""
    if any(map(PLAIN_NUMBER.fullmatch, texts)):
        raise ValueError("a number is no date")
    zoned = pd.Series(texts, dtype=object).str.contains(r":.*[-+Z]")
    if zoned.nunique() > 1:
        raise ValueError("only some have a time zone")
    try:
        return pd.to_datetime(texts, format="ISO8601", utc=bool(zoned.any())).array
    except pd.errors.OutOfBoundsDatetime:  # pandas 2 parses to nanoseconds
        if zoned.any():
            raise
        return np.array(texts, "datetime64[us]")


def _durations(texts: list[str]) -> Any:
    if any(map(PLAIN_NUMBER.fullmatch, texts)):
        return _numbers(texts)  # days, which pandas would take for nanoseconds
    return pd.to_timedelta(texts).array


def _booleans(texts: list[str]) -> Any:
    return pd.array([_BOOLEANS[text] for text in texts], dtype="boolean")


_PARSERS: dict[str, Callable[[list[str]], Any]] = {
    **dict.fromkeys(NUMBER_TYPES, _numbers),
    "date": _dates,
    "duration": _durations,
    "boolean": _booleans,
}
