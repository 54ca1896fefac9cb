"""R's update(): a new formula in which "." stands for the same side of the old one."""

from condens.errors import InputError, suggestion
from condens.formula.design import Design
from condens.formula.syntax import parse_formula, tokenize
from condens.formula.terms import removed_terms, right_terms, warn_of_arithmetic


def updated_formula(design: Design, change: str) -> str:
    """Apply a change to a design's formula.

    Examples
    --------
    >>> from condens.formula import model_frame
    >>> design = model_frame("y ~ .", {"y": [1, 2], "x": [3, 4], "w": [5, 6]}).design
    >>> updated_formula(design, "log(.) ~ . - x + z")
    'log(y) ~ w + z'
    """
    old_left, old_right = parse_formula(design.written_out(design.terms))
    assert old_left is not None
    old_terms = right_terms(old_right, (), ())
    left, right = parse_formula(change)
    for term in removed_terms(right, old_terms):
        hint = suggestion(term.label, [each.label for each in old_terms])
        raise InputError(f'"{term.label}" is not a term of the model, so it cannot go.{hint}')
    warn_of_arithmetic(right)
    terms = right_terms(right, old_terms, design.variables)
    response = left.text if left else "."
    if len(design.response.names) > 1 and left and left.kind != "dot" and left.named("dot"):
        raise InputError('"." cannot stand for several responses here. Write them out in cbind().')
    bare = old_left.kind in ("name", "call") or response == "."
    old = old_left.text if bare else f"({old_left.text})"
    for token in reversed(tokenize(response)):
        if token.text == ".":
            response = response[: token.start] + old + response[token.end :]
    return f"{response} ~ {' + '.join(term.text for term in terms) or 1}"
