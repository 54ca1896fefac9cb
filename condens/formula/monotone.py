"""``monotone=``: from the user's names to a direction for each predictor."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from condens.arrays import Vector
from condens.errors import InputError, suggestion
from condens.formula.contrasts import requested_contrasts
from condens.formula.design import Design
from condens.formula.quoting import in_python
from condens.formula.slopes import Slope, has_labels, slope
from condens.formula.syntax import Node, column_node, parse_expression
from condens.formula.text import PLAIN_NUMBER
from condens.formula.variables import Predictor, is_term_of

_BOOLEAN_LEVELS = (("False", "True"), ("False",), ("True",))


def directions(design: Design, monotone: Any) -> Vector:
    """Return 1, -1 or 0 for each predictor: whether the mean must rise with it, fall, or neither.

    Examples
    --------
    >>> from condens.formula import model_frame
    >>> data = {"y": [1, 2], "x": [3, 4], "z": [5, 6]}
    >>> directions(model_frame("y ~ log(x) + I(-x) + z", data).design, {"x": 1}).tolist()
    [1, -1, 0]
    """
    found = np.zeros(len(design.predictors), int)
    if monotone is None:
        return found
    if not isinstance(monotone, Mapping):
        example = in_python(design.variables[0] if design.variables else "x")
        raise InputError(
            f"monotone= must be a dict of names and directions, not a {type(monotone).__name__}.\n"
            f"Write monotone={{{example}: 1}} for a mean that rises, and -1 for one that falls."
        )
    set_by: dict[int, str] = {}
    for key, direction in monotone.items():
        named = _named(key, design)
        _check_direction(key, direction)
        if direction == 0:
            continue
        for term, sign in _covered(key, named, design).items():
            (position,) = _positions(term, design)
            _check_regressor(key, term, position, design)
            if found[position] == -sign * direction:
                raise InputError(
                    f'monotone= asks opposite things of "{term.label}", through '
                    f'"{set_by[position]}" and "{key}".\nLeave one of them out.'
                )
            found[position], set_by[position] = sign * direction, key
    return found


def _named(key: Any, design: Design) -> Node:
    """The column or the term that a key names."""
    known = [*map(column_node, design.variables), *design.term_nodes]
    if isinstance(key, str):
        if key in design.variables:
            return column_node(key)
        with suppress(InputError):
            if (written := parse_expression(key)) in known:
                return known[known.index(written)]
    hint = suggestion(str(key), list(dict.fromkeys(each.label for each in known)))
    raise InputError(
        f'monotone= names "{key}", which is not a predictor of the formula.{hint}\n'
        "Name a column that the right side reads, or one of its terms."
    )


def _check_direction(key: str, direction: Any) -> None:
    if (
        isinstance(direction, bool)
        or not isinstance(direction, Real)
        or direction not in (1, -1, 0)
    ):
        raise InputError(
            f'monotone= gives "{key}" the direction {direction!r}.\n'
            "Use 1 for a mean that rises with it, -1 for one that falls, or 0 for no constraint."
        )


def _covered(key: str, named: Node, design: Design) -> dict[Node, int]:
    """The terms that move with what is named, each with 1 or -1 for the way in which it does."""
    if named.kind == "name":
        return _terms_of_column(key, named.value, design)
    _check_has_order(key, named, design)
    columns = design.bindings.columns([named])
    if len(columns) == 1 and (sign := _slope(named, design)):
        moved = _terms_of_column(key, columns[0], design)
        return {term: sign * each for term, each in moved.items()}
    # Any other term must be free to move while the rest stay, through a column of its own.
    others = [each for each in design.term_nodes + design.offset_nodes if each != named]
    if set(columns) <= set(design.bindings.columns(others)):
        other = next(each for each in others if columns[0] in each.named("name"))
        _refuse(key, f'"{other.label}" reads "{columns[0]}" too', "Keep only one of the two.")
    return {named: 1}


def _terms_of_column(key: str, column: str, design: Design) -> dict[Node, int]:
    for offset in design.offset_nodes:
        if column in offset.named("name"):
            _refuse(
                key,
                f'offset({offset.label}) reads "{column}"',
                "Leave it out of monotone=, or make the offset a predictor.",
            )
    reading = [term for term in design.term_nodes if column in term.named("name")]
    signs = {}
    for term in reading:
        sign = _slope(term, design) if len(design.bindings.columns([term])) == 1 else None
        if sign == 0:
            continue
        _check_has_order(key, term, design)
        if sign is None:
            remedy = "Take that term out of the formula, or write the column in its place."
            if len(reading) == 1:
                remedy = (
                    f"Write {column_node(column).text} in its place, or constrain the term "
                    f"itself: monotone={{{in_python(term.label)}: 1}}."
                )
            _refuse(key, f'"{term.label}" may both rise and fall with "{column}"', remedy)
        signs[term] = sign
    if design.training_columns.types.get(column) == "text":
        _check_orders_agree(key, column, list(signs), design)
    return signs


def _slope(term: Node, design: Design) -> Slope:
    """`slope`, with what a factor's levels show of a call that lists them."""
    predictor = _predictor(term, design)
    makes_factor = term.kind == "call" and term.value in ("factor", "as.factor", "ordered", "C")
    if not makes_factor or term.value in design.bindings.functions:
        return slope(term, design)
    inner, *options = term.arguments
    held = design.training_columns.types.get(inner.value) if inner.kind == "name" else None
    if held == "text":
        return 1
    if has_labels(term):
        return None
    if inner.calls("cut") and not options:
        return slope(inner, design)
    of_inner, of_levels = slope(inner, design), _slope_of_levels(predictor.known_levels)
    return None if of_inner is None or of_levels is None else of_inner * of_levels


