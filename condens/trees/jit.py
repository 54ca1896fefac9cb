"""Compiling with numba, once for each installation."""

from collections.abc import Callable
from typing import Any

import numba
from numba import types

_BARE = {"_nrt": False, "no_cfunc_wrapper": True}


def cached(compiler: Any, *signature: Any, **options: Any) -> Callable[[Any], Any]:
    """Compile with a cache on disk, or without one where nothing is writable."""

    def decorate(function: Any) -> Any:
        try:
            return compiler(*signature, cache=True, error_model="numpy", **options)(function)
        except RuntimeError:
            return compiler(*signature, error_model="numpy", **options)(function)

    return decorate


def kernel(*signature: Any, **options: Any) -> Callable[[Any], Any]:
    """A function that Python calls, which releases the GIL and allocates nothing.

    Without numba's runtime there is no reference counting, which would cost more than the
    arithmetic of a split search.
    """
    return cached(numba.njit, *signature, nogil=True, **_BARE, **options)


def inner(*signature: Any, **options: Any) -> Callable[[Any], Any]:
    """A function that only kernels in the same file call.

    Without a signature, numba compiles it again for each literal and each type of integer.
    """
    options |= {"no_cpython_wrapper": True, **_BARE}
    return numba.njit(*signature, error_model="numpy", **options)


ANY_VECTOR = types.Array(types.float64, 1, "A", readonly=True)
ROW_OF_MATRIX = (types.float64[:, ::1], types.int64)
