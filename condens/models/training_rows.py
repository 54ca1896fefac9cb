"""A fit with less of its training data, to save or to send to a worker."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from condens.formula import Frame
from condens.models.model import Model
from condens.state import STORED, field_values

T = TypeVar("T")


def without_rows(fit: T) -> T:
    """Return a copy in which no model, however deeply nested, has training rows."""
    return _with_training(fit, lambda model: None)


def with_used_columns(fit: T) -> T:
    """Return a copy whose training tables have only the columns that their model reads."""

    def narrowed(model: Model) -> Frame:
        design, table = model.rows.design, model.rows.table
        used = {*design.response.variables, *design.variables, design.weights_column}
        return replace(model.rows, table=table[[name for name in table if name in used]])

    return _with_training(fit, narrowed)


def _with_training(value: Any, change: Callable[[Model], Frame | None]) -> Any:
    if type(value) in (tuple, list):
        parts = [_with_training(each, change) for each in value]
        return value if _same(parts, value) else type(value)(parts)
    if type(value) is dict:
        items = {key: _with_training(each, change) for key, each in value.items()}
        return value if _same(items.values(), value.values()) else items
    if type(value) not in STORED.values() or isinstance(value, Frame):
        return value
    old = field_values(value)
    new = _with_training(old, change)
    if isinstance(value, Model) and value.training is not None:
        new = {**new, "training": change(value)}
    return value if new is old else replace(value, **new)


def _same(first: Any, second: Any) -> bool:
    return all(one is other for one, other in zip(first, second, strict=True))
