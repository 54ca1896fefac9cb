"""The nominal levels of some rows' conformal intervals and regions."""

from collections.abc import Callable

import numpy as np

from condens.arrays import Vector
from condens.errors import InputError, warn
from condens.formula.columns import as_numbers, plain
from condens.formula.level_matching import Unseen, level_positions
from condens.formula.reading import read_column
from condens.formula.tables import count_rows, require_columns
from condens.formula.text import listed
from condens.metrics.conformal import Conformal, ConformalGroups
from condens.prediction.predictions import Predictions


def conformal_tails(conformal: Conformal, predictions: Predictions, level: float) -> Vector:
    """The probability that each row's interval leaves out on each side; 0 for the whole line."""
    return _by_group(Conformal.tails_for, conformal, predictions, level, whole_line=0)


def conformal_levels(conformal: Conformal, predictions: Predictions, level: float) -> Vector:
    """The nominal level of each row's highest-density region; 1 for the whole line."""
    return _by_group(Conformal.levels_for, conformal, predictions, level, whole_line=1)


def _by_group(
    method: Callable[..., Vector],
    conformal: Conformal,
    predictions: Predictions,
    level: float,
    whole_line: float,
) -> Vector:
    by, weights = conformal.by, _own_weights(conformal, predictions)

    def of(scores: Conformal, own: Vector, place: str) -> Vector:
        # A row without a weight takes the one that is safe for any row.
        return method(scores, level, np.where(np.isnan(own), scores.new_weight, own), place)

    if by is None:
        return of(conformal, weights, "")
    positions = _group_positions(by, predictions)
    found = np.full(len(predictions), float(whole_line))
    for k in np.unique(positions[positions >= 0]):
        rows = positions == k
        found[rows] = of(by.scores[k], weights[rows], by.place(k))
    return found


def _own_weights(conformal: Conformal, predictions: Predictions) -> Vector:
    """Each row's weight among those that conformalized the fit; NaN if the data do not give it."""
    table = predictions.frame.table
    if conformal.weights_column not in table.columns:
        return np.full(len(table), np.nan)
    own = as_numbers(plain(read_column(table[conformal.weights_column], "number")))
    return np.where(np.isfinite(own) & (own > 0), own, np.nan)


def _group_positions(by: ConformalGroups, predictions: Predictions) -> Vector:
    """The position of each row's group; -1, with a warning, if conformalize() never saw it."""
    table = predictions.frame.table
    if predictions.frame is predictions.model.training and by.column not in table.columns:
        raise InputError(
            f'This fit was conformalized by "{by.column}", which its training rows lack.\n'
            "Pass newdata with that column."
        )
    require_columns(table, [by.column], "After conformalize(by=), an interval or region")
    unseen: Unseen = {}
    positions = level_positions(read_column(table[by.column], by.column_type), by.levels, unseen)
    names = [f'"{level}"' for levels in unseen.values() for level in levels]
    missing = np.isnan(positions)
    if missing.any() and not by.has_missing:
        names.append("missing")
    positions[missing] = len(by.levels) if by.has_missing else -1
    if names:
        warn(
            f"conformalize() had no rows in which {by.column} is {listed(names)}, so only the "
            f"whole line covers {count_rows(positions < 0, table.index)}.\n"
            "Give it rows of every group, or merge the rare groups.",
            topic="conformal groups",
        )
    return positions.astype(int)
