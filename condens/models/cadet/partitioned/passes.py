"""Passes over a table's parts as Dask tasks. The tasks are pure, so Dask can repeat lost ones."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from condens.arrays import blocks
from condens.parallel import progress_bar

# Results are merged this many at a time, so that no worker holds many.
MERGED_AT_ONCE = 4
# One pass can take minutes. The progress bar is drawn again this often meanwhile.
SECONDS_A_TICK = 1.0


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    """A call that a worker will make, once any tasks among its arguments are done."""
    from dask import delayed

    return delayed(function, pure=False)(*arguments)


def shared(value: Any) -> Any:
    """An argument of many tasks. It is sent to each worker once."""
    from dask import delayed

    return delayed(value, pure=False, traverse=False)


def merged(merge: Callable[..., Any], tasks: Sequence[Any], *arguments: Any) -> Any:
    """The task that ends a tree of calls of ``merge(results, *arguments)``, which keeps order."""
    while len(tasks) > 1:
        groups = blocks(len(tasks), MERGED_AT_ONCE)
        tasks = [task(merge, list(tasks[group]), *arguments) for group in groups]
    return tasks[0]


@dataclass(frozen=True)
class Passes:
    """Runs tasks on Dask's current scheduler, and shows which pass is under way."""

    bar: Any
    kept: list[Any] = field(default_factory=list)

    def run(self, label: str, tasks: Any) -> Any:
        """The result of a task, or of each in a list."""
        import dask

        self.bar.set_postfix_str(label, refresh=False)
        self.bar.update()
        (result,) = dask.compute(tasks)
        return result

    def keep(self, tasks: list[Any]) -> list[Any]:
        """Start these tasks, and leave their results on the workers until the fit ends."""
        import dask

        started = list(dask.persist(*tasks))
        self.kept.extend(started)
        return started


@contextmanager
def passes_of_a_fit(progress: bool | None) -> Iterator[Passes]:
    """On any exit, free the workers' memory. A traceback would otherwise hold on to it."""
    with progress_bar(None, total=0, label="Passes", progress=progress) as bar:
        # Or a long pass could show the label of a short one before it, and no clock.
        bar.mininterval = bar.miniters = 0
        bar.dynamic_miniters, bar.bar_format = False, "Pass {n} over the table{postfix} [{elapsed}]"
        passes, ended = Passes(bar), threading.Event()

        def show_clock() -> None:
            while not ended.wait(SECONDS_A_TICK):
                bar.update(0)

        clock = threading.Thread(target=show_clock, daemon=True)
        clock.start()
        try:
            yield passes
        finally:
            ended.set()
            clock.join()
            if "distributed" in sys.modules:
                from dask.distributed import futures_of

                for future in futures_of(passes.kept):
                    future.release()
