"""Grids that cover a response, made from the quantiles of its training values."""

from collections.abc import Callable

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Measure
from condens.errors import InputError

# The most evenly spaced points: of a continuous response, of a discrete one, and of a vector.
GRID_POINTS = 256
LATTICE_POINTS = 2000
JOINT_POINTS = 2500
# A vector has no default grid if that would leave fewer points than this along each axis.
FEWEST_AXIS_POINTS = 4
# A continuous grid reaches this fraction of the training range beyond each end of it.
PADDING = 0.1
# A discrete grid reaches this fraction of the range beyond each end, and this many steps more.
LATTICE_PADDING = 0.5
LATTICE_PADDING_STEPS = 2
# Where one cell of the even grid holds more than this fraction of the quantiles, they join the
# grid, which alone would step over the bulk of a skewed response.
CROWDED_FRACTION = 0.05
# On the simplex, a point is kept if its last share is more than this fraction of a cell.
LEAST_LAST_SHARE = 0.25


def covering_grid(quantiles: Vector, measure: Measure) -> Vector:
    """Cover the training response, a little more, and its point masses."""
    if measure.period:
        # One turn, the one that the angles are given in, since the density repeats.
        start = -measure.period / 2 if quantiles[0] < 0 else 0.0
        return np.linspace(start, start + measure.period, GRID_POINTS)
    points = even_grid(quantiles, measure, LATTICE_POINTS if measure.discrete else GRID_POINTS)
    cells = np.searchsorted(points, quantiles)
    crowded = np.bincount(cells)[cells] > CROWDED_FRACTION * len(quantiles)
    extra = measure.nearest(quantiles[crowded])
    if not measure.discrete:
        # The density falls as steeply just beyond a crowded end.
        beyond_ends = 2 * quantiles[[0, -1]] - quantiles[[1, -2]]
        extra = np.concatenate([extra, beyond_ends[crowded[[0, -1]]]])
    return np.unique(np.concatenate([points, extra, measure.atoms]))


def grid_within(quantiles: Vector, measure: Measure, lowest: float, highest: float) -> Vector:
    """As `covering_grid`, but from and to these limits where they are finite."""
    points = covering_grid(quantiles, measure)
    if lowest == -np.inf:
        lowest = points[0] if quantiles[0] < 0 else max(points[0], 0)
    if highest == np.inf:
        highest = points[-1]
    if not measure.discrete:
        crowded = np.setdiff1d(points, even_grid(quantiles, measure, GRID_POINTS))
        points = np.union1d(crowded, np.linspace(lowest, highest, GRID_POINTS))
    return points[(points >= lowest) & (points <= highest)]


def axis_points(measure: Measure) -> int:
    """The number of points along each axis of a vector's grid."""
    n_axes = len(measure.margins) - 1 if measure.simplex else len(measure.margins)
    return min(GRID_POINTS, int(JOINT_POINTS ** (1 / n_axes)))


def joint_grid(axis: Callable[[int], Vector], measure: Measure) -> Matrix:
    """Cover a vector response with a table of points, given each column's axis by its position."""
    n_columns, size = len(measure.margins), axis_points(measure)
    if size < FEWEST_AXIS_POINTS:
        raise InputError(
            f"A response of {n_columns} columns has no default grid.\n"
            'Pass a table of points as at=, or at="observed", or choose a column with margin=.'
        )
    if measure.simplex:
        return _simplex_grid(n_columns - 1, size)
    return _combinations([axis(column) for column in range(n_columns)])


def even_grid(quantiles: Vector, measure: Measure, size: int) -> Vector:
    """Up to `size` evenly spaced points over the training response, and a little more."""
    lowest, highest = float(quantiles[0]), float(quantiles[-1])
    if measure.step is None:
        padding = PADDING * (highest - lowest)
        return np.linspace(lowest - padding, highest + padding, size)
    steps = round((highest - lowest) / measure.step)
    # A binary response gets no padding, and one that is never negative gets none below 0.
    above = int(LATTICE_PADDING * steps) + LATTICE_PADDING_STEPS if steps > 1 else 0
    below = above if lowest < 0 else min(above, int(lowest / measure.step))
    offsets = np.linspace(-below, steps + above, min(size, below + steps + above + 1))
    return measure.nearest(lowest + measure.step * offsets)


def _simplex_grid(n_axes: int, size: int) -> Matrix:
    """The centres of the cells of all shares but the last, with the last share that they leave."""
    centres = (np.arange(size) + 0.5) / size
    points = _combinations([centres] * n_axes)
    last = 1 - points.sum(axis=1)
    return np.column_stack([points, last])[last > LEAST_LAST_SHARE / size]


def _combinations(axes: list[Vector]) -> Matrix:
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
