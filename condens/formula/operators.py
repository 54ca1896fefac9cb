"""R's operators. A missing operand gives a missing result, unless R's logic decides it."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from condens.formula.columns import as_factor, is_date, is_text, level_label, plain
from condens.formula.conversions import as_date, positions_in
from condens.formula.dates import add_days
from condens.formula.sequences import colon
from condens.formula.values import (
    State,
    as_tuple,
    elementwise,
    is_constant,
    labels,
    logical,
    numbers,
)

# A boolean's level is spelled as in Python, and R's spelling matches it too.
_PYTHON_BOOLEANS = {"TRUE": "True", "FALSE": "False"}


def arithmetic(function: Callable[..., Any], *operands: Any) -> Any:
    # NumPy would take one more operand as the array to write the result into.
    if isinstance(function, np.ufunc) and len(operands) != function.nin:
        raise TypeError(f"it takes {function.nin} argument(s)")
    return elementwise(lambda *columns: function(*map(numbers, columns)), *operands)


def _power(base: pd.Series, exponent: pd.Series) -> pd.Series:
    return np.power(base + 0.0, exponent)  # adding 0 turns -0 into 0, so that 0^-1 is Inf


def _remainder(x: pd.Series, divisor: pd.Series) -> pd.Series:
    return np.mod(x, divisor) + 0.0


def _quotient(x: pd.Series, divisor: pd.Series) -> pd.Series:
    """R's %/%, which keeps an infinite quotient where NumPy gives NaN."""
    return np.floor_divide(x, divisor).mask(np.isinf(x), x / divisor) + 0.0


def _add(function: Callable[..., Any], left: pd.Series, right: pd.Series) -> pd.Series:
    """Add or subtract. A date moved by a number of days is still a date."""
    if is_date(left) and not is_date(right):
        return add_days(left, function(0.0, numbers(right)))
    return function(numbers(left), numbers(right))


def signed_sum(signs: str, *parts: Any) -> Any:
    """Add up the parts, each with its "+" or "-"."""
    total = parts[0]
    if signs[0] == "-":
        total = -total if isinstance(total, int | float) else arithmetic(np.negative, total)
    for sign, part in zip(signs[1:], parts[1:], strict=True):
        total = OPERATORS[sign](total, part)
    return total


def _equality(function: Callable[..., Any], left: pd.Series, right: pd.Series) -> pd.Series:
    if (is_text(left) or is_text(right)) and not (is_date(left) or is_date(right)):
        return _compared(function, _matching_labels(left), _matching_labels(right))
    return _compared(function, *_on_one_scale(left, right))


def inequality(function: Callable[..., Any], state: State, left: Any, right: Any) -> Any:
    """Compare by size, or by the order that an ordered factor had in training."""
    return elementwise(partial(_inequality, function, state), left, right)


def _inequality(
    function: Callable[..., Any], state: State, left: pd.Series, right: pd.Series
) -> pd.Series:
    if not state:
        state["levels"] = _common_order(left, right)
    levels = state["levels"]
    if not levels:
        return _compared(function, *_on_one_scale(left, right))
    for constant in filter(is_constant, (left, right)):
        for label in set(as_factor(constant).cat.categories) - set(levels):
            raise ValueError(f'"{label}" is not among the levels {" < ".join(levels):.200}')
    return _compared(function, positions_in(levels, left), positions_in(levels, right))


def _common_order(*sides: pd.Series) -> tuple[str, ...]:
    """The levels of the sides that are ordered factors, if any is."""
    orders = {tuple(side.cat.categories) for side in sides if is_text(side) and side.cat.ordered}
    if len(orders) > 1:
        raise ValueError("the two ordered factors have different levels")
    return orders.pop() if orders else ()


def _on_one_scale(left: pd.Series, right: pd.Series) -> tuple[pd.Series, pd.Series]:
    if is_date(left) or is_date(right):
        return _days(left, beside=right), _days(right, beside=left)
    if is_text(left) and is_text(right) and left.count() and right.count():
        # R would compare text by the alphabet of its locale, and give NA for a factor.
        raise TypeError(
            "text has no order. Give it one with ordered(x, levels=c(...)), list the values "
            "with %in%, or convert dates with as.Date(x)"
        )
    if not (left.count() and right.count()):
        missing = pd.Series(np.nan, index=left.index)
        return missing, missing
    return numbers(left), numbers(right)


