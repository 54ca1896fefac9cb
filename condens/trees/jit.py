"""The ways in which this package compiles a function, and every option that it gives numba."""

import inspect
import threading
from collections.abc import Callable
from functools import cache, update_wrapper
from types import FunctionType
from typing import Any

import numba
from numba import types

from condens.arrays import Matrix, Vector
from condens.compiling import DiskCache

# numba's private or undocumented options appear only in this file: these three, and `forceinline`.
#
# Without numba's runtime nothing can be allocated, and no references to arrays are counted.
# Counting them would cost more than the arithmetic of a split search.
_NO_RUNTIME = {"_nrt": False}
# An entry point that is never used would only take time to compile.
_NO_ENTRY_FROM_C: dict[str, Any] = {"no_cfunc_wrapper": True}
_NO_ENTRY_FROM_PYTHON: dict[str, Any] = {"no_cpython_wrapper": True}

# Dividing by zero gives an infinity or NaN, as in NumPy, and does not raise.
_ARITHMETIC: dict[str, Any] = {"error_model": "numpy"}

_VECTOR, _MATRIX, _INTEGER = types.float64[::1], types.float64[:, ::1], types.int64
# The signature of `_fit_rows`.
FIT_ROWS = types.void(
    types.uint32[::1], _MATRIX, _INTEGER, _VECTOR, _MATRIX, _INTEGER, _INTEGER, _VECTOR
)


class CompiledKernel:
    """A compiled function that Python calls. It releases the GIL and allocates nothing.

    It is compiled, or loaded from the cache, at its first call. Compiled code cannot call it.
    """

    def __init__(self, function: Any, signature: Any, boundscheck: bool) -> None:
        update_wrapper(self, function)
        self._disk = DiskCache(function)
        self._signature = signature
        self._options = {"nogil": True, **_ARITHMETIC, **_NO_RUNTIME, **_NO_ENTRY_FROM_C}
        if boundscheck:
            self._options["boundscheck"] = True
        self._dispatchers: dict[bool, Any] = {}
        self._lock = threading.Lock()

    def __call__(self, *arguments: Any) -> Any:
        # A cache fails before the function starts, so that a second call repeats none of its work.
        return self._disk.run(lambda cached: self._dispatcher(cached)(*arguments))

    @property
    def signatures(self) -> list[Any]:
        """The types of arguments for which it has been compiled or loaded."""
        return [found for each in self._dispatchers.values() for found in each.signatures]

    def _dispatcher(self, cached: bool) -> Any:
        with self._lock:
            if cached not in self._dispatchers:
                decorate = numba.njit(self._signature, cache=cached, **self._options)
                self._dispatchers[cached] = decorate(self._disk.function)
            return self._dispatchers[cached]


def kernel(signature: Any = None, *, boundscheck: bool = False) -> Callable[[Any], CompiledKernel]:
    """Make a function a `CompiledKernel`."""
    return lambda function: CompiledKernel(function, signature, boundscheck)


def inner(function: Any) -> Any:
    """Compile a function that only compiled code calls. It is cached as a part of its callers.

    numba compiles it again for each type of integer that it is given, and for each literal.
    """
    return _without_entry_points(function)


def inlined(function: Any) -> Any:
    """Like `inner`, but numba pastes the function's body into its caller.

    LLVM optimises an `inner` function again as a part of every function above it. A short
    function that calls long ones therefore compiles sooner this way.
    """
    return _without_entry_points(function, inline="always")


def row_operation(signature: Any) -> Callable[[Any], Any]:
    """Like `inner`, for a few instructions of an innermost loop: compiled once, for `signature`.

    LLVM puts the instructions in place of each call.
    """
    return lambda function: _without_entry_points(function, signature, forceinline=True)


def _without_entry_points(function: Any, signature: Any = None, **options: Any) -> Any:
    options |= _ARITHMETIC | _NO_RUNTIME | _NO_ENTRY_FROM_C | _NO_ENTRY_FROM_PYTHON
    return numba.njit(signature, **options)(function)


def _fit_rows(
    rows: Vector,
    means: Matrix,
    n_means: int,
    constants: Vector,
    parameters: Matrix,
    start: int,
    stop: int,
    impurities: Vector,
) -> None:
    """Call a family's `fit` for some rows. A call by address for each would cost far more."""
    for i in rows:
        impurities[i] = _FIT(means[i][:n_means], constants, parameters[i][start:stop])


_FIT: Any = None  # each copy of `_fit_rows` has its own


@cache
def compiled_fit(fit: Callable[..., float], on_disk: bool) -> Any:
    """`_fit_rows` for this `fit`, as a C function. It is kept, so that its address stays valid."""
    # With the name and the file of `fit`, the copy is cached beside it and apart from the others.
    code = _fit_rows.__code__.replace(co_filename=inspect.getfile(fit))
    # Some fits allocate, so both functions keep numba's runtime.
    one = numba.njit(forceinline=True, **_ARITHMETIC | _NO_ENTRY_FROM_C | _NO_ENTRY_FROM_PYTHON)
    copy = FunctionType(code, {"__name__": fit.__module__, "_FIT": one(fit)})
    copy.__qualname__ = f"{fit.__qualname__}_rows"
    if not on_disk:
        return numba.cfunc(FIT_ROWS, **_ARITHMETIC)(copy)
    disk = DiskCache(copy)
    return disk.run(
        lambda cached: numba.cfunc(FIT_ROWS, cache=cached, **_ARITHMETIC)(disk.function)
    )
