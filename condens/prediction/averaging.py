"""Partial dependence: one column set to a value in every row, and the distributions averaged."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from condens.distributions import Distribution
from condens.distributions.mixture import Mixture
from condens.formula import Frame
from condens.prediction.predictions import Predictions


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
