"""The classes that hold fitted state, and so may appear in a saved file."""

from collections.abc import Callable
from dataclasses import Field, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")

STORED: dict[str, type] = {}


def unsaved() -> Any:
    """A field for work that is dear to repeat. It is None in a loaded or unpickled object."""
    return field(default=None, metadata={"saved": False})


def saved_fields(cls: Any) -> list[Field[Any]]:
    return [each for each in fields(cls) if each.metadata.get("saved", True)]


def field_values(instance: Any) -> dict[str, Any]:
    """Return an object's saved fields, without anything that it has cached."""
    return {each.name: getattr(instance, each.name) for each in saved_fields(instance)}


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    """Make a class a frozen dataclass that is pickled without its cached properties."""
    cls.__getstate__ = field_values  # type: ignore[method-assign, assignment]
    return dataclass(frozen=True, eq=False, repr=False)(cls)


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def stored(tag: str) -> Callable[[type[T]], type[T]]:
    """Make a class a `frozen` one that a saved file names by `tag`.

    Its fields hold None, numbers, text, bytes, numeric arrays, families, other stored objects,
    or tuples and dicts of these. Anything derived belongs in a `cached_property`. The tag and the
    fields are part of the file format: changing either needs a migration.
    """

    def decorate(cls: type[T]) -> type[T]:
        STORED[tag] = frozen(cls)
        return cls

    return decorate
