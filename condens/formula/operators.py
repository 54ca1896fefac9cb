"""R's operators on plain columns and constants. A missing operand gives a missing result."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from condens.formula.columns import as_factor, as_numbers, is_text, level_label


def numbers(value: Any) -> Any:
    """Return a column or a constant as floats."""
    if isinstance(value, pd.Series):
        return pd.Series(as_numbers(value), index=value.index, copy=False)
    if not isinstance(value, int | float):
        raise TypeError("it needs a column of the data or a single number")
    return np.float64(value)


def logical(value: Any) -> Any:
    if isinstance(value, pd.Series) and value.dtype.kind == "b":
        return value
    return compare(operator.ne, numbers(value), 0.0)


def arithmetic(function: Callable[..., Any], *operands: Any) -> Any:
    if len(operands) != getattr(function, "nin", len(operands)):  # a further one would be `out`
        raise TypeError(f"it takes {function.nin} argument(s)")  # type: ignore[attr-defined]
    return function(*map(numbers, operands))


def add(function: Callable[..., Any], left: Any, right: Any) -> Any:
    """Add or subtract. A date moved by a number of days is still a date."""
    if _is_date(left) and not _is_date(right):
        return function(left, pd.to_timedelta(numbers(right), unit="D"))
    return arithmetic(function, left, right)


def compare(function: Callable[..., Any], left: Any, right: Any) -> Any:
    if isinstance(left, tuple) or isinstance(right, tuple):
        raise TypeError("to compare with several values, use %in%")
    missing = pd.isna(left) | pd.isna(right)
    if _is_date(left) or _is_date(right):
        pass  # pandas reads the other side's text as a date
    elif function in (operator.eq, operator.ne) and (is_text(left) or is_text(right)):
        left, right = _labels(left), _labels(right)
    elif not (_is_ordered(left) or _is_ordered(right)):
        left, right = numbers(left), numbers(right)
    result = function(left, right)
    return result.astype("boolean").mask(missing) if isinstance(result, pd.Series) else result


def is_in(column: pd.Series, values: Any) -> pd.Series:
    wanted = values if isinstance(values, tuple) else (values,)
    if isinstance(values, pd.Series):
        raise TypeError('%in% needs constants on its right, such as c("a", "b")')
    found = as_factor(column).isin([level_label(value) for value in wanted])
    return found.astype("boolean").mask(column.isna())


def _labels(value: Any) -> Any:
    return as_factor(value).astype(object) if isinstance(value, pd.Series) else level_label(value)


def _is_date(value: Any) -> bool:
    return isinstance(value, pd.Series) and value.dtype.kind == "M"


def _is_ordered(value: Any) -> bool:
    return isinstance(value, pd.Series) and is_text(value) and value.cat.ordered


OPERATORS: dict[str, Callable[..., Any]] = {
    "+": partial(add, operator.add),
    "-": partial(add, operator.sub),
    "*": partial(arithmetic, np.multiply),
    "/": partial(arithmetic, np.divide),
    "^": partial(arithmetic, np.power),
    "%%": partial(arithmetic, np.mod),
    "%/%": partial(arithmetic, np.floor_divide),
    "==": partial(compare, operator.eq),
    "!=": partial(compare, operator.ne),
    "<": partial(compare, operator.lt),
    "<=": partial(compare, operator.le),
    ">": partial(compare, operator.gt),
    ">=": partial(compare, operator.ge),
    "&": lambda left, right: logical(left) & logical(right),
    "|": lambda left, right: logical(left) | logical(right),
    "!": lambda value: logical(value) ^ True,
    "%in%": is_in,
}
