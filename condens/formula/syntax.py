"""R's expression grammar: text to a tree of nodes. Nothing here evaluates anything."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from condens.errors import InputError

MAX_CHARACTERS = 1_000_000
MAX_NESTING = 100
# A whole number of up to this many digits stays an integer, which a float then holds exactly.
MAX_INTEGER_DIGITS = 15

_NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
_TOKEN = re.compile(
    rf"""(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?L?(?![\w.]))
    |(?P<in_package>{_NAME}:::?{_NAME})
    |(?P<name>{_NAME})
    |(?P<unknown_operator>%(?:\*|nin|notin|!in|like|between)%)
    |(?P<quoted>`(?:[^`\\]|\\.)+`)
    |(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<symbol>%in%|%/%|%%|\*\*|//|&&|\|\||[<>=!]=|[-+*/^:<>=!&|~%,()\[\]])
    |(?P<other>\w+|\S)""",
    re.VERBOSE | re.DOTALL,
)
_WORDS = {"TRUE": True, "True": True, "FALSE": False, "False": False, "NA": float("nan")}
_OTHER_SPELLINGS = {"**": "^", "//": "%/%", "%": "%%", "&&": "&", "||": "|"}
_ESCAPE = re.compile(r"""\\([`"'\\nt]|u[0-9a-fA-F]{4})""")

# What to write in place of a token that is out of place.
_REMEDIES = {
    "$": 'Name a column alone, as in "y ~ x", and pass its table as the data.',
    "[": 'Name a column alone, as in "y ~ x", and pass its table as the data. To choose rows, '
    "pass subset=; to choose values, write ifelse(test, yes, no).",
    "=": 'To compare, write "==".',
    "~": 'A formula has one "~". For "not" write "!"; for a random effect, pass groups=.',
    "and": 'For "and" write "&", with the condition inside I().',
    "or": 'For "or" write "|", with the condition inside I().',
    "in": 'For "in" write %in%, as in I(g %in% c("a", "b")).',
    "%*%": "Write the sum of products out, as in I(2 * a + 3 * b).",
    "%like%": 'Write startsWith(x, "a"), or compute the term as a column of the data.',
    "%between%": "Write I(x >= low & x <= high).",
    **dict.fromkeys(["%nin%", "%notin%", "%!in%"], 'Write I(!(g %in% c("a", "b"))).'),
}
_IF_REMEDY = 'For "if" and "else", write ifelse(test, yes, no).'
_USUAL_REMEDY = (
    'Write it as "y ~ x + log(z)", with backticks around a name such as `a b` or `2020`.'
)

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
CONTRASTS = ("treatment", "sum", "helmert", "poly", "SAS")

# R's binding strengths; ! and unary minus take their places among them.
_NOT = 3
_SUM = 5
_UNARY = 9
_STRENGTH = {
    "|": 1,
    "&": 2,
    "+": _SUM,
    "-": _SUM,
    "*": 6,
    "/": 6,
    ":": 8,
    "^": 10,
    **dict.fromkeys(COMPARISONS, 4),
    **dict.fromkeys(["%%", "%/%", "%in%"], 7),
}


@dataclass(frozen=True)
class Node:
    """An expression. Two that differ only in spacing or quoting are equal.

    Attributes
    ----------
    kind, value
        "literal" and its value; "name", "call", "keyword" or "operator" and its name; "dot"; or
        "sum" and the sign of each argument. A sum is flat, so that a long one is not deep.
    text
        The expression as it was written.
    depth
        The number of nodes on the longest path down from this one.
    """

    kind: str
    value: Any
    arguments: tuple[Node, ...] = ()
    text: str = field(default="", compare=False)
    depth: int = field(default=0, compare=False)

    @property
    def label(self) -> str:
        return self.value if self.kind == "name" else " ".join(self.text.split())

    def walk(self) -> Iterator[Node]:
        yield self
        for argument in self.arguments:
            yield from argument.walk()

    def named(self, kind: str) -> tuple[str, ...]:
        """The distinct names, or the distinct functions for "call", in order of appearance."""
        return tuple(dict.fromkeys(node.value for node in self.walk() if node.kind == kind))

    def calls(self, function: str) -> bool:
        return self.kind == "call" and self.value == function


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


