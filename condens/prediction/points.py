"""The points and levels at which predictions are evaluated, from ``at=`` and ``level=``."""

from collections.abc import Mapping, Set
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Array, Matrix, Vector
from condens.errors import InputError, suggestion
from condens.formula import Design, Response
from condens.formula.columns import as_factor, as_numbers, content_of, plain
from condens.formula.level_matching import level_positions
from condens.formula.reading import BINARY_NUMBER, read_column
from condens.formula.syntax import Node
from condens.formula.tables import as_column
from condens.limits import MOST_POINTS, check_length
from condens.prediction.default_grid import default_grid
from condens.prediction.predictions import Predictions

DEFAULT_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)


def check_level(level: Any, argument: str = "level", example: float = 0.9) -> None:
    if isinstance(level, bool) or not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(
            f"{argument} must lie between 0 and 1, as in {argument}={example}, not {level!r}."
        )


def quantile_levels(at: Any) -> Vector:
    """Check the levels of quantiles."""
    wanted = "levels such as [0.1, 0.5, 0.9]"
    column = _vector(DEFAULT_LEVELS if at is None else at, wanted)
    levels = _numbers(column, BINARY_NUMBER, wanted)
    outside = levels[(levels < 0) | (levels > 1)]
    if outside.size:
        raise InputError(
            f"The levels in at= must lie from 0 to 1, but one is {outside[0]:g}.\n"
            "Write 95% as 0.95."
        )
    return levels


def evaluation_points(predictions: Predictions, at: Any) -> tuple[Array, pd.Index]:
    """Return the points of `at` or of a default grid, as the model codes them, and their labels."""
    model, measure = predictions.model, predictions.measure
    design = model.design
    check_length("at", at, MOST_POINTS)
    if measure.levels:
        return _factor_levels(design.response, at)
    if measure.margins:
        if at is None:
            points = labels = default_grid(model, None)
        else:
            points, labels = _table(design, at)
        return points, pd.MultiIndex.from_arrays(list(labels.T), names=predictions.names)
    if at is None:
        points = labels = default_grid(model, predictions.margin)
    else:
        wanted = 'a list of numbers, or "observed"'
        points, labels = _response_values(design, predictions.margin or 0, at, wanted)
    return points, pd.Index(labels)


def cdf_points(predictions: Predictions, at: Any) -> tuple[Array, pd.Index]:
    """As `evaluation_points`, for a CDF, which an ordered factor has at all of its levels."""
    points, labels = evaluation_points(predictions, at)
    response = predictions.model.design.response
    if response.order:
        points = cdf_positions(response)[pd.Index(response.order).get_indexer(labels)]
    return points, labels


def cdf_positions(response: Response) -> Vector:
    """Each ordered level's position; or if it had no rows, that of the level below it."""
    return np.isin(response.order, response.levels).cumsum() - 1.0


def _vector(at: Any, wanted: str) -> pd.Series:
    check_length("at", at, MOST_POINTS)
    try:
        shape = np.shape(at)
        if len(shape) < 2 and 0 not in shape and not isinstance(at, Mapping | Set):
            return as_column(at)
    except (TypeError, ValueError):
        raise InputError(f"at= must be {wanted}, not {at!r:.60}.") from None
    raise InputError(f"at= must be {wanted}, but it has the shape {shape}.")


def _numbers(given: pd.Series, trained_as: str, wanted: str) -> Vector:
    """Read values as a column of the data would be. Durations must be of the type `trained_as`."""
    column = read_column(given, trained_as)
    if content_of(column) in ("text", "other"):
        try:
            column = column.astype(float)  # numbers of mixed types, or text such as "inf"
        except (TypeError, ValueError):
            raise InputError(f"at= must be {wanted}, not {given.tolist()!r:.60}.") from None
    content = content_of(column)
    if content == "date" or (content == "duration" and trained_as != "duration"):
        raise InputError(f"at= must be {wanted}, but it holds {content}s.")
    values = np.array(as_numbers(plain(column)))
    if np.isnan(values).any():
        raise InputError("at= has missing values. Leave them out.")
    return values


def _response_values(design: Design, position: int, at: Any, wanted: str) -> tuple[Vector, Vector]:
    """Read values of one response. A float32 is its own label, so that it finds its column."""
    given = _vector(at, wanted)
    trained_as = _type_of(design.left_side[position], design.training_columns.types)
    if trained_as != "duration" and content_of(given) == "duration":
        raise InputError(
            f'at= holds durations, but the response "{design.response.names[position]}" is not '
            "one.\nGive numbers on the scale of the response."
        )
    points = _numbers(given, trained_as, wanted)
    return points, as_numbers(plain(given)) if given.dtype.kind == "f" else points


def _type_of(response: Node, types: Mapping[str, str]) -> str:
    """The type of a response's column; "duration" too for a difference of dates or durations."""
    if response.calls("I"):
        return _type_of(response.arguments[0], types)
    if response.kind == "name":
        return types.get(response.value, "number")
    if response.kind == "sum":
        parts = {_type_of(part, types) for part in response.arguments}
        if parts & {"date", "duration"}:
            return "duration"
    return "number"


def _table(design: Design, at: Any) -> tuple[Matrix, Matrix]:
    """The points of a vector response and their labels, from named columns or from rows."""
    names = design.response.names
    wanted = f"a table of points with the columns {', '.join(names)}"
    if isinstance(at, Mapping) or hasattr(at, "columns"):
        given = {str(name): name for name in (at if isinstance(at, Mapping) else at.columns)}
        absent = [name for name in names if name not in given]
        if absent:
            raise InputError(f'at= has no column "{absent[0]}". It must be {wanted}.')
        columns = [at[given[name]] for name in names]
    else:
        rows = np.array(at, None if isinstance(at, np.ndarray) else object, ndmin=2)
        if rows.ndim != 2 or rows.shape[1] != len(names):
            raise InputError(f"at= must be {wanted}, but it has the shape {rows.shape}.")
        columns = [list(column) if rows.dtype == object else column for column in rows.T]
    read = [_response_values(design, j, column, wanted) for j, column in enumerate(columns)]
    points, labels = zip(*read, strict=True)
    if len(set(map(len, points))) > 1:
        raise InputError(f"The columns of at= differ in length. It must be {wanted}.")
    return np.column_stack(points), np.column_stack(labels)


def _factor_levels(response: Response, at: Any) -> tuple[Vector, pd.Index]:
    """Find levels as new data would. An ordered one without training rows has the position -1."""
    levels = response.levels
    if at is None:
        return np.arange(len(levels), dtype=float), pd.Index(list(levels))
    given = as_column(at)
    known = response.order or levels
    found = level_positions(as_factor(read_column(given)), known, unseen={})
    for level, position in zip(given.tolist(), found, strict=True):
        if not position >= 0:
            raise InputError(
                f"at= names {level!r}, which is no level of the response."
                f"{suggestion(level, levels)}\nLeave out at= to get every level."
            )
    labels = pd.Index([known[int(position)] for position in found])
    return pd.Index(levels).get_indexer(labels).astype(float), labels