def _slope_of_levels(levels: Sequence[str]) -> Slope:
    if levels in _BOOLEAN_LEVELS:
        return 1
    if not all(map(PLAIN_NUMBER.fullmatch, levels)):
        return None
    steps = np.diff([float(level) for level in levels])
    if (steps > 0).all():
        return 1
    return -1 if (steps < 0).all() else None


def _check_has_order(key: str, term: Node, design: Design) -> None:
    """Refuse a basis and an unordered factor."""
    predictor = _predictor(term, design)
    if predictor.name != term.label:
        columns = " + ".join(column_node(name).text for name in design.bindings.columns([term]))
        _refuse(key, f'"{term.label}" is a basis', f"Write {columns} in its place.")
    is_text = term.kind == "name" and design.training_columns.types.get(term.value) == "text"
    if predictor.kind == "factor" and (is_text or predictor.levels not in _BOOLEAN_LEVELS):
        inner = term.arguments[0] if term.calls("factor") or term.calls("as.factor") else term
        levels = ", ".join(map(in_python, predictor.levels))
        remedy = (
            f"In its place write ordered({inner.text}, levels=c({levels:.300})), "
            "with the levels from lowest to highest."
        )
        if inner.calls("cut"):
            remedy = f"In its place write ordered({inner.text})."
        _refuse(key, f'"{term.label}" is a factor with no order', remedy)


def _check_orders_agree(key: str, column: str, terms: Sequence[Node], design: Design) -> None:
    """Refuse terms that may each put a factor's levels in an order of their own."""
    orders = [_order_of_levels(term, column, design) for term in terms]
    for term, order in zip(terms[1:], orders[1:], strict=True):
        if not order or order != orders[0]:
            _refuse(
                key,
                f'"{terms[0].label}" and "{term.label}" may order its levels differently',
                "Keep only one of the two.",
            )


def _order_of_levels(term: Node, column: str, design: Design) -> tuple[str, ...]:
    """The order in which a term takes a factor's levels, or none if that is not known."""
    if order := _predictor(term, design).order:
        return order
    user = next(node for node in term.walk() if column_node(column) in node.arguments)
    return tuple(design.bindings.state.get(user.text, {}).get("levels", ()))


def _check_regressor(key: str, term: Node, position: int, design: Design) -> None:
    if design.regression is None:
        return
    for column in design.regression.local + design.regression.common:
        if position not in column.predictors:
            continue
        if len(column.predictors) > 1:
            _refuse(
                key,
                f'the regression has the interaction "{column.term}"',
                "Take that out, and put its other variables after the last bar.",
            )
        if not requested_contrasts(term).is_default:
            _refuse(
                key,
                f'"{term.label}" has contrasts other than the usual treatment ones',
                "Write the factor without C().",
            )


def _positions(term: Node, design: Design) -> list[int]:
    return [k for k, each in enumerate(design.predictors) if is_term_of(term, each)]


def _predictor(term: Node, design: Design) -> Predictor:
    return design.predictors[_positions(term, design)[0]]


def _refuse(key: str, reason: str, remedy: str) -> NoReturn:
    raise InputError(f'The mean cannot be held monotone in "{key}", since {reason}.\n{remedy}')
