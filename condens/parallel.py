"""Independent tasks run through joblib, with a progress bar for long work."""

import sys
from collections.abc import Callable, Collection, Iterable
from numbers import Integral
from typing import Any, TypeVar

from condens.errors import InputError
from condens.limits import MOST_WORKERS, check_at_most
from condens.resampling import Folds

T = TypeVar("T")

SECONDS_BEFORE_BAR = 3.0
# A thread with fewer rows than this would save less time than it takes to direct.
ROWS_FOR_A_THREAD = 50_000


def check_workers(n_jobs: Any, progress: Any) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")
    check_at_most("n_jobs", n_jobs or 1, MOST_WORKERS)
    if progress not in (None, True, False):
        raise InputError(f"progress must be True, False or None, not {progress!r}.")


def threads_for(n_jobs: int | None, n_rows: int) -> int:
    """How many threads should share one piece of work on so many rows."""
    from joblib import cpu_count

    if n_jobs is None or n_rows < 2 * ROWS_FOR_A_THREAD:
        return 1
    asked = n_jobs if n_jobs > 0 else cpu_count() + 1 + n_jobs
    return max(min(asked, cpu_count(), n_rows // ROWS_FOR_A_THREAD), 1)


def progress_bar(
    items: Iterable[Any] | None, *, total: int, label: str, progress: bool | None
) -> Any:
    """Return a tqdm bar. With `progress=None` it shows for long work that someone watches."""
    from tqdm import tqdm

    watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    return tqdm(
        items,
        total=total,
        desc=label,
        leave=False,
        disable=not (watched if progress is None else progress),
        delay=0 if progress else SECONDS_BEFORE_BAR,
    )


def run(
    task: Callable[[Any], T],
    items: Collection[Any] | Folds,
    *,
    n_jobs: int | None,
    progress: bool | None,
    label: str,
) -> list[T]:
    """Apply `task` to each item, in threads unless the user has set a joblib back end."""
    from joblib import Parallel, delayed

    pool = Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator")
    results = pool(delayed(task)(item) for item in items)
    return list(progress_bar(results, total=len(items), label=label, progress=progress))
