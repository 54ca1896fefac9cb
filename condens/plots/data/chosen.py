"""The few distributions that a plot compares: the user's rows, a tree's leaves, or typical rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.distributions import Distribution
from condens.errors import InputError
from condens.formula import Frame
from condens.models.base import Model
from condens.models.cadet.subtree import Subtree
from condens.models.cadet.tree import Cadet
from condens.models.cadet.wording import per_exposure
from condens.plots.data.notes import held_note, median_trials_note, trials_note, value_label
from condens.plots.data.sweep import Sweep, with_typical_trials
from condens.plots.drawing.style import COLOURS
from condens.prediction.predictions import Predictions

MOST_ROWS = len(COLOURS)
# Without newdata: the leaves of a tree this small, or x at these quantiles or commonest levels.
MOST_LEAVES = 5
TYPICAL_QUANTILES = (0.1, 0.5, 0.9)
MOST_LEVELS = 5
MOST_COLUMNS_IN_LABEL = 3


@dataclass(frozen=True)
class ChosenRows:
    """Some distributions, a label for each, and a note of what they have in common."""

    distribution: Distribution
    labels: list[str]
    note: str

    @classmethod
    def of(cls, model: Model, newdata: Any, x: Any, hold: Any) -> ChosenRows:
        """Read a plot's ``newdata=``, ``x=`` and ``hold=``."""
        wants_sweep = x is not None or hold is not None
        if newdata is not None:
            if wants_sweep:
                raise InputError("newdata gives the rows to draw. Leave out x= and hold=.")
            return cls._of_rows(model, _few_rows(model, newdata))
        if not wants_sweep:
            has_constant_leaves = not model.design.regressors
            if (
                isinstance(model, Cadet)
                and has_constant_leaves
                and model.subtree.n_leaves <= MOST_LEAVES
            ):
                return cls._of_leaves(model.subtree)
            if not model.design.variables:
                return cls._of_rows(model, Frame.of(model.design, pd.DataFrame(index=[0])))
        sweep = Sweep.of(model, x, hold)
        return cls._of_rows(model, sweep.typical_rows(TYPICAL_QUANTILES, MOST_LEVELS))

    @classmethod
    def _of_rows(cls, model: Model, frame: Frame) -> ChosenRows:
        table = frame.table[list(model.design.variables)]
        varies = table.nunique(dropna=False) > 1
        note = f"{held_note(table.loc[:, ~varies])} {trials_note(model.design, frame.table)}"
        distribution = model.distribution(with_typical_trials(frame))
        return cls(distribution, _labels(table.loc[:, varies]), note.strip())

    @classmethod
    def _of_leaves(cls, subtree: Subtree) -> ChosenRows:
        leaves = subtree.leaf_order
        rules = subtree.rules()
        labels = [rules.rule(leaf) for leaf in leaves] if len(leaves) > 1 else ["fitted"]
        return cls(typical_fits(subtree, leaves), labels, typical_fits_note(subtree))

    def each(self) -> list[Distribution]:
        return [self.distribution[k] for k in range(len(self.labels))]


def typical_fits(subtree: Subtree, leaves: Vector) -> Distribution:
    """The leaves' distributions for an exposure of 1, or for the median number of trials."""
    trials = subtree.design.response.trials
    return subtree.leaves.predict(leaves, np.full(len(leaves), float(trials)) if trials else None)


def typical_fits_note(subtree: Subtree) -> str:
    design = subtree.design
    if design.response.trials:
        return median_trials_note(design)
    return per_exposure(design, subtree.leaves)


def _few_rows(model: Model, newdata: Any) -> Frame:
    frame = Predictions.of(model, newdata, response=False).frame
    if not 0 < len(frame) <= MOST_ROWS:
        raise InputError(
            f"This plot draws each row of newdata, and has room for 1 to {MOST_ROWS}, "
            f"not {len(frame):,}.\nPass a few, such as newdata.head(3)."
        )
    return frame


def _labels(table: pd.DataFrame) -> list[str]:
    """Name rows by the values that set them apart, or by their index if those are many."""
    if not len(table.columns):
        return ["fitted"] * len(table)
    if len(table.columns) > MOST_COLUMNS_IN_LABEL:
        return [f"row {label}" for label in table.index]
    rounded = _value_labels(table, value_label)
    stay_apart = len(set(rounded)) == len(table.drop_duplicates())
    return rounded if stay_apart else _value_labels(table, str)


def _value_labels(table: pd.DataFrame, show: Callable[[Any], str]) -> list[str]:
    columns = [[f"{name} = {show(value)}" for value in table[name]] for name in table]
    return [", ".join(parts) for parts in zip(*columns, strict=True)]
