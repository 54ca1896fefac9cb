"""One of the user's columns varied, with the others held or averaged over."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.distributions import Distribution
from condens.errors import InputError, check_choice
from condens.formula import Frame
from condens.models.base import Model
from condens.plots.data.others import Others, with_typical_trials
from condens.plots.data.response import plotted_responses
from condens.plots.data.variable import MOST_CANDIDATES, PlottedVariable
from condens.plots.drawing.axis import AxisScale
from condens.prediction.averaging import average_of_copies, with_values
from condens.prediction.predictions import Predictions

# To choose x, each column is tried at these quantiles, with the response cut into this many cells.
TRIAL_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
TRIAL_CELLS = 20


@dataclass(frozen=True)
class Profile:
    """One group's distributions along x.

    Attributes
    ----------
    observed, variable
        The group's rows, and their column x.
    values, positions
        The values that x is given, and where they lie on its axis.
    rows
        If `is_averaged`, the rows to average over. Otherwise one row for each of the values.
    """

    label: str
    observed: Frame
    variable: PlottedVariable
    values: Any
    positions: Vector
    rows: Frame
    is_averaged: bool

    def distribution(self, model: Model) -> Distribution:
        """A distribution for each of the values, from the fit or one of its refits."""
        if self.is_averaged:
            return average_of_copies(Predictions(model, self._copies), len(self.rows))
        return model.distribution(self.rows)

    @cached_property
    def _copies(self) -> Frame:
        return with_values(self.rows, self.variable.name, self.values)

    def observed_groups(self) -> list[Vector]:
        """Groups along x of the rows whose response is known; none if it could be censored."""
        observations = self.observed.observations
        if observations.is_censored:
            return []
        known = observations.answered & (observations.weights > 0)
        if observations.levels:
            known &= observations.y >= 0  # a level that training never had is -1
        return self.variable.groups(known)

    @cached_property
    def exposure(self) -> Vector:
        """The mean exposure, or number of trials, behind each of those distributions."""
        if not self.is_averaged:
            return self.rows.observations.exposure
        each = self._copies.observations.exposure
        return np.average(each.reshape(len(self.values), -1), 1, self.rows.observations.weights)


@dataclass(frozen=True)
class Sweep:
    """One column to vary.

    Attributes
    ----------
    others, x
        What becomes of the other columns, and the name of this one.
    per_unit
        Whether the curves are means per unit of exposure.
    """

    others: Others
    x: str
    per_unit: bool = False

    @classmethod
    def of(
        cls,
        model: Model,
        x: Any = None,
        hold: Any = None,
        newdata: Any = None,
        by: Any = None,
        average: Any = False,
        for_refits: bool = False,
    ) -> Sweep:
        """Read a plot's options of these names, for curves that refits may have to draw too."""
        design = model.design
        if x is not None and design.variables:
            check_choice("x", x, design.variables)
        others = Others.of(model, hold, newdata, by, average, for_refits)
        free = others.free
        if not free or (x is not None and x not in free):
            name = x or design.variables[0]
            option = "by" if name == others.by else "hold"
            raise InputError(f'"{name}" cannot both vary and be in {option}=. Leave out {option}=.')
        candidates = [name for name in design.bindings.columns(design.term_nodes) if name in free]
        if x or len(candidates) < 2:
            return cls(others, x or free[0])
        return _most_influential([cls(others, name) for name in candidates[:MOST_CANDIDATES]])

    @cached_property
    def variable(self) -> PlottedVariable:
        return PlottedVariable.of(self.x, self.others.observed)

    @cached_property
    def profiles(self) -> list[Profile]:
        """Each group's profile, over the range of x in its own rows."""
        self.variable.scale()  # which refuses an x that is missing in every row
        # Each point of an averaged curve costs the predictions of many rows.
        coarse = self._is_averaged
        has_x = np.isfinite(self.variable.positions)
        return [
            self._profile(label, members, *self.variable.take(members).grid(coarse))
            for label, members in self.others.groups.items()
            if has_x[members].any()
        ]

    def typical_profiles(self, probabilities: Sequence[float], most_levels: int) -> list[Profile]:
        """Each group's profile at some quantiles of x in all rows, or at its commonest levels."""
        values = self.variable.typical_values(probabilities, most_levels)
        return [
            self._profile(label, members, values, np.arange(len(values)))
            for label, members in self.others.groups.items()
        ]

    def scale(self, effects: Sequence[Vector]) -> AxisScale:
        """The axis of x. Many levels are sorted by the mean of the profiles' `effects`."""
        positions = np.concatenate([profile.positions for profile in self.profiles])
        return self.variable.laid_out(positions, np.concatenate(effects))

    @property
    def note(self) -> str:
        return self.others.note(self.x, [profile.rows for profile in self.profiles])

    @property
    def dots_note(self) -> str:
        """Say what was drawn for the profiles' `observed_groups`."""
        which = f"at each value of {self.x}" if self.variable.gap else f"in groups along {self.x}"
        has_others = len(self.others.free) + len(self.others.hold) > 1
        unadjusted = ", with no adjustment for other predictors" if has_others else ""
        return f"Circles are observed, in the rows {which}{unadjusted}."

    @property
    def _is_averaged(self) -> bool:
        """With no other column, and no trials, every row would have the same distribution."""
        design = self.others.model.design
        return self.others.average and (len(design.variables) > 1 or bool(design.response.trials))

    def _profile(self, label: str, members: Vector, values: Any, positions: Vector) -> Profile:
        others = self.others
        if self._is_averaged:
            rows = others.averaged_rows(members, self.x, len(values), self.per_unit)
        else:
            table = _repeated(others.held_row(members), self.x, values)
            rows = with_typical_trials(Frame.of(others.model.design, table))
        observed, variable = others.observed.take(members), self.variable.take(members)
        return Profile(label, observed, variable, values, positions, rows, self._is_averaged)


def _repeated(row: pd.DataFrame, name: str, values: Any) -> pd.DataFrame:
    """A copy of the row for each of these values of one column."""
    table = row.iloc[np.zeros(len(values), int)].reset_index(drop=True)
    table[name] = values
    return table


def _most_influential(sweeps: list[Sweep]) -> Sweep:
    """The sweep along which the ranges of the response's cell probabilities sum to most."""
    model, typical = sweeps[0].others.model, sweeps[0].others.typical
    tables = []
    for sweep in sweeps:
        values = sweep.variable.typical_values(TRIAL_QUANTILES, len(TRIAL_QUANTILES))
        tables.append(_repeated(typical, sweep.x, values))
    joint = model.distribution(with_typical_trials(Frame.of(model.design, pd.concat(tables))))
    probabilities = []
    for response in plotted_responses(model):
        heights = response.cell_heights(response.marginal(joint), response.edges(TRIAL_CELLS))
        probabilities.append(heights / (heights.sum(axis=0).max() or 1))
    stops = np.cumsum([len(table) for table in tables])
    by_sweep = np.split(np.vstack(probabilities), stops[:-1], axis=1)
    return sweeps[int(np.argmax([np.ptp(each, axis=1).sum() for each in by_sweep]))]
