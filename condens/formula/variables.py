"""Predictors and responses: what was learned about each, and how a column becomes numbers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from condens.arrays import Array, Vector
from condens.errors import InputError
from condens.formula.columns import as_factor, as_numbers, is_date, is_text, kind_of, level_label
from condens.formula.dates import MICROSECONDS_A_DAY
from condens.formula.level_matching import Unseen, level_positions
from condens.formula.misread_pairs import write_surv
from condens.formula.syntax import Node
from condens.formula.tables import count_rows
from condens.observations import Observations
from condens.state import stored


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
    order
        All the levels of an ordered factor, those without training rows included.
    """

    name: str
    kind: str
    levels: tuple[str, ...] = ()
    zoned: bool = False
    order: tuple[str, ...] = ()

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
        """Turn a plain column into numbers, and note in `unseen` any level that is new."""
        if self.kind in ("factor", "ordered"):
            positions = level_positions(column, self.known_levels, unseen)
            # A missing or unseen level reads the last place.
            return np.append(self.places, np.nan)[np.nan_to_num(positions, nan=-1).astype(int)]
        self._check_type(column)
        return _finite(column)

    @property
    def known_levels(self) -> tuple[str, ...]:
        """The levels that do not count as missing."""
        return self.order or self.levels

    def level_at(self, value: float) -> str:
        """The level that `encode` gives this number."""
        return self.known_levels[int(np.abs(self.places - value).argmin())]

    @property
    def places(self) -> Vector:
        """The number for each of `known_levels`.

        Those with training rows are 0, 1, ... The others are spread evenly between their
        neighbours, or within half a step of the first or last.
        """
        if len(self.order) <= len(self.levels):
            return np.arange(len(self.levels), dtype=float)
        ranks = pd.Index(self.order).get_indexer(pd.Index(self.levels))
        last = len(self.levels) - 1
        return np.interp(
            np.arange(len(self.order)),
            [-1, *ranks, len(self.order)],
            [-0.5, *range(last + 1), last + 0.5],
        )

    def _check_type(self, column: pd.Series) -> None:
        """Refuse dates for numbers, numbers for dates, and a time zone gained or lost."""
        held_dates = self.kind == "date"
        same_type = is_date(column) == held_dates and _is_zoned(column) == self.zoned
        if same_type or not column.count():
            return
        if not held_dates:
            held = "numbers"
            remedy = "Give it as numbers, in the same unit."
        else:
            held = "dates with a time zone" if self.zoned else "dates without a time zone"
            if not is_date(column):
                remedy = "Convert it with pandas.to_datetime(), giving its format= or unit=."
            elif self.zoned:
                remedy = 'Give it its zone, as in .dt.tz_localize("UTC").'
            else:
                remedy = "Keep its local times with .dt.tz_localize(None)."
        raise InputError(
            f'"{self.name}" held {held} in training, '
            f'but here it has "{column.dropna().iloc[0]}".\n{remedy}'
        )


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
    order
        All the levels of an ordered factor, those without training rows included.
    censoring, event_code
        "right", "left" or "interval" for Surv(), and else empty; the number that marks its events.
    trials
        For cbind(successes, failures), the median number of trials; else 0.
    """

    names: tuple[str, ...]
    levels: tuple[str, ...]
    variables: tuple[str, ...]
    order: tuple[str, ...] = ()
    censoring: str = ""
    event_code: int = 1
    trials: int = 0

    @property
    def label(self) -> str:
        return self.names[0] if len(self.names) == 1 else f"({', '.join(self.names)})"

    @property
    def transformed(self) -> bool:
        """Whether what is modelled is other than the columns themselves."""
        if self.censoring:
            return self.censoring != "interval" and self.names[0] not in self.variables
        return not self.trials and self.names != self.variables

    def observations(
        self, y: Array, weights: Vector | None, exposure: Vector | None
    ) -> Observations:
        return Observations(y, self.names, self.levels, weights, exposure)

    def unknown(self, n_rows: int) -> Array:
        """The responses of rows that have none."""
        shape = (n_rows, len(self.names)) if len(self.names) > 1 else (n_rows,)
        return np.broadcast_to(np.nan, shape)

    def encode(self, columns: Sequence[pd.Series], unseen: Unseen) -> Array:
        """Turn a plain column for each response into `Observations.y`."""
        if self.levels:
            return level_positions(columns[0], self.levels, unseen)
        for column in columns:
            if len(columns) > 1 and is_text(column) and column.count():
                remedy, levels = "Convert it, or model it on its own.", levels_of(column)
                if len(columns) == len(levels) == 2 and column is columns[1]:
                    remedy += "\n" + write_surv(self.names[0], f"{column.name} == '{levels[1]}'")
                raise InputError(
                    f'A vector response must be numbers, but "{column.name}" is a factor.\n{remedy}'
                )
        values = [numeric_response(column) for column in columns]
        return values[0] if len(values) == 1 else np.column_stack(values)


def numeric_response(column: pd.Series) -> Vector:
    if is_date(column):
        raise InputError(
            f'The response "{column.name}" is a date.\n'
            "Model a number, such as the days between two dates: I(end - start)."
        )
    return _finite(column)


def describe(column: pd.Series) -> Predictor:
    """Learn a predictor from its plain training column."""
    kind = kind_of(column)
    levels = levels_of(column) if kind in ("factor", "ordered") else ()
    return Predictor(str(column.name), kind, levels, _is_zoned(column), order_of(column))


def is_term_of(term: Node, predictor: Predictor) -> bool:
    """Whether the predictor is this term, or a column of its basis."""
    is_basis_column = term.kind != "name" and predictor.name.rpartition("[")[0] == term.label
    return is_basis_column or predictor.name == term.label


def order_of(column: pd.Series) -> tuple[str, ...]:
    """Every level of a plain column that is ordered and has any rows; else none."""
    if kind_of(column) != "ordered" or not levels_of(column):
        return ()
    return tuple(level for level in column.cat.categories if level.strip())


def levels_of(column: pd.Series) -> tuple[str, ...]:
    """The levels that occur. Blank text is a missing value, as it is to read_csv."""
    factor = column if is_text(column) else as_factor(column)  # factor(levels=) keeps its order
    used = factor.cat.remove_unused_categories().cat.categories
    return tuple(level for level in used if level.strip())


def is_missing(column: pd.Series) -> Vector:
    if is_text(column):
        return ~column.isin(levels_of(column)).to_numpy()
    return column.isna().to_numpy()


def _is_zoned(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.DatetimeTZDtype)


def _finite(column: pd.Series) -> Vector:
    values = as_numbers(column)
    infinite = np.isinf(values)
    if infinite.any():
        raise InputError(
            f'"{column.name}" is infinite in {count_rows(infinite, column.index)}.\n'
            "Drop those rows, set the values to NaN, or change the transformation."
        )
    return values
