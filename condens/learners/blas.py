"""Linear algebra on one thread, since sums that are split among threads round differently."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_lock = threading.Lock()
# The limit in force, listed once for each caller that is inside `one_blas_thread`.
_limits: list[Any] = []


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (its BLAS is not NumPy's, and must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is global, so concurrent fits share it and the last to finish lifts it."""
    with _lock:
        limit = _limits[0] if _limits else _thread_pools().limit(limits=1, user_api="blas")
        _limits.append(limit)
    try:
        yield
    finally:
        with _lock:
            _limits.pop()
            if not _limits:
                limit.restore_original_limits()
