"""The randomised PIT and quantile residuals of a model, out of sample by default."""

from typing import Any

import numpy as np
import pandas as pd

from condens.errors import check_choice, check_count
from condens.evaluation.pit import pit, quantile_residuals
from condens.models.model import Model
from condens.models.verbs.forecast import Forecast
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
    forecast = Forecast.of(model, newdata, response=True, out_of_sample=held_out, margin=margin)
    columns = []
    for each in forecast.scalars():
        each.need_order("A residual")
        uniforms = 1 - stream(seed, "pit", each.margin or 0).random(len(each.frame))
        columns.append(each.by_row(TYPES[type], uniforms))
    if forecast.measure.margins:
        return forecast.table(np.column_stack(columns), forecast.names)
    return forecast.series(columns[0], "residual" if type == "quantile" else type)
