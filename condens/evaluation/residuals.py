"""The randomised PIT and quantile residuals of a model, out of sample by default."""

from typing import Any

import numpy as np
import pandas as pd

from condens.errors import check_choice, check_count
from condens.metrics.pit import pit, quantile_residuals
from condens.models.base import Model
from condens.prediction.predictions import Predictions
from condens.seeds import stream

TYPES = {"quantile": quantile_residuals, "pit": pit}


def residuals(
    model: Model,
    newdata: Any = None,
    type: str = "quantile",
    *,
    margin: str | int | None = None,
    out_of_sample: bool = True,
    seed: int = 0,
) -> pd.Series | pd.DataFrame:
    """Compute `Fit.residuals`."""
    check_choice("type", type, TYPES)
    check_count("seed", seed, 0)
    held_out = out_of_sample and newdata is None
    predictions = Predictions.of(
        model, newdata, response=True, out_of_sample=held_out, margin=margin
    )
    columns = []
    for scalar in predictions.scalars():
        scalar.need_order("A residual")
        # In (0, 1], so that a row on the lowest point mass never has a PIT of 0.
        rng = stream(seed, "pit", model.stream_key, scalar.margin or 0)
        uniforms = 1 - rng.random(len(scalar))
        columns.append(scalar.by_row(TYPES[type], uniforms))
    if predictions.measure.margins:
        return predictions.table(np.column_stack(columns), predictions.names)
    return predictions.series(columns[0], "residual" if type == "quantile" else type)
