"""What a forest prints."""

from __future__ import annotations

import numpy as np
import pandas as pd

from condens.formula import Design, Frame
from condens.models.cadet import wording
from condens.models.cadet.ensemble import Ensemble
from condens.models.cadet.leaves import Leaves
from condens.models.cadet.options import ForestOptions
from condens.models.cadet.regression.criterion import RegressionCriterion
from condens.models.cadet.regression_wording import Fields, link_field, monotone_field
from condens.models.cadet.score_criterion import ScoreCriterion
from condens.reports.content import Column, Table

ROWS_FOR_RANGES = 1000
RANGE = {"min": 0, "25%": 0.25, "median": 0.5, "75%": 0.75, "max": 1}
COMBINING = {"pooled": "statistics pooled", "mixture": "densities mixed"}


def ensemble_fields(ensemble: Ensemble, design: Design, options: ForestOptions) -> Fields:
    leaves, n_trees = np.arange(1, len(ensemble.sums)), len(ensemble.trees)
    size = f"{n_trees:,} with {len(leaves) / n_trees:,.1f} leaves on average"
    criterion, how = ensemble.criterion, COMBINING[options.combine]
    if options.combine == "pooled" and isinstance(criterion, ScoreCriterion):
        how = "parameters pooled"
    fields: Fields = (("Family", wording.family_name(ensemble.leaves, leaves)),)
    if isinstance(criterion, RegressionCriterion):
        fields += link_field(criterion.location, design) + monotone_field(options.monotone)
        if options.combine == "pooled":
            how = "regressions averaged" if design.regressors else "parameters pooled"
    return *fields, ("Trees", f"{size}, {how}")


def evenly_spaced_rows(training: Frame) -> Frame:
    """The rows that `ranges_table` describes."""
    return training.take(np.unique(np.linspace(0, len(training) - 1, ROWS_FOR_RANGES).astype(int)))


def ranges_table(values: pd.DataFrame, training: Frame, leaves: Leaves) -> Table:
    """How some fitted values vary over the `evenly_spaced_rows`."""
    ranges = values.quantile(list(RANGE.values()), interpolation="nearest").to_numpy()
    columns = [Column(name, row.tolist()) for name, row in zip(RANGE, ranges, strict=True)]
    remarks = [wording.per_exposure(training.design, leaves)]
    if len(values) < len(training):
        remarks.insert(0, f"Over {len(values):,} evenly spaced training rows.")
    footnote = wording.joined(remarks)
    return Table("fitted", "Fitted values", (Column("", list(values), "text"), *columns), footnote)
