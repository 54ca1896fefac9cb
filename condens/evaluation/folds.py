"""Folds for cross-validation."""

from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError, check_count
from condens.seeds import stream


def assign_folds(folds: Any, n_rows: int, seed: int) -> Vector:
    """Number each row's fold from 0, given a count of folds or a label for each row."""
    if np.ndim(folds) == 0:
        check_count("folds", folds, 2)
        return stream(seed, "folds").permutation(n_rows) % min(folds, n_rows)
    if np.ndim(folds) != 1 or len(folds) != n_rows:
        raise InputError(
            f"folds has {len(folds):,} labels for {n_rows:,} rows.\n"
            "Give one label a row, or a number of folds."
        )
    codes, labels = pd.factorize(pd.Series(folds))
    if (codes < 0).any():
        raise InputError("folds has missing labels. Give every row a fold.")
    if len(labels) < 2:
        raise InputError("folds puts every row in one fold. Give at least two different labels.")
    return codes
