"""The formula's functions that SQL can compute. Each takes its namesake's arguments.

An argument is a `Value` or a constant. Those in `STATEFUL` first take what the call learned.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from condens.formula import elementary, factors
from condens.formula.columns import level_label
from condens.formula.matching import call_as_in_r
from condens.formula.values import State, as_tuple
from condens.prediction.sql import text
from condens.prediction.sql.values import (
    COMPARISONS,
    LARGEST_FLOAT,
    Factor,
    Logical,
    Number,
    Untranslatable,
    Value,
)

_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def as_number(value: Any) -> Number:
    if isinstance(value, Number):
        return value
    if isinstance(value, Logical):
        return Number(text.case([(value.true, "1e0"), (value.false, "0e0")]))
    if not isinstance(value, int | float) or math.isinf(value):
        raise Untranslatable("it computes with something other than a finite number")
    return Number(text.number(value))


def _as_logical(value: Any) -> Logical:
    return value if isinstance(value, Logical) else compare("!=", {}, as_number(value), 0)


def _as_factor(value: Any) -> Value:
    if isinstance(value, Value):
        return value
    if pd.isna(value):
        return Factor(lambda levels: text.NEVER, text.NEVER)
    label = level_label(value)
    return Factor(lambda levels: text.ALWAYS if label in levels else text.NEVER, text.ALWAYS)


def _computed(sql: str, *parts: Number, has_poles: bool = False) -> Number:
    """A number that has the faults of its parts."""
    inexact = next((part.inexact for part in parts if part.inexact), "")
    return Number(sql, inexact, has_poles or any(part.has_poles for part in parts))


def _formula(template: str, *operands: Any, has_poles: bool = False) -> Number:
    parts = [as_number(each) for each in operands]
    return _computed(template.format(*(each.sql for each in parts)), *parts, has_poles=has_poles)


def _bounded(template: str, x: Any) -> Number:
    return _formula(template, as_number(x).finite())


def _stepped(template: str, x: Any) -> Number:
    return _formula(template, as_number(x).exact())


def signed_sum(signs: str, *operands: Any) -> Number:
    terms = " ".join(f"{sign} {{}}" for sign in signs).removeprefix("+ ")
    return _formula(f"({terms})", *operands)


def _divide(numerator: Any, denominator: Any) -> Number:
    if isinstance(denominator, int | float) and denominator:
        return _formula("({} / {})", numerator, denominator)
    divisor = as_number(denominator).finite()
    return _formula("({} / NULLIF({}, 0))", numerator, divisor, has_poles=True)


def _power(base: Any, exponent: Any) -> Number:
    if not isinstance(exponent, int | float) or exponent == 0:
        raise Untranslatable("its exponent is 0, or is not a constant")
    if exponent % 1:
        base = _formula("CASE WHEN {0} >= 0 THEN {0} END", base)
    if exponent > 0:
        return _formula("POWER({}, {})", base, exponent)
    return _formula("POWER(NULLIF({}, 0), {})", as_number(base).finite(), exponent, has_poles=True)


def _remainder(x: Any, divisor: Any) -> Number:
    if not (isinstance(divisor, int | float) and divisor > 0):
        raise Untranslatable("its divisor is not a positive constant")
    template = "(MOD({0}, {1}) + CASE WHEN MOD({0}, {1}) < 0 THEN {1} ELSE 0 END)"
    return _formula(template, as_number(x).exact(), divisor)


def _log(x: Any, base: Any = None) -> Number:
    # Some databases raise an error at the log of a number that is not positive.
    natural = _formula("LN(CASE WHEN {0} > 0 THEN {0} END)", x, has_poles=True)
    if base is None:
        return natural
    if not isinstance(base, int | float):
        raise Untranslatable("its base is not a constant")
    reason = "databases round the log of an exact power differently"
    return Number(_divide(natural, math.log(base)).sql, reason, has_poles=True)


def _scale(state: State, x: Any, center: Any = True, scale: Any = True) -> Number:
    return _formula("(({} - {}) / {})", x, state["center"], state["scale"])


def _extreme(comparison: str, *operands: Any) -> Number:
    """R's pmax() or pmin(), which is missing if any operand is."""

    def of_two(first: Number, second: Number) -> Number:
        holds = f"{first.sql} {comparison} {second.sql}"
        both = text.all_of([first.present, second.present])
        chosen = text.case([(holds, first.sql)], second.sql)
        return _computed(text.case([(both, chosen)]), first, second)

    return reduce(of_two, (as_number(each).finite() for each in operands))


