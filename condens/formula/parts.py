"""The parts into which bars divide a right side, as in ``y ~ local | common | split``."""

from collections.abc import Sequence
from itertools import pairwise

from condens.errors import InputError
from condens.formula.syntax import Node, parse_formula, tokenize
from condens.formula.terms import right_terms

MOST_BARS = 2
FORMS = (
    'Write "y ~ x | z" for a regression on x in each leaf of a tree on z, or "y ~ x | g | z" if\n'
    "g has the same coefficients in all leaves."
)


def parse_parts(formula: str) -> tuple[Node | None, tuple[Node, ...]]:
    """Return the left side and the parts of the right. A bar inside brackets divides nothing.

    Examples
    --------
    >>> [part.text for part in parse_parts("y ~ x + I(a | b) | z")[1]]
    ['x + I(a | b)', 'z']
    """
    n_bars = _checked_count_of_bars(formula)
    left, rest = parse_formula(formula)
    later: list[Node] = []
    for _ in range(n_bars):
        rest, last = rest.arguments
        later.insert(0, last)
    return left, (rest, *later)


def with_dot_written_out(part: Node, dot: Sequence[Node]) -> str:
    """The text of a part, with the sum of `dot` in place of "."."""
    if not part.named("dot"):
        return part.text
    if not _has_crossing(part):
        return joined(right_terms(part, dot, ()))
    # A crossing refuses a bare 1, and takes +1 as a sum of no terms.
    total = " + ".join(each.text for each in dot) or "+1"
    return with_dot_replaced(part.text, total if len(dot) == 1 else f"({total})")


def with_dot_replaced(text: str, replacement: str) -> str:
    for token in reversed(tokenize(text)):
        if token.text == ".":
            text = text[: token.start] + replacement + text[token.end :]
    return text


def joined(terms: Sequence[Node]) -> str:
    return " + ".join(term.text for term in terms) or "1"


def check_keeps_intercept(part: Node) -> None:
    """Refuse "0 +" and "- 1" in a part that makes a model matrix."""
    if _drops_intercept(part, is_added=True):
        raise InputError(
            f'"{part.label}" drops the intercept, but a regression here always has one.\n'
            'Leave out the "0" or the "- 1". For an intercept alone, write 1.'
        )


def _drops_intercept(node: Node, is_added: bool) -> bool:
    if node.kind == "literal":
        return bool(node.value == (0 if is_added else 1))
    if node.kind == "sum":
        signed = zip(node.value, node.arguments, strict=True)
        return any(_drops_intercept(each, is_added == (sign == "+")) for sign, each in signed)
    if node.kind == "operator" and node.value in ("*", ":", "/", "%in%", "^"):
        inner = [each for each in node.arguments if each.kind != "literal"]
        return any(_drops_intercept(each, is_added) for each in inner)
    return False


def _has_crossing(node: Node) -> bool:
    return node.kind == "operator" or (
        node.kind == "sum" and any(map(_has_crossing, node.arguments))
    )


def _checked_count_of_bars(formula: str) -> int:
    texts = [token.text for token in tokenize(formula)]
    if "~" not in texts:
        return 0
    start = texts.index("~")
    bars = []
    depth = 0
    for position, text in enumerate(texts[start:], start):
        if text in ("(", "["):
            depth += 1
        elif text in (")", "]"):
            depth -= 1
        elif text == "||" and depth == 0:
            raise InputError(f'"||" cannot divide a formula. For "or", write I(a | b).\n{FORMS}')
        elif text == "|" and depth == 0:
            bars.append(position)
    if len(bars) > MOST_BARS:
        raise InputError(f"The formula has {len(bars)} bars, and the most is {MOST_BARS}.\n{FORMS}")
    if bars and any(end == begin + 1 for begin, end in pairwise([start, *bars, len(texts)])):
        raise InputError(
            'The formula has nothing on one side of a "|".\n'
            'Write 1 for a part with no terms, as in "y ~ x | 1" or "y ~ 1 | g | z".'
        )
    return len(bars)
