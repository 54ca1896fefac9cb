"""The algebra of a formula: which expressions are responses, predictors and offsets.

The right side is expanded as R's terms() does, into main effects and interactions. The models find
interactions themselves, so the predictors are the variables that any remaining term holds. Only a
model matrix needs the terms themselves, in R's order.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from condens.errors import InputError, warn
from condens.formula.habits import bar_pointer
from condens.formula.syntax import COMPARISONS, Node, parse_expression
from condens.limits import MOST_MATRIX_COLUMNS

# The most pairs of terms that are crossed, which is done only where terms are then subtracted.
MAX_PAIRS = 1_000_000
# The same for a model matrix, which can keep only a few hundred terms.
MAX_MATRIX_PAIRS = 100_000

_CROSSINGS = ("*", ":", "/", "%in%")
# R takes one of these for a variable, as if it stood inside I().
_COMPUTED = (*COMPARISONS, "&", "!", "%%", "%/%")

Term = tuple[Node, ...]  # one variable for a main effect, and several for an interaction
_Terms = dict[frozenset[Node], None]  # in the order in which R lists them


class _Expansion(NamedTuple):
    variables: dict[Node, None]  # those of the terms, in the order in which they were written
    terms: _Terms


def response_terms(left: Node | None) -> tuple[Node, ...]:
    """Split the left side into one expression for each response."""
    if left is None or (left.calls("cbind") and not left.arguments):
        raise InputError('The formula has no response. Write it before the "~", as in "y ~ x".')
    if left.calls("cbind"):
        return tuple(
            each.arguments[0] if each.kind == "keyword" else each for each in left.arguments
        )
    lists_several = left.kind == "sum" and "+" in left.value[1:]
    if not lists_several:
        return (left,)
    if "-" in left.value or any(each.kind == "literal" for each in left.arguments):
        raise InputError(
            f'The response "{left.label}" is ambiguous, since "+" lists several responses.\n'
            f"Write I({left.label}) for arithmetic, or cbind(a, b) for a vector."
        )
    return left.arguments


def right_terms(right: Node, dot: Sequence[Node], columns: Collection[str]) -> list[Node]:
    """List the right side's distinct variables, offsets among them; `dot` stands for "."."""
    if right.kind == "literal" and right.value == 1:
        return []
    return list(_Algebra(dot, columns).expand(right, exact=False).variables)


def matrix_terms(part: Node, dot: Sequence[Node], columns: Collection[str]) -> list[Term]:
    """List a part's terms as R does: main effects, then pairs, and so on, with no offset."""
    if part.kind == "literal" and part.value == 1:
        return []
    algebra = _Algebra(dot, columns, MAX_MATRIX_PAIRS)
    terms = sorted(algebra.expand(part, exact=True).terms, key=len)
    if len(terms) > MOST_MATRIX_COLUMNS:
        raise InputError(
            f'"{part.label:.60}" gives {len(terms):,} terms, and a regression may have '
            f"{MOST_MATRIX_COLUMNS:,} columns.\n"
            'Use fewer terms there, and put the other variables after the last "|".'
        )
    place = {variable: k for k, variable in enumerate(dict.fromkeys(algebra.mentioned(part)))}
    return [
        tuple(sorted(term, key=place.__getitem__))
        for term in terms
        if not any(variable.calls("offset") for variable in term)
    ]


def removed_terms(right: Node, dot: Sequence[Node]) -> list[Node]:
    """List what the right side subtracts though it never adds it: probably a slip."""
    algebra = _Algebra(dot, ())
    added = {
        variable
        for part in _parts(right, "+")
        for variable in algebra.expand(part, exact=False).variables
    }
    return [variable for variable in _subtracted(right, algebra) if variable not in added]


def subtractions_in_vain(part: Node, dot: Sequence[Node]) -> list[Node]:
    """List what a part subtracts though it adds none of its terms, interactions included."""
    algebra = _Algebra(dot, (), MAX_MATRIX_PAIRS)
    added = {term for each in _parts(part, "+") for term in algebra.expand(each, exact=True).terms}
    subtracted = [each for each in _parts(part, "-") if each.kind != "literal"]
    return [each for each in subtracted if added.isdisjoint(algebra.expand(each, exact=True).terms)]


def subtracted_offsets(part: Node) -> list[Node]:
    return [each for each in _parts(part, "-") if each.calls("offset")]


def warn_of_interactions_left(right: Node, dot: Sequence[Node], kept: Sequence[Node]) -> None:
    """Warn of a variable that is subtracted and yet stays, because an interaction holds it."""
    algebra = _Algebra(dot, ())
    staying = [variable for variable in _subtracted(right, algebra) if variable in kept]
    terms = algebra.expand(right, exact=True).terms if staying else {}
    for variable in staying:
        if frozenset([variable]) not in terms:
            warn(
                f'"{variable.label}" stays a predictor: as in R, "- {variable.label}" leaves its '
                "interactions. To drop it, write the formula without it."
            )


def warn_of_arithmetic(right: Node, nesting: Collection[Node] = ()) -> None:
    """Warn of x^2 and x/z, which R reads as crossings and its users often do not.

    `nesting` are the factors within which g/x is taken to be meant.
    """
    if right.kind == "operator" and right.value in ("^", "/"):
        first = right.arguments[0]
        if first.kind in ("name", "call") and not (right.value == "/" and first in nesting):
            warn(
                f'In a formula "{right.label}" crosses terms, and computes nothing. '
                f"For arithmetic write I({right.label})."
            )
    if right.kind in ("operator", "sum") and right.value not in _COMPUTED:
        for argument in right.arguments:
            warn_of_arithmetic(argument, nesting)