def _as_numeric(state: State, x: Any) -> Number:
    if not state.get("levels"):
        return as_number(x)
    positions = enumerate(state["levels"], 1)
    return Number(text.case((x.among([level]), text.number(k)) for k, level in positions))


def _as_integer(state: State, x: Any) -> Number:
    if state["levels"]:
        return _as_numeric(state, x)
    return _stepped("(SIGN({0}) * FLOOR(ABS({0})))", as_number(x).finite())


def compare(comparison: str, state: State, left: Any, right: Any) -> Logical:
    if not isinstance(left, Value):
        return compare(_MIRRORED[comparison], state, right, left)
    if state.get("levels") or isinstance(left, Factor) or isinstance(right, str | Factor):
        return _compare_levels(comparison, state.get("levels", ()), left, right)
    number, sides = as_number(left).comparable(), (comparison, _OPPOSITES[comparison])
    if isinstance(right, int | float):
        return Logical(*(number.compared(each, right) for each in sides))
    other = as_number(right).finite()
    return Logical(*(number.finite().compared_with(each, other) for each in sides))


def _compare_levels(comparison: str, order: Sequence[str], x: Value, level: Any) -> Logical:
    if not isinstance(level, str | int | float) or pd.isna(level):
        raise Untranslatable("it compares text with something other than one level")
    if comparison in ("==", "!="):
        equal = _is_in(x, level)
        unequal = text.all_of([x.present, equal.false])
        return Logical(equal.true, unequal) if comparison == "==" else Logical(unequal, equal.true)
    rank = list(order).index(level_label(level))
    sides = (COMPARISONS[comparison], COMPARISONS[_OPPOSITES[comparison]])
    return Logical(
        *(x.among([each for k, each in enumerate(order) if holds(k, rank)]) for holds in sides)
    )


def _is_in(column: Any, values: Any) -> Logical:
    known = [each for each in as_tuple(values) if not pd.isna(each)]
    if not isinstance(column, Factor) and not any(isinstance(each, str) for each in known):
        column, known = as_number(column), [float(each) for each in known]
    # A boolean's level is spelled as in Python, and R's spelling matches it too.
    labels = [level_label(each) for each in known]
    if isinstance(column, Factor):
        for spellings in ({"True", "TRUE"}, {"False", "FALSE"}):
            labels += sorted(spellings) if spellings & set(labels) else []
    found = column.among(labels)
    if len(known) < len(as_tuple(values)):
        found = text.any_of([found, text.unless(column.present)])
    return Logical(found, text.unless(found))


def _is_na(x: Value) -> Logical:
    present = (x.comparable() if isinstance(x, Number) else x).present
    return Logical(text.unless(present), present)


def _not(x: Any) -> Logical:
    condition = _as_logical(x)
    return Logical(condition.false, condition.true)


def _and(left: Any, right: Any) -> Logical:
    first, second = _as_logical(left), _as_logical(right)
    return Logical(text.all_of([first.true, second.true]), text.any_of([first.false, second.false]))


def _ifelse(test: Any, yes: Any, no: Any) -> Value:
    condition = _as_logical(test)

    def either(if_true: str, if_false: str) -> str:
        pairs = [condition.true, if_true], [condition.false, if_false]
        return text.any_of(map(text.all_of, pairs))

    if any(isinstance(each, str | Factor) for each in (yes, no)):
        first, second = _as_factor(yes), _as_factor(no)
        return Factor(
            lambda levels: either(first.among(levels), second.among(levels)),
            either(first.present, second.present),
        )
    if all(isinstance(each, bool | Logical) or each != each for each in (yes, no)):
        first, second = _as_logical(yes), _as_logical(no)
        return Logical(either(first.true, second.true), either(first.false, second.false))
    parts = as_number(yes), as_number(no)
    branches = [(condition.true, parts[0].sql), (condition.false, parts[1].sql)]
    return _computed(text.case(branches), *parts)


def _factor(
    state: State,
    x: Value,
    levels: Any = None,
    labels: Any = None,
    exclude: Any = np.nan,
    ordered: Any = None,
    contr: Any = None,
    base: Any = None,
) -> Factor:
    keeps_missing = levels is not None and any(map(pd.isna, as_tuple(levels)))
    if keeps_missing or not (isinstance(exclude, float) and math.isnan(exclude)):
        raise Untranslatable("it changes which values are missing")
    if labels is None or isinstance(labels, bool):
        return Factor(x.among, x.present)
    old = [level_label(each) for each in as_tuple(state["levels"] if levels is None else levels)]
    new = factors.factor({}, pd.Series(old, dtype=object), tuple(old), labels).tolist()
    pairs = [pair for pair in zip(old, new, strict=True) if not pd.isna(pair[1])]
    return Factor(
        lambda wanted: x.among([level for level, label in pairs if label in wanted]),
        x.among([level for level, _ in pairs]),
    )


