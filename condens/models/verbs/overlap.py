"""Whether rows that should be new were in fact used in fitting."""

import numpy as np
import pandas as pd

from condens.arrays import Array
from condens.formula import Frame
from condens.models.model import Model

LEAST_SHARE = 0.05


def reused_rows(model: Model, frame: Frame) -> int:
    """Count the frame's rows that repeat a training row, or give 0 if chance explains them."""
    if (training := model.training) is None:
        return 0
    old, new = (_hashes(each, each.observed, *each.columns) for each in (training, frame))
    repeats = new.isin(old).to_numpy(copy=True)
    # Fresh counts at the same predictors often repeat a row, but not nearly always.
    old_y, new_y = (_hashes(each, each.observed) for each in (training, frame))
    old_x, new_x = (_hashes(each, *each.columns) for each in (training, frame))
    tied = new_y.isin(old_y[old_y.duplicated().to_numpy()]).to_numpy()
    if repeats.sum() < 0.99 * new_x.isin(old_x).sum():
        repeats &= ~tied
    # A fresh row repeats a training row about as often as a training row repeats another.
    natural = (old.duplicated(keep=False).to_numpy() | (training.counts > 1)).mean()
    noise = 4 * np.sqrt(natural * (1 - natural) * (1 / len(old) + 1 / len(new)))
    if repeats.sum() > 3 and repeats.mean() > natural + noise + LEAST_SHARE:
        return int(repeats.sum())
    # Where values repeat by nature, every row's label must agree as well.
    labelled = pd.util.hash_pandas_object(new).isin(pd.util.hash_pandas_object(old))
    by_chance = old.value_counts(normalize=True).iloc[0] ** len(new)
    return len(new) if labelled.all() and by_chance < 1e-6 else 0


def _hashes(frame: Frame, *columns: Array) -> pd.Series:
    values = pd.DataFrame(np.column_stack([np.zeros(len(frame)), *columns]), index=frame.index)
    return pd.util.hash_pandas_object(values, index=False)
