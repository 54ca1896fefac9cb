"""Conformal scores of a model on rows that it has not seen."""

from functools import cache, partial
from typing import Any, cast

import numpy as np

from condens.arrays import Rows, Vector
from condens.distributions import regions
from condens.distributions.distinct import in_distinct_rows
from condens.errors import InputError, warn
from condens.evaluation.groups import MOST_VALUES
from condens.evaluation.judged_rows import judged_rows
from condens.evaluation.overlap import reused_rows
from condens.formula import Frame, RowArguments
from condens.formula.columns import plain
from condens.formula.level_matching import level_positions
from condens.formula.reading import column_type, read_column
from condens.formula.tables import require_columns
from condens.formula.variables import levels_of
from condens.metrics.conformal import Conformal, ConformalGroups, nearer_tails
from condens.models.base import Model
from condens.prediction.predictions import Predictions
from condens.resampling.sampling import numbered

# An interval of 90% needs this many rows.
FEWEST_ROWS = 9


def conformalize(
    model: Model, data: Any, rows: RowArguments, by: Any = None
) -> tuple[Conformal, ...]:
    """Return the scores that `Fit.conformalize` keeps, for each column of the response."""
    if model.design.response.censoring:
        raise InputError(
            "conformalize() needs to know whether each row's interval covers it, which censoring "
            "hides; and the uncensored rows alone are not like new ones.\n"
            "Check the quantiles with calibration() instead."
        )
    if data is None:
        raise InputError("conformalize() needs data: rows that were not used in fitting.")
    if rows.folds is not None:
        raise InputError("conformalize() fits nothing, so it has no folds. Leave out folds=.")
    predictions = judged_rows(model, data, rows)
    predictions = predictions.take(predictions.counted())
    frame = predictions.frame
    reused = reused_rows(model, frame)
    if reused:
        raise InputError(
            f"{reused:,} of these {len(predictions):,} rows were used in fitting, so the "
            "regions would cover less than they claim.\n"
            "Set rows aside before fitting, and pass only those."
        )
    _check_like_new_rows(model, frame)
    whole = _weighting(frame, rows.weights)
    scores = [_scores(each, whole) for each in predictions.scalars()]
    if by is None:
        return tuple(scores)

    levels, masks = _groups(frame, by)
    weightings = [_weighting(frame.take(mask), rows.weights) for mask in masks]
    _check_units(by, weightings)
    found = []
    for each in scores:
        within = tuple(map(partial(_of_rows, each), masks, weightings))
        groups = ConformalGroups(by, column_type(frame.table[by]), levels, within)
        found.append(_of_rows(each, slice(None), whole | {"by": groups}))
    return tuple(found)


def _scores(predictions: Predictions, weighting: dict[str, Any]) -> Conformal:
    @cache
    def entries() -> Vector:
        return predictions.by_row(
            lambda part, observed: in_distinct_rows(regions.entry_level, part, observed.y)
        )

    predictions.need_order("conformalize()")
    return Conformal(predictions.by_row(nearer_tails), cast(Vector, entries), **weighting)


def _of_rows(scores: Conformal, rows: Rows, fields: dict[str, Any]) -> Conformal:
    return Conformal(scores.tails[rows], cast(Vector, lambda: scores.entries[rows]), **fields)


def _groups(frame: Frame, by: Any) -> tuple[tuple[str, ...], list[Vector]]:
    """The values of the column `by`, and the rows of each; then any rows that lack a value."""
    if not isinstance(by, str):
        raise InputError(
            "by= must be the name of one column, since the rows to be predicted need it too.\n"
            "Put the groups in a column of both tables."
        )
    require_columns(frame.table, [by], "by")
    if by in frame.design.response.variables:
        raise InputError(
            f'by="{by}" is part of the response, which a row to be predicted lacks.\n'
            "Group by another column, or by a copy if this one is known in advance."
        )
    column = read_column(frame.table[by])
    plain(column)  # which refuses what cannot be levels, such as lists
    levels = levels_of(column)
    positions = np.nan_to_num(level_positions(column, levels, {}), nan=len(levels)).astype(int)
    sizes = np.bincount(positions, frame.resampling.draws)
    if len(levels) > MOST_VALUES and np.median(sizes[positions]) < FEWEST_ROWS:
        raise InputError(
            f'by="{by}" makes {len(levels):,} groups, and most rows are in one of under '
            f"{FEWEST_ROWS} rows, too few for a 90% interval.\n"
            "Merge them in a new column; for numbers, use pandas.cut() with fixed edges."
        )
    return levels, [positions == k for k in range(len(sizes))]


def _check_units(by: str, weightings: list[dict[str, Any]]) -> None:
    """Refuse to cover within the very groups or times that each count as one row."""
    unit = weightings[0]["unit"]
    if unit != "rows" and all(each["n_units"] == 1 for each in weightings):
        argument = "groups" if unit == "groups" else "time"
        raise InputError(
            f'Each value of "{by}" has just one of the {unit}, and each of those counts as one row.'
            f"\nGroup by a coarser column. To cover more rows of these same {unit}, pass "
            f"{argument}=range(len(data))."
        )


def _weighting(frame: Frame, given_weights: Any) -> dict[str, Any]:
    """The fields of `Conformal` that say how much each row counts."""
    sampling, resampling = frame.sampling, frame.resampling
    weights = np.ones(len(frame)) if sampling.raw_weights is None else sampling.raw_weights
    column = frame.design.roles.texts.get("weights") if given_weights is None else given_weights
    if sampling.raw_weights is None or not isinstance(column, str):
        column = None
    if sampling.is_dependent:
        # A group, or else a time, counts as one row, so the new row's counts once too.
        unit, labels = (
            ("times", sampling.times) if sampling.groups is None else ("groups", sampling.groups)
        )
        assert labels is not None
        units = numbered(labels)
        new_weight, n_units = weights.max(), units.max() + 1
        weights = weights / np.bincount(units)[units]
    else:
        unit, new_weight, n_units = (
            "rows",
            (weights / resampling.draws).max(),
            resampling.draws.sum(),
        )
        if resampling.divisible is not None and resampling.divisible.all():
            column = None  # a new row is one draw, however many its cell will count
    return {
        "weights": np.array(weights),
        "weights_column": column,
        "new_weight": float(new_weight),
        "unit": unit,
        "n_units": int(n_units),
    }


def _check_like_new_rows(model: Model, frame: Frame) -> None:
    """The rows must stand for what the fit is meant to predict: new groups, or later times."""
    roles, sampling, training = model.design.roles, frame.sampling, model.training
    if roles.has("groups") and sampling.groups is None:
        raise InputError(
            "This fit has groups, but these rows have none, and each would count as a group.\n"
            "Pass groups=, a column or a vector; for a group a row, groups=range(len(data))."
        )
    if training is None:
        return
    column = roles.texts.get("groups")
    if column in frame.table.columns and roles.has("groups") and not roles.has("time"):
        shared = frame.table[column].drop_duplicates().isin(training.table[column]).sum()
        if shared:
            warn(
                f"{shared:,} of these groups have a value of {column} that was used in fitting. If "
                "they are the same groups, regions for new ones will cover less than they claim."
            )
    latest = training.sampling.times
    if sampling.times is not None and latest is not None and sampling.times.min() < latest.max():
        warn(
            "Some of these rows are earlier than the last training row, so regions for later "
            "times may cover less than they claim. Pass rows that follow the training rows."
        )