def check_is_formula(source: object) -> None:
    if not isinstance(source, str):
        raise InputError(
            f'The formula must be text such as "y ~ x + g", not a {type(source).__name__}.\n'
            "It comes first, and the data second."
        )


def tokenize(source: str) -> list[Token]:
    check_is_formula(source)
    if len(source) > MAX_CHARACTERS:
        raise InputError(
            f"The formula has {len(source):,} characters, and the limit is {MAX_CHARACTERS:,}.\n"
            'Write "." for all the other columns.'
        )
    return [
        Token(str(match.lastgroup), match.group(), match.start(), match.end())
        for match in _TOKEN.finditer(source)
    ]


def column_node(name: str) -> Node:
    """The node that reads one column, in backticks if its name needs them."""
    if re.fullmatch(_NAME, name) and name not in _WORDS and name != ".":
        return Node("name", name, text=name)
    escaped = re.sub(r"([`\\])", r"\\\1", name)
    return Node("name", name, text=f"`{escaped}`")


def parse_expression(source: str) -> Node:
    parser = _Parser(source)
    node = parser.expression()
    parser.expect("")
    return node


def parse_formula(source: str) -> tuple[Node | None, Node]:
    """Return the two sides of the ~, of which the left may be empty."""
    parser = _Parser(source)
    if not any(token.text == "~" for token in parser.tokens):
        raise InputError('The formula has no "~". Write it as "response ~ predictors".')
    left = None if parser.next.text == "~" else parser.expression()
    parser.expect("~")
    right = parser.expression()
    parser.expect("")
    return left, right


def _number(text: str) -> int | float:
    text = text.removesuffix("L")
    is_integer = text.isdecimal() and len(text) <= MAX_INTEGER_DIGITS
    return int(text) if is_integer else float(text)


