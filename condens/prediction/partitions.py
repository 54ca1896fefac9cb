"""Lazy predictions on a Dask DataFrame, one task a partition."""

from __future__ import annotations

from typing import Any

import pandas as pd

from condens.errors import InputError, warning_once
from condens.models.base import Model
from condens.models.training_rows import without_rows
from condens.prediction.default_grid import with_saved_grids
from condens.prediction.predict import predict, takes_default_grid


def predict_partitions(model: Model, newdata: Any, **options: Any) -> Any:
    """Return `predict` of every partition, as a Dask DataFrame or Series."""
    from dask import delayed
    from dask.dataframe.utils import make_meta

    if options.get("type") == "distribution":
        raise InputError(
            'type="distribution" is no table, so it cannot be split into partitions.\n'
            'Ask for type="quantile", "density" or "parameters", or pass newdata.compute().'
        )
    if takes_default_grid(options["type"], options["at"]):
        model = with_saved_grids(model)
    model = without_rows(model)
    # Predicting no rows checks the arguments and columns now, and gives the result's layout.
    layout = predict(model, make_meta(newdata), **options)
    wanted = {*model.design.variables, *model.design.response.variables}
    for conformal in options["conformal"] or ():
        wanted.update(conformal.columns)
    # Selecting columns first lets Dask read only those from Parquet.
    columns = [name for name in newdata.columns if str(name) in wanted] or newdata.columns[:1]
    # As one task, the fit is sent to each worker once and not with every partition.
    # The partitions of a worker then share its record of the warnings given, too.
    request = delayed((model, options, {}), traverse=False)
    return newdata[list(columns)].map_partitions(_predict_partition, request, meta=layout)


def _predict_partition(
    partition: pd.DataFrame, request: tuple[Model, dict[str, Any], dict[str, object]]
) -> Any:
    model, options, warnings_given = request
    with warning_once(warnings_given):
        return predict(model, partition, **options)
