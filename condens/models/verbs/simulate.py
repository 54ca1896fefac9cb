"""Draws from a model's predicted distributions."""

from typing import Any

import numpy as np
import pandas as pd

from condens.errors import InputError, check_count
from condens.models.model import Model
from condens.models.verbs.forecast import Forecast
from condens.seeds import stream


def simulate(model: Model, newdata: Any, nsim: int, seed: int) -> pd.DataFrame:
    """Compute `Fit.simulate`."""
    if isinstance(newdata, int):
        raise InputError(f"The first argument is the new data. Write nsim={newdata}.")
    check_count("nsim", nsim, 1)
    check_count("seed", seed, 0)
    forecast, rng = Forecast.of(model, newdata, response=False), stream(seed, "simulate")
    shape = (nsim, len(forecast.names)) if forecast.measure.margins else (nsim,)
    draws = forecast.collect(lambda part, _: np.swapaxes(part.rvs(nsim, rng), 0, 1), *shape)
    labels = [f"sim_{k + 1}" for k in range(nsim)]
    if forecast.measure.margins:
        columns = pd.MultiIndex.from_product([labels, forecast.names])
        return forecast.table(draws.reshape(len(draws), len(columns)), columns)
    if forecast.measure.levels:
        levels = dict(zip(labels, map(forecast.decode, draws.T), strict=True))
        return pd.DataFrame(levels, index=forecast.frame.index)
    return forecast.table(draws, labels)
