"""`Fit.effects`: the rows, the subgroups, the choice of estimator, and the tidy table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Array, Vector
from condens.effects.corrected import Correction, obstacle
from condens.effects.request import Question
from condens.effects.treatment import DEFAULT_QUANTILES, Treatment
from condens.effects.uncorrected import uncorrected
from condens.errors import InputError, check_choice, warn
from condens.evaluation.groups import condition, group_values, groups
from condens.formula.extrapolation import checked_frame
from condens.formula.tables import as_table
from condens.models.base import Model
from condens.prediction.averaging import rows_to_average
from condens.prediction.bootstrap import Bootstrap
from condens.prediction.predictions import Predictions

FIGURES = ("estimate", "se", "lower", "upper")


@dataclass(frozen=True)
class Effects:
    """`figures` has the axes: subgroups, `FIGURES`, values of the treatment, and points.

    `subgroups` has the name of the column in ``by=``, and each subgroup's value of it or its label.
    It is None if all the rows are one.
    """

    question: Question
    response: str
    subgroups: pd.Series | None
    figures: Array
    is_corrected: bool

    @property
    def values(self) -> pd.Series:
        """The values that have figures: in a contrast, all but the first."""
        return self.question.treatment.values.iloc[int(self.question.contrast) :]

    def table(self) -> pd.DataFrame:
        question = self.question
        subgroup, value, point = np.indices(self.figures[:, 0].shape).reshape(3, -1)
        keys = []
        if self.subgroups is not None:
            keys.append((str(self.subgroups.name), self.subgroups.array.take(subgroup)))
        keys.append((question.treatment.name, self.values.array.take(value)))
        columns = {} if question.labels is None else {"at": question.labels.take(point)}
        columns |= {name: self.figures[:, k].ravel() for k, name in enumerate(FIGURES)}
        # A column of the user's may have the name of one of these.
        return pd.DataFrame({name + "_" * (name in columns): key for name, key in keys} | columns)


def effects(
    model: Model,
    bootstrap: Bootstrap | None,
    x: str,
    type: str,
    *,
    at: Any,
    values: Any,
    contrast: bool,
    by: Any,
    newdata: Any,
    conf: float,
    margin: str | int | None,
    quantiles: Any = DEFAULT_QUANTILES,
) -> Effects:
    """Compute `Fit.effects`. A continuous `x` is set by default to its `quantiles`."""
    if not model.design.variables:
        raise InputError("This fit has no predictors, and so no effects.")
    check_choice("x", x, model.design.variables)
    rows, treatment, has_x = _rows_and_treatment(model, newdata, x, values, quantiles, margin)
    question = Question.of(rows, treatment, type, at=at, contrast=contrast, conf=conf)
    column = None if by is None else group_values(rows.frame, by, training=newdata is None)
    counted = rows.counted() if rows.observations.answered.any() else rows.observations.weights > 0
    if not counted.all():
        rows = rows.take(counted)
    subgroups, masks = None, {"": np.ones(len(rows), bool)}
    if column is not None:
        subgroups, masks = _subgroups(column[counted], x)

    arms = treatment.arms(rows.frame.table[x]) if treatment.has_arms else None
    if arms is not None:
        reason = obstacle(rows, question, arms) if has_x else f'these rows lack "{x}"'
        if reason is not None:
            arms = None
            warn(
                f"These effects are the model's own, which may be shrunk toward 0. They lack the "
                f"doubly robust correction, since {reason}."
            )
    # Infinite moments and empty tails are reported as such, in the table and in its warnings.
    with np.errstate(invalid="ignore", divide="ignore"):
        if arms is None:
            figures = [uncorrected(rows.take(mask), question, bootstrap) for mask in masks.values()]
        else:
            figures = list(Correction(rows, question, arms, masks).figures())
    return Effects(question, rows.names[0], subgroups, np.array(figures), arms is not None)


def _rows_and_treatment(
    model: Model, newdata: Any, x: str, values: Any, quantiles: Any, margin: str | int | None
) -> tuple[Predictions, Treatment, bool]:
    """Also return whether the rows came with their own `x`."""
    treatment = None
    if model.training is not None or newdata is None:
        treatment = Treatment.of(model.rows, x, values, quantiles)
    table = None if newdata is None else as_table(newdata)
    has_x = table is None or x in table
    if table is not None and not has_x and treatment is not None:
        table = table.assign(**{x: treatment.values.array[[0] * len(table)]})
    rows = rows_to_average(model, table, margin)
    rows.warn_of_unknown_trials()
    if treatment is None:
        treatment = Treatment.of(rows.frame, x, values, quantiles)
    if values is not None and not treatment.has_arms:
        # As predict() would, warn of values that are far outside the training range.
        examples = rows.frame.table.iloc[[0] * len(treatment)].reset_index(drop=True)
        checked_frame(model.design, examples.assign(**{x: treatment.values}), response=False)
    return rows, treatment, has_x


def _subgroups(column: pd.Series, x: str) -> tuple[pd.Series, dict[str, Vector]]:
    """`Effects.subgroups`, and the mask of each by its description."""
    name = column.name if isinstance(column.name, str) else "by"
    if name == x:
        raise InputError(
            f'"{x}" is set in every row, so it cannot also be by=. Use another column.'
        )
    masks = groups(column)
    keys = column.iloc[[mask.argmax() for mask in masks.values()]]
    if any(column[mask].nunique() > 1 for mask in masks.values()):
        keys = pd.Series(pd.Categorical(list(masks), list(masks), ordered=True))
    return keys.rename(name), {condition(name, label): mask for label, mask in masks.items()}
