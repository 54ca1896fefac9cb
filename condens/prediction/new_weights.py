"""The weight that a predicted row has among the rows that conformalized a fit."""

import numpy as np

from condens.arrays import Vector
from condens.formula.columns import as_numbers, plain
from condens.formula.reading import read_column
from condens.metrics.conformal import Conformal
from condens.prediction.predictions import Predictions


def new_weights(conformal: Conformal, predictions: Predictions) -> Vector:
    """Each row's own weight, if the data have it; or else the one that is safe for any row."""
    table = predictions.frame.table
    if conformal.weights_column not in table.columns:
        return np.full(len(table), conformal.new_weight)
    own = as_numbers(plain(read_column(table[conformal.weights_column], "number")))
    return np.where(np.isfinite(own) & (own > 0), own, conformal.new_weight)