def _unquote(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        if code.startswith("u"):
            return chr(int(code[1:], 16))
        return {"n": "\n", "t": "\t"}.get(code, code)

    return _ESCAPE.sub(character, text[1:-1])


class _Parser:
    """A precedence-climbing parser."""

    def __init__(self, source: str) -> None:
        self.tokens = [*tokenize(source), Token("end", "", len(source), len(source))]
        self.source = source
        self.position = 0
        self.nesting = 0

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    def take(self) -> Token:
        self.position += 1
        return self.tokens[self.position - 1]

    def expect(self, text: str) -> None:
        if self.next.text != text:
            self.refuse(f'"{text}" is missing' if self.next.kind == "end" else None)
        self.take()

    def refuse(self, problem: str | None = None) -> NoReturn:
        token = self.next
        before = self.source[max(0, token.start - 40) : token.start]
        shown = re.sub(r"\s", " ", before + self.source[token.start : token.start + 30])
        problem = problem or f'"{token.text[:30]}" is not expected here'
        has_else = any(each.text == "else" for each in self.tokens)
        remedy = _IF_REMEDY if has_else else _REMEDIES.get(token.text, _USUAL_REMEDY)
        raise InputError(
            f"The formula cannot be read: {problem}.\n  {shown}\n  {' ' * len(before)}^\n{remedy}"
        )

    def node(self, start: int, kind: str, value: Any, *arguments: Node) -> Node:
        """Make the node whose text runs from `start` to the end of the last token taken."""
        depth = 1 + max((argument.depth for argument in arguments), default=0)
        _check_depth(depth)
        text = self.source[start : self.tokens[self.position - 1].end]
        return Node(kind, value, arguments, text, depth)

    def expression(self, floor: int = 0) -> Node:
        """Read operators for as long as they bind more strongly than `floor`."""
        self.nesting += 1
        _check_depth(self.nesting)
        start = self.next.start
        left = self.operand()
        while _STRENGTH.get(self.operator, 0) > floor:
            if _STRENGTH[self.operator] == _SUM:
                left = self.rest_of_sum(start, left)
            else:
                left = self.rest_of_operation(start, left)
        self.nesting -= 1
        return left

    @property
    def operator(self) -> str:
        """The next token, in R's spelling."""
        return _OTHER_SPELLINGS.get(self.next.text, self.next.text)

    def rest_of_sum(self, start: int, first: Node) -> Node:
        signs = "+"
        parts = [first]
        while self.next.text in ("+", "-"):
            signs += self.take().text
            parts.append(self.expression(_SUM))
        return self.node(start, "sum", signs, *parts)

    def rest_of_operation(self, start: int, left: Node) -> Node:
        name = self.operator
        self.take()
        floor = _STRENGTH[name]
        if name == "^":
            floor -= 1  # so that a^b^c is a^(b^c)
        return self.node(start, "operator", name, left, self.expression(floor))

    def operand(self) -> Node:
        kind, text, start, _ = self.next
        if kind == "end":
            self.refuse("it ends too soon")
        is_symbol = kind in ("symbol", "unknown_operator", "other")
        if is_symbol and text not in ("(", "[", "+", "-", "!"):
            self.refuse()
        self.take()
        if text == "(":
            inner = self.expression()
            self.expect(")")
            return inner
        if text == "[":
            return self.node(start, "call", "c", *self.arguments("]"))
        if text == "!":
            return self.node(start, "operator", "!", self.expression(_NOT))
        if text in ("+", "-"):
            return self.node(start, "sum", text, self.expression(_UNARY))
        if kind == "number":
            return self.node(start, "literal", _number(text))
        if kind == "text":
            return self.node(start, "literal", _unquote(text))
        if kind == "quoted":
            return self.node(start, "name", _unquote(text))
        if kind == "in_package":
            text = text.rpartition(":")[2]  # splines::bs is bs
        if self.next.text == "(":
            return self.rest_of_call(start, text)
        if text in _WORDS:
            return self.node(start, "literal", _WORDS[text])
        return self.node(start, "dot" if text == "." else "name", text)

    def rest_of_call(self, start: int, function: str) -> Node:
        self.expect("(")
        arguments = self.arguments(")")
        if function == "Q" and len(arguments) == 1 and arguments[0].kind == "literal":
            return self.node(start, "name", str(arguments[0].value))  # Q("a b") is `a b`
        if function == "C":
            arguments[1:] = [_as_contrasts(each, k == 0) for k, each in enumerate(arguments[1:])]
        return self.node(start, "call", function, *arguments)

    def arguments(self, closer: str) -> list[Node]:
        found: list[Node] = []
        while self.next.text != closer and self.next.kind != "end":
            if found:
                self.expect(",")
            first = self.next
            if first.kind == "name" and self.tokens[self.position + 1].text == "=":
                self.position += 2
                found.append(self.node(first.start, "keyword", first.text, self.expression()))
            else:
                found.append(self.expression())
        self.expect(closer)
        return found


def _as_contrasts(argument: Node, is_second: bool) -> Node:
    """Read the contr.sum of C(g, contr.sum), or its sum, as contr="sum" and not as a column."""
    is_named = argument.kind == "keyword" and argument.value == "contr"
    given = argument.arguments[0] if is_named else argument
    kind = str(given.value).removeprefix("contr.")
    if (is_named or is_second) and given.kind in ("name", "literal") and kind in CONTRASTS:
        return Node("keyword", "contr", (Node("literal", kind, text=given.text),), argument.text)
    return argument


def _check_depth(depth: int) -> None:
    if depth > MAX_NESTING:
        raise InputError(
            f"The formula is nested more than {MAX_NESTING} deep, which is the limit.\n"
            "Compute that term as a column of the data."
        )
