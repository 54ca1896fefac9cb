"""A dear function of a distribution, computed once for all the rows that share a leaf."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from condens.arrays import Matrix
from condens.distributions import Distribution
from condens.distributions.concatenated import Concatenated

# From distributions and points, which are m by rows or else one column, to values: m by rows.
AtPoints: TypeAlias = Callable[[Distribution, Matrix], Matrix]


def once_for_each_leaf(function: AtPoints, distribution: Distribution, points: Matrix) -> Matrix:
    """Compute ``function(distribution, points)``, on distinct rows if they share their points."""
    if not isinstance(distribution, Concatenated) or distribution.measure.levels:
        return function(distribution, points)
    out = np.empty((len(points), len(distribution)))
    for part, rows, within in distribution.groups():
        if points.shape[1] == 1:
            distinct, position = np.unique(within, return_inverse=True)
            out[:, rows] = once_for_each_leaf(function, part[distinct], points)[:, position]
        else:
            out[:, rows] = once_for_each_leaf(function, part[within], points[:, rows])
    return out
