"""An expression's value on a table, by walking its tree. Python's eval is never used."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError, warn
from condens.formula.columns import as_numbers, plain
from condens.formula.conversions import is_factor
from condens.formula.first_edition import FIRST_EDITION
from condens.formula.functions import BUILT_IN, STATEFUL, TAKE_RAW_COLUMNS
from condens.formula.matching import call_as_in_r
from condens.formula.operators import INEQUALITIES, OPERATORS, signed_sum
from condens.formula.scope import MISSING_CONSTANTS, Bindings
from condens.formula.syntax import Node
from condens.formula.tables import count_rows
from condens.formula.values import State


def evaluate(
    term: Node, table: pd.DataFrame, bindings: Bindings, *, strict: bool = False
) -> list[pd.Series]:
    """Return a term's columns on new data, as `Evaluator.columns` describes them."""
    return Evaluator(bindings).columns(term, table, strict=strict)


class Evaluator:
    """Evaluates expressions under some `Bindings`, which it never changes.

    Attributes
    ----------
    state
        The state of each call such as ``scale(x)`` that has been evaluated, by its text. It is a
        copy of what the bindings hold. If they hold none, as in training, the call learns it from
        the first table that it meets.
    """

    def __init__(self, bindings: Bindings) -> None:
        self.bindings = bindings
        self.state: dict[str, State] = {}

    def columns(self, term: Node, table: pd.DataFrame, *, strict: bool = False) -> list[pd.Series]:
        """Return a term's plain columns, named as they print: several for a basis, else one.

        A value that the term loses, as log(-1) does, is an error if `strict` and else a warning.
        """
        if term.kind == "name":
            return [plain(table[term.value])]
        value = self.value(term, table)
        if isinstance(value, pd.DataFrame):
            columns = [plain(value[j].rename(f"{term.label}[{j + 1}]")) for j in value]
        elif isinstance(value, pd.Series):
            columns = [value.rename(term.label)]
        else:
            raise InputError(f'"{term.label}" does not give one value a row. Leave it out.')
        _check_defined(term, columns[0], table[list(self.bindings.columns([term]))], strict)
        return columns

    def value(self, node: Node, table: pd.DataFrame, *, raw: bool = False) -> Any:
        """Evaluate to a constant, a column that is plain unless `raw`, or a table of several."""
        with np.errstate(all="ignore"):
            return self._value(node, table, raw)

    def exposure(self, offsets: Sequence[Node], table: pd.DataFrame) -> Vector | None:
        """Return exp of the summed offsets, or None if there are none."""
        if not offsets:
            return None
        return reduce(np.multiply, [self._exp_of_offset(offset, table) for offset in offsets])

    def _exp_of_offset(self, offset: Node, table: pd.DataFrame) -> Vector:
        is_log = offset.calls("log") and "log" not in self.bindings.functions
        if is_log and len(offset.arguments) == 1:
            # exp(log(e)) is not exactly e, and a doubled exposure should exactly double a mean.
            exposure = as_numbers(self.columns(offset.arguments[0], table)[0])
        else:
            logs = as_numbers(self.columns(offset, table)[0])
            with np.errstate(over="ignore"):
                exposure = np.exp(logs)
            if (is_large := np.isfinite(logs) & np.isin(exposure, (0, np.inf))).any():
                raise InputError(
                    f"offset({offset.label}) is too large to be the log of an exposure in "
                    f"{count_rows(is_large, table.index)}.\n"
                    "Give the log of an exposure; or, to subtract a baseline from the response, "
                    "write I(y - baseline) on the left."
                )
        bad = ~(np.isfinite(exposure) & (exposure > 0))
        if bad.any():
            raise InputError(
                f"offset({offset.label}) is missing or not finite in "
                f"{count_rows(bad, table.index)}.\n"
                "It must be the log of an exposure above 0. Drop those rows or mend them."
            )
        return exposure

    def _value(self, node: Node, table: pd.DataFrame, raw: bool) -> Any:
        """With `raw`, a column is as the user or a function gave it, and is not made plain."""
        if node.kind == "literal":
            return node.value
        if node.kind == "name":
            if node.value in self.bindings.constants:
                return self.bindings.constants[node.value]
            return table[node.value] if raw else plain(table[node.value])
        if node.kind == "dot":
            raise InputError('"." has no meaning inside a call. Name columns or values.')
        arguments, options = self._arguments(node, table)
        try:
            function = self._function(node)
            if node.kind == "call" and not self._is_users(node):
                result = call_as_in_r(function, arguments, options)
            else:
                result = function(*arguments, **options)
            value = _as_value(result, table.index, node.label)
            # Making a factor plain would sort the levels that a built-in function put in order.
            is_finished = raw or (is_factor(value) and not self._is_users(node))
            return plain(value) if isinstance(value, pd.Series) and not is_finished else value
        except InputError:
            raise
        except Exception as error:  # whatever a function raises, the user needs to know which term
            raise InputError(
                f'"{node.label}" could not be computed: {str(error).rstrip(".")}.\n'
                "Check its arguments, or compute it as a column of the data."
            ) from error

    def _arguments(self, node: Node, table: pd.DataFrame) -> tuple[list[Any], dict[str, Any]]:
        """Evaluate a call's or an operator's arguments: those by position, and those by name."""
        is_users = self._is_users(node)
        takes_raw = node.kind == "call" and node.value in TAKE_RAW_COLUMNS

        def value(argument: Node) -> Any:
            return self._value(argument, table, argument.kind == "name" if is_users else takes_raw)

        arguments = []
        options = {}
        for argument in node.arguments:
            if argument.kind == "keyword":
                name = argument.value if is_users else argument.value.replace(".", "_")
                options[name] = value(argument.arguments[0])
            else:
                arguments.append(value(argument))
        return arguments, options

    def _is_users(self, node: Node) -> bool:
        return node.kind == "call" and node.value in self.bindings.functions

    def _function(self, node: Node) -> Callable[..., Any]:
        if node.kind == "sum":
            return partial(signed_sum, node.value)
        if self._is_users(node):
            return partial(_call_on_copies, self.bindings.functions[node.value])
        function = OPERATORS[node.value] if node.kind == "operator" else BUILT_IN[node.value]
        if self.bindings.edition == 1:
            function = FIRST_EDITION.get(node.value, function)
        if node.value not in STATEFUL and node.value not in INEQUALITIES:
            return function
        if node.text not in self.state:
            self.state[node.text] = deepcopy(self.bindings.state.get(node.text, {}))
        return partial(function, self.state[node.text])


