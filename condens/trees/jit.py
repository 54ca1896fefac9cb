"""Compiling with numba, once for each installation."""

from collections.abc import Callable
from typing import Any

import numba
from numba import types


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
    return cached(numba.njit, *signature, nogil=True, _nrt=False, **options)


# A function that only kernels in the same file call.
_INNER: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inner: Any = numba.njit(error_model="numpy", **_INNER)
inlined: Any = numba.njit(error_model="numpy", forceinline=True, **_INNER)

ANY_VECTOR = types.Array(types.float64, 1, "A", readonly=True)
