"""R's matching of a call's arguments: by name, by the start of a name, and then by position."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any


def call_as_in_r(
    function: Callable[..., Any], arguments: Sequence[Any], options: Mapping[str, Any]
) -> Any:
    """Call a built-in function, or say which arguments it takes."""
    parameters = inspect.signature(function).parameters.values()
    if any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in parameters):
        return function(*arguments, **options)  # R too needs whole names after "..."
    names = [each.name for each in parameters]
    given = with_full_names(options, names)
    free = [name for name in names if name not in given]
    given |= dict(zip(free, arguments, strict=False))
    needed = {each.name for each in parameters if each.default is each.empty}
    if len(arguments) > len(free) or not needed <= set(given) <= set(names):
        raise TypeError(f"here it takes {', '.join(names).replace('_', '.')}")
    return function(**given)


def with_full_names(options: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Complete each key that starts exactly one of the names that no other key is."""
    completed = {}
    for key, value in options.items():
        matches = [name for name in names if name.startswith(key) and name not in options]
        name = matches[0] if len(matches) == 1 and key not in names else key
        if name in completed:
            raise TypeError(f"it is given {name}= twice")
        completed[name] = value
    return completed
