"""How one fit runs: its random streams, its threads and its progress bar."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from condens.seeds import stream


@dataclass(frozen=True)
class Work:
    """`column` tells apart the streams of a vector response's columns."""

    seed: int
    threads: int = 1
    bar: Any = None
    column: int = 0

    def rng(self, purpose: str, *indices: int) -> np.random.Generator:
        return stream(self.seed, f"ocde {purpose}", self.column, *indices)

    def advance(self, percent: float) -> None:
        """Report that this much more of one response column is fitted."""
        if self.bar is not None:
            self.bar.update(percent)


_lock = threading.Lock()
_users: list[Any] = []


@cache
def _pools() -> Any:
    import scipy.linalg  # noqa: F401  (its BLAS is not NumPy's, and must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep linear algebra on one thread, for sums split among threads round differently.

    The limit is global, so concurrent fits share it and the last to finish lifts it.
    """
    with _lock:
        _users.append(_users[0] if _users else _pools().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            limit = _users.pop()
            if not _users:
                limit.restore_original_limits()
