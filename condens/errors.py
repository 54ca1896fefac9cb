"""The package's error and warning, and the argument checks that raise them."""

import difflib
import inspect
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parent
_GIVEN: ContextVar[dict[str, object] | None] = ContextVar("warnings given", default=None)


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy. It is a ``ValueError``.

    See Also
    --------
    CondensWarning : For input that was used, but looks mistaken.

    Examples
    --------
    >>> from condens import cadet
    >>> try:
    ...     cadet("y ~ 1", {"y": [0.0, 1.5, 2.5]}, "gamma")
    ... except InputError as error:
    ...     print(str(error).split(",")[0])
    family "gamma" needs y > 0
    """


class CondensWarning(UserWarning):
    """Input that was used, but perhaps not as its owner meant. It is a ``UserWarning``.

    See Also
    --------
    InputError : For input that cannot be used.

    Examples
    --------
    To make a script stop at any of these warnings:

    >>> import warnings
    >>> from condens import cadet
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", CondensWarning)
    ...     fit = cadet("y ~ 1", {"y": [1.0, 2.0, 6.0]})
    """


@contextmanager
def warning_once(given: dict[str, object]) -> Iterator[None]:
    """Skip a warning whose topic is in `given`, which the parts of one call share and fill."""
    token = _GIVEN.set(given)
    try:
        yield
    finally:
        _GIVEN.reset(token)


def warn(message: str, topic: str | None = None) -> None:
    """Warn, pointing at the user's line however deep the call is.

    Under `warning_once`, messages of one `topic` count as the same.
    """
    given, this = _GIVEN.get(), object()
    # setdefault is atomic, so of several threads only one finds its own object.
    if given is not None and given.setdefault(topic or message, this) is not this:
        return
    frame, level = inspect.currentframe(), 1
    while frame is not None and Path(frame.f_code.co_filename).is_relative_to(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, CondensWarning, stacklevel=level)


def suggestion(name: object, valid: Iterable[object]) -> str:
    """Return ` Did you mean "x"?` for the nearest valid name, or nothing if none is near."""
    by_lower = {str(each).lower(): each for each in valid}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower, n=1, cutoff=0.5)
    return f' Did you mean "{by_lower[nearest[0]]}"?' if nearest else ""


def check_choice(argument: str, value: Any, choices: Collection[str | None]) -> None:
    """Refuse a value that is not one of the choices."""
    if (value is None or isinstance(value, str)) and value in choices:
        return
    listed = ", ".join("None" if each is None else f'"{each}"' for each in choices)
    shown = f'"{value}"' if isinstance(value, str) else repr(value)
    hint = suggestion(value, filter(None, choices))
    raise InputError(f"{argument}={shown} is not known.{hint}\nChoose from {listed}.")


def check_count(argument: str, value: Any, minimum: int) -> None:
    """Refuse anything but a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{argument} must be a whole number of at least {minimum}, not {value!r}.")


def check_positive(argument: str, value: Any) -> None:
    """Refuse anything but a finite number above 0."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < 1e308:
        raise InputError(f"{argument} must be a number above 0, not {value!r}.")
