"""The classes that hold fitted state, and so may appear in a saved file."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")

STORED: dict[str, type] = {}


def field_values(instance: Any) -> dict[str, Any]:
    """Return a stored object's fields, without anything that it has cached."""
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


@dataclass_transform(frozen_default=True, eq_default=False)
def stored(tag: str) -> Callable[[type[T]], type[T]]:
    """Make a class a frozen dataclass that a saved file names by `tag`.

    Its fields hold None, numbers, text, bytes, numeric arrays, families, other stored objects,
    or tuples and dicts of these. Anything derived belongs in a `cached_property`. The tag and the
    field names are part of the file format: changing either needs a migration.
    """

    def decorate(cls: type[T]) -> type[T]:
        cls.__getstate__ = field_values  # type: ignore[method-assign, assignment]
        STORED[tag] = dataclass(frozen=True, eq=False, repr=False)(cls)
        return cls

    return decorate
