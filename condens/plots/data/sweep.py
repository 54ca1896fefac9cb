"""Rows in which one of the user's columns varies and the others are held."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError, check_choice
from condens.formula import Design, Frame
from condens.formula.tables import as_table
from condens.models.base import Model
from condens.plots.data.notes import held_note, trials_note
from condens.plots.data.response import plotted_responses
from condens.plots.data.variable import MOST_CANDIDATES, PlottedVariable
from condens.prediction.predictions import Predictions

# To choose x, each column is tried at these quantiles, with the response cut into this many cells.
TRIAL_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
TRIAL_CELLS = 20


@dataclass(frozen=True)
class Sweep:
    """One column to vary, and values for the others.

    Attributes
    ----------
    observed
        The rows that give the columns their ranges and typical values.
    held
        One row, of typical or chosen values.
    x
        The name of the column that varies.
    """

    model: Model
    observed: Frame
    held: pd.DataFrame
    x: str

    @classmethod
    def of(cls, model: Model, x: Any = None, hold: Any = None, newdata: Any = None) -> Sweep:
        """Read a plot's ``x=``, ``hold=`` and ``newdata=``."""
        design = model.design
        hold = {} if hold is None else hold
        free = _free_columns(design, x, hold)
        observed = _observed_rows(model, newdata)
        typical = {
            name: PlottedVariable.of(name, observed).typical_values([0.5], most_levels=1)
            for name in free
        }
        held = pd.DataFrame(typical | {name: [value] for name, value in hold.items()})
        sweep = cls(model, observed, held[list(design.variables)], x or free[0])
        candidates = [name for name in design.bindings.columns(design.term_nodes) if name in free]
        if x or len(candidates) < 2:
            return sweep
        return sweep._most_influential(candidates[:MOST_CANDIDATES])

    def _most_influential(self, names: list[str]) -> Sweep:
        """The sweep along which the ranges of the response's cell probabilities sum to most."""
        sweeps = [replace(self, x=name) for name in names]
        tables = [each.typical_rows(TRIAL_QUANTILES, len(TRIAL_QUANTILES)).table for each in sweeps]
        rows = with_typical_trials(Frame.of(self.model.design, pd.concat(tables)))
        joint = self.model.distribution(rows)
        probabilities = []
        for response in plotted_responses(self.model):
            heights = response.cell_heights(response.marginal(joint), response.edges(TRIAL_CELLS))
            probabilities.append(heights / (heights.sum(axis=0).max() or 1))
        stops = np.cumsum([len(table) for table in tables])
        by_sweep = np.split(np.vstack(probabilities), stops[:-1], axis=1)
        return sweeps[int(np.argmax([np.ptp(each, axis=1).sum() for each in by_sweep]))]

    @cached_property
    def variable(self) -> PlottedVariable:
        return PlottedVariable.of(self.x, self.observed)

    def grid(self) -> tuple[Frame, Vector]:
        """Rows that span the range of `x`, and their positions on its axis."""
        values, positions = self.variable.grid()
        return self._rows_at(values), positions

    def typical_rows(self, probabilities: Sequence[float], most_levels: int) -> Frame:
        """Rows with `x` at some of its quantiles, or at its commonest levels."""
        return self._rows_at(self.variable.typical_values(probabilities, most_levels))

    def _rows_at(self, values: Any) -> Frame:
        table = self.held.iloc[np.zeros(len(values), int)].reset_index(drop=True)
        table[self.x] = values
        return with_typical_trials(Frame.of(self.model.design, table))

    @property
    def note(self) -> str:
        held = held_note(self.held.drop(columns=self.x))
        return f"{held} {trials_note(self.model.design, self.held)}".strip()


def with_typical_trials(frame: Frame) -> Frame:
    """Give a binomial's rows that lack their trials the median number, to suit the axis."""
    lacking = frame.design.lacks_trials(frame.table)
    if not lacking.any():
        return frame
    typical = frame.design.response.trials
    return frame.with_exposure(np.where(lacking, typical, frame.observations.exposure))


def _free_columns(design: Design, x: Any, hold: Any) -> list[str]:
    """Check `x` and `hold`, and return the columns that are not in `hold`."""
    if not design.variables:
        raise InputError('This fit has no predictor to plot against. Use kind="density".')
    if not isinstance(hold, Mapping) or any(map(np.ndim, hold.values())):
        name = design.variables[0]
        raise InputError(f'hold must give one value for a column, as in {{"{name}": ...}}.')
    for name in hold:
        check_choice("hold", name, design.variables)
    if x is not None:
        check_choice("x", x, design.variables)
    free = [name for name in design.variables if name not in hold]
    if x in hold or not free:
        raise InputError(f'"{x or design.variables[0]}" cannot both vary and be in hold=.')
    return free


def _observed_rows(model: Model, newdata: Any) -> Frame:
    """The training rows, or new ones: with their response and weights, if they have a response."""
    if newdata is None:
        return model.rows
    table = as_table(newdata)
    if not len(table):
        raise InputError("newdata has no rows.")
    if set(model.design.response.variables) <= set(table.columns):
        return Predictions.to_judge(model, table).frame
    return Predictions.of(model, table, response=False).frame
