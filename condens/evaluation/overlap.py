"""Whether rows that should be new were in fact used in fitting."""

import numpy as np
import pandas as pd

from condens.arrays import Array, Vector
from condens.formula import Frame
from condens.models.base import Model

# Repeats of training rows show reuse if there are at least this many, and their proportion exceeds
# the natural one by this many standard errors and this much more.
FEWEST_REPEATS = 4
STANDARD_ERRORS = 4
LEAST_EXCESS = 0.05
# Fresh counts at the same predictors often repeat a row, but not in this proportion of the rows.
NEARLY_ALL = 0.99
# Rows that all match in index and values show reuse if a coincidence is less probable than this.
SIGNIFICANCE = 1e-6


def reused_rows(model: Model, frame: Frame) -> int:
    """Count the frame's rows that repeat a training row; 0 if fresh rows might do as much."""
    training = model.training
    if training is None:
        return 0
    old, new = row_hashes(training), row_hashes(frame)
    repeats = new.isin(old).to_numpy()
    same_predictors = _hashes(frame, *frame.columns).isin(_hashes(training, *training.columns))
    if repeats.sum() < NEARLY_ALL * same_predictors.sum():
        repeats = repeats & ~_has_tied_response(frame, training)

    # A fresh row repeats a training row about as often as a training row repeats another.
    natural = (old.duplicated(keep=False).to_numpy() | (training.observations.weights > 1)).mean()
    error = np.sqrt(natural * (1 - natural) * (1 / len(old) + 1 / len(new)))
    too_often = repeats.mean() > natural + STANDARD_ERRORS * error + LEAST_EXCESS
    if too_often and repeats.sum() >= FEWEST_REPEATS:
        return int(repeats.sum())
    # Where values repeat by nature, every row's index label must agree as well.
    return len(new) if _all_match_by_index(new, old) else 0


def _has_tied_response(frame: Frame, training: Frame) -> Vector:
    """Which of the frame's rows have a response that occurs more than once in training."""
    old = _hashes(training, _responses(training))
    tied = old[old.duplicated().to_numpy()]
    return _hashes(frame, _responses(frame)).isin(tied).to_numpy()


def _all_match_by_index(new: pd.Series, old: pd.Series) -> bool:
    matches = pd.util.hash_pandas_object(new).isin(pd.util.hash_pandas_object(old))
    # No fresh row is likelier to match than the commonest training row is to be drawn.
    coincidence = old.value_counts(normalize=True).iloc[0] ** len(new)
    return bool(matches.all() and coincidence < SIGNIFICANCE)


def row_hashes(frame: Frame) -> pd.Series:
    return _hashes(frame, _responses(frame), *frame.columns)


def _responses(frame: Frame) -> Array:
    """The rows' responses, in which an event differs from a row that is censored at its value."""
    observations = frame.observations
    return observations.limits if observations.is_censored else observations.y


def _hashes(frame: Frame, *columns: Array) -> pd.Series:
    """A hash of each row's values in these columns, of which there may be none."""
    values = pd.DataFrame(np.column_stack([np.zeros(len(frame)), *columns]), index=frame.index)
    return pd.util.hash_pandas_object(values, index=False)
