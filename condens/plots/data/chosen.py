"""The few distributions that a plot compares: the user's rows, a tree's leaves, or typical rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.distributions import Distribution
from condens.distributions.concatenated import Concatenated
from condens.errors import InputError
from condens.formula import Frame
from condens.models.base import Model
from condens.models.cadet.subtree import Subtree
from condens.models.cadet.tree import Cadet
from condens.models.cadet.wording import per_exposure
from condens.plots.data.notes import held_note, median_trials_note, trials_note, value_label
from condens.plots.data.others import Others, check_has_average_density, with_typical_trials
from condens.plots.data.sweep import Sweep
from condens.plots.drawing.style import COLOURS
from condens.prediction.averaging import average_of_copies
from condens.prediction.predictions import Predictions

MOST_ROWS = len(COLOURS)
# Without newdata: the leaves of a tree this small, or x at these quantiles or commonest levels.
MOST_LEAVES = 5
TYPICAL_QUANTILES = (0.1, 0.5, 0.9)
MOST_LEVELS = 5
MOST_COLUMNS_IN_LABEL = 3
# Evaluating a row along the response's axis costs about as much as predicting it this many times.
CURVE_COST = 10


@dataclass(frozen=True)
class ChosenRows:
    """Some distributions, a label for each, and a note of what they have in common.

    Attributes
    ----------
    predict
        Gives the distributions from the `model`, or from one of its refits.
    """

    model: Model
    predict: Callable[[Model], Distribution]
    labels: list[str]
    note: str

    @classmethod
    def of(
        cls,
        model: Model,
        newdata: Any,
        x: Any,
        hold: Any,
        by: Any = None,
        average: Any = False,
        *,
        for_refits: bool = False,
    ) -> ChosenRows:
        """Read a plot's options of these names. Refits have other leaves, so none are chosen."""
        check_has_average_density(model, average)
        wants_sweep = x is not None or hold is not None or by is not None or average is not False
        if newdata is not None and average is False:
            if wants_sweep:
                raise InputError("newdata gives the rows to draw. Leave out x=, by= and hold=.")
            return cls._of_rows(model, _few_rows(model, newdata))
        if not wants_sweep:
            may_draw_leaves = not (model.design.regressors or for_refits)
            if (
                isinstance(model, Cadet)
                and may_draw_leaves
                and model.subtree.n_leaves <= MOST_LEAVES
            ):
                return cls._of_leaves(model)
            if not model.design.variables:
                return cls._of_rows(model, Frame.of(model.design, pd.DataFrame(index=[0])))
        if by is not None and x is None:
            return cls._of_groups(Others.of(model, hold, newdata, by, average, for_refits))
        return cls._of_sweep(Sweep.of(model, x, hold, newdata, by, average, for_refits))

    @classmethod
    def _of_rows(cls, model: Model, frame: Frame) -> ChosenRows:
        table = frame.table[list(model.design.variables)]
        varies = table.nunique(dropna=False) > 1
        note = f"{held_note(table.loc[:, ~varies])} {trials_note(model.design, frame.table)}"
        rows = with_typical_trials(frame)
        labels = _labels(table.loc[:, varies])
        return cls(model, lambda fit: fit.distribution(rows), labels, note.strip())

    @classmethod
    def _of_leaves(cls, model: Cadet) -> ChosenRows:
        subtree = model.subtree
        leaves = subtree.leaf_order
        rules = subtree.rules()
        labels = [rules.rule(leaf) for leaf in leaves] if len(leaves) > 1 else ["fitted"]
        fits = typical_fits(subtree, leaves)
        return cls(model, lambda _: fits, labels, typical_fits_note(subtree))

    @classmethod
    def _of_groups(cls, others: Others) -> ChosenRows:
        """One distribution for each group: that of its typical row, or the average of its rows'."""
        model, masks = others.model, others.groups.values()
        if not others.average:
            table = pd.concat([others.held_row(members) for members in masks])
            return cls._of_rows(model, Frame.of(model.design, table))
        frames = [others.averaged_rows(members, None, CURVE_COST) for members in masks]

        def predict(fit: Model) -> Distribution:
            return _joined(
                [average_of_copies(Predictions(fit, rows), len(rows)) for rows in frames]
            )

        return cls(model, predict, list(others.groups), others.note(None, frames))

    @classmethod
    def _of_sweep(cls, sweep: Sweep) -> ChosenRows:
        profiles = sweep.typical_profiles(TYPICAL_QUANTILES, MOST_LEVELS)
        values = _labels(pd.DataFrame({sweep.x: profiles[0].values}))
        labels = [
            ", ".join(filter(None, [value, each.label])) for each in profiles for value in values
        ]
        if len(labels) > MOST_ROWS:
            raise InputError(
                f"x= and by= together make {len(labels)} curves, and a plot has room for "
                f"{MOST_ROWS}.\nLeave out one, and give that column a value in hold=."
            )

        def predict(fit: Model) -> Distribution:
            return _joined([profile.distribution(fit) for profile in profiles])

        note = sweep.others.note(sweep.x, [profile.rows for profile in profiles])
        return cls(sweep.others.model, predict, labels, note)

    @cached_property
    def distribution(self) -> Distribution:
        return self.predict(self.model)

    def each(self, fit: Model | None = None) -> list[Distribution]:
        """The distributions one by one, from the model or else from one of its refits."""
        whole = self.distribution if fit is None or fit is self.model else self.predict(fit)
        return [whole[k] for k in range(len(self.labels))]


def _joined(parts: list[Distribution]) -> Distribution:
    return parts[0] if len(parts) == 1 else Concatenated(parts, np.arange(sum(map(len, parts))))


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
