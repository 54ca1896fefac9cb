"""R's update(): a new formula in which "." stands for the same side, or part, of the old one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

from condens.errors import InputError, suggestion
from condens.formula.design import Design
from condens.formula.parts import check_keeps_intercept, joined, parse_parts, with_dot_replaced
from condens.formula.quoting import in_python
from condens.formula.syntax import Node, parse_expression, parse_formula
from condens.formula.terms import (
    matrix_terms,
    removed_terms,
    response_terms,
    right_terms,
    subtracted_offsets,
    subtractions_in_vain,
    warn_of_arithmetic,
    warn_of_interactions_left,
)

_DOT = parse_expression(".")
_NOTHING = parse_expression("1")


def updated_formula(design: Design, change: str) -> str:
    """Apply a change to a design's formula.

    Examples
    --------
    >>> from condens.formula import model_frame
    >>> design = model_frame("y ~ .", {"y": [1, 2], "x": [3, 4], "w": [5, 6]}).design
    >>> updated_formula(design, "log(.) ~ . - x + z")
    'log(y) ~ w + z'
    >>> updated_formula(design, ". ~ x * z | . - x")
    'y ~ x + z + x:z | w'
    """
    old_left, old = _old_sides(design)
    left, new = parse_parts(change)
    if len(old) > len(new) == 1 and new[0].named("dot"):
        parts = _with_all_parts_changed(new[0], old, design, change)
    else:
        parts = _updated_parts(_paired(new, old, change), design)
        parts = _with_offsets_kept(parts, new, design)
    response = _updated_response(old_left, left, len(response_terms(old_left)))
    return f"{response} ~ {' | '.join(parts)}"


def _paired(new: Sequence[Node], old: Sequence[Node], change: str) -> list[tuple[Node, Node]]:
    """Pair each part of a change with the old part that its "." stands for."""
    if len(old) == 1 or not any(part.named("dot") for part in new):
        return [(part, old[0]) for part in new]
    if len(new) > len(old):
        old = (old[0], _NOTHING, old[1])
    elif len(new) < len(old):
        first, last = new
        if last.kind != "dot":
            raise InputError(
                "The fit has two bars and the change has one, so it could mean either part.\n"
                f"For the splits write {_written(change, [first, _DOT, last])}; for the common "
                f"regression, {_written(change, [first, last, _DOT])}."
            )
        new = (first, _DOT, _DOT)
    return list(zip(new, old, strict=True))


def _with_all_parts_changed(
    new: Node, old: Sequence[Node], design: Design, change: str
) -> list[str]:
    """Without bars, a change can only take terms out of every part, and add offsets."""
    signed = list(zip(new.value, new.arguments, strict=True)) if new.kind == "sum" else [("+", new)]
    added = [each for sign, each in signed if sign == "+" and not each.calls("offset")]
    if added != [_DOT]:
        in_first, in_last = [new, *[_DOT] * (len(old) - 1)], [*[_DOT] * (len(old) - 1), new]
        raise InputError(
            "The fit has bars, so say which part is to change.\n"
            f"For the regression write {_written(change, in_first)}; for the splits, "
            f"{_written(change, in_last)}."
        )
    _check_has_removed_terms(new, old, design)
    _check_has_removed_interactions(new, old, design)
    parts = _rewritten([(new, part) for part in old], design)
    kept = [each for part in parts for each in right_terms(parse_expression(part), (), ())]
    warn_of_interactions_left(new, old, kept)
    return parts


def _updated_parts(pairs: Sequence[tuple[Node, Node]], design: Design) -> list[str]:
    for new, old in pairs:
        _check_has_removed_terms(new, [old], design)
    for new, old in pairs[:-1]:
        _check_has_removed_interactions(new, [old], design)
        factors = [each for each in new.walk() if not _is_known_number(each, design)]
        warn_of_arithmetic(new, nesting=factors)
    new, old = pairs[-1]
    warn_of_arithmetic(new)
    warn_of_interactions_left(new, [old], right_terms(new, [old], ()))
    return _rewritten(pairs, design)


def _with_offsets_kept(parts: list[str], new: Sequence[Node], design: Design) -> list[str]:
    """An offset is the whole model's, so replacing only the part that held it does not remove it.

    It goes if the change has no ".", and a change that writes an offset is taken as it stands.
    """
    has_dot = any(part.named("dot") for part in new)
    if not has_dot or any("offset" in part.named("call") for part in new):
        return parts
    kept = [each for part in parts for each in right_terms(parse_expression(part), (), ())]
    offsets = [f"offset({each})" for each in design.offsets]
    lost = [each for each in offsets if parse_expression(each) not in kept]
    if lost and parts[0] == "1":
        return [" + ".join(lost), *parts[1:]]
    return [" + ".join([parts[0], *lost]), *parts[1:]]


def _rewritten(pairs: Sequence[tuple[Node, Node]], design: Design) -> list[str]:
    """Write each part's terms out. An offset is written once, and goes if any part subtracts it."""
    settled = {offset for new, _ in pairs for offset in subtracted_offsets(new)}
    parts = []
    for number, (new, old) in enumerate(pairs, 1):
        right_terms(new, (), design.variables)  # refuses a column named 1 without its backticks
        variables = [each for each in right_terms(new, [old], ()) if each not in settled]
        offsets = [each for each in variables if each.calls("offset")]
        settled.update(offsets)
        if number == len(pairs):
            parts.append(joined(variables))
            continue
        check_keeps_intercept(new)
        terms = [":".join(each.text for each in term) for term in matrix_terms(new, [old], ())]
        parts.append(" + ".join([*terms, *(each.text for each in offsets)]) or "1")
    return parts


