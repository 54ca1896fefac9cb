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
    if name not in frame.design.bindings.columns(frame.design.offset_nodes):
        return copies
    return copies.with_exposure(changed.observations.given_exposure)


def averaged(rows: Predictions, name: str, values: Any) -> Distribution:
    """For each of the values, the weighted average of the rows' distributions at that value."""
    components = replace(rows, frame=with_values(rows.frame, name, values)).distribution()
    weights = rows.observations.weights / rows.observations.weights.sum()
    index = np.arange(len(components)).reshape(len(values), len(rows))
    return Mixture(components, index, np.tile(weights, (len(values), 1)))
