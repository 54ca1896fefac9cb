"""A formula and a training table, checked and turned into a model frame."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError, warn
from condens.formula.checks import check_response, check_roles, checked_weights
from condens.formula.columns import is_text
from condens.formula.design import Design
from condens.formula.evaluate import check_row_by_row, evaluate
from condens.formula.frame import Frame
from condens.formula.functions import FACTORS
from condens.formula.scope import Bindings, capture
from condens.formula.syntax import Node, check_is_formula, column_node, parse_formula
from condens.formula.tables import as_table, require_columns
from condens.formula.terms import (
    names_in,
    removed_terms,
    response_terms,
    right_terms,
    warn_of_arithmetic,
)
from condens.formula.text import check_levels, check_text
from condens.formula.variables import Response, describe, is_missing, levels_of


def model_frame(
    formula: str,
    data: Any,
    weights: Any = None,
    scope: Mapping[str, Any] | None = None,
    folds: Any = None,
) -> Frame:
    """Read a formula on a training table.

    Parameters
    ----------
    formula
        An R formula.
    data
        A pandas or polars DataFrame, or a dict of columns.
    weights
        Frequency weights, as a column's name or a vector.
    scope
        The user's functions and constants, by name.
    folds
        If it names a column, "." leaves that out, as it does a column of weights.

    Returns
    -------
    Frame
        The rows that have a response and a weight above 0.

    Examples
    --------
    >>> frame = model_frame("y ~ I(x^2)", {"y": [1.5, None, 2.5], "x": [1, 2, 3]})
    >>> frame.columns, frame.design.dropped
    ((array([1., 9.]),), 1)
    """
    check_is_formula(formula)
    table = as_table(data)
    weights_column = weights if isinstance(weights, str) else None
    counts = None if weights is None else checked_weights(weights, table)
    folds_column = folds if isinstance(folds, str) else None
    return build_frame(formula, table, counts, weights_column, scope or {}, folds_column)


def build_frame(
    formula: str,
    table: pd.DataFrame,
    weights: Vector | None,
    weights_column: str | None,
    scope: Mapping[str, Any],
    folds_column: str | None = None,
) -> Frame:
    sides = parse_formula(formula)
    left = response_terms(sides[0])
    terms, offsets = _right_side(sides[1], left, table, {weights_column, folds_column})
    bindings = capture([*left, *terms, *offsets], table, scope)
    check_roles(left, terms, bindings)

    kept, dropped = _usable_rows(left, table, weights, bindings)
    if not kept.all():
        table, weights = table.iloc[kept], None if weights is None else weights[kept]
    bindings.state.clear()  # scale(y) must learn from the kept rows alone

    responses = [_training_columns(term, table, bindings, strict=True)[0] for term in left]
    names = tuple(term.label for term in left)
    levels = levels_of(responses[0]) if len(left) == 1 and is_text(responses[0]) else ()
    response = Response(names, levels, bindings.columns(left))
    y = response.encode(responses, {})
    check_response(response, y)

    found = [each for term in terms for each in _training_columns(term, table, bindings)]
    design = Design(
        formula=formula,
        response=response,
        predictors=tuple(map(describe, found)),
        terms=tuple(term.text for term in terms),
        offsets=tuple(offset.text for offset in offsets),
        bindings=bindings,
        weights_column=weights_column,
        dropped=dropped,
        source_rows=len(kept),
        left_out=np.flatnonzero(~kept),
    )
    for offset in offsets:
        check_row_by_row(offset, table, bindings)
    pairs = zip(design.predictors, found, strict=True)
    columns = tuple(predictor.encode(column, {}) for predictor, column in pairs)
    return Frame(design, columns, y, weights, design.exposure(table), table)


def _right_side(
    right: Node, left: Sequence[Node], table: pd.DataFrame, reserved: set[str | None]
) -> tuple[list[Node], list[Node]]:
    """Return the predictors' terms, and the expressions inside offset()."""
    columns = set(table.columns)
    calls = [term for term in right_terms(right, (), columns) if term.calls("offset")]
    if any([each.kind == "keyword" for each in call.arguments] != [False] for call in calls):
        raise InputError("offset() takes one expression, as in offset(log(exposure)).")
    offsets = [call.arguments[0] for call in calls]
    taken = {*names_in([*left, *offsets]), *reserved}
    # A separator at the end of each line leaves read_csv an empty column with no name.
    taken |= {name for name in columns if name.startswith("Unnamed: ") and not table[name].count()}
    dot = [column_node(name) for name in table.columns if name not in taken]
    for term in removed_terms(right, dot):
        if term.kind == "name":
            require_columns(table, [term.value])
        if term.label not in taken:
            warn(
                f'"- {term.label}" removes nothing, since the formula has no such term. '
                "For a difference write I(a - b)."
            )
    warn_of_arithmetic(right)
    terms = [term for term in right_terms(right, dot, columns) if not term.calls("offset")]
    if "" in names_in(terms):
        raise InputError("A column of the data has an empty name. Name it or drop it.")
    if "Unnamed: 0" in set(names_in(terms)) - set(right.named("name")):
        warn(
            '"." includes the column "Unnamed: 0", which is usually a file\'s row numbers. '
            "Leave it out with read_csv(index_col=0)."
        )
    return terms, offsets


def _usable_rows(
    left: Sequence[Node], table: pd.DataFrame, weights: Vector | None, bindings: Bindings
) -> tuple[Vector, int]:
    """Return the one mask of rows to keep, and the number that lack a response."""
    if not len(table):
        raise InputError("The data have no rows. Check the filter or the file that gave them.")
    kept = np.ones(len(table), bool) if weights is None else weights > 0
    counted = table if kept.all() else table.iloc[kept]
    missing = np.zeros(len(counted), bool)
    for term in left:
        column, *others = evaluate(term, counted, bindings, strict=True)
        if others:
            raise InputError(f'"{term.label}" gives several responses. List them in cbind().')
        missing |= is_missing(column)
    if missing.all():
        names = " or ".join(f'"{term.label}"' for term in left)
        raise InputError(f"The response {names} is missing in every row. Check how it was read.")
    kept[kept] = ~missing
    return kept, int(missing.sum())


def _training_columns(
    term: Node, table: pd.DataFrame, bindings: Bindings, strict: bool = False
) -> list[pd.Series]:
    """Evaluate a term, and check that what looks like a factor is one."""
    columns = evaluate(term, table, bindings, strict=strict)
    check_row_by_row(term, table, bindings)
    for column in filter(is_text, columns):
        declared = term.kind == "call" and term.value in FACTORS
        if not declared and not (term.kind == "name" and is_text(table[term.value])):
            check_text(column)
        check_levels(term.label, levels_of(column), column.count(), declared)
    return columns
