"""Predictors and responses: what was learned about each, and how a column becomes numbers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from condens.arrays import Array, Vector
from condens.errors import InputError
from condens.formula.columns import (
    MICROSECONDS_A_DAY,
    as_factor,
    as_numbers,
    is_text,
    kind_of,
    level_label,
)
from condens.formula.tables import count_rows
from condens.state import stored

Unseen = dict[str, list[str]]  # filled with each column's levels that training never had

_BOOLEAN = {"0": "False", "1": "True"}


@stored("predictor")
class Predictor:
    """One column of a model frame.

    Attributes
    ----------
    kind
        "numeric", "date", "factor" or "ordered".
    levels
        The levels of a factor that the training rows have.
    zoned
        Whether a date has a time zone. It is then held, and printed, in UTC.
    """

    name: str
    kind: str
    levels: tuple[str, ...] = ()
    zoned: bool = False

    def label(self, value: float) -> str:
        """Print a threshold exactly, so that a printed rule routes rows as the model does.

        Examples
        --------
        >>> Predictor("age", "numeric").label(30.0), Predictor("day", "date").label(18262.5)
        ('30', '2020-01-01 12:00')
        """
        if self.kind != "date" or not np.isfinite(value):
            return level_label(float(value))
        instant = np.datetime64(round(value * MICROSECONDS_A_DAY), "us")
        text = str(np.datetime_as_string(instant, unit="auto")).replace("T", " ")
        return f"{text} UTC" if self.zoned else text

    def encode(self, column: pd.Series, unseen: Unseen) -> Vector:
        if self.kind in ("factor", "ordered"):
            positions = _positions(column, self.levels, unseen)
            return np.where(positions < 0, np.nan, positions)
        is_date = column.dtype.kind == "M"
        if (is_date != (self.kind == "date") or _is_zoned(column) != self.zoned) and column.count():
            dates = f"dates {'with' if self.zoned else 'without'} a time zone"
            raise InputError(
                f'"{self.name}" held {dates if self.kind == "date" else "numbers"} in training, '
                f'but here it has "{column.dropna().iloc[0]}".\nConvert it to the same type'
                f"{' with pandas.to_datetime()' if self.kind == 'date' else ''}."
            )
        return _finite(column)


@stored("response")
class Response:
    """The left side of a formula.

    Attributes
    ----------
    names
        Each response as it was written, such as "log(y)".
    levels
        The levels of a factor response; else empty.
    variables
        The user's columns that it reads.
    """

    names: tuple[str, ...]
    levels: tuple[str, ...]
    variables: tuple[str, ...]

    @property
    def label(self) -> str:
        return self.names[0] if len(self.names) == 1 else f"({', '.join(self.names)})"

    @property
    def transformed(self) -> bool:
        """Whether what is modelled is other than the columns themselves."""
        return self.names != self.variables

    def encode(self, columns: Sequence[pd.Series], unseen: Unseen) -> Array:
        if self.levels:
            return _positions(columns[0], self.levels, unseen)
        for column in columns:
            if len(columns) > 1 and is_text(column) and column.count():
                raise InputError(
                    f'A vector response must be numbers, but "{column.name}" is a factor.\n'
                    "Convert it, or model it on its own."
                )
            if column.dtype.kind == "M":
                raise InputError(
                    f'The response "{column.name}" is a date.\n'
                    "Model a number, such as the days between two dates: I(end - start)."
                )
        values = [_finite(column) for column in columns]
        return values[0] if len(values) == 1 else np.column_stack(values)


def describe(column: pd.Series) -> Predictor:
    """Learn a predictor from its plain training column."""
    kind = kind_of(column)
    levels = levels_of(column) if kind in ("factor", "ordered") else ()
    return Predictor(str(column.name), kind, levels, _is_zoned(column))


def levels_of(column: pd.Series) -> tuple[str, ...]:
    """The levels that occur. Blank text is a missing value, as it is to read_csv."""
    used = as_factor(column).cat.remove_unused_categories().cat.categories
    return tuple(level for level in used if level.strip())


def is_missing(column: pd.Series) -> Vector:
    return (
        ~column.isin(levels_of(column)).to_numpy() if is_text(column) else column.isna().to_numpy()
    )


def _is_zoned(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.DatetimeTZDtype)


def _positions(column: pd.Series, levels: tuple[str, ...], unseen: Unseen) -> Vector:
    """Return each row's position in `levels`: NaN if it is missing, and -1 if it is unseen."""
    factor = as_factor(column)
    labels, codes = list(factor.cat.categories), factor.cat.codes.to_numpy()
    if column.dtype.kind == "f" and set(levels) <= set(_BOOLEAN.values()):
        labels = [_BOOLEAN.get(label, label) for label in labels]
    known = {level: position for position, level in enumerate(levels)}
    lookup = [known.get(label, -1 if label.strip() else np.nan) for label in labels]
    positions = np.array([*lookup, np.nan])[codes]
    if (new := np.unique(codes[positions < 0])).size:
        unseen[str(column.name)] = [labels[code] for code in new]
    return positions


def _finite(column: pd.Series) -> Vector:
    values = as_numbers(column)
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f'"{column.name}" is infinite in {count_rows(infinite, column.index)}.\n'
            "Drop those rows, set the values to NaN, or change the transformation."
        )
    return values
