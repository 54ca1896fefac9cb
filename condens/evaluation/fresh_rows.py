"""New rows from which a tree's leaves are estimated again."""

from typing import Any

import numpy as np

from condens.errors import InputError, warn
from condens.evaluation.overlap import reused_rows
from condens.families import Family
from condens.families.categorical import Categorical
from condens.families.ordinal import Ordinal
from condens.families.support_check import covers
from condens.formula import Frame
from condens.formula.tables import count_rows
from condens.formula.text import listed
from condens.models.cadet.regression_proposal import columns_read
from condens.models.cadet.tree import Cadet
from condens.prediction.predictions import Predictions


def fresh_rows(model: Cadet, newdata: Any) -> Frame | None:
    """The rows that have a response and a weight; None if there is no `newdata`."""
    if newdata is None:
        return None
    predictions = Predictions.to_judge(model, newdata)
    frame = _with_known_regressors(predictions.frame.take(predictions.counted()))
    for family, _, _ in model.subtree.leaves.groups(model.subtree.leaf_order):
        _check_response(family, frame)
    if reused := reused_rows(model, frame):
        warn(
            f"{reused:,} of these {len(frame):,} rows were used in fitting, so their estimates and "
            "standard errors are not honest.\nSet rows aside before fitting, and pass only those."
        )
    sampling = frame.sampling
    for name, read in (("groups", sampling.groups), ("time", sampling.times)):
        if model.design.roles.has(name) and read is None:
            warn(
                f"This fit has {name}=, but these rows have no such complete column, so the "
                f"standard errors ignore it.\nFit with a column's name as {name}=, and include it."
            )
    return frame


def _with_known_regressors(frame: Frame) -> Frame:
    """Leave out the rows with a value that has no coefficient, and that predict() fills in."""
    design, regression = frame.design, frame.design.regression
    if regression is None:
        return frame
    codings = [each for column in regression.local + regression.common for each in column.codings]
    indicated = columns_read(design, [each.predictor for each in codings if each.kind == "missing"])
    is_unknown, names = np.zeros(len(frame), bool), []
    for position, n_levels in {(each.predictor, len(each.by_level)) for each in codings}:
        values = frame.columns[position]
        lacks = np.isnan(values) & set(indicated).isdisjoint(columns_read(design, [position]))
        if n_levels:
            # An ordered level that training never had has a place among those that it had.
            lacks |= ~np.isnan(values) & ~np.isin(values, range(n_levels))
        if lacks.any():
            is_unknown |= lacks
            names.append(f'"{design.predictors[position].name}"')
    if not names:
        return frame
    cause = (
        f"The regression has no coefficient for the new level or missing value of "
        f"{listed(sorted(set(names)))} in {count_rows(is_unknown, frame.index)}."
    )
    if is_unknown.all():
        raise InputError(f"{cause}\nPass rows with values like those of training.")
    warn(f"{cause}\nOnly predictions fill those in. These estimates leave the rows out.")
    return frame.take(~is_unknown)


def _check_response(family: Family, frame: Frame) -> None:
    observations, name = frame.observations, frame.design.response.label
    outside = np.zeros(len(frame), bool)
    if isinstance(family, Categorical | Ordinal):
        outside = ~np.isin(observations.y, family.values)
    elif observations.levels:
        outside = observations.y < 0
    elif not covers(family, observations):
        outside = ~family.support.contains(observations.y) & observations.is_exact
    if outside.any():
        raise InputError(
            f'The tree\'s family "{family.label}" cannot give the value of {name} in '
            f"{count_rows(outside, frame.index)}.\nMend or leave out such rows."
        )
    if isinstance(family, Ordinal):
        for level, value in zip(family.levels, family.values, strict=True):
            if value not in observations.y:
                raise InputError(
                    f'No new {name} has the level "{level}", so the thresholds have no MLE.\n'
                    "Pass more rows, or merge that level with a neighbour and fit again."
                )
