"""The algebra of a formula: which expressions are responses, predictors and offsets."""

from collections.abc import Collection, Iterable, Sequence

from condens.errors import InputError, warn
from condens.formula.syntax import Node

_CROSSINGS = ("*", ":", "/", "%in%")


def response_terms(left: Node | None) -> tuple[Node, ...]:
    """Split the left side into one expression for each response."""
    if left is None or (left.calls("cbind") and not left.arguments):
        raise InputError('The formula has no response. Write it before the "~", as in "y ~ x".')
    if left.calls("cbind"):
        return tuple(
            each.arguments[0] if each.kind == "keyword" else each for each in left.arguments
        )
    if left.kind != "sum" or "+" not in left.value[1:]:
        return (left,)
    if "-" in left.value or any(each.kind == "literal" for each in left.arguments):
        raise InputError(
            f'The response "{left.label}" is ambiguous, since "+" lists several responses.\n'
            f"Write I({left.label}) for arithmetic, or cbind(a, b) for a vector."
        )
    return left.arguments


def right_terms(right: Node, dot: Sequence[Node], columns: Collection[str]) -> list[Node]:
    """List the right side's distinct terms, offsets among them, with `dot` standing for "."."""
    if right.kind == "literal" and right.value == 1:
        return []
    return list(_expand(right, dot, columns))


def removed_terms(right: Node, dot: Sequence[Node]) -> list[Node]:
    """List what the right side subtracts though it never adds it: probably a slip."""
    if right.kind != "sum":
        return []
    parts: dict[str, dict[Node, None]] = {"+": {}, "-": {}}
    for sign, part in zip(right.value, right.arguments, strict=True):
        parts[sign] |= _expand(part, dot, ()) if sign == "+" else _subtracted(part, dot, ())
    return [term for term in parts["-"] if term not in parts["+"]]


def warn_of_arithmetic(right: Node) -> None:
    """Warn of x^2 and x/z, which R reads as crossings and its users often do not."""
    if right.kind == "operator" and right.value in ("^", "/"):
        first = right.arguments[0]
        if first.kind in ("name", "call"):
            warn(
                f'In a formula "{right.label}" crosses terms, and computes nothing. '
                f"For arithmetic write I({right.label})."
            )
    if right.kind in ("operator", "sum"):
        for argument in right.arguments:
            warn_of_arithmetic(argument)


def names_in(terms: Iterable[Node]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for term in terms for name in term.named("name")))


def _expand(node: Node, dot: Sequence[Node], columns: Collection[str]) -> dict[Node, None]:
    if node.kind == "dot":
        return dict.fromkeys(dot)
    if node.kind in ("name", "call"):
        return {node: None}
    terms: dict[Node, None] = {}
    if node.kind == "sum":
        for sign, part in zip(node.value, node.arguments, strict=True):
            if sign == "+":
                terms |= _expand(part, dot, columns)
            else:
                for term in _subtracted(part, dot, columns):
                    terms.pop(term, None)
        return terms
    if node.kind == "literal":
        if node.value in (0, 1) and node.text not in columns:
            return {}  # the intercept, which no model here has or lacks
        raise InputError(
            f"{node.text} is not a predictor.\n"
            f"Write a column's name in backticks, as `{node.value}`, and arithmetic inside I()."
        )
    if node.value == "^" and node.arguments[1].kind == "literal":
        return _expand(node.arguments[0], dot, columns)
    if node.value in _CROSSINGS and all(each.kind != "literal" for each in node.arguments):
        first, second = node.arguments
        return _expand(first, dot, columns) | _expand(second, dot, columns)
    raise InputError(
        f'"{node.label}" is not a term.\n'
        f'Join predictors with "+", or write I({node.label}) to compute one.'
    )


def _subtracted(node: Node, dot: Sequence[Node], columns: Collection[str]) -> dict[Node, None]:
    # Taking away the interaction a:b leaves a and b.
    interaction = node.kind == "operator" and node.value == ":"
    return {} if interaction else _expand(node, dot, columns)
