"""The warning for new rows that the training rows say little about."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from condens.arrays import Vector
from condens.errors import warn
from condens.formula.columns import as_numbers, is_date, plain
from condens.formula.design import Design
from condens.formula.frame import Frame, unseen_levels_message
from condens.formula.ranges import TrainingRange, lacks_value
from condens.formula.syntax import Node
from condens.formula.tables import count_rows
from condens.formula.variables import Predictor, describe, is_term_of
from condens.notation import distinctly

MOST_COLUMNS_NAMED = 5
ADVICE = "The training rows say little about such rows. Check their units and how they were read."

# The name of a column or a term, and a sentence about it.
Remark = tuple[str, str]


def checked_frame(design: Design, newdata: Any, *, response: bool) -> Frame:
    """Encode the user's new data, with one warning for all that is unlike the training rows."""
    frame, unseen = Frame.with_unseen_levels(design, newdata, response=response)
    remarks: dict[str, dict[str, None]] = {}  # for each name its sentences, in order and once each
    for predictor, values in zip(design.predictors, frame.columns, strict=True):
        for name, sentence in _remarks(frame, predictor, values):
            remarks.setdefault(name, {})[sentence] = None

    names = list(remarks)
    lines = [sentence for name in names[:MOST_COLUMNS_NAMED] for sentence in remarks[name]]
    if others := names[MOST_COLUMNS_NAMED:]:
        lines.append("So too for " + ", ".join(f'"{name}"' for name in others) + ".")
    if remarks:
        lines.append(ADVICE)
    if unseen:
        lines.append(unseen_levels_message(design, unseen))
    if lines:
        # A later partition is worth another warning only if it has other columns or levels to name.
        warn("\n".join(lines), topic=repr((names, unseen)))
    return frame


def _remarks(frame: Frame, predictor: Predictor, values: Vector) -> Iterator[Remark]:
    missing = np.isnan(values)
    if missing.any():
        yield from _newly_missing(frame, _term(frame, predictor), missing)
    if predictor.kind == "ordered":
        yield from _beyond_levels(frame, predictor, values)
    known = frame.design.training_columns.ranges.get(predictor.name)
    if known is not None and not predictor.levels and known.excludes(values).any():
        yield from _far_out(frame, predictor, values, known)


def _term(frame: Frame, predictor: Predictor) -> Node:
    return next(term for term in frame.design.term_nodes if is_term_of(term, predictor))


def _newly_missing(frame: Frame, term: Node, missing: Vector) -> Iterator[Remark]:
    """Blame only a column that is itself missing: a new level or log(-1) has its own warning."""
    for name in frame.design.bindings.columns([term]):
        if name in frame.design.training_columns.complete:
            lacking = lacks_value(frame.table[name])
            if (lacking & missing).any():
                rows = count_rows(lacking, frame.index)
                yield name, f'"{name}" is missing in {rows}, and never was in training.'


def _beyond_levels(frame: Frame, predictor: Predictor, positions: Vector) -> Iterator[Remark]:
    beyond = (positions < 0) | (positions > len(predictor.levels) - 1)
    if beyond.any():
        level = predictor.level_at(positions[beyond.argmax()])
        sentence = (
            f'"{predictor.name}" is beyond the levels that had training rows, '
            f'"{predictor.levels[0]}" to "{predictor.levels[-1]}", in '
            f'{count_rows(beyond, frame.index)}, where it is "{level}".'
        )
        yield predictor.name, sentence


def _far_out(
    frame: Frame, predictor: Predictor, values: Vector, known: TrainingRange
) -> Iterator[Remark]:
    """Speak of the user's column if the term reads only one, and else of the term.

    A column that is far out does no harm if the term stays in its range, as sin(t) does.
    """
    term = _term(frame, predictor)
    names = frame.design.bindings.columns([term])
    ranges = frame.design.training_columns.ranges
    if term.kind != "name" and len(names) == 1 and names[0] in ranges:
        column = plain(frame.table[names[0]])
        if column.dtype.kind == "f" or is_date(column):
            own_values, own_range = as_numbers(column), ranges[names[0]]
            far = own_range.is_far(own_values)
            if (far & known.excludes(values)).any():
                yield _far_remark(frame, describe(column), own_values, own_range)
                return
    # The higher columns of a basis grow fast just outside the range, and so are not judged.
    if predictor.name == term.label and known.is_far(values).any():
        yield _far_remark(frame, predictor, values, known)


def _far_remark(frame: Frame, variable: Predictor, values: Vector, known: TrainingRange) -> Remark:
    far = known.is_far(values)
    numbers = list(dict.fromkeys([known.low, known.high, float(values[far.argmax()])]))
    shown = list(map(variable.label, numbers)) if variable.kind == "date" else distinctly(numbers)
    sentence = (
        f'"{variable.name}" is far outside its training range, {shown[0]} to {shown[-2]}, '
        f"in {count_rows(far, frame.index)}, where it is {shown[-1]}."
    )
    return variable.name, sentence
