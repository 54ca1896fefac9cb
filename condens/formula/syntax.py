"""R's expression grammar: text to a tree of nodes. Nothing here evaluates anything."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from condens.errors import InputError

MAX_CHARACTERS = 1_000_000
MAX_NESTING = 100

_NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
_TOKEN = re.compile(
    rf"""(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\w.]))
    |(?P<name>{_NAME})
    |(?P<quoted>`(?:[^`\\]|\\.)+`)
    |(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<symbol>%in%|%/%|%%|\*\*|//|[<>=!]=|[-+*/^:<>=!&|~%,()\[\]])
    |(?P<other>\w+|\S)""",
    re.VERBOSE | re.DOTALL,
)
_WORDS = {"TRUE": True, "True": True, "FALSE": False, "False": False, "NA": float("nan")}
_PYTHON_SPELLINGS = {"**": "^", "//": "%/%", "%": "%%"}

# R's binding strengths; ! and unary minus take their places among them.
_NOT, _SUM, _SIGN = 3, 5, 9
_STRENGTH = {
    "|": 1,
    "&": 2,
    "+": _SUM,
    "-": _SUM,
    "*": 6,
    "/": 6,
    ":": 8,
    "^": 10,
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], 4),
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
    return [Token(str(m.lastgroup), m[0], *m.span()) for m in _TOKEN.finditer(source)]


def column_node(name: str) -> Node:
    """The node that reads one column, in backticks if its name needs them."""
    plain = re.fullmatch(_NAME, name) and name not in _WORDS and name != "."
    return Node("name", name, text=name if plain else "`" + re.sub(r"([`\\])", r"\\\1", name) + "`")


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


def _unquote(text: str) -> str:
    return re.sub(r"""\\([`"'\\])""", r"\1", text[1:-1])


class _Parser:
    """A precedence-climbing parser."""

    def __init__(self, source: str) -> None:
        self.tokens = [*tokenize(source), Token("end", "", len(source), len(source))]
        self.source = source
        self.position = 0
        self.open = 0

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
        raise InputError(
            f"The formula cannot be read: {problem}.\n  {shown}\n  {' ' * len(before)}^\n"
            'Write it as "y ~ x + log(z)", with backticks around a name such as `a b` or `2020`.'
        )

    def node(self, start: int, kind: str, value: Any, *arguments: Node) -> Node:
        depth = 1 + max((argument.depth for argument in arguments), default=0)
        _check_depth(depth)
        text = self.source[start : self.tokens[self.position - 1].end]
        return Node(kind, value, arguments, text, depth)

    def expression(self, floor: int = 0) -> Node:
        """Read operators for as long as they bind more strongly than `floor`."""
        self.open += 1
        _check_depth(self.open)
        start = self.next.start
        left = self.operand()
        while _STRENGTH.get(name := self.operator(), 0) > floor:
            if _STRENGTH[name] == _SUM:
                signs, parts = "+", [left]
                while self.next.text in ("+", "-"):
                    signs += self.take().text
                    parts.append(self.expression(_SUM))
                left = self.node(start, "sum", signs, *parts)
            else:
                self.take()
                right = self.expression(_STRENGTH[name] - (name == "^"))  # ^ groups rightwards
                left = self.node(start, "operator", name, left, right)
        self.open -= 1
        return left

    def operator(self) -> str:
        return _PYTHON_SPELLINGS.get(self.next.text, self.next.text)

    def operand(self) -> Node:
        kind, text, start, _ = self.next
        if kind == "end":
            self.refuse("it ends too soon")
        if kind == "other" or (kind == "symbol" and text not in ("(", "[", "+", "-", "!")):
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
            return self.node(start, "sum", text, self.expression(_SIGN))
        if kind == "number":
            whole = text.isdecimal() and len(text) < 16
            return self.node(start, "literal", int(text) if whole else float(text))
        if kind == "text":
            return self.node(start, "literal", _unquote(text))
        if kind == "quoted":
            return self.node(start, "name", _unquote(text))
        if self.next.text == "(":
            self.take()
            arguments = self.arguments(")")
            if text == "Q" and [each.kind for each in arguments] == ["literal"]:
                return self.node(start, "name", str(arguments[0].value))
            return self.node(start, "call", text, *arguments)
        if text in _WORDS:
            return self.node(start, "literal", _WORDS[text])
        return self.node(start, "dot" if text == "." else "name", text)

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


def _check_depth(depth: int) -> None:
    if depth > MAX_NESTING:
        raise InputError(
            f"The formula is nested more than {MAX_NESTING} deep, which is the limit.\n"
            "Compute that term as a column of the data."
        )
