"""A dear function of each row, computed once for all the rows that share a leaf."""

from collections.abc import Callable

import numpy as np

from condens.arrays import Array, Vector, blocks
from condens.distributions.base import Distribution
from condens.distributions.concatenated import Concatenated

# Such a function evaluates a row at several hundred points.
ROWS_AT_ONCE = 256


def in_distinct_rows(
    function: Callable[..., Array], distribution: Distribution, *columns: Vector
) -> Array:
    """Compute ``function(distribution, *columns)`` on the rows that differ in any of these."""
    first, position = distinct_rows(distribution, *columns)
    parts = [
        function(distribution[first[block]], *(column[first[block]] for column in columns))
        for block in blocks(len(first), ROWS_AT_ONCE)
    ]
    return np.concatenate(parts)[position]


def distinct_rows(distribution: Distribution, *columns: Vector) -> tuple[Vector, Vector]:
    """The first row of each kind, and each row's position among those."""
    keys = np.column_stack([_labels(distribution), *columns])
    _, first, position = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return first, position.ravel()


def _labels(distribution: Distribution) -> Vector:
    """A number for each row, below the number of rows. Rows with the same one are the same."""
    if not isinstance(distribution, Concatenated):
        return np.arange(len(distribution))
    labels = np.empty(len(distribution), int)
    for part, rows, within in distribution.groups():
        own = _labels(part)[within]
        _, first, position = np.unique(own, return_index=True, return_inverse=True)
        labels[rows] = rows[first][position]
    return labels
