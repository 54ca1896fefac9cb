"""New rows with the arguments that say what a row is."""

from dataclasses import replace
from typing import Any

from condens.formula import RowArguments, caller_scope
from condens.formula.rows import KeptRows
from condens.formula.subset import in_subset
from condens.formula.tables import as_table
from condens.models.base import Model
from condens.prediction.predictions import Predictions


def judged_rows(model: Model, newdata: Any, rows: RowArguments) -> Predictions:
    """Predict the rows of `newdata` that are in the subset, and read their response."""
    if rows.subset is not None:
        table = as_table(newdata)
        subset = KeptRows(table, in_subset(rows.subset, table, caller_scope()))
        vectors = {name: v for name, v in rows.given().items() if not isinstance(v, str)}
        rows = replace(rows, **{name: subset.values(v, name) for name, v in vectors.items()})
        newdata = table.iloc[subset.kept]
    return Predictions.of(model, newdata, response=True).sampled_as(rows)
