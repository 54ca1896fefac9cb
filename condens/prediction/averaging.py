"""Partial dependence: one column set to a value in every row, and the distributions averaged."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from condens.distributions import Distribution
from condens.distributions.mixture import Mixture
from condens.errors import InputError
from condens.formula import Frame, RowArguments
from condens.formula.tables import as_table
from condens.models.base import Model
from condens.prediction.predictions import Predictions


def rows_to_average(model: Model, newdata: Any, margin: str | int | None = None) -> Predictions:
    """The training rows; or new ones, with any response, weights, groups and times they have."""
    table = None if newdata is None else as_table(newdata)
    if table is not None and not len(table):
        raise InputError("newdata has no rows.")
    if table is None or set(model.design.response.variables) <= set(table.columns):
        return Predictions.to_judge(model, table, out_of_sample=False, margin=margin)
    return Predictions.of(model, table, response=False, margin=margin).sampled_as(RowArguments())


def with_values(frame: Frame, name: str, values: Any) -> Frame:
    """A copy of all the rows for each of the values in turn, in which that column has the value.

    `values` is an array in the column's own type. The rows keep their responses and weights.
    """
    copies = frame.take(np.tile(np.arange(len(frame)), len(values)))
    table = copies.table.copy(deep=False)
    table[name] = pd.Series(values).array.repeat(len(frame))
    # The user's rows have already drawn any warning about their levels.
    changed, _ = Frame.with_unseen_levels(frame.design, table, response=False)
    copies = replace(copies, columns=changed.columns, table=changed.table)
    if name not in frame.design.offset_variables:
        return copies
    return copies.with_exposure(changed.observations.given_exposure)


def average_of_copies(copies: Predictions, n_rows: int) -> Distribution:
    """The weighted average of each run of `n_rows` distributions."""
    weights = copies.observations.weights.reshape(-1, n_rows)
    index = np.arange(len(copies)).reshape(weights.shape)
    return Mixture(copies.distribution(), index, weights / weights.sum(axis=1, keepdims=True))
