"""Rows in which one of the user's columns varies and the others are held."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from condens.errors import InputError, check_choice
from condens.formula import Frame
from condens.formula.columns import level_label
from condens.formula.tables import as_table
from condens.models.model import Model
from condens.models.plotting.response import margins
from condens.models.plotting.variable import Variable
from condens.models.verbs.forecast import Forecast

MOST_CANDIDATES, MOST_NAMED = 50, 8


def shown(value: Any) -> str:
    """A value of a user's column, for a label."""
    if pd.isna(value):
        return "missing"
    if isinstance(value, float | np.floating) and value % 1:
        return f"{value:.4g}" if abs(float(value)) < 1000 else f"{value:,.0f}"
    return level_label(value)


@dataclass(frozen=True)
class Sweep:
    """`rows` are the observed rows, and `held` is one row of typical or chosen values."""

    model: Model
    rows: Frame
    held: pd.DataFrame
    x: str

    @classmethod
    def of(cls, model: Model, x: Any = None, hold: Any = None, newdata: Any = None) -> Sweep:
        design, hold = model.design, {} if hold is None else hold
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
        rows = _observed(model, newdata)
        typical = {
            name: rows.table[name].array.take(Variable.of(name, rows).rows_at([0.5], 1))
            for name in free
        }
        held = pd.DataFrame(typical | {name: [value] for name, value in hold.items()})
        sweep = cls(model, rows, held[list(design.variables)], x or free[0])
        predictors = [name for name in design.bindings.columns(design.term_nodes) if name in free]
        return sweep if x or len(predictors) < 2 else sweep._most_telling(predictors)

    def _most_telling(self, names: list[str]) -> Sweep:
        """The sweep over which the predicted probabilities move most."""
        sweeps = [replace(self, x=name) for name in names[:MOST_CANDIDATES]]
        tables = [each.at([0.05, 0.25, 0.5, 0.75, 0.95], 5).table for each in sweeps]
        whole = self.model.distribution(self.model.design.frame(pd.concat(tables)))
        probabilities = []
        for margin in margins(self.model):
            edges = margin.edges(margin.measure.levels or 20)
            heights = margin.cell_heights(margin.of(whole), edges)
            probabilities.append(heights / (heights.sum(0).max() or 1))
        parts = np.split(np.vstack(probabilities), np.cumsum(list(map(len, tables)))[:-1], axis=1)
        return sweeps[int(np.argmax([np.ptp(part, axis=1).sum() for part in parts]))]

    @cached_property
    def variable(self) -> Variable:
        return Variable.of(self.x, self.rows)

    def frame(self, values: Any) -> Frame:
        table = self.held.iloc[np.zeros(len(values), int)].reset_index(drop=True)
        table[self.x] = values
        return self.model.design.frame(table)

    def at(self, levels: list[float], most: int) -> Frame:
        """The rows with `x` at a few of its own values: see `Variable.rows_at`."""
        return self.frame(self.variable.column.array.take(self.variable.rows_at(levels, most)))

    @property
    def note(self) -> str:
        return held_note(self.held.drop(columns=self.x))


def held_note(table: pd.DataFrame) -> str:
    """Say what the columns hold in the first row."""
    named = [f"{name} = {shown(table[name].iloc[0])}" for name in table.columns[:MOST_NAMED]]
    rest = table.shape[1] - len(named)
    more = f", and {rest} more columns" if rest else ""
    return f"Held at {', '.join(named)}{more}." if named else ""


def _observed(model: Model, newdata: Any) -> Frame:
    if newdata is None:
        return model.rows
    table = as_table(newdata)
    if not len(table):
        raise InputError("newdata has no rows.")
    if set(model.design.response.variables) <= set(table.columns):
        return Forecast.to_judge(model, table).frame
    return model.design.frame(table)