def _days(side: pd.Series, beside: pd.Series) -> pd.Series:
    """One side of a comparison of dates, in days since 1970."""
    if is_text(side) and is_constant(side):
        date = plain(pd.Series([pd.Timestamp(side.cat.categories[0])]))
        return pd.Series(numbers(date)[0], index=side.index)
    if is_text(side):
        return numbers(as_date(side))
    if not is_date(side) and is_constant(side) and side.count() and not is_constant(beside):
        # Without its quotes, 2020-01-31 is the number 1988.
        raise TypeError('a date is compared with a number. Write a date in quotes, as "2020-01-31"')
    return numbers(side)


def _compared(function: Callable[..., Any], left: pd.Series, right: pd.Series) -> pd.Series:
    return function(left, right).astype("boolean").mask(left.isna() | right.isna())


def _matching_labels(column: pd.Series) -> pd.Series:
    factor = as_factor(column)
    spelled = [_PYTHON_BOOLEANS.get(label, label) for label in factor.cat.categories]
    by_code = np.array([*spelled, np.nan], object)  # the code of a missing value is -1
    return pd.Series(by_code[factor.cat.codes], index=column.index, dtype=object)


def is_in(column: Any, values: Any) -> Any:
    """R's %in%, which is never missing: NA is in the values only if they list it."""
    if isinstance(values, pd.Series):
        raise TypeError('%in% needs constants on its right, such as c("a", "b")')
    return elementwise(partial(_is_in, wanted=as_tuple(values)), column)


def _is_in(column: pd.Series, wanted: tuple[Any, ...]) -> pd.Series:
    known = [value for value in wanted if not pd.isna(value)]
    is_number = not is_text(column) and not is_date(column)
    if is_number and all(isinstance(value, int | float) for value in known):
        found = numbers(column).isin([float(value) for value in known])
    elif is_date(column):
        dates = [pd.Timestamp(value) if isinstance(value, str) else value for value in known]
        found = numbers(column).isin(elementwise(numbers, tuple(dates)) if dates else ())
    else:
        spelled = [_PYTHON_BOOLEANS.get(label, label) for label in map(level_label, known)]
        found = _matching_labels(column).isin(spelled)
    return found.astype("boolean").mask(column.isna(), len(known) < len(wanted))


def logic(function: Callable[..., Any], *operands: Any) -> Any:
    return elementwise(lambda *columns: function(*map(logical, columns)), *operands)


def ifelse(test: pd.Series, yes: pd.Series, no: pd.Series) -> pd.Series:
    """R's ifelse(), except that a factor keeps its levels and a date stays one."""
    test = logical(test)
    # A branch that is NA takes the type of the other.
    if not no.count() and (is_constant(no) or is_date(yes)):
        no = yes.mask(np.ones(len(yes), bool))
    elif not yes.count() and (is_constant(yes) or is_date(no)):
        yes = no.mask(np.ones(len(no), bool))
    if is_text(yes) or is_text(no):
        yes, no = labels(yes), labels(no)
    elif yes.dtype != no.dtype:
        yes, no = numbers(yes), numbers(no)
    holds = test.fillna(False).to_numpy(bool)
    if yes.dtype != object:
        return yes.where(holds, no).mask(test.isna())
    # NumPy chooses among objects as they are, where pandas 2 would convert them.
    chosen = np.where(test.isna(), np.nan, np.where(holds, yes, no))
    return pd.Series(chosen, index=test.index, dtype=object)


# These take a `State` as their first argument.
INEQUALITIES: dict[str, Callable[..., Any]] = {
    "<": partial(inequality, operator.lt),
    "<=": partial(inequality, operator.le),
    ">": partial(inequality, operator.gt),
    ">=": partial(inequality, operator.ge),
}

OPERATORS: dict[str, Callable[..., Any]] = {
    "+": partial(elementwise, partial(_add, operator.add)),
    "-": partial(elementwise, partial(_add, operator.sub)),
    "*": partial(arithmetic, np.multiply),
    "/": partial(arithmetic, np.divide),
    "^": partial(arithmetic, _power),
    "%%": partial(arithmetic, _remainder),
    "%/%": partial(arithmetic, _quotient),
    "==": partial(elementwise, partial(_equality, operator.eq)),
    "!=": partial(elementwise, partial(_equality, operator.ne)),
    **INEQUALITIES,
    "&": partial(logic, operator.and_),
    "|": partial(logic, operator.or_),
    "!": partial(logic, operator.invert),
    "%in%": is_in,
    ":": colon,
}
