"""Each leaf's regression along one of the user's columns, with the leaf's rows moved to match."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from condens.arrays import Array, Matrix, Vector
from condens.distributions import Distribution
from condens.errors import InputError, check_choice
from condens.families.ordinal import Ordinal
from condens.formula import Frame
from condens.models.base import Model
from condens.models.cadet.leading_terms import regression_leaves, strengths, term_of
from condens.models.cadet.subtree import Subtree
from condens.plots.data.response import PlottedResponse
from condens.plots.data.thinning import thinned
from condens.plots.data.variable import PlottedVariable

BAND = (0.05, 0.95)
# A leaf's rows are averaged in groups of about this many, of which there are at least and at most:
ROWS_A_GROUP, FEWEST_GROUPS, MOST_GROUPS = 25, 3, 12
# A row's level is kept this far from 0 and 1, where its quantile would be infinite.
LEAST_TAIL = 1e-15


@dataclass(frozen=True)
class GroupMeans:
    """Where some groups of rows lie along x, their weights, and curves by groups of means."""

    x: Vector
    weights: Vector
    means: Matrix


@dataclass(frozen=True)
class LeafRegressions:
    """A tree with regressors, its training rows, and the column along which it is drawn."""

    model: Model
    subtree: Subtree
    response: PlottedResponse
    x: str

    @classmethod
    def of(
        cls, model: Model, subtree: Subtree, response: PlottedResponse, x: Any
    ) -> LeafRegressions:
        """Read a plot's ``x=``. By default it is the column of the strongest local terms."""
        if not model.design.regressors:
            raise InputError(
                "x= names a regressor, and this tree has none.\n"
                'For the fit along a predictor, use kind="quantiles" or "heatmap".'
            )
        columns = _ranked_columns(subtree)
        if x is not None:
            check_choice("x", x, columns)
        return cls(model, subtree, response, x or columns[0])

    @cached_property
    def variable(self) -> PlottedVariable:
        return PlottedVariable.of(self.x, self.model.rows).with_two_values_as_levels()

    @cached_property
    def others(self) -> list[str]:
        """The other columns that the regression reads."""
        return [name for name in _ranked_columns(self.subtree) if name != self.x]

    @property
    def shows_means(self) -> bool:
        """Whether means are drawn, since quantiles and single rows would lie on a few values."""
        measure = self.response.measure
        return bool(measure.discrete or measure.atoms) and not self.model.design.response.censoring

    @cached_property
    def has_few_values(self) -> bool:
        """Whether each value of x is a group of rows."""
        return bool(self.variable.levels) or len(np.unique(self.variable.positions)) <= MOST_GROUPS

    @cached_property
    def _routes(self) -> Vector:
        return self.subtree.route(self.model.rows)

    @cached_property
    def shown(self) -> tuple[Vector, str]:
        """The positions of the rows that can be drawn, and a note if those are a sample."""
        rows = np.flatnonzero(np.isfinite(self.variable.positions))
        return (rows, "") if self.shows_means else thinned(rows)

    def leaves(self) -> list[LeafRegression]:
        rows, _ = self.shown
        return [
            LeafRegression(
                self, leaf, np.flatnonzero(self._routes == leaf), rows[self._routes[rows] == leaf]
            )
            for leaf in self.subtree.leaf_order
        ]


