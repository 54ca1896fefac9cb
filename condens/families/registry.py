"""Families by name."""

import re
from typing import Any, TypeVar

from condens.errors import InputError, suggestion
from condens.families.base import Family

F = TypeVar("F", bound=type[Family])

REGISTRY: dict[str, type[Family]] = {}


def is_built_in(definition: Any) -> bool:
    return definition.__module__.startswith("condens.")


def register(family: F) -> F:
    """Make a `Family` subclass available by name, to ``family=``, ``"auto"`` and `load`.

    Use it as a class decorator. Registering a name again replaces your earlier class, as happens
    when a notebook cell is run twice.

    Examples
    --------
    >>> from condens import families
    >>> families.register(families.Gamma)
    <class 'condens.families.positive.Gamma'>
    """
    if not (isinstance(family, type) and issubclass(family, Family)):
        raise InputError(f"register needs a subclass of families.Family, not {family!r}.")
    if not isinstance(getattr(family, "name", None), str):
        raise InputError(f'{family.__name__} has no name. Set one, such as name = "my_family".')
    taken = _find(family.name)
    if family.name == "auto" or (taken not in (None, family) and is_built_in(taken)):
        raise InputError(f'The family name "{family.name}" is built in. Choose another.')
    REGISTRY[family.name] = family
    return family


def _spelling(name: str) -> str:
    return re.sub(r"[\s._-]", "", name.lower())


def _find(name: str) -> type[Family] | None:
    for family in REGISTRY.values():
        if _spelling(name) in map(_spelling, (family.name, *family.aliases)):
            return family
    return None


def resolve(family: Any) -> Family:
    """Return the family that a name, in any of its spellings, a class or an instance means."""
    if isinstance(family, Family):
        return family
    if isinstance(family, type) and issubclass(family, Family):
        return family()
    if not isinstance(family, str):
        raise InputError(f'A family is a name such as "gamma", or a Family, not {family!r}.')
    found = _find(family)
    if found is None:
        raise InputError(
            f'There is no family "{family}".{suggestion(family, [*REGISTRY, "auto"])}\n'
            f"The families are {', '.join(sorted(REGISTRY))}."
        )
    return found()


def restore(name: str, options: dict[str, Any]) -> Family:
    """Rebuild a saved family from its name and options."""
    if name not in REGISTRY:
        raise InputError(
            f'This fit uses the family "{name}", which is not registered.\n'
            "Define its class and pass it to condens.families.register before loading."
        )
    return REGISTRY[name](**options)
