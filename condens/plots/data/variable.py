"""One of the user's columns, laid along an axis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError
from condens.formula import Frame
from condens.formula.columns import as_factor, as_numbers, content_of, kind_of, level_label, plain
from condens.formula.variables import levels_of
from condens.plots.data.ranges import is_skewed
from condens.plots.drawing.axis import MANY_LEVELS, AxisScale
from condens.plots.drawing.curves import FEW_VALUES
from condens.plots.drawing.panels import ONE_PANEL_AXIS

GRID_POINTS = 200
COARSE_GRID_POINTS = 50
# A plot that chooses its own x does so among this many columns.
MOST_CANDIDATES = 50
# Rows along a column of many values are cut into groups of at least this many, and at most so many.
ROWS_A_GROUP, MOST_GROUPS = 40, 12


class DistinctPositions(NamedTuple):
    """A column's positions in increasing order, the first row at each, and their total weights."""

    positions: Vector
    rows: Vector
    weights: Vector


@dataclass(frozen=True)
class PlottedVariable:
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
    def of(cls, name: str, frame: Frame) -> PlottedVariable:
        given = frame.table[name]
        column = plain(given)
        weights = frame.observations.weights
        factors = {each.name for each in frame.design.predictors if each.levels}
        terms = [term for term in frame.design.term_nodes if name in term.named("name")]
        is_factor_term = [term.label in factors for term in terms]
        few = column.nunique() <= FEW_VALUES
        if kind_of(column) in ("factor", "ordered") or (few and terms and all(is_factor_term)):
            levels = levels_of(column)
            codes = pd.Index(levels).get_indexer(as_factor(column).astype(object))
            missing = codes < 0
            positions = np.where(missing, len(levels), codes).astype(float)
            if missing.any():
                levels = (*levels, "(missing)")
            return cls(given, positions, weights, levels=levels)
        continuous = content_of(given) == "number" and not few and not any(is_factor_term)
        return cls(given, as_numbers(column), weights, continuous=continuous)

    @property
    def name(self) -> str:
        return str(self.column.name)

    def take(self, rows: Vector) -> PlottedVariable:
        """Some of the rows, with the levels of all."""
        column, positions, weights = (
            self.column.iloc[rows],
            self.positions[rows],
            self.weights[rows],
        )
        return replace(self, column=column, positions=positions, weights=weights)

    @cached_property
    def _distinct(self) -> DistinctPositions:
        rows = np.flatnonzero(np.isfinite(self.positions))
        positions, first, which = np.unique(
            self.positions[rows], return_index=True, return_inverse=True
        )
        return DistinctPositions(positions, rows[first], np.bincount(which, self.weights[rows]))

    def with_two_values_as_levels(self) -> PlottedVariable:
        """A number with two values, such as a treatment coded 0 and 1, as the factor that it is."""
        values = self._distinct.positions
        if self.levels or len(values) != 2 or content_of(self.column) != "number":
            return self
        positions = np.where(np.isfinite(self.positions), self.positions == values[1], np.nan)
        return replace(self, positions=positions, levels=tuple(map(level_label, values.tolist())))

    def typical_values(self, probabilities: Sequence[float], most_levels: int) -> Any:
        """The column's weighted quantiles, or a factor's commonest levels, in the user's dtype."""
        _, rows, weights = self._distinct
        if not len(rows):
            rows = np.zeros(1, int)
        elif self.levels:
            commonest = np.argsort(-weights, kind="stable")[:most_levels]
            rows = rows[np.sort(commonest)]
        elif len(rows) > len(probabilities):
            rows = rows[np.unique(np.searchsorted(weights.cumsum() / weights.sum(), probabilities))]
        return self.column.array.take(rows)

    @property
    def gap(self) -> float:
        """The least distance between the column's values, if they are few; else 0."""
        positions = self._distinct.positions
        if self.levels or len(positions) <= FEW_VALUES:
            return float(min(np.diff(positions), default=1))
        return 0.0

    def groups(self, among: Vector | bool = True) -> list[Vector]:
        """The rows at each of a few values, or else in each of some ranges of equal count."""
        rows = np.flatnonzero(np.isfinite(self.positions) & among)
        labels = self.positions[rows]
        if len(rows) and not self.gap:
            count = int(np.clip(len(rows) // ROWS_A_GROUP, 2, MOST_GROUPS))
            labels = np.searchsorted(np.quantile(labels, np.arange(1, count) / count), labels)
        return [rows[labels == label] for label in np.unique(labels)]

    def medians(self, groups: Sequence[Vector]) -> Vector:
        return np.array([np.median(self.positions[rows]) for rows in groups])

    def laid_out(self, positions: Vector, effects: Vector) -> AxisScale:
        """The axis for drawing some `effects` at these positions.

        Levels run up the panel if they are many, or too long to stand side by side. Many that have
        no order of their own are sorted, with the greatest effect at the top.
        """
        scale, count = self.scale(), len(self.levels)
        if count > MANY_LEVELS and kind_of(plain(self.column)) == "factor":
            means = pd.Series(effects).groupby(positions.astype(int)).mean().reindex(range(count))
            return scale.stood_up(np.argsort(means.fillna(-np.inf).to_numpy(), kind="stable"))
        if count and scale.labels_across(ONE_PANEL_AXIS) is None:
            return scale.stood_up(np.arange(count)[::-1])
        return scale

    def scale(self) -> AxisScale:
        name = self.name
        if self.levels:
            return AxisScale.of_levels(name, self.levels)
        positions = self._distinct.positions
        if not len(positions):
            raise InputError(f'"{name}" is missing in every row. Choose another column with x=.')
        is_date = content_of(self.column) == "date"
        is_duration = content_of(self.column) == "duration"
        pad = self.gap / 2
        return AxisScale(
            f"{name} (days)" if is_duration else name,
            positions[0] - pad,
            positions[-1] + pad,
            log=not (is_date or pad) and is_skewed(self.positions[np.isfinite(self.positions)]),
            date=is_date,
            whole=bool((positions % 1 == 0).all()),
        )

    def grid(self, coarse: bool = False) -> tuple[Any, Vector]:
        """Values that span the column, and their positions.

        Half of a `coarse` grid is at the column's quantiles, so that it has detail where rows are.
        """
        size = COARSE_GRID_POINTS if coarse else GRID_POINTS
        points = self.scale().grid(size // 2 if coarse else size)
        if coarse:
            quantiles = np.nanquantile(self.positions, np.linspace(0, 1, size // 2))
            points = np.union1d(points[1:-1], quantiles)
        positions, rows, _ = self._distinct
        if self.continuous:
            points = np.unique(points.clip(positions[0], positions[-1]))
            return points, points
        if len(positions) > size and not self.levels:
            kept = np.unique(np.searchsorted(positions, points).clip(max=len(positions) - 1))
            positions, rows = positions[kept], rows[kept]
        return self.column.array.take(rows), positions
