"""What users hand over as data, turned into a pandas table."""

import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError, suggestion
from condens.formula.quoting import in_python
from condens.formula.text import listed
from condens.limits import MOST_VALUES, check_length

# A larger table (this is 64 MB of floats) is left to pandas' copy-on-write, if there is any, so
# that fitting does not double the memory in use.
CELLS_COPIED_AT_ONCE = 8_000_000
MOST_COLUMNS_SHOWN = 8
# A header below a title is looked for among this many rows.
MOST_TITLE_ROWS = 20
IN_MEMORY = "Or pass data.compute(), or a sample such as data.sample(frac=0.01).compute()."


def is_partitioned(data: Any) -> bool:
    """Whether this is a Dask DataFrame. If Dask was never imported, it cannot be."""
    return _is_instance(data, "dask.dataframe", "DataFrame")


def as_table(data: Any) -> pd.DataFrame:
    """Return a table with text column names, which later edits to `data` do not reach."""
    if isinstance(data, pd.DataFrame):
        table = _copy(data)
    elif isinstance(data, pd.Series):
        table = _copy(data.to_frame().T.infer_objects())
    elif isinstance(data, Mapping):
        table = _from_columns(data)
    elif _is_instance(data, "polars", "DataFrame"):
        table = _from_columns({column.name: _from_polars(column) for column in data})
    elif is_partitioned(data):
        raise InputError(
            "Only cadet(), cadet_forest() and predict() take a Dask DataFrame. A fit to one "
            f"is judged\nby a sample of its rows if you leave out newdata.\n{IN_MEMORY}"
        )
    else:
        raise InputError(
            "The data must be a pandas or polars DataFrame, or a dict of columns, "
            f"not a {type(data).__name__}.\n{_conversion(data)}"
        )
    table.columns = pd.Index([str(name) for name in table.columns], dtype=object)
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise InputError(f'The data have more than one column named "{name}". Rename or drop one.')
    return table


def require_columns(table: pd.DataFrame, names: Iterable[str], role: str = "The formula") -> None:
    for name in names:
        if name in table.columns:
            continue
        shown = listed([f'"{each[:40]}"' for each in table.columns], MOST_COLUMNS_SHOWN)
        raise InputError(
            f'{role} needs a column "{name}", which the data lack.'
            f"{_file_hint(table, name) or suggestion(name, table.columns)}\n"
            f"Their columns are {shown or 'none'}."
        )


def per_row(values: Any, table: pd.DataFrame, argument: str) -> pd.Series:
    """Return a column named by `values`, or `values` itself, to be matched by position."""
    if isinstance(values, str):
        require_columns(table, [values], argument)
        return table[values]
    if isinstance(values, pd.Series):
        if _is_reordered(values.index, table.index):
            raise InputError(
                f"{argument} has the data's index in another order.\n"
                "Match it by label with .loc[data.index], or by position with .to_numpy()."
            )
        return values
    if _is_instance(values, "polars", "Series"):
        return pd.Series(_from_polars(values), name=values.name or None, copy=True)
    if isinstance(values, range):
        check_length(argument, values, MOST_VALUES)
    dtype = object if isinstance(values, list) else None  # a list may be ragged
    if np.asarray(values, dtype=dtype).ndim != 1:
        raise InputError(f"{argument} must be a column's name, or a vector with one value a row.")
    is_array = hasattr(values, "take")
    return pd.Series(values if is_array else list(values), copy=True)


def count_rows(bad: Vector, index: pd.Index) -> str:
    """Say how many rows a mask marks, and which is first."""
    return f"{bad.sum():,} of {len(bad):,} rows (first: row {index[int(bad.argmax())]})"


def as_column(values: Any) -> pd.Series:
    """Return one value, or a vector of any library, as a Series of the type that it has."""
    if _is_instance(values, "polars", "Series"):
        values = _from_polars(values)
    elif _is_instance(values, "pyarrow", "Array") or _is_instance(
        values, "pyarrow", "ChunkedArray"
    ):
        values = values.to_pandas()
    elif not hasattr(values, "dtype") or not np.ndim(values):
        values = list(values) if pd.api.types.is_list_like(values) else [values]
    return pd.Series(values)


def _conversion(data: Any) -> str:
    """Say how to make a table of something else."""
    if isinstance(data, str | os.PathLike):
        return f"If that is a CSV file, pass pandas.read_csv({in_python(str(data))})."
    if _is_instance(data, "polars", "LazyFrame"):
        return "Pass data.collect()."
    if hasattr(data, "to_pandas"):
        return "Pass data.to_pandas()."
    return "Convert it first, for example with pandas.DataFrame(data)."


def _copy(table: pd.DataFrame) -> pd.DataFrame:
    """Copy-on-write guards against edits through pandas, but not to an array that a table wraps."""
    has_copy_on_write = int(pd.__version__.split(".")[0]) >= 3
    if has_copy_on_write and table.size > CELLS_COPIED_AT_ONCE:
        return table.copy(deep=False)
    copied = table.copy(deep=True)
    copied.index = table.index.copy(deep=True)  # even a deep copy shares the labels
    return copied


def _is_reordered(labels: pd.Index, index: pd.Index) -> bool:
    return len(labels) == len(index) and not labels.equals(index) and labels.isin(index).all()


def _is_instance(data: Any, module: str, name: str) -> bool:
    """Test for a class of an optional package without importing it."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def _from_columns(columns: Mapping[Any, Any]) -> pd.DataFrame:
    one_row = bool(columns) and not any(map(pd.api.types.is_list_like, columns.values()))
    try:
        given = {
            name: _from_polars(values) if _is_instance(values, "polars", "Series") else values
            for name, values in columns.items()
        }
        table = pd.DataFrame(given, index=[0] if one_row else None, copy=True)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"The dict does not make a table: {error}.\n"
            "Give each column one value, or a vector of the same length as the others."
        ) from None
    table.index = table.index.copy(deep=True)  # it may be that of a Series among the columns
    return table


def _from_polars(column: Any) -> Any:
    """Convert through NumPy, since `to_pandas` would need pyarrow."""
    if _is_instance(column.dtype, "polars", "Enum"):
        return pd.Categorical(column.to_list(), column.dtype.categories.to_list(), ordered=True)
    if getattr(column.dtype, "time_zone", None):
        return pd.to_datetime(column.to_numpy(), utc=True)
    return column.to_list() if column.dtype.is_nested() else column.to_numpy()


def _file_hint(table: pd.DataFrame, wanted: str) -> str:
    """Recognise the column names that a wrongly read file leaves."""
    names = list(table.columns)
    for separator in (";", "\t", "|", ","):
        if 0 < len(names) <= 2 and separator in names[0]:
            return f" The file seems to need read_csv(sep={separator!r})."
    for position, row in enumerate(table.head(MOST_TITLE_ROWS).itertuples(index=False)):
        if any(isinstance(cell, str) and cell == wanted for cell in row):
            # Unlike skiprows=, header= does not count blank lines, which the table no longer shows.
            return f" The header seems to be further down: use read_csv(header={position + 1})."
    unnamed = [name for name in names if name.startswith("Unnamed: ")]
    if names and len(unnamed) >= len(names) / 2:
        return (
            " If the file has lines above its header, give their number to read_csv as skiprows=."
        )
    return ""