@dataclass(frozen=True)
class LeafRegression:
    """One leaf, with the positions of its training rows and of those that are `shown`."""

    tree: LeafRegressions
    node: int
    members: Vector
    shown: Vector

    @cached_property
    def rows(self) -> Frame:
        return self.tree.model.rows.take(self.shown)

    @property
    def positions(self) -> Vector:
        return self.tree.variable.positions[self.shown]

    @cached_property
    def _typical(self) -> pd.DataFrame:
        """One row, with the leaf's medians and commonest levels."""
        own = self.tree.model.rows.take(self.members)
        names = own.design.variables
        values = {name: PlottedVariable.of(name, own).typical_values([0.5], 1) for name in names}
        return pd.DataFrame(values)

    def _held_at(self, values: Any) -> Distribution:
        """The leaf's fit at these values of x, for typical other regressors and no offset."""
        table = self._typical.iloc[np.zeros(len(values), int)].reset_index(drop=True)
        table[self.tree.x] = values
        frame, _ = Frame.with_unseen_levels(self.rows.design, table, response=False)
        return self._fitted(frame.with_exposure(None))

    def _fitted(self, frame: Frame) -> Distribution:
        return self.tree.subtree.for_rows(frame, np.full(len(frame), self.node)).predict()

    @cached_property
    def _held(self) -> Distribution:
        return self._held_at(self.rows.table[self.tree.x].array)

    def curve(self) -> tuple[Vector, Distribution]:
        """Positions that span the leaf's own values of x, and the fit at each."""
        whole = self.tree.variable
        values, positions = whole.grid()
        own = whole.positions[self.members]
        if whole.gap:
            inside = np.isin(positions, own)
            return positions[inside], self._held_at(values[inside])
        ends = self.members[[np.nanargmin(own), np.nanargmax(own)]]
        low, high = whole.positions[ends]
        inside = (positions > low) & (positions < high)
        first, last = (pd.Series(whole.column.array.take([end])) for end in ends)
        values = pd.concat([first, pd.Series(values[inside]), last]).array
        return np.concatenate([[low], positions[inside], [high]]), self._held_at(values)

    def moved(self, values: Array) -> Array:
        """Partial residuals: each row's value at the same level of its fit with the others held."""
        if not self.tree.others and self.rows.observations.given_exposure is None:
            return values
        levels = np.clip(self._fitted(self.rows).cdf(values), LEAST_TAIL, 1 - LEAST_TAIL)
        return np.where(np.isfinite(values), self._held.ppf(levels), values)

    def means(self, fitted: Distribution) -> Matrix:
        """Curves by rows: the mean, or for a factor the probability of exceeding each level."""
        levels = self.rows.design.response.levels
        if not levels:
            return fitted.mean()[None]
        probabilities = fitted.pdf(np.arange(len(levels))[:, None])
        return probabilities[::-1].cumsum(axis=0)[-2::-1]

    @np.errstate(divide="ignore", invalid="ignore")
    def group_means(self) -> GroupMeans:
        """The observed `means` in groups along x, moved as the fit moves when others are held."""
        observations, levels = self.rows.observations, self.rows.design.response.levels
        location = regression_leaves(self.tree.subtree).location
        # An ordinal response that is a number has a mean beyond 0 and 1.
        is_a_share = location.scale == "logit" and bool(
            levels or not isinstance(location.family, Ordinal)
        )
        # What is per trial or per unit of exposure is averaged by those.
        has_units = location.scale == "log" or location.family.takes_trials
        units = observations.exposure if has_units else np.ones(len(observations))
        weights, groups = observations.weights * units, self._groups()
        totals = np.bincount(groups, weights)

        def averaged(values: Matrix) -> Matrix:
            return np.array([np.bincount(groups, weights * each) / totals for each in values])

        y = observations.y
        observed = averaged(
            y > np.arange(len(levels) - 1)[:, None] if levels else (y / units)[None]
        )
        own = averaged(self.means(self._fitted(self.rows)) / units)
        held = averaged(self.means(self._held))
        if is_a_share:
            logits = special.logit(np.clip([observed, held, own], 0, 1))
            means = special.expit(logits[0] + logits[1] - logits[2])
        else:
            means = observed * held / own if location.scale == "log" else observed + held - own
        return GroupMeans(averaged(self.positions[None])[0], totals, means)

    def _groups(self) -> Vector:
        """A group for each value of x if it has few, and otherwise groups of equal size."""
        positions = self.positions
        if not self.tree.has_few_values:
            count = np.clip(len(positions) // ROWS_A_GROUP, FEWEST_GROUPS, MOST_GROUPS)
            edges = np.quantile(positions, np.arange(1, count) / count)
            positions = np.searchsorted(edges, positions)
        return np.unique(positions, return_inverse=True)[1]


def _ranked_columns(subtree: Subtree) -> list[str]:
    """The user's columns that the regression reads: those of local terms first, by strength."""
    design = subtree.design
    assert design.regression is not None
    local, common = design.regression.local, design.regression.common
    sources = [design.bindings.columns([term_of(design, own)]) for own in design.predictors]
    squares: dict[str, Vector] = {}
    for k, (column, strength) in enumerate(
        zip(local + common, strengths(subtree)[1:], strict=True)
    ):
        for name in (name for j in column.predictors for name in sources[j]):
            squares.setdefault(name, np.zeros(2))[int(k >= len(local))] += strength**2
    return sorted(squares, key=lambda name: tuple(-squares[name]))
