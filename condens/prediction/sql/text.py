"""Pieces of SQL that mean the same in every database.

A number can be an operand of + or * as it stands, and a condition can be an operand of AND
or OR. A condition is true exactly where it holds, and elsewhere false or NULL, so it is never
negated by NOT.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction

from condens.errors import InputError

ALWAYS, NEVER = "1 = 1", "1 = 0"
# DuckDB and PostgreSQL sort NaN above every number, so a value that is at most this is not missing.
LARGEST = "1e308"
# SQLite rounds twice as it reads a decimal, and can misread one that is further than this share of
# a float's spacing from the float. One of 17 digits is always nearer.
SAFE_DISTANCE = 0.49
# SQLite refuses an expression that is 1,000 operators deep, so longer chains are bracketed.
LONGEST_CHAIN = 100


def name(column: str) -> str:
    return _quoted(column, '"')


def string(value: str) -> str:
    return _quoted(value, "'")


def _quoted(value: str, quote: str) -> str:
    if "\0" in value:
        raise InputError(f"SQL cannot hold the NUL character in {value!r}.\nRemove it, and refit.")
    return quote + value.replace(quote, 2 * quote) + quote


def number(value: float) -> str:
    """A float to its last bit. Without an exponent, it would be an integer or a DECIMAL.

    >>> number(29.5), number(-2), number(1e-7)
    ('29.5e0', '-2e0', '1e-07')
    """
    value = float(value) + 0.0  # adding 0 turns -0 into 0
    if math.isnan(value):
        return "NULL"
    if math.isinf(value):
        raise InputError("Standard SQL has no infinite number.")
    digits = repr(value).removesuffix(".0")
    if abs(Fraction(digits) - Fraction(value)) / Fraction(math.ulp(value)) > SAFE_DISTANCE:
        digits = f"{value:.17g}"
    return digits if "e" in digits else f"{digits}e0"


def all_of(conditions: Iterable[str]) -> str:
    needed = [each for each in dict.fromkeys(conditions) if each != ALWAYS]
    return NEVER if NEVER in needed else _chain(" AND ", needed) or ALWAYS


def any_of(conditions: Iterable[str]) -> str:
    possible = [each for each in dict.fromkeys(conditions) if each != NEVER]
    return _bracketed(" OR ", possible) or NEVER


def unless(condition: str) -> str:
    """The opposite of a condition, which is true where that is NULL too."""
    return f"CASE WHEN {condition} THEN 1 ELSE 0 END = 0"


def is_in(value: str, literals: Sequence[str]) -> str:
    if len(literals) > 1:
        return f"{value} IN ({', '.join(literals)})"
    return f"{value} = {literals[0]}" if literals else NEVER


def case(branches: Iterable[tuple[str, str]], otherwise: str = "NULL") -> str:
    """The result beside the first condition that holds."""
    whens = [f"WHEN {test} THEN {result}" for test, result in branches if test != NEVER]
    if not whens:
        return otherwise
    return " ".join(["CASE", *whens, "END" if otherwise == "NULL" else f"ELSE {otherwise} END"])


def total(terms: Sequence[str]) -> str:
    return _bracketed(" + ", terms) or number(0)


def product(factors: Sequence[str]) -> str:
    return " * ".join(each for each in factors if each != number(1)) or number(1)


def linear(intercept: float, terms: Iterable[tuple[float, str]]) -> str:
    """A sum of coefficients times values, without those that are 0."""
    products = [product([number(slope), value]) for slope, value in terms if slope]
    return total([number(intercept), *products] if intercept else products)


def _bracketed(operator: str, parts: Sequence[str]) -> str:
    return f"({_chain(operator, parts)})" if len(parts) > 1 else "".join(parts)


def _chain(operator: str, parts: Sequence[str]) -> str:
    if len(parts) <= LONGEST_CHAIN:
        return operator.join(parts)
    half = len(parts) // 2
    return _bracketed(operator, parts[:half]) + operator + _bracketed(operator, parts[half:])
