"""A cache of compiled code that cannot go stale.

numba reuses a function's machine code until that function's own file changes. The code also
holds the helpers and constants that it took from other files, and pip leaves numba's cache behind
when it upgrades a package. So here the name of each cache file carries a digest of every source
that compiled code may read: after any change to them, numba looks for files of another name.

Importing this module does not import numba.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

T = TypeVar("T")

PACKAGE = Path(__file__).parent
# Compiled code may call functions and read constants from these parts of condens, and no others.
COMPILED_PACKAGES = ("families", "trees")
# It comes before the digest in a file's name, so that no other project's file is taken for ours.
MARKER = "_condens_"
# What numba raises for a cache file that is empty or cut short, or that it cannot read or write.
CACHE_ERRORS = (EOFError, pickle.UnpicklingError, OSError)


def source_files() -> list[Path]:
    """The files whose contents can end up in compiled code."""
    files = [Path(__file__)]
    for name in COMPILED_PACKAGES:
        files += sorted((PACKAGE / name).rglob("*.py"))
    return files


def digest_of_sources() -> str | None:
    """A short hash of the sources as they are now, or None if they cannot be read, as in a zip."""
    digest = hashlib.sha256()
    try:
        for path in source_files():
            digest.update(path.relative_to(PACKAGE).as_posix().encode())
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    except OSError:
        return None
    return digest.hexdigest()[:16]


# Taken at import, to describe the code that this process runs: the files may be upgraded under it.
DIGEST = digest_of_sources()


class DiskCache:
    """The cache files of one function. Making one removes the files of other sources beside them.

    Attributes
    ----------
    function
        The copy of the function to hand to numba, which names cache files by its `__qualname__`.
    folder
        Where numba keeps the files, or None if the function must be compiled without a cache.
    """

    def __init__(self, function: Any) -> None:
        self.function = _renamed(function, f"{function.__qualname__}{MARKER}{DIGEST}")
        self.folder: Path | None = None
        # Some modules are imported on first use. After an upgrade, a running process may thus mix
        # old and new code, which no digest describes.
        if DIGEST is not None and digest_of_sources() == DIGEST:
            self.folder = _cache_folder(self.function)
        for path in self._files_naming(MARKER):
            if f"{MARKER}{DIGEST}" not in path.name:
                _remove(path)

    def run(self, action: Callable[[bool], T]) -> T:
        """Return ``action(cache)``, which may compile `function` with that option of numba's.

        If the cache fails, its files are removed so that numba writes them anew. If it fails
        again, as on a full disk, the action runs without it.
        """
        if self.folder is not None:
            for _ in range(2):
                try:
                    return action(True)
                except CACHE_ERRORS:
                    for path in self._files_naming(self.function.__qualname__):
                        _remove(path)
        return action(False)

    def _files_naming(self, text: str) -> list[Path]:
        """numba's index (.nbi) and code (.nbc) files in the folder with `text` in their name."""
        if self.folder is None:
            return []
        return [path for path in self.folder.glob("*.nb[ic]") if text in path.name]


def _renamed(function: Any, qualified_name: str) -> Any:
    copy = FunctionType(
        function.__code__,
        function.__globals__,
        function.__name__,
        function.__defaults__,
        function.__closure__,
    )
    copy.__qualname__ = qualified_name
    return copy


def _cache_folder(function: Any) -> Path | None:
    """Ask numba where it would cache a function. This compiles nothing."""
    import numba

    try:
        dispatcher: Any = numba.njit(cache=True)(function)
    except (RuntimeError, OSError):  # no folder is writable
        return None
    if dispatcher is function:  # NUMBA_DISABLE_JIT is set
        return None
    return Path(dispatcher.stats.cache_path)


def _remove(path: Path) -> None:
    # Another process may have removed it first, or it may belong to another user.
    with suppress(OSError):
        path.unlink()