def names_in(terms: Iterable[Node]) -> tuple[str, ...]:
    """The distinct names of columns and constants, in order of appearance."""
    return tuple(dict.fromkeys(name for term in terms for name in term.named("name")))


@dataclass(frozen=True)
class _Algebra:
    """Expands expressions, with the sum of `dot` in place of "."."""

    dot: Sequence[Node]
    columns: Collection[str]
    most_pairs: int = MAX_PAIRS

    def expand(self, node: Node, exact: bool) -> _Expansion:
        """Unless `exact`, interactions are not listed: only a subtraction needs them."""
        if node.kind == "dot":
            return self._sum("+" * len(self.dot), self.dot, exact)
        if node.kind in ("name", "call"):
            return _Expansion({node: None}, {frozenset([node]): None})
        if node.kind == "sum":
            return self._sum(node.value, node.arguments, exact)
        if node.kind == "literal":
            if node.value in (0, 1) and node.text not in self.columns:
                return _Expansion({}, {})  # the intercept, which no model here has or lacks
            raise InputError(
                f"{node.text} is not a predictor.\n"
                f"Write a column's name in backticks, as `{node.value}`, and arithmetic inside I()."
            )
        if node.value == "^" and _is_number(node.arguments[1]):
            base = self.expand(node.arguments[0], exact)
            return self._power(base, node.arguments[1].value) if exact else base
        if node.value in _CROSSINGS and not any(map(_is_constant, node.arguments)):
            first, second = (self.expand(each, exact) for each in node.arguments)
            return self._crossed(node.value, first, second, exact)
        if node.value in _COMPUTED and not any(map(_could_join_terms, _operations(node))):
            return self.expand(parse_expression(f"I({node.text})"), exact)
        remedy = f'Join predictors with "+", or write I({node.label}) to compute one.'
        raise InputError(
            f'"{node.label}" is not a term.\n{bar_pointer(node) if node.value == "|" else remedy}'
        )

    def mentioned(self, node: Node) -> Iterator[Node]:
        """The variables in the order of writing, even those that are subtracted."""
        if node.kind == "sum" or (node.kind == "operator" and node.value in (*_CROSSINGS, "^")):
            for argument in node.arguments:
                if argument.kind != "literal":
                    yield from self.mentioned(argument)
        else:
            yield from self.expand(node, exact=False).variables

    def _sum(self, signs: str, parts: Sequence[Node], exact: bool) -> _Expansion:
        signed = list(zip(signs, parts, strict=True))
        exact = exact or any(sign == "-" and part.kind != "literal" for sign, part in signed)
        variables: dict[Node, None] = {}
        terms: _Terms = {}
        for sign, part in signed:
            expansion = self.expand(part, exact)
            if sign == "+":
                variables |= expansion.variables
                terms |= expansion.terms
            else:
                terms = {term: None for term in terms if term not in expansion.terms}
                for variable in set(expansion.variables).difference(*terms):
                    variables.pop(variable, None)
        return _Expansion(variables, terms)

    def _crossed(
        self, operator: str, first: _Expansion, second: _Expansion, exact: bool
    ) -> _Expansion:
        variables = first.variables | second.variables
        if not first.terms or not second.terms:
            has_main_effects = operator in ("*", "/") or (operator == "%in%" and first.terms)
            if not has_main_effects:
                return _Expansion({}, {})
        if not exact:
            return _Expansion(variables, first.terms | second.terms)
        if operator == ":":
            terms = self._products(first.terms, second.terms)
        elif operator == "*":
            terms = first.terms | second.terms | self._products(first.terms, second.terms)
        elif operator == "/":
            terms = first.terms | self._products({frozenset(first.variables): None}, second.terms)
        else:
            terms = self._products(first.terms, {frozenset(second.variables): None})
        return _Expansion(variables, terms)

    def _power(self, base: _Expansion, degree: float) -> _Expansion:
        terms = base.terms
        for _ in range(int(min(degree, len(base.variables))) - 1):
            terms = self._products(base.terms, terms)
        return _Expansion(base.variables, terms)

    def _products(self, first: _Terms, second: _Terms) -> _Terms:
        if len(first) * len(second) > self.most_pairs:
            raise InputError(
                f"The formula has more than {self.most_pairs:,} interactions, which is the limit.\n"
                'Join predictors with "+". After any bars, the models find interactions themselves.'
            )
        return {one | other: None for one in first for other in second}


def _parts(right: Node, sign: str) -> list[Node]:
    if right.kind != "sum":
        return []
    return [part for each, part in zip(right.value, right.arguments, strict=True) if each == sign]


def _subtracted(right: Node, algebra: _Algebra) -> list[Node]:
    """The variables whose main effects the right side subtracts."""
    expansions = [algebra.expand(part, exact=True) for part in _parts(right, "-")]
    return [
        variable
        for variables, terms in expansions
        for variable in variables
        if frozenset([variable]) in terms
    ]


def _is_number(node: Node) -> bool:
    return node.kind == "literal" and isinstance(node.value, int | float) and node.value >= 0


def _is_constant(node: Node) -> bool:
    return node.kind == "literal" or node.calls("c")


def _operations(node: Node) -> Iterator[Node]:
    """The operators of an expression that stand outside any call."""
    if node.kind in ("operator", "sum"):
        yield node
        for argument in node.arguments:
            yield from _operations(argument)


def _could_join_terms(node: Node) -> bool:
    """Whether an operator might be meant to join terms, as the "+" of "x + z > 0" might."""
    if node.kind == "sum":
        return len(node.arguments) > 1
    return node.value in ("*", ":", "|")
