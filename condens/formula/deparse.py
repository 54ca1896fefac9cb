"""An expression spelled as R's deparse() spells it, which is how R names a coefficient."""

import json

import numpy as np

from condens.formula.syntax import Node, Token, column_node, parse_expression, tokenize

_SPACED = ("+", "-", "*", "==", "!=", "<", "<=", ">", ">=", "&", "|", "&&", "||", "%in%", "=")
_CLOSERS = (")", "]")


def deparse(node: Node) -> str:
    """Respace and requote an expression, keeping its brackets.

    Examples
    --------
    >>> deparse(parse_expression("ifelse(g=='a',-x / 2,ns(x,df=.5+1.0))"))
    'ifelse(g == "a", -x/2, ns(x, df = 0.5 + 1))'
    """
    if node.kind == "name":
        return column_node(node.value).text
    pieces = []
    follows_operand = False
    for token in tokenize(node.text):
        if token.text == ",":
            pieces.append(", ")
        elif token.text in _SPACED and follows_operand:
            pieces.append(f" {token.text} ")
        else:
            pieces.append(_spelled(token))
        follows_operand = token.kind != "symbol" or token.text in _CLOSERS
    return "".join(pieces)


def _spelled(token: Token) -> str:
    if token.kind == "quoted":
        return column_node(parse_expression(token.text).value).text
    if token.kind == "text":
        return json.dumps(parse_expression(token.text).value, ensure_ascii=False)
    if token.kind == "number":
        return _number(float(token.text.removesuffix("L")))
    return "^" if token.text == "**" else token.text


def _number(value: float) -> str:
    """R prints 15 digits at most, in scientific notation if that is shorter."""
    mantissa, marker, exponent = f"{value:.14e}".partition("e")
    scientific = mantissa.rstrip("0").rstrip(".") + marker + exponent
    fixed = np.format_float_positional(float(scientific), trim="-")
    return scientific if len(scientific) < len(fixed) else fixed