def _call_on_copies(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    """Keep a user's function that assigns to its argument away from the table."""

    def copied(value: Any) -> Any:
        return value.copy() if isinstance(value, pd.Series) else value

    return function(
        *map(copied, arguments), **{name: copied(value) for name, value in options.items()}
    )


def _as_value(result: Any, index: pd.Index, label: str) -> Any:
    """Turn what a function returned into a constant, a column or a table.

    Arrays are copied, since a user's function may return one that it will write into again.
    """
    if isinstance(result, np.generic):
        return result.item()
    if isinstance(result, int | float | str | tuple | pd.Timestamp):
        return result
    shape = np.shape(result)
    if len(shape) not in (1, 2) or shape[0] != len(index) or 0 in shape[1:]:
        raise ValueError("it does not give one value a row")
    if len(shape) == 2:
        return pd.DataFrame(np.asarray(result, float), index=index, copy=True)
    values = result.array if isinstance(result, pd.Series) else result
    dtype = object if getattr(result, "dtype", None) == np.dtype(object) else None
    return pd.Series(values, index=index, name=label, dtype=dtype, copy=True)


def _check_defined(term: Node, result: pd.Series, inputs: pd.DataFrame, strict: bool) -> None:
    """Report the rows that have every input and yet no result, unless the term asks for that."""
    if not result.hasnans or "exclude" in term.named("keyword"):
        return
    if any(node.text in ("NA", *MISSING_CONSTANTS) for node in term.walk()):
        return
    lost = result.isna().to_numpy() & inputs.notna().all(axis=1).to_numpy()
    if lost.any():
        problem = f'"{term.label}" is undefined in {count_rows(lost, inputs.index)}.'
        if strict:
            raise InputError(f"{problem}\nDrop those rows, or change the transformation.")
        warn(f"{problem} It counts as missing there.")
