"""The user's own functions and constants, captured when a formula is first read."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from condens.errors import InputError, suggestion
from condens.formula.functions import BUILT_IN
from condens.formula.syntax import Node
from condens.formula.tables import require_columns
from condens.state import stored

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = ("numpy", "scipy", "pandas", "sklearn", "statistics", "formulaic", "patsy")


@stored("bindings")
class Bindings:
    """What a formula's names mean, apart from columns.

    Attributes
    ----------
    constants, functions
        The user's own, by name. A saved file keeps only the functions' names.
    state
        What each call such as ``scale(x)`` learned from the training rows, by its text.
    """

    constants: dict[str, Any]
    functions: dict[str, Callable[..., Any]]
    state: dict[str, dict[str, Any]]

    def columns(self, terms: Sequence[Node]) -> tuple[str, ...]:
        """The columns that these expressions read."""
        names = dict.fromkeys(name for term in terms for name in term.named("name"))
        return tuple(name for name in names if name not in self.constants)


def caller_scope() -> dict[str, Any]:
    """Return the globals and locals of the nearest caller outside this package."""
    frame = inspect.currentframe()
    while frame is not None and Path(frame.f_code.co_filename).is_relative_to(_PACKAGE):
        frame = frame.f_back
    return {} if frame is None else {**frame.f_globals, **frame.f_locals}


def capture(terms: Sequence[Node], table: pd.DataFrame, scope: Mapping[str, Any]) -> Bindings:
    """Look up every name that is not a column, so that later changes to it have no effect."""
    bindings = Bindings({}, {}, {})
    for term in terms:
        for name in term.named("call"):
            if (function := _function(name, scope)) is not None:
                bindings.functions[name] = function
        names = term.named("name")
        if not any(name in table.columns for name in names):
            require_columns(table, names)
            raise InputError(
                f'"{term.label}" reads no column of the data.\n'
                'Name one; "." stands only for whole terms on the right of the "~".'
            )
        for name in names:
            if name not in table.columns:
                bindings.constants[name] = _constant(name, table, scope)
    return bindings


def _lookup(name: str, scope: Mapping[str, Any]) -> Any:
    """Find a name, following dots into modules alone: a method would see other rows."""
    if name in scope:
        return scope[name]
    owner, _, attribute = name.rpartition(".")
    module = _lookup(owner, scope) if owner else None
    return getattr(module, attribute, None) if inspect.ismodule(module) else None


def _function(name: str, scope: Mapping[str, Any]) -> Callable[..., Any] | None:
    """Return the user's function, or None for a built-in one."""
    found = _lookup(name, scope)
    if name in BUILT_IN:
        # The user's own log() is meant; `from math import log` or `scale = 2` is not.
        own = inspect.isfunction(found) and str(found.__module__).split(".")[0] not in _LIBRARIES
        return found if own else None
    if callable(found):
        return found
    if name in ("offset", "cbind"):
        raise InputError(f'{name}() must stand alone, as in "cbind(a, b) ~ x + offset(log(e))".')
    raise InputError(
        f'The formula calls "{name}", which is not a known function.'
        f"{suggestion(name.rpartition('.')[2], BUILT_IN)}\n"
        "Define a function of that name before fitting, or compute the term as a column."
    )


def _constant(name: str, table: pd.DataFrame, scope: Mapping[str, Any]) -> Any:
    value = _lookup(name, {"pi": math.pi, "np.pi": math.pi, **scope})
    if value is None or callable(value):
        require_columns(table, [name])
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    several = isinstance(value, list | tuple | range)
    items = (
        [each.item() if isinstance(each, np.generic) else each for each in value]
        if several
        else [value]
    )
    if all(isinstance(each, int | float | str) for each in items):
        return tuple(items) if several else value
    raise InputError(
        f'"{name}" is not a column of the data, and the variable of that name is a '
        f"{type(value).__name__}.\nAdd it to the data. A constant must be a number, text, or a "
        "list of these."
    )
