"""The folds that judge a model, and its predictions gathered from them."""

from collections.abc import Sequence

import numpy as np

from condens.arrays import Vector
from condens.distributions import Concatenated, Distribution
from condens.errors import InputError
from condens.formula import Frame
from condens.resampling import Folds
from condens.resampling.folds import NO_FOLD, ForwardFolds
from condens.seeds import stream


def reporting_folds(frame: Frame, count: int, seed: int) -> Folds:
    """The frame's folds. Forward in time, they begin once the response has varied."""
    folds = frame.resampling.reporting_folds(count, stream(seed, "folds"))
    if not isinstance(folds, ForwardFolds):
        return folds
    for fold in folds:
        if np.ptp(frame.observations.y[fold.train], axis=0).all():
            return ForwardFolds(np.where(folds.labels < fold.number, NO_FOLD, folds.labels))
    raise InputError(
        "The response is constant before the last block of times, so no block can be predicted "
        "from earlier ones.\nJudge the fit on later rows, with newdata=."
    )


def scattered(parts: Sequence[Distribution], rows: Sequence[Vector], n_rows: int) -> Distribution:
    """Put each part's distributions at its `rows`. Any other row repeats the first of them."""
    positions = np.concatenate(rows)
    index = np.zeros(n_rows, int)
    index[positions] = np.arange(len(positions))
    return Concatenated(parts, index)
