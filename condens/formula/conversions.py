"""R's conversions among numbers, booleans, text and dates, and its functions of the last two.

Columns come here as the user has them, so a categorical is a factor and text is not.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from condens.formula.columns import as_factor, is_date, is_text, plain
from condens.formula.text import PLAIN_NUMBER
from condens.formula.values import (
    State,
    dates_from_days,
    elementwise,
    flag,
    labels,
    logical,
    numbers,
)

_BOOLEANS = {
    **dict.fromkeys(["T", "TRUE", "True", "true"], True),
    **dict.fromkeys(["F", "FALSE", "False", "false"], False),
}
_UNITS_A_DAY = {"secs": 86_400, "mins": 1_440, "hours": 24, "days": 1, "weeks": 1 / 7}


def is_factor(value: Any) -> bool:
    return isinstance(value, pd.Series) and isinstance(value.dtype, pd.CategoricalDtype)


def levels_in_order(column: pd.Series) -> tuple[str, ...]:
    """A factor's levels in its own order, or another column's values, sorted."""
    if is_factor(column):
        column = column.cat.as_ordered()
    return tuple(as_factor(column).cat.categories)


def positions_in(levels: Sequence[str], column: pd.Series) -> pd.Series:
    """Each row's position among the levels, from 1, and NaN if it has none."""
    factor = as_factor(column)
    known = {level: position for position, level in enumerate(levels, 1)}
    by_code = [known.get(label, np.nan) for label in factor.cat.categories]
    return pd.Series(np.array([*by_code, np.nan])[factor.cat.codes], index=column.index)


def as_numeric(state: State, x: Any) -> Any:
    """A factor gives the numbers that its levels spell, or their positions if they are words."""
    if not state:
        levels = levels_in_order(x) if is_factor(x) else ()
        state["levels"] = () if any(map(PLAIN_NUMBER.fullmatch, levels)) else levels
    return positions_in(state["levels"], x) if state["levels"] else spelled_numbers(x)


def as_integer(state: State, x: Any) -> Any:
    """A factor gives its levels' positions, and a number its whole part."""
    if not state:
        state["levels"] = levels_in_order(x) if is_factor(x) else ()
    if state["levels"]:
        return positions_in(state["levels"], x)
    return elementwise(lambda x: np.trunc(x).mask(np.isinf(x)) + 0.0, spelled_numbers(x))


def spelled_numbers(x: Any) -> Any:
    def convert(column: pd.Series) -> pd.Series:
        column = plain(column)
        if not is_text(column):
            return numbers(column)
        try:
            return pd.to_numeric(column.astype(object)).astype(float)
        except ValueError as error:
            raise ValueError(
                f"{error}. For the positions of levels, write as.integer(factor(x, levels=c(...)))"
            ) from None

    return elementwise(convert, x)


def as_logical(column: pd.Series) -> pd.Series:
    if is_text(column):
        return labels(column).map(_BOOLEANS).astype("boolean")
    return logical(column)


def as_character(column: pd.Series) -> pd.Series:
    text = labels(column)
    return _of_each_text(str.upper, text) if plain(column).dtype.kind == "b" else text


def _of_each_text(function: Callable[[str], Any], column: pd.Series) -> pd.Series:
    factor = as_factor(column)
    by_code = np.array([*map(function, factor.cat.categories), np.nan], object)
    return pd.Series(by_code[factor.cat.codes], index=column.index, dtype=object)


def of_text(function: Callable[[str], Any], x: Any) -> Any:
    return elementwise(lambda column: _of_each_text(function, as_character(column)), x)


def substr(x: Any, start: Any, stop: Any = sys.maxsize) -> Any:
    part = slice(max(int(numbers(start)), 1) - 1, max(int(numbers(stop)), 0))
    return of_text(lambda text: text[part], x)


def starts_with(x: Any, prefix: str) -> Any:
    return of_text(lambda text: text.startswith(prefix), x)


def ends_with(x: Any, suffix: str) -> Any:
    return of_text(lambda text: text.endswith(suffix), x)


def paste(*values: Any, sep: str = " ") -> Any:
    """R's paste(), which writes a missing value as "NA"."""

    def joined(*columns: pd.Series) -> pd.Series:
        texts = [np.where(each.isna(), "NA", as_character(each)) for each in columns]
        rows = [sep.join(parts) for parts in zip(*texts, strict=True)]
        return pd.Series(rows, index=columns[0].index, dtype=object)

    return elementwise(joined, *values)


def as_date(x: Any, format: str | None = None, origin: Any = "1970-01-01") -> Any:
    """R's as.Date(): of text, of a time, or of a number of days since `origin`."""
    return elementwise(partial(_as_date, format=format), x, origin)


def _as_date(column: pd.Series, origin: pd.Series, format: str | None) -> pd.Series:
    def days(dates: pd.Series, format: str | None) -> pd.Series:
        if is_text(dates):
            dates = plain(_of_each_text(partial(_parsed_date, format=format), dates))
        return numbers(dates)

    if is_date(column) or is_text(column):
        return dates_from_days(np.floor(days(column, format)))
    return dates_from_days(np.floor(numbers(column) + days(origin, None)))


def _parsed_date(text: str, format: str | None) -> Any:
    if not text.strip():
        return np.nan
    try:
        if format is not None:
            return pd.to_datetime(text, format=format).date()
        return pd.to_datetime(text.replace("/", "-"), format="%Y-%m-%d", exact=False).date()
    except ValueError:
        raise ValueError(
            f'"{text}" is not a date in the format "{format or "%Y-%m-%d"}". Give its format, '
            'as in format="%d/%m/%Y"'
        ) from None


def format_date(state: State, x: pd.Series, format: str = "%Y-%m-%d") -> pd.Series:
    """R's format() of dates. Times are read on the clock of the zone that training had."""
    dates = plain(x)
    if not dates.count():
        return labels(dates)
    if not is_date(dates):
        raise TypeError("it takes dates. For numbers, use as.character(round(x, digits))")
    if dates.dt.tz is not None:
        if not state:
            state["zone"] = _zone_name(x.dropna())
        dates = dates.dt.tz_convert(state["zone"])
    return dates.dt.strftime(format).astype(object)


def _zone_name(times: pd.Series) -> str:
    examples = times if times.dtype == object else times.iloc[:1]
    name, *others = {str(each.tzinfo) for each in examples}
    if others or "(" in name:  # a zone from dateutil prints as a call, and has no name
        raise ValueError('its times need one named zone, as .dt.tz_convert("Europe/Paris") gives')
    return name


def months(state: State, x: pd.Series, abbreviate: Any = False) -> pd.Series:
    return format_date(state, x, "%b" if flag(abbreviate) else "%B")


def weekdays(state: State, x: pd.Series, abbreviate: Any = False) -> pd.Series:
    return format_date(state, x, "%a" if flag(abbreviate) else "%A")


def quarters(state: State, x: pd.Series) -> pd.Series:
    return _of_each_text(lambda month: f"Q{(int(month) + 2) // 3}", format_date(state, x, "%m"))


def difftime(time1: Any, time2: Any, units: str = "days") -> Any:
    if units not in _UNITS_A_DAY:
        raise ValueError(f"units= is one of {', '.join(_UNITS_A_DAY)}")

    def difference(*sides: pd.Series) -> pd.Series:
        end, start = (numbers(as_date(each) if is_text(each) else each) for each in sides)
        return (end - start) * _UNITS_A_DAY[units]

    return elementwise(difference, time1, time2)
