"""Independent tasks run through joblib, with a progress bar for long work."""

import sys
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any, TypeVar

from condens.errors import InputError, check_choice, check_count

T = TypeVar("T")

SECONDS_BEFORE_BAR = 3.0
RESPONSE_KINDS = ("auto", "continuous", "discrete")


def check_run_options(response: Any, seed: Any, n_jobs: Any, progress: Any) -> None:
    """Check the arguments that every model takes."""
    check_choice("response", response, RESPONSE_KINDS)
    check_count("seed", seed, 0)
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")
    if progress not in (None, True, False):
        raise InputError(f"progress must be True, False or None, not {progress!r}.")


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
    items: Sequence[Any],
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
