"""The column that is set, and the values that it is set to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError, suggestion
from condens.formula import Frame
from condens.formula.columns import content_of, level_label, plain
from condens.formula.level_matching import Unseen
from condens.formula.reading import read_column
from condens.formula.tables import as_column
from condens.formula.variables import describe, is_missing, is_term_of
from condens.limits import MOST_CURVES, check_length

# A number with at most this many values, such as a dose, is compared value by value like a factor.
FEW_VALUES = 10
# Any other is set by default to these of its quantiles.
DEFAULT_QUANTILES = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)
# The arm of a row that has none of the values.
NO_ARM = -1


@dataclass(frozen=True)
class Treatment:
    """A column and its values, which are in the column's own type. A value's rows are its arm.

    Attributes
    ----------
    has_arms
        Whether the column is a factor, or a number with few values that include all of `values`.
    """

    name: str
    values: pd.Series
    has_arms: bool

    @classmethod
    def of(
        cls, frame: Frame, name: str, given: Any, quantiles: Any = DEFAULT_QUANTILES
    ) -> Treatment:
        """Read ``values=`` against the rows of this frame, which also give the default."""
        column = frame.table[name]
        known = ~is_missing(plain(column))
        if not known.any():
            raise InputError(f'"{name}" is missing in every row, so it has no effect to estimate.')
        column, weights = column[known], frame.observations.weights[known]
        distinct = _distinct(frame, column)
        is_factor = (
            bool(describe(plain(column)).levels) or _factor_levels(frame, column) is not None
        )
        has_arms = is_factor or len(distinct) <= FEW_VALUES
        if given is None:
            values = distinct if has_arms else _quantiles(column, weights, quantiles)
            return cls(name, values, has_arms)
        values = _read(given, column, frame.design.training_columns.types.get(name, ""))
        positions = cls(name, distinct, has_arms).arms(values)
        if is_factor and (positions == NO_ARM).any():
            unknown = values[positions == NO_ARM].tolist()[0]
            raise InputError(
                f'values= has {unknown!r}, which is no level of "{name}".'
                f"{suggestion(unknown, distinct)}\nLeave out values= to get every level."
            )
        if has_arms and (positions != NO_ARM).all():
            values = distinct.iloc[positions].reset_index(drop=True)
        else:
            has_arms = False
        if values.duplicated().any():
            raise InputError("values= has a value twice. Give each once.")
        return cls(name, values, has_arms)

    def __len__(self) -> int:
        return len(self.values)

    def arms(self, column: pd.Series) -> Vector:
        """For each entry of the column, its position among the values, or `NO_ARM`."""
        variable, unseen = describe(plain(self.values.rename(self.name))), Unseen()
        own, given = (variable.encode(plain(each), unseen) for each in (self.values, column))
        return pd.Index(own).get_indexer(given)

    def label(self, arm: int) -> str:
        return f"{self.name} = {level_label(self.values.iloc[arm])}"


def _distinct(frame: Frame, column: pd.Series) -> pd.Series:
    """The column's values in order. A Categorical, or a term such as relevel(), gives its own."""
    values = column[~plain(column).duplicated().to_numpy()]
    key = None if isinstance(column.dtype, pd.CategoricalDtype) else plain
    values = values.sort_values(key=key).reset_index(drop=True)
    levels = _factor_levels(frame, column)
    if levels is None:
        return values
    order = np.argsort(pd.Index(levels).get_indexer(values.map(level_label)))
    return values.iloc[order].reset_index(drop=True)


def _factor_levels(frame: Frame, column: pd.Series) -> tuple[str, ...] | None:
    """The levels of a call such as factor(x), if the formula has one that keeps x's values."""
    design = frame.design
    for term in design.term_nodes:
        if term.kind == "name" or design.bindings.columns([term]) != (column.name,):
            continue
        levels = next(each.levels for each in design.predictors if is_term_of(term, each))
        if levels and set(map(level_label, column.unique())) <= set(levels):
            return levels
    return None


def _quantiles(column: pd.Series, weights: Vector, levels: Any) -> pd.Series:
    """Weighted quantiles that are values of the column, so that any formula can take them."""
    order = np.argsort(plain(column).to_numpy(), kind="stable")
    below = weights[order].cumsum() / weights.sum()
    rows = order[np.searchsorted(below, levels).clip(max=len(order) - 1)]
    return column.iloc[rows].drop_duplicates().reset_index(drop=True)


def _read(given: Any, column: pd.Series, trained_as: str) -> pd.Series:
    check_length("values", given, MOST_CURVES)
    if np.ndim(given) > 1 or isinstance(given, dict | set) or not np.size(given):
        raise InputError(f'values= must be a list of values of "{column.name}".')
    values = read_column(as_column(given).rename(column.name), trained_as).reset_index(drop=True)
    if content_of(values) == "empty" or is_missing(plain(values)).any():
        raise InputError("values= has a missing value. Leave it out.")
    return values
