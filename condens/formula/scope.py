"""The user's own functions and constants, captured when a formula is first read."""

import difflib
import inspect
import math
import string
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from condens.errors import InputError, suggestion
from condens.formula.functions import BASIC, BUILT_IN
from condens.formula.habits import pointer
from condens.formula.syntax import COMPARISONS, CONTRASTS, Node
from condens.formula.tables import require_columns
from condens.formula.terms import names_in
from condens.formula.values import State
from condens.state import stored

_PACKAGE = Path(__file__).parents[1]
# A function from one of these does not hide the built-in one of the same name.
_LIBRARIES = ("numpy", "scipy", "pandas", "sklearn", "statistics", "formulaic", "patsy")

# The least share of letters in common for a name to be taken as a slip for a built-in one.
SLIP_SIMILARITY = 0.75

_MONTHS = "January February March April May June July August September October November December"
MISSING_CONSTANTS = ("NaN", "NA_real_", "NA_integer_", "NA_character_")
# A column or a constant of the user's hides one of these.
_CONSTANTS = {
    "pi": math.pi,
    "np.pi": math.pi,
    "T": True,
    "F": False,
    "Inf": math.inf,
    "NULL": None,
    "letters": tuple(string.ascii_lowercase),
    "LETTERS": tuple(string.ascii_uppercase),
    "month.name": tuple(_MONTHS.split()),
    "month.abb": tuple(month[:3] for month in _MONTHS.split()),
    **dict.fromkeys(MISSING_CONSTANTS, math.nan),
}


@stored("bindings")
class Bindings:
    """What a formula's names mean, apart from columns.

    Attributes
    ----------
    constants, functions
        The user's own, by name. A saved file keeps only the functions' names.
    state
        What each call such as ``scale(x)`` learned from the training rows, by its text.
    edition
        That of the language: 1 in a fit from a file of format 1, as `first_edition` describes.
    """

    constants: dict[str, Any]
    functions: dict[str, Callable[..., Any]]
    state: dict[str, State]
    edition: int = 2

    def columns(self, terms: Sequence[Node]) -> tuple[str, ...]:
        """The columns that these expressions read."""
        return tuple(name for name in names_in(terms) if name not in self.constants)


def caller_scope() -> dict[str, Any]:
    """Return the globals and locals of the nearest caller outside this package."""
    frame = inspect.currentframe()
    while frame is not None and Path(frame.f_code.co_filename).is_relative_to(_PACKAGE):
        frame = frame.f_back
    return {} if frame is None else {**frame.f_globals, **frame.f_locals}


def capture(terms: Sequence[Node], table: pd.DataFrame, scope: Mapping[str, Any]) -> Bindings:
    """Look up every name that is not a column, so that later changes to it have no effect.

    The result has no state, since no expression has been evaluated yet.
    """
    constants = {}
    functions = {}
    for term in terms:
        for node in term.walk():
            _check_not_chained(node)
            function = _function(node, table, scope) if node.kind == "call" else None
            if function is not None:
                functions[node.value] = function
        names = term.named("name")
        if not any(name in table.columns for name in names):
            require_columns(table, names)
            raise InputError(
                f'"{term.label}" reads no column of the data.\n'
                'Name one; "." stands only for whole terms on the right of the "~".'
            )
        for name in names:
            if name not in table.columns:
                constants[name] = _constant(name, table, scope)
    return Bindings(constants, functions, state={})


def _check_not_chained(node: Node) -> None:
    """Refuse 0 < x < 1, which R does too: it would compare the first comparison with 1."""
    if node.kind == "operator" and node.value in COMPARISONS:
        first, last = node.arguments
        is_bare = node.text.startswith(first.text)
        if first.kind == "operator" and first.value in COMPARISONS and is_bare:
            middle = first.arguments[1]
            raise InputError(
                f'"{node.label}" chains two comparisons.\n'
                f"Write {first.label} & {middle.label} {node.value} {last.label}."
            )


def _lookup(name: str, scope: Mapping[str, Any]) -> Any:
    """Find a name, following dots into modules alone: a method would see other rows."""
    if name in scope:
        return scope[name]
    owner, _, attribute = name.rpartition(".")
    module = _lookup(owner, scope) if owner else None
    return getattr(module, attribute, None) if inspect.ismodule(module) else None


def _function(
    call: Node, table: pd.DataFrame, scope: Mapping[str, Any]
) -> Callable[..., Any] | None:
    """Return the user's function, or None for a built-in one."""
    name = call.value
    found = _lookup(name, scope)
    if name in BASIC:
        # The user's own log() is meant; `from math import log` or `scale = 2` is not.
        own = inspect.isfunction(found) and str(found.__module__).split(".")[0] not in _LIBRARIES
        return found if own else None
    if callable(found):
        return found
    has_options_of_mgcv = name == "s" and len(call.arguments) != 1
    if name in BUILT_IN and not has_options_of_mgcv:
        return None
    if advice := pointer(call, table.columns):
        raise InputError(f'"{call.label}" cannot be used here. {advice}')
    if name in ("offset", "cbind"):
        raise InputError(f'{name}() must stand alone, as in "cbind(a, b) ~ x + offset(log(e))".')
    near = difflib.get_close_matches(name.lower(), BUILT_IN, cutoff=SLIP_SIMILARITY)
    last_part = name.rpartition(".")[2]  # numpy.log may be meant as log
    raise InputError(
        f'The formula calls "{name}", which is not a known function.'
        f"{suggestion(last_part, [last_part] if last_part in BUILT_IN else near)}\n"
        "Define a function of that name before fitting, or compute the term as a column."
    )


def _constant(name: str, table: pd.DataFrame, scope: Mapping[str, Any]) -> Any:
    value = _lookup(name, scope)
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, int | float | str):
        return value
    if isinstance(value, list | tuple | range):
        items = tuple(each.item() if isinstance(each, np.generic) else each for each in value)
        if all(isinstance(each, int | float | str) for each in items):
            return items
    # A vector named T was meant as a column, but a module named F was not meant at all.
    if name in _CONSTANTS and not isinstance(value, pd.Series | list):
        return _CONSTANTS[name]
    if name.startswith("contr.") and value is None:
        raise InputError(
            f'"{name}" cannot be used here.\nWrite contrasts as in C(g, contr.sum), with one of '
            f"{', '.join(f'contr.{each}' for each in CONTRASTS)}."
        )
    if value is None or callable(value):
        require_columns(table, [name])
    raise InputError(
        f'"{name}" is not a column of the data, and the variable of that name is a '
        f"{type(value).__name__}.\nAdd it to the data. A constant must be a number, text, or a "
        "list of these."
    )
