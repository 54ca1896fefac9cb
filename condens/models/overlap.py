"""Whether rows that should be new were in fact used in fitting."""

import numpy as np
import pandas as pd

from condens.formula import Frame
from condens.models.model import Model

LEAST_SHARE = 0.05


def reused_rows(model: Model, frame: Frame) -> int:
    """Count the frame's rows that repeat a training row, or give 0 if chance explains them."""
    if model.training is None:
        return 0
    old, new = _fingerprints(model.training), _fingerprints(frame)
    repeats = new.isin(old).to_numpy()
    # A fresh row repeats a training row about as often as a training row repeats another.
    natural = (old.duplicated(keep=False).to_numpy() | (model.training.counts > 1)).mean()
    noise = 4 * np.sqrt(natural * (1 - natural) * (1 / len(old) + 1 / len(new)))
    if repeats.sum() > 3 and repeats.mean() > natural + noise + LEAST_SHARE:
        return int(repeats.sum())
    # Where values repeat by nature, the rows' labels must agree as well.
    labelled = (pd.util.hash_pandas_object(each) for each in (new, old))
    repeats = next(labelled).isin(next(labelled)).to_numpy()
    commonest = old.value_counts(normalize=True).iloc[0]
    sure = repeats.mean() > (1 + commonest) / 2 and commonest ** repeats.sum() < 1e-6
    return int(repeats.sum()) if sure else 0


def _fingerprints(frame: Frame) -> pd.Series:
    values = pd.DataFrame(np.column_stack([frame.observed, *frame.columns]), index=frame.index)
    return pd.util.hash_pandas_object(values, index=False)
