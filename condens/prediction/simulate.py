"""Draws from a model's predicted distributions."""

from typing import Any

import numpy as np
import pandas as pd

from condens.errors import InputError, check_count
from condens.limits import (
    MOST_FACTOR_SIMULATIONS,
    MOST_SIMULATIONS,
    MOST_VALUES,
    check_at_most,
    check_draws,
)
from condens.models.base import Model
from condens.prediction.predictions import Predictions
from condens.seeds import stream


def simulate(model: Model, newdata: Any, nsim: int, seed: int) -> pd.DataFrame:
    """Compute `Fit.simulate`."""
    if isinstance(newdata, int | np.integer):
        raise InputError(f"The first argument is the new data. Write nsim={newdata}.")
    check_count("nsim", nsim, 1)
    check_count("seed", seed, 0)
    predictions = Predictions.of(model, newdata, response=False)
    predictions.warn_of_unknown_trials()
    columns_each = len(model.measure.columns)
    most = MOST_FACTOR_SIMULATIONS if model.measure.levels else MOST_SIMULATIONS
    most //= columns_each
    # The lower limit speaks first, so that the remedy passes both.
    if most * columns_each * len(predictions) > MOST_VALUES:
        check_draws("nsim", nsim, len(predictions), columns_each)
    check_at_most("nsim", nsim, most)
    rng = stream(seed, "simulate", model.stream_key)
    shape = (nsim, len(predictions.names)) if predictions.measure.margins else (nsim,)
    draws = predictions.collect(lambda part, _: np.swapaxes(part.rvs(nsim, rng), 0, 1), *shape)

    labels = [f"sim_{k + 1}" for k in range(nsim)]
    if predictions.measure.margins:
        columns = pd.MultiIndex.from_product([labels, predictions.names])
        return predictions.table(draws.reshape(len(draws), len(columns)), columns)
    if predictions.measure.levels:
        levels = dict(zip(labels, map(predictions.decode, draws.T), strict=True))
        return pd.DataFrame(levels, index=predictions.frame.index)
    return predictions.table(draws, labels)