def _cut(state: State, x: Any, *arguments: Any, **options: Any) -> Value:
    def function(values: pd.Series) -> pd.Series:
        return call_as_in_r(factors.cut, [state, values, *arguments], options)

    return _step_function(function, x, state["breaks"])


def _find_interval(x: Any, vec: Any) -> Value:
    return _step_function(partial(elementary.find_interval, vec=vec), x, as_tuple(vec))


class _Stretch(NamedTuple):
    """A point of an interval, and the comparisons that bound it."""

    point: float
    lower: tuple[str, float]
    upper: tuple[str, float]


def _step_function(
    function: Callable[[pd.Series], pd.Series], x: Any, breaks: Sequence[float]
) -> Value:
    """Read off a function that changes only at the breaks, by trying it on and beside each."""
    number = as_number(x).finite()
    edges = np.unique([edge for edge in breaks if math.isfinite(edge)]).tolist()
    # The line falls into the breaks themselves and the open intervals beside them.
    stretches = [_Stretch(-LARGEST_FLOAT, (">", -math.inf), ("<", [*edges, math.inf][0]))]
    for edge, following in pairwise([*edges, math.inf]):
        stretches.append(_Stretch(edge, (">=", edge), ("<=", edge)))
        stretches.append(_Stretch(math.nextafter(edge, math.inf), (">", edge), ("<", following)))
    results = function(pd.Series([each.point for each in stretches]))
    steps = []
    for result, group in groupby(zip(results, stretches, strict=True), lambda pair: pair[0]):
        run = [stretch for _, stretch in group]
        if not pd.isna(result):
            limits = number.compared(*run[0].lower), number.compared(*run[-1].upper)
            steps.append((text.all_of(limits), result))
    if results.dtype.kind in "if":
        return Number(text.case((within, text.number(result)) for within, result in steps))
    return Factor(
        lambda levels: text.any_of(within for within, label in steps if label in levels),
        text.any_of(within for within, _ in steps),
    )


_ELEMENTARY: dict[str, Callable[..., Any]] = {
    "log": _log,
    "log2": partial(_log, base=2),
    "log10": partial(_log, base=10),
    "log1p": lambda x: _log(signed_sum("++", 1, x)),
    "sqrt": partial(_formula, "SQRT(CASE WHEN {0} >= 0 THEN {0} END)"),
    "abs": partial(_formula, "ABS({})"),
    "square": partial(_power, exponent=2),
    "floor": partial(_stepped, "FLOOR({})"),
    "ceil": partial(_stepped, "CEILING({})"),
    "exp": partial(_bounded, "EXP({})"),
    "sin": partial(_formula, "SIN({})"),
    "cos": partial(_formula, "COS({})"),
    "maximum": partial(_extreme, ">"),
    "minimum": partial(_extreme, "<"),
}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **_ELEMENTARY,
    **{f"np.{name}": function for name, function in _ELEMENTARY.items()},
    **dict.fromkeys(["I", "identity", "as.vector", "s", "droplevels"], lambda x: x),
    **dict.fromkeys(["factor", "as.factor", "C", "ordered", "as.ordered"], _factor),
    **dict.fromkeys(["as.numeric", "as.double"], _as_numeric),
    **dict.fromkeys(["ifelse", "np.where"], _ifelse),
    **dict.fromkeys(["scale", "center"], _scale),
    **{each: partial(compare, each) for each in ("<", "<=", ">", ">=")},
    **{each: partial(compare, each, {}) for each in ("==", "!=")},
    "*": partial(_formula, "({} * {})"),
    "/": _divide,
    "^": _power,
    "%%": _remainder,
    "!": _not,
    "&": _and,
    "|": lambda left, right: _not(_and(_not(left), _not(right))),
    "%in%": _is_in,
    "is.na": _is_na,
    "ceiling": _ELEMENTARY["ceil"],
    "pmax": _ELEMENTARY["maximum"],
    "pmin": _ELEMENTARY["minimum"],
    "as.integer": _as_integer,
    "relevel": lambda state, x, ref: _factor(state, x),
    "cut": _cut,
    "findInterval": _find_interval,
}
