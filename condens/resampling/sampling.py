"""What is known of how some rows were sampled."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from condens.arrays import Array, Rows, Vector
from condens.state import field_values, stored


@stored("sampling")
class Sampling:
    """By default the rows are independent and unweighted. Each array has an entry for each row.

    Attributes
    ----------
    weight_type, raw_weights
        "frequency" or "sampling", and the weights in the user's own unit.
    groups, times
        A number for each row's group, and its time as a number.
    folds
        The user's folds: each row's label, or rows by folds of the roles in `ListedFolds`.
    copies
        A number that the exact copies of a row have in common, if there are any copies.
    discrete
        Whether independent draws of the response often repeat a value, as counts do.
    counts_draws
        Whether a frequency weight counts independent draws, or else repeats one. If this is None,
        `discrete` decides.
    """

    weight_type: str | None = None
    raw_weights: Vector | None = None
    groups: Vector | None = None
    times: Vector | None = None
    folds: Array | None = None
    copies: Vector | None = None
    discrete: bool = False
    counts_draws: bool | None = None

    def take(self, rows: Rows) -> Sampling:
        fields = field_values(self).items()
        taken: dict[str, Any] = {n: v[rows] for n, v in fields if isinstance(v, np.ndarray)}
        return replace(self, **taken)

    @property
    def is_dependent(self) -> bool:
        """Whether the user declared groups or times."""
        return self.groups is not None or self.times is not None

    @property
    def needs_robust_errors(self) -> bool:
        """Whether a likelihood's curvature would give wrong standard errors."""
        return self.is_dependent or self.weight_type == "sampling"


def numbered(labels: Array) -> Vector:
    """Number the distinct labels, or the distinct rows of a matrix, from 0 in increasing order."""
    return np.unique(labels, axis=0 if labels.ndim > 1 else None, return_inverse=True)[1].ravel()


def time_blocks(times: Vector, count: int) -> Vector:
    """Number at most `count` blocks of consecutive whole times, with about equally many rows."""
    _, which, sizes = np.unique(times, return_inverse=True, return_counts=True)
    middles = (sizes.cumsum() - sizes / 2) / len(times)
    return numbered(np.floor(count * middles))[which]
