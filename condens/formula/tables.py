"""What users hand over as data, turned into a pandas table."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError, suggestion


def is_partitioned(data: Any) -> bool:
    """Whether this is a Dask DataFrame. If Dask was never imported, it cannot be."""
    return _is_instance(data, "dask.dataframe", "DataFrame")


def as_table(data: Any) -> pd.DataFrame:
    """Return a table with text column names, which later edits to `data` do not reach."""
    if isinstance(data, pd.DataFrame):
        table = data.copy(deep=False)  # copy-on-write does the rest
    elif isinstance(data, pd.Series):
        table = data.to_frame().T.infer_objects()
    elif isinstance(data, Mapping):
        table = _from_columns(data)
    elif _is_instance(data, "polars", "DataFrame"):
        table = pd.DataFrame({column.name: _from_polars(column) for column in data})
    elif is_partitioned(data):
        raise InputError(
            "Only predict() takes a Dask DataFrame; fitting and scoring need the rows in memory.\n"
            "Pass data.compute(), or a sample such as data.sample(frac=0.01).compute()."
        )
    else:
        raise InputError(
            "The data must be a pandas or polars DataFrame, or a dict of columns, "
            f"not a {type(data).__name__}.\nConvert it first, for example with pandas.DataFrame()."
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
        shown = ", ".join(f'"{each[:40]}"' for each in table.columns[:8]) or "none"
        more = f" and {table.shape[1] - 8:,} more" if table.shape[1] > 8 else ""
        raise InputError(
            f'{role} needs a column "{name}", which the data lack.'
            f"{_file_hint(table) or suggestion(name, table.columns)}\n"
            f"Their columns are {shown}{more}."
        )


def per_row(values: Any, table: pd.DataFrame, argument: str) -> pd.Series:
    """Return a column named by `values`, or `values` itself, to be matched by position."""
    if isinstance(values, str):
        require_columns(table, [values], argument)
        return table[values]
    if isinstance(values, pd.Series):
        own, index = values.index, table.index
        if len(own) == len(index) and not own.equals(index) and own.isin(index).all():
            raise InputError(
                f"{argument} has the data's index in another order.\n"
                "Match it by label with .loc[data.index], or by position with .to_numpy()."
            )
        return values
    if np.asarray(values, dtype=object if isinstance(values, list) else None).ndim != 1:
        raise InputError(f"{argument} must be a column's name, or a vector with one value a row.")
    return pd.Series(values if hasattr(values, "take") else list(values), copy=True)


def count_rows(bad: Vector, index: pd.Index) -> str:
    """Say how many rows a mask marks, and which is first."""
    return f"{bad.sum():,} of {len(bad):,} rows (first: row {index[int(bad.argmax())]})"


def _is_instance(data: Any, module: str, name: str) -> bool:
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def _from_columns(columns: Mapping[Any, Any]) -> pd.DataFrame:
    one_row = bool(columns) and not any(map(pd.api.types.is_list_like, columns.values()))
    try:
        return pd.DataFrame(dict(columns), index=[0] if one_row else None)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"The dict does not make a table: {error}.\n"
            "Give each column one value, or a vector of the same length as the others."
        ) from None


def _from_polars(column: Any) -> Any:
    """Convert through NumPy, since `to_pandas` would need pyarrow."""
    if _is_instance(column.dtype, "polars", "Enum"):
        return pd.Categorical(column.to_list(), column.dtype.categories.to_list(), ordered=True)
    if getattr(column.dtype, "time_zone", None):
        return pd.to_datetime(column.to_numpy(), utc=True)
    return column.to_list() if column.dtype.is_nested() else column.to_numpy()


def _file_hint(table: pd.DataFrame) -> str:
    """Recognise the column names that a wrongly read file leaves."""
    names = list(table.columns)
    for separator in (";", "\t", "|", ","):
        if 0 < len(names) <= 2 and separator in names[0]:
            return f" The file seems to need read_csv(sep={separator!r})."
    if names and 2 * sum(name.startswith("Unnamed: ") for name in names) >= len(names):
        return " If the file has lines above its header, use read_csv(skiprows=)."
    return ""
