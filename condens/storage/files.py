"""`save` and `load`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from condens.errors import InputError
from condens.models.training_rows import with_used_columns, without_rows
from condens.storage import archive
from condens.storage.decode import Functions, decode
from condens.storage.encode import encode

T = TypeVar("T")


def save(fit: Any, path: str | PathLike[str], *, data: bool = True) -> None:
    """Write a fit to one file, atomically. With ``data=False`` it has no training rows."""
    if not isinstance(data, bool):
        raise InputError("data= must be True or False: whether to save the training rows.")
    archive.write(_path(path), encode(with_used_columns(fit) if data else without_rows(fit)))


def load(path: str | PathLike[str], functions: Functions | None, root: type[T]) -> T:
    """Read a file that `save` wrote, which must hold a `root`."""
    functions = {} if functions is None else functions
    if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
        raise InputError('functions= must be a dict of functions by name, such as {"f": f}.')
    parts, version = archive.read(_path(path))
    try:
        fit = decode(parts, version, functions)
        if not isinstance(fit, root):
            raise TypeError("its last object is no fit")
    except InputError:
        raise
    except Exception as error:  # only a file written by something else gets here
        raise InputError(
            f'"{path}" does not hold a fit that this release can read ({error!r:.200}).\n'
            "Upgrade condens, or write the file again with fit.save()."
        ) from error
    return fit


def _path(path: Any) -> Path:
    if not isinstance(path, str | PathLike):
        raise InputError(f"path must be a file's name, not a {type(path).__name__}.")
    return Path(path).expanduser()
