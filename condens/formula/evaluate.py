"""An expression's value on a table, by walking its tree. Python's eval is never used."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError, warn
from condens.formula.columns import as_factor, as_numbers, kind_of, plain
from condens.formula.functions import BUILT_IN, FACTORS, STATEFUL
from condens.formula.operators import OPERATORS, numbers
from condens.formula.scope import Bindings
from condens.formula.syntax import Node
from condens.formula.tables import count_rows


def evaluate(
    term: Node, table: pd.DataFrame, bindings: Bindings, *, strict: bool = False
) -> list[pd.Series]:
    """Return a term's plain columns, named as they print: several for a basis, else one.

    A value that the term loses, as log(-1) does, is an error if `strict` and else a warning.
    """
    if term.kind == "name":
        return [plain(table[term.value])]
    with np.errstate(all="ignore"):
        value = _value(term, table, bindings)
    if isinstance(value, pd.DataFrame):
        columns = [plain(value[j].rename(f"{term.label}[{j + 1}]")) for j in value]
    elif isinstance(value, pd.Series):
        columns = [value.rename(term.label)]
    else:
        raise InputError(f'"{term.label}" does not give one value a row. Leave it out.')
    _check_defined(term, columns[0], table[list(bindings.columns([term]))], strict)
    return columns


def exposure(offsets: tuple[Node, ...], table: pd.DataFrame, bindings: Bindings) -> Vector | None:
    """Return exp of the summed offsets."""
    parts = []
    for offset in offsets:
        # exp(log(e)) is not exactly e, and a doubled exposure should exactly double a mean.
        logged = offset.calls("log") and len(offset.arguments) == 1
        logged = logged and "log" not in bindings.functions
        column, *_ = evaluate(offset.arguments[0] if logged else offset, table, bindings)
        with np.errstate(over="ignore"):
            parts.append(as_numbers(column) if logged else np.exp(as_numbers(column)))
        if (bad := ~(np.isfinite(parts[-1]) & (parts[-1] > 0))).any():
            raise InputError(
                f"offset({offset.label}) is missing or not finite in "
                f"{count_rows(bad, table.index)}.\n"
                "It must be the log of an exposure above 0. Drop those rows or mend them."
            )
    return reduce(np.multiply, parts) if parts else None


def check_row_by_row(term: Node, table: pd.DataFrame, bindings: Bindings) -> None:
    """Refuse a user's function whose value for a row depends on the other rows.

    It would mean something else on new data, and nothing would show it.
    """
    if len(table) < 2 or bindings.functions.keys().isdisjoint(term.named("call")):
        return
    with np.errstate(all="ignore"):
        whole = pd.DataFrame(_value(term, table, bindings))
        for rows in (slice(len(table) // 2, None), slice(0, 1)):
            part = pd.DataFrame(_value(term, table.iloc[rows], bindings))
            if part.shape[1] != whole.shape[1] or not all(
                _agree(plain(whole.iloc[rows, j]), plain(part.iloc[:, j]))
                for j in range(part.shape[1])
            ):
                raise InputError(
                    f'The value of "{term.label}" for a row depends on the other rows, so it '
                    "would change on new data.\nCompute it as a column of the data, or use "
                    "scale(), center() or mean(), which remember the training rows."
                )


def _agree(first: pd.Series, second: pd.Series) -> bool:
    if {kind_of(first), kind_of(second)} <= {"numeric", "date"}:
        return np.allclose(as_numbers(first), as_numbers(second), 1e-9, 1e-300, equal_nan=True)
    first, second = (as_factor(each).astype(object).fillna("") for each in (first, second))
    return first.tolist() == second.tolist()


def _check_defined(term: Node, result: pd.Series, inputs: pd.DataFrame, strict: bool) -> None:
    if not result.hasnans or any(node.text == "NA" for node in term.walk()):
        return
    lost = result.isna().to_numpy() & inputs.notna().all(axis=1).to_numpy()
    if lost.any():
        problem = f'"{term.label}" is undefined in {count_rows(lost, inputs.index)}.'
        if strict:
            raise InputError(f"{problem}\nDrop those rows, or change the transformation.")
        warn(f"{problem} It counts as missing there.")


def _value(node: Node, table: pd.DataFrame, bindings: Bindings, raw: bool = False) -> Any:
    """Evaluate to a constant, a plain column, or with `raw` a column as the user has it."""
    if node.kind == "literal":
        return node.value
    if node.kind == "name":
        if node.value in bindings.constants:
            return bindings.constants[node.value]
        return table[node.value] if raw else plain(table[node.value])
    if node.kind == "dot" or (node.kind == "operator" and node.value not in OPERATORS):
        raise InputError(f'"{node.label}" has no meaning inside a call. Name columns or values.')
    # Levels are named from raw values, since whole numbers above 2^53 merge as floats.
    raw = node.kind == "call" and (node.value in bindings.functions or node.value in FACTORS)
    arguments, options = [], {}
    for each in node.arguments:
        if each.kind == "keyword":
            options[each.value] = _value(each.arguments[0], table, bindings, raw)
        else:
            arguments.append(_value(each, table, bindings, raw))
    try:
        return _shaped(_function(node, bindings)(*arguments, **options), table.index, node.label)
    except InputError:
        raise
    except Exception as error:  # whatever a function raises, the user needs to know which term
        raise InputError(
            f'"{node.label}" could not be computed: {str(error).rstrip(".")}.\n'
            "Check its arguments, or compute it as a column of the data."
        ) from error


def _function(node: Node, bindings: Bindings) -> Callable[..., Any]:
    if node.kind == "sum":
        return lambda *parts: _signed_sum(node.value, parts)
    if node.kind == "operator":
        return OPERATORS[node.value]
    if node.value in bindings.functions:
        own = bindings.functions[node.value]
        return lambda *arguments, **options: own(*map(_detached, arguments), **options)
    if node.value in STATEFUL:
        state = bindings.state.setdefault(node.text, {})
        return lambda *arguments, **options: STATEFUL[node.value](state, *arguments, **options)
    return BUILT_IN[node.value]


def _detached(value: Any) -> Any:
    """Keep a user's function that assigns to its argument away from the table."""
    return value.copy() if isinstance(value, pd.Series) else value


def _signed_sum(signs: str, parts: tuple[Any, ...]) -> Any:
    total = parts[0]
    if signs[0] == "-":
        total = -total if isinstance(total, int | float) else -numbers(total)
    for sign, part in zip(signs[1:], parts[1:], strict=True):
        total = OPERATORS[sign](total, part)
    return total


def _shaped(value: Any, index: pd.Index, label: str) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, int | float | str | tuple):
        return value
    if np.ndim(value) not in (1, 2) or len(value) != len(index) or 0 in np.shape(value)[1:]:
        raise ValueError("it does not give one value a row")
    if np.ndim(value) == 2:
        return pd.DataFrame(np.asarray(value, float), index=index)
    values = value.array if isinstance(value, pd.Series) else value
    return plain(pd.Series(values, index=index, name=label))
