"""One of the user's columns, laid along an axis."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError
from condens.formula import Frame
from condens.formula.columns import as_factor, as_numbers, kind_of, plain
from condens.formula.variables import levels_of
from condens.models.plotting.ranges import is_skewed
from condens.plots.curves import MOST_MARKED
from condens.plots.scale import Scale

POINTS = 200


@dataclass(frozen=True)
class Variable:
    """One of the user's columns.

    Attributes
    ----------
    positions
        Where each row lies on an axis; NaN if it lies nowhere.
    continuous
        Whether numbers between the column's own can go through the formula.
    """

    column: pd.Series
    positions: Vector
    weights: Vector
    levels: tuple[str, ...] = ()
    continuous: bool = False

    @classmethod
    def of(cls, name: str, frame: Frame) -> Variable:
        design, raw = frame.design, frame.table[name]
        column, factors = plain(raw), {each.name for each in design.predictors if each.levels}
        terms = [term for term in design.term_nodes if name in term.named("name")]
        as_levels = [term.label in factors for term in terms]
        few = column.nunique() <= MOST_MARKED
        if kind_of(column) in ("factor", "ordered") or (few and terms and all(as_levels)):
            levels = levels_of(column)
            codes = pd.Index(levels).get_indexer(as_factor(column).astype(object))
            positions = np.where(codes < 0, len(levels), codes).astype(float)
            levels += ("(missing)",) * bool((codes < 0).any())
            return cls(raw, positions, frame.counts, levels)
        continuous = raw.dtype.kind in "iuf" and not few and not any(as_levels)
        return cls(raw, as_numbers(column), frame.counts, (), continuous)

    @cached_property
    def _distinct(self) -> tuple[Vector, Vector, Vector]:
        """The distinct positions in order, a row that has each, and their weights."""
        rows = np.flatnonzero(np.isfinite(self.positions))
        found, first, which = np.unique(self.positions[rows], True, True)
        return found, rows[first], np.bincount(which, self.weights[rows])

    def rows_at(self, levels: list[float], most: int) -> Vector:
        """Rows at these quantiles; for a factor, one of each of its `most` commonest levels."""
        _, rows, weights = self._distinct
        if not len(rows):
            return np.zeros(1, int)
        if self.levels:
            return rows[np.sort(np.argsort(-weights, kind="stable")[:most])]
        if len(rows) <= len(levels):
            return rows
        return rows[np.unique(np.searchsorted(weights.cumsum() / weights.sum(), levels))]

    @property
    def gap(self) -> float:
        """The least distance between the column's values, if they are few; else 0."""
        found = self._distinct[0]
        few = self.levels or len(found) <= MOST_MARKED
        return float(min(np.diff(found), default=1)) if few else 0.0

    def scale(self) -> Scale:
        name, found = str(self.column.name), self._distinct[0]
        if self.levels:
            return Scale(name, -0.5, len(self.levels) - 0.5, levels=self.levels)
        if not len(found):
            raise InputError(f'"{name}" is missing in every row. Choose another column with x=.')
        date = plain(self.column).dtype.kind == "M"
        room = self.gap / 2
        return Scale(
            f"{name} (days)" if self.column.dtype.kind == "m" else name,
            found[0] - room,
            found[-1] + room,
            log=not (date or room) and is_skewed(self.positions[np.isfinite(self.positions)]),
            date=date,
            whole=bool((found % 1 == 0).all()),
        )

    def grid(self) -> tuple[Any, Vector]:
        """Values that span the column, and their positions."""
        even = self.scale().grid(POINTS)
        if self.continuous:
            return even, even
        found, rows, _ = self._distinct
        if len(found) > POINTS and not self.levels:
            nearest = np.unique(np.searchsorted(found, even).clip(max=len(found) - 1))
            found, rows = found[nearest], rows[nearest]
        return self.column.array.take(rows), found