def _check_has_removed_terms(new: Node, old: Sequence[Node], design: Design) -> None:
    for term in removed_terms(new, old):
        if not (term.calls("offset") and set(term.arguments) & set(design.offset_nodes)):
            _refuse_removal(term, old, design)


def _check_has_removed_interactions(new: Node, old: Sequence[Node], design: Design) -> None:
    for term in subtractions_in_vain(new, old):
        if not term.calls("offset"):
            _refuse_removal(term, old, design)


def _refuse_removal(term: Node, old: Sequence[Node], design: Design) -> NoReturn:
    labels = [each.label for part in old for each in right_terms(part, (), ())]
    hint = suggestion(term.label, [label for label in labels if label != term.label])
    where = (
        "the model" if design.regression is None or len(old) > 1 else f'the part "{old[0].label}"'
    )
    raise InputError(f'"{term.label}" is not a term of {where}, so it cannot go.{hint}')


def _is_known_number(node: Node, design: Design) -> bool:
    return any(each.name == node.label and not each.levels for each in design.predictors)


def _written(change: str, parts: Sequence[Node]) -> str:
    """The change with other parts on its right side, as Python text."""
    left, _ = parse_formula(change)
    return in_python(f"{left.text if left else '.'} ~ {' | '.join(part.text for part in parts)}")


def _old_sides(design: Design) -> tuple[Node, tuple[Node, ...]]:
    """The left side and the parts, with their interactions and with "." written out."""
    left, right = parse_formula(design.formula)
    assert left is not None
    if design.regression is not None:
        return left, tuple(map(parse_expression, design.parts))
    columns = tuple(term for term in design.term_nodes if term.kind == "name")
    right = _with_dot(right, Node("sum", "+" * len(columns), columns))
    predictors = [term for term in right_terms(right, (), ()) if not term.calls("offset")]
    if [term.text for term in predictors] != list(design.terms):
        # The predictors that the fit has count for more than how its formula reads today.
        _, right = parse_formula(design.written_out())
    return left, (right,)


def _with_dot(node: Node, dot: Node) -> Node:
    if node.kind in ("sum", "operator"):
        return replace(node, arguments=tuple(_with_dot(each, dot) for each in node.arguments))
    return dot if node.kind == "dot" else node


def _updated_response(old: Node, new: Node | None, n_responses: int) -> str:
    """Write the new left side, with the old one in place of each "."."""
    if new is None or new.kind == "dot":
        return old.text
    if n_responses > 1 and new.named("dot"):
        raise InputError('"." cannot stand for several responses here. Write them out in cbind().')
    if old.calls("Surv") and new.named("dot"):
        raise InputError(
            f'"." cannot stand for {old.label} inside a function.\n'
            "Write the left side out, with the function inside Surv()."
        )
    replacement = old.text if old.kind in ("name", "call") else f"({old.text})"
    return with_dot_replaced(new.text, replacement)
