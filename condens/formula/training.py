"""A formula and a training table, checked and turned into a model frame."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from condens.errors import InputError
from condens.formula.checks import check_response, check_roles, check_row_by_row
from condens.formula.codes import warn_of_codes
from condens.formula.columns import is_text
from condens.formula.design import Design
from condens.formula.evaluate import Evaluator
from condens.formula.frame import Frame
from condens.formula.functions import FACTORS
from condens.formula.left_side import LeftSide
from condens.formula.model_matrix import TrainingRows, learn_regression
from condens.formula.parts import parse_parts
from condens.formula.ranges import TrainingColumns
from condens.formula.reading import column_types, read_table
from condens.formula.repeats import warn_of_a_survey, with_copies, with_frequencies_read
from condens.formula.right_side import RightSide
from condens.formula.roles import RowArguments
from condens.formula.rows import (
    KeptRows,
    check_can_be_split,
    roles_of,
    weighted,
)
from condens.formula.scope import Bindings, capture
from condens.formula.subset import condition_of, in_subset
from condens.formula.syntax import Node, check_is_formula
from condens.formula.tables import as_table
from condens.formula.terms import warn_of_arithmetic
from condens.formula.text import check_levels, check_text
from condens.formula.variables import Response, describe, levels_of, order_of
from condens.observations import Observations


def model_frame(
    formula: str,
    data: Any,
    rows: RowArguments | None = None,
    scope: Mapping[str, Any] | None = None,
    trials: bool = False,
) -> Frame:
    """Read a formula on a training table.

    Parameters
    ----------
    formula
        An R formula.
    data
        A pandas or polars DataFrame, or a dict of columns.
    rows
        The weights, groups, times, folds and subset. "." leaves out any column that they name.
    scope
        The user's functions and constants, by name.
    trials
        Whether a pair of responses are successes and failures, unless they are two yes-or-no's.

    Returns
    -------
    Frame
        The rows in the subset that have a response and a weight above 0.

    Examples
    --------
    >>> frame = model_frame("y ~ I(x^2)", {"y": [1.5, None, 2.5], "x": [1, 2, 3]})
    >>> frame.columns, frame.design.dropped
    ((array([1., 9.]),), 1)
    """
    check_is_formula(formula)
    table, rows, scope = as_table(data), rows or RowArguments(), scope or {}
    if not len(table):
        raise InputError("The data have no rows. Check the filter or the file that gave them.")
    kept = (
        np.ones(len(table), bool) if rows.subset is None else in_subset(rows.subset, table, scope)
    )
    return frame_of_rows(formula, KeptRows(table, kept), rows, scope, trials)


def frame_of_rows(
    formula: str, subset: KeptRows, rows: RowArguments, scope: Mapping[str, Any], trials: bool
) -> Frame:
    """`model_frame`, once the subset is known."""
    table = subset.table
    left, parts = parse_parts(formula)
    left_side = LeftSide.of(left, trials)
    responses, surv = left_side.parts, left_side.surv
    named = {value for value in rows.given().values() if isinstance(value, str)}
    right = RightSide.of(parts, responses, table, named)
    terms, offsets = right.variables, right.offsets
    # The subset's constants are kept with the formula's, for an update with other data.
    conditions = [condition_of(rows.subset, table)] if isinstance(rows.subset, str) else []
    names = capture([*responses, *terms, *offsets, *conditions], table, scope)
    check_roles(responses if surv is None else surv.outcomes, terms, names)
    types = column_types(table, names.columns([*responses, *terms, *offsets]))
    table = read_table(table, types)
    if left_side.trials is not None:
        if left_side.trials.are_two_outcomes(table.iloc[subset.kept], Evaluator(names)):
            left_side = LeftSide.of(left)
        elif offsets:
            raise InputError(
                "cbind(successes, failures) takes no offset(): its trials are its exposure.\n"
                f"Leave it out, or make {offsets[0].label} a predictor."
            )

    usable, dropped = _usable_rows(left_side, KeptRows(table, subset.kept), rows.weights, names)
    if not usable.kept.all():
        table = table.iloc[usable.kept]
    warn_of_codes(table, terms, names)

    # This evaluator meets only the kept rows, so scale(y) and the like learn from those alone.
    evaluator = Evaluator(names)
    response, observations = _learn_response(left_side, table, evaluator)
    found = {term: _training_columns(term, table, evaluator, formula) for term in terms}
    for offset in offsets:
        check_row_by_row(offset, table, evaluator)
    described = {term: [describe(column) for column in found[term]] for term in terms}
    predictors = tuple(chain.from_iterable(described.values()))
    pairs = zip(predictors, chain.from_iterable(found.values()), strict=True)
    columns = tuple(predictor.encode(column, unseen={}) for predictor, column in pairs)
    exposure = evaluator.exposure(offsets, table)
    if left_side.trials is not None:
        exposure = left_side.trials.sizes(table, evaluator)
        response = replace(response, trials=round(np.median(exposure)))
    observations = replace(observations, given_exposure=exposure)

    sampling = usable.sampling(rows, observations)
    check_can_be_split(sampling)
    observations = weighted(observations, sampling)
    others = table.drop(columns=list(response.variables))
    sampling = with_frequencies_read(sampling, columns, observations, others, rows.weight_type)
    sampling = with_copies(sampling, columns, observations)
    if rows.weight_type == "auto" and sampling.weight_type == "frequency":
        warn_of_a_survey(columns, observations)
    regression = None
    if right.parts:
        factors = [term for term in terms if described[term][0].levels]
        for part in parts[:-1]:
            warn_of_arithmetic(part, nesting=factors)
        training = TrainingRows(table, observations.weights, evaluator)
        regression = learn_regression(right, described, columns, training)
    design = Design(
        formula=formula,
        response=response,
        predictors=predictors,
        terms=tuple(term.text for term in terms),
        offsets=tuple(offset.text for offset in offsets),
        bindings=Bindings(names.constants, names.functions, evaluator.state),
        training_columns=TrainingColumns.of(
            table, types, names.columns(terms), predictors, columns
        ),
        roles=roles_of(rows, sampling, outside_subset=int((~subset.kept).sum())),
        dropped=dropped,
        source_rows=len(usable.kept),
        left_out=np.flatnonzero(~usable.kept),
        regression=regression,
    )
    return Frame(design, columns, observations, table, sampling)


def _usable_rows(
    left_side: LeftSide, subset: KeptRows, weights: Any, names: Bindings
) -> tuple[KeptRows, int]:
    """Return the rows to keep, and the number that are lost for lack of a response."""
    kept = subset.kept.copy()
    if weights is not None:
        kept[subset.kept] = subset.weights(weights) > 0
    counted = subset.table if kept.all() else subset.table.iloc[kept]
    warn_of_codes(counted, left_side.parts, names)  # before log(y) of a code is refused
    missing = left_side.missing(counted, Evaluator(names))
    if missing.all():
        labels = " or ".join(f'"{term.label}"' for term in left_side.parts)
        raise InputError(f"The response {labels} is missing in every row. Check how it was read.")
    kept[kept] = ~missing
    return KeptRows(subset.table, kept), int(missing.sum())


def _learn_response(
    left_side: LeftSide, table: pd.DataFrame, evaluator: Evaluator
) -> tuple[Response, Observations]:
    """Return the description of the left side, and its checked values."""
    terms, surv = left_side.parts, left_side.surv
    columns = [_training_columns(term, table, evaluator, strict=True)[0] for term in terms]
    variables = evaluator.bindings.columns(terms)
    if surv is None:
        is_factor = len(columns) == 1 and is_text(columns[0])
        levels = levels_of(columns[0]) if is_factor else ()
        names = tuple(term.label for term in left_side.responses)
        response = Response(names, levels, variables, order_of(columns[0]))
    else:
        code = surv.event_code(table, evaluator)
        response = Response((surv.name,), (), variables, censoring=surv.kind, event_code=code)
    observations = left_side.observations(response, table, evaluator, unseen={})
    if surv is not None:
        surv.check_has_events(observations.limits)
    check_response(observations, left_side.responses)
    return response, observations


def _training_columns(
    term: Node, table: pd.DataFrame, evaluator: Evaluator, formula: str = "", strict: bool = False
) -> list[pd.Series]:
    """Evaluate a term, and check that what looks like a factor is one."""
    columns = evaluator.columns(term, table, strict=strict)
    check_row_by_row(term, table, evaluator)
    for column in filter(is_text, columns):
        declared = term.kind == "call" and term.value in FACTORS
        was_categorical = term.kind == "name" and is_text(table[term.value])
        if not declared and not was_categorical:
            check_text(column, term)
        check_levels(term, levels_of(column), column.count(), declared, formula)
    return columns
