"""What a forest prints."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from condens.models.cadet import wording
from condens.models.cadet.estimates import features
from condens.reports.content import Column, Content, Table

if TYPE_CHECKING:
    from condens.models.cadet.forest import Forest

ROWS_FOR_RANGES = 1000
RANGE = {"min": 0, "25%": 0.25, "median": 0.5, "75%": 0.75, "max": 1}


def _fields(model: Forest) -> tuple[tuple[str, str], ...]:
    how = {"pooled": "statistics pooled", "mixture": "densities mixed"}[model.options["combine"]]
    leaves = (len(model.ensemble.sums) - 1) / len(model.ensemble.trees)
    return (
        (
            "Family",
            wording.family_name(model.ensemble.leaves, np.arange(1, len(model.ensemble.sums))),
        ),
        ("Trees", f"{len(model.ensemble.trees):,} with {leaves:,.1f} leaves on average, {how}"),
        (
            "Splits",
            f"mtry = {model.mtry} of {len(model.design.predictors)}, min_leaf = {model.min_leaf:,g}"
            + " (chosen out of bag)" * (model.options["min_leaf"] is None),
        ),
    )


def brief(model: Forest) -> Content:
    fields = (*_fields(model), ("Rows", f"{model.nobs:,}"))
    return Content(f"{model.title}: {model.design.formula}", fields)


def describe(model: Forest) -> Content:
    tables = () if model.training is None else (_ranges(model),)
    return Content(f"{model.title} for {model.design.response.label}", _fields(model), tables)


def _ranges(model: Forest) -> Table:
    """How the fitted parameters vary over the rows; or, without any, the mean and quantiles."""
    rows = np.unique(np.linspace(0, model.nobs - 1, ROWS_FOR_RANGES).astype(int))
    frame = replace(model.rows.take(rows), exposure=None)
    if model.options["combine"] == "pooled" and len(model.criterion.families) == 1:
        values = model.parameters(frame).drop(columns=list(model.criterion.families[0].fixed))
    else:
        values = features(model.distribution(frame), model.design.response)
    ranges = values.quantile(list(RANGE.values()), interpolation="nearest").to_numpy()
    columns = [Column(name, row.tolist()) for name, row in zip(RANGE, ranges, strict=True)]
    sampled = f"Over {len(rows):,} evenly spaced training rows." * (len(rows) < model.nobs)
    footnote = " ".join(filter(None, [sampled, wording.per_exposure(model.design)]))
    return Table("fitted", "Fitted values", (Column("", list(values), "text"), *columns), footnote)
