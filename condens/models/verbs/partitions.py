"""Lazy predictions on a Dask DataFrame, one task a partition."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from condens.errors import InputError
from condens.formula.tables import is_partitioned
from condens.models.training_rows import without_rows

if TYPE_CHECKING:
    from condens.models.fit import Fit

__all__ = ["is_partitioned", "predict"]


def predict(fit: Fit, newdata: Any, **options: Any) -> Any:
    """Return `Fit.predict` of every partition, as a Dask DataFrame or Series."""
    from dask import delayed

    if options.get("type") == "distribution":
        raise InputError(
            'type="distribution" is no table, so it cannot be split into partitions.\n'
            'Ask for type="quantile", "density" or "parameters", or pass newdata.compute().'
        )
    light = without_rows(fit)
    # Predicting no rows checks the arguments and columns now, and gives the result's layout.
    layout = light.predict(newdata._meta, **options)
    design = light._model.design
    wanted = {*design.variables, *design.response.variables}
    # Selecting columns first lets Dask read only those from Parquet.
    columns = [name for name in newdata.columns if str(name) in wanted] or newdata.columns[:1]
    # As one task, the fit is sent to each worker once and not with every partition.
    shared = delayed((light, options), traverse=False)
    return newdata[list(columns)].map_partitions(_predict_partition, shared, meta=layout)


def _predict_partition(partition: pd.DataFrame, shared: tuple[Fit, dict[str, Any]]) -> Any:
    fit, options = shared
    return fit.predict(partition, **options)
