"""A fit with less of its training data, to save or to send to a worker."""

from collections.abc import Callable
from dataclasses import replace
from operator import is_
from typing import Any, TypeVar

from condens.formula import Frame
from condens.formula.subset import condition_of
from condens.models.base import Model
from condens.state import STORED, field_values

T = TypeVar("T")


def without_rows(fit: T) -> T:
    """Return a copy in which no model, however deeply nested, has training rows."""
    return _with_training(fit, lambda frame: None)


def with_used_columns(fit: T) -> T:
    """Return a copy whose training tables have only the columns that their model reads."""

    def narrowed(frame: Frame) -> Frame:
        design, table = frame.design, frame.table
        used = {*design.response.variables, *design.variables, *design.roles.texts.values()}
        if "subset" in design.roles.texts:
            used.update(condition_of(design.roles.texts["subset"], table).named("name"))
        return replace(frame, table=table[[name for name in table if name in used]])

    return _with_training(fit, narrowed)


def _with_training(value: Any, change: Callable[[Frame], Frame | None]) -> Any:
    """Change the rows of every model inside a value.

    What holds no model is returned itself, so that a file still stores a shared object once.
    """
    if type(value) is tuple:
        parts = tuple(_with_training(each, change) for each in value)
        return value if all(map(is_, parts, value)) else parts
    if type(value) not in STORED.values():
        return value
    old = field_values(value)
    new = {name: _with_training(each, change) for name, each in old.items()}
    if isinstance(value, Model) and value.training is not None:
        new["training"] = change(value.training)
    return value if all(map(is_, new.values(), old.values())) else replace(value, **new)
