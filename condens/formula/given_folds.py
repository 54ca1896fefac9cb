"""A user's own folds: labels, a scikit-learn splitter, or pairs of training and test rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Array, Matrix, Vector
from condens.errors import InputError
from condens.limits import check_fold_count
from condens.resampling import Sampling
from condens.resampling.folds import TEST, TRAIN, UNUSED, ListedFolds
from condens.resampling.sampling import numbered


def are_pairs(folds: Any) -> bool:
    """Whether ``folds=`` lists pairs of training and test rows, and not a label for each row."""
    if isinstance(folds, Iterator):
        return True
    if not isinstance(folds, list | tuple) or not folds:
        return False
    first = folds[0]
    return isinstance(first, list | tuple) and len(first) == 2 and np.ndim(first[0]) == 1


def roles_of_pairs(pairs: Any, n_rows: int) -> Matrix:
    """Rows by folds: whether each fold fits on the row, tests it, or leaves it out."""
    columns = []
    for number, pair in enumerate(pairs, 1):
        check_fold_count(number, n_rows)
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise InputError(f"Fold {number} is no pair. Give folds= as [(train, test), ...].")
        train, test = (_positions(rows, n_rows, number) for rows in pair)
        if np.isin(test, train).any():
            raise InputError(
                f"Fold {number} tests rows that it is fitted on. Give it other rows to test."
            )
        column = np.full(n_rows, UNUSED, np.int8)
        column[train], column[test] = TRAIN, TEST
        columns.append(column)
    if not columns:
        raise InputError("folds is empty. A generator can be used only once: make it a list.")
    return np.column_stack(columns)


def roles_of_splitter(splitter: Any, table: pd.DataFrame, y: Array, groups: Any) -> Matrix:
    # A splitter that ignores groups warns if it is given any.
    wants_groups = "Group" in type(splitter).__name__
    try:
        return roles_of_pairs(
            splitter.split(table, y, groups if wants_groups else None), len(table)
        )
    except InputError:
        raise
    except ValueError as error:
        remedy = "Pass groups= too." if wants_groups and groups is None else "Use folds=5."
        name, reason = type(splitter).__name__, str(error).rstrip(".")
        raise InputError(f"{name} cannot split these rows: {reason}.\n{remedy}") from error


def checked_folds(folds: Array, sampling: Sampling) -> Array:
    """Return labels or roles for `Sampling.folds`, unless they contradict the groups or times."""
    if folds.ndim == 2:
        folds = _simplest(folds)
    if folds.ndim == 1:
        if np.ptp(folds) == 0:
            raise InputError(
                "folds puts every row in one fold. Give at least two different labels."
            )
        check_fold_count(int(folds.max()) + 1, len(folds))
    if sampling.times is not None:
        return _in_order_of_time(folds, sampling.times)
    if sampling.groups is not None:
        _check_whole_groups(folds, sampling.groups)
    return folds


def _positions(rows: Any, n_rows: int, number: int) -> Vector:
    positions = np.asarray(rows)
    if positions.dtype == bool and positions.shape == (n_rows,):
        return np.flatnonzero(positions)
    are_whole = positions.ndim == 1 and positions.dtype.kind in "iu"
    if not (are_whole and len(positions) and 0 <= positions.min() <= positions.max() < n_rows):
        raise InputError(
            f"Fold {number} needs training and test rows, as positions from 0 to {n_rows - 1:,}.\n"
            "For labels of the index, use data.index.get_indexer(labels)."
        )
    return positions


def _simplest(roles: Matrix) -> Array:
    """Labels, if each row is tested by one fold and fitted on by all the others; else roles."""
    listed = ListedFolds.of(roles)
    if not len(listed):
        raise InputError("No fold has both training and test rows. Give other folds=.")
    tested_once = ((listed.roles == TEST).sum(axis=1) == 1).all()
    return listed.labels if tested_once and (listed.roles != UNUSED).all() else listed.roles


def _check_whole_groups(folds: Array, groups: Vector) -> None:
    if folds.ndim == 1:
        parted = pd.Series(folds).groupby(groups).nunique().max() > 1
    else:
        parted = any(np.isin(groups[each == TEST], groups[each == TRAIN]).any() for each in folds.T)
    if parted:
        raise InputError(
            "folds= tests rows of a group while it fits on others of that group, which groups= "
            "forbids.\nGive a number, as in folds=5, or folds that keep each group whole."
        )


def _in_order_of_time(folds: Array, times: Vector) -> Array:
    """Refuse folds that would look ahead. Labels are numbered from the earliest block."""
    if folds.ndim == 2:
        forward = all(times[each == TRAIN].max() < times[each == TEST].min() for each in folds.T)
    else:
        spans = pd.Series(times).groupby(folds).agg(["min", "max"])
        folds = numbered(spans["min"].loc[folds].to_numpy())
        spans = spans.sort_values("min").to_numpy()
        forward = bool((spans[:-1, 1] < spans[1:, 0]).all())
    if not forward:
        raise InputError(
            "With time=, each fold must be a block of consecutive times, predicted from earlier "
            "ones.\nGive a number of blocks, as in folds=5."
        )
    return folds
