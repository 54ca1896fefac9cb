"""Predictions with confidence limits, from a fit's bootstrap refits."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Array, blocks
from condens.distributions.circular import nearest_turn
from condens.errors import InputError, warning_once
from condens.formula.tables import is_partitioned
from condens.models.base import Model
from condens.prediction.bootstrap import Bootstrap, required
from condens.prediction.points import check_level
from condens.prediction.predict import TYPES, Request, answer, checked_request, takes_default_grid
from condens.prediction.predictions import Predictions

# The values of all the refits together that are held at once.
VALUES_AT_ONCE = 2**24
# Types that are not numbers, with what to ask for instead.
WITHOUT_LIMITS = {"hdr": "interval", "node": "mean", "distribution": "quantile"}
# Types that are values of the response, which for an angle are known only up to whole turns.
LOCATIONS = ("mean", "median", "mode", "quantile", "interval")


def predict_with_limits(
    model: Model, newdata: Any, bootstrap: Bootstrap | None, conf: float, **options: Any
) -> dict[str, Any]:
    """Compute `Fit.predict` with ``conf=``."""
    check_level(conf, "conf", 0.95)
    bootstrap = required(bootstrap)
    if is_partitioned(newdata):
        raise InputError("conf= does not take a Dask DataFrame. Pass newdata.compute().")
    predictions, request = checked_request(model, newdata, **options)
    _check_has_limits(predictions, request)
    with warning_once({}):
        estimate = answer(predictions, request)
        if request.type == "parameters" and "family" in estimate:
            raise InputError(
                "The refits may choose other families, whose parameters do not compare.\n"
                'Use conf= with type="mean" or "quantile", or fit one family.'
            )
        if takes_default_grid(request.type, request.at) and not predictions.measure.levels:
            request = replace(request, at=_grid(estimate.columns))
        values = _numbers(estimate)
        lower, upper = np.empty((2, *values.shape))
        at_once = max(VALUES_AT_ONCE // (len(bootstrap.refits) * values.shape[1]), 1)
        for rows in blocks(len(values), at_once):
            some = replace(predictions, frame=predictions.frame.take(rows))
            statistic = partial(_of_refit, some, request, values[rows])
            lower[rows], upper[rows] = bootstrap.limits(statistic, values[rows], conf)
    return {"estimate": estimate, "lower": _like(estimate, lower), "upper": _like(estimate, upper)}


def _check_has_limits(predictions: Predictions, request: Request) -> None:
    type, measure = request.type, predictions.measure
    if type in WITHOUT_LIMITS:
        raise InputError(
            f'type="{type}" has no confidence limits.\n'
            f'Leave out conf=, or use type="{WITHOUT_LIMITS[type]}".'
        )
    if predictions.held_out is not None:
        raise InputError(
            "The refits have seen the training rows. Leave out conf= or out_of_sample=."
        )
    if type == "mode" and measure.levels:
        raise InputError('A factor\'s mode has no confidence limits. Use type="density".')
    if type == "interval" and request.conformal is not None:
        raise InputError(
            "A conformal interval already allows for the error of the fit. Leave out conf=."
        )
    if type == "parameters" and any(column.period for column in measure.columns):
        raise InputError('For the direction of an angle, use conf= with type="mean".')


def _grid(labels: pd.Index) -> Any:
    """The fit's default grid as ``at=``, since a refit would choose another."""
    return labels.to_frame() if isinstance(labels, pd.MultiIndex) else labels


def _of_refit(rows: Predictions, request: Request, estimate: Array, refit: Model) -> Array:
    values = _numbers(TYPES[request.type].compute(replace(rows, model=refit), request))
    if request.type not in LOCATIONS:
        return values
    for k, column in enumerate(rows.measure.columns):
        if column.period:
            own = [k] if rows.measure.margins else slice(None)
            values[:, own] = nearest_turn(values[:, own], estimate[:, own], column.period)
    return values


def _numbers(result: pd.DataFrame | pd.Series) -> Array:
    """Rows by columns. The levels of an ordered factor become their positions."""
    table = pd.DataFrame(result)
    if isinstance(table.dtypes.iloc[0], pd.CategoricalDtype):
        return np.column_stack([column.cat.codes for _, column in table.items()]).astype(float)
    return table.to_numpy(float, copy=True)


def _like(estimate: pd.DataFrame | pd.Series, values: Array) -> pd.DataFrame | pd.Series:
    """The inverse of `_numbers`, with the estimate's labels."""
    dtype = pd.DataFrame(estimate).dtypes.iloc[0]
    columns = list(values.T)
    if isinstance(dtype, pd.CategoricalDtype):
        columns = [pd.Categorical.from_codes(each.astype(int), dtype=dtype) for each in columns]
    if isinstance(estimate, pd.Series):
        return pd.Series(columns[0], estimate.index, name=estimate.name)
    return pd.DataFrame(dict(enumerate(columns)), estimate.index).set_axis(estimate.columns, axis=1)
