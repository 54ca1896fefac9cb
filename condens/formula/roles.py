"""The arguments that say what a row is: as the user gives them, and as a fit remembers them."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from condens.state import stored, unsaved


@dataclass(frozen=True)
class RowArguments:
    """Each is as in `cadet`, but `folds` is never a number of folds."""

    weights: Any = None
    groups: Any = None
    time: Any = None
    folds: Any = None
    subset: Any = None
    weight_type: str = "auto"

    def given(self) -> dict[str, Any]:
        """The arguments that have a value for each row, if they were given."""
        return {name: getattr(self, name) for name in PER_ROW if getattr(self, name) is not None}


ROW_ARGUMENTS = tuple(each.name for each in fields(RowArguments))
PER_ROW = tuple(name for name in ROW_ARGUMENTS if name != "weight_type")


@stored("roles")
class Roles:
    """What was given as `RowArguments`, and what was made of it, without any row's values.

    Attributes
    ----------
    texts
        By argument: a column's name, or the condition of a subset.
    vectors
        The arguments that were given in another way, and so belong to the training rows alone.
    asked_weight_type, weight_type
        The argument, and how the weights were then read; None if there are none.
    counts
        For reports: the number of different "groups" and values of "time", of rows that are
        "copies" of an earlier one, and of rows outside the "subset".
    splitter
        The scikit-learn splitter that made the folds. It is code, so no file holds it.
    """

    texts: dict[str, str]
    vectors: tuple[str, ...]
    asked_weight_type: str
    weight_type: str | None
    counts: dict[str, int]
    splitter: Any = unsaved()

    def has(self, argument: str) -> bool:
        return argument in self.texts or argument in self.vectors


def is_splitter(folds: Any) -> bool:
    return hasattr(folds, "split") and hasattr(folds, "get_n_splits")


def count_and_folds(folds: Any) -> tuple[Any, Any]:
    """Tell ``folds=`` that is a number of folds from folds themselves. The other is None."""
    is_count = not (isinstance(folds, str) or is_splitter(folds) or np.iterable(folds))
    return (folds, None) if is_count else (None, folds)
