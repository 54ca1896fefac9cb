"""Predictors reduced to one byte a value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import types

from condens.arrays import Matrix, Vector
from condens.trees.jit import ANY_VECTOR, kernel
from condens.trees.nodes import MISSING, binned_levels

ROWS_FOR_EDGES = 100_000


@dataclass(frozen=True)
class Bins:
    """Binned predictors.

    Attributes
    ----------
    codes
        Rows by predictors, with `MISSING` for a missing value.
    sizes
        The number of bins of each predictor.
    lowest, highest
        Predictors by bins: the extreme values in each bin.
    level_bins
        For a factor, the bin of each level; for a number, None.
    """

    codes: Matrix
    sizes: Vector
    lowest: Matrix
    highest: Matrix
    level_bins: tuple[Vector | None, ...]


def bin_columns(columns: Sequence[Vector], n_levels: Sequence[int], weights: Vector) -> Bins:
    """Bin each column; `n_levels` is 0 for one that is ordered."""
    shape = len(columns), MISSING + 1
    codes = np.empty((len(weights), len(columns)), np.uint8)
    lowest, highest = np.full(shape, np.inf), np.full(shape, -np.inf)
    sizes, level_bins = np.empty(len(columns), np.int64), []
    unweighted = bool((weights == weights[0]).all())
    for j, (column, levels) in enumerate(zip(columns, n_levels, strict=True)):
        of_level = _level_bins(column, levels, weights) if levels else None
        level_bins.append(of_level)
        if of_level is None:
            edges = _edges(column, None if unweighted else weights)
        else:
            column, edges = binned_levels(column, of_level), np.arange(float(of_level.max()))
        sizes[j] = len(edges) + 1
        padded = np.concatenate([edges, np.full(MISSING - len(edges), np.inf)])
        _assign(column, padded, codes[:, j], lowest[j], highest[j])
    return Bins(codes, sizes, lowest, highest, tuple(level_bins))


def _level_bins(column: Vector, levels: int, weights: Vector) -> Vector:
    """A bin for each level, except that the rarest share one if there are too many."""
    seen = ~np.isnan(column)
    counts = np.bincount(column[seen].astype(int), weights[seen], levels)
    own = np.sort(np.argsort(-counts, kind="stable")[: MISSING - (levels > MISSING)])
    bins = np.full(levels, len(own))
    bins[own] = np.arange(len(own))
    return bins


def _edges(column: Vector, weights: Vector | None) -> Vector:
    """The largest value of every bin but the last, for bins of about equal weight."""
    step = max(len(column) // ROWS_FOR_EDGES, 1)
    values, mass = _tally(column[::step], None if weights is None else weights[::step])
    if step > 1 and len(values) <= MISSING:
        values, mass = _tally(column, weights)
    if len(values) <= MISSING:
        return values[:-1]
    # A much repeated value fills one bin. The bins that it would span go to the other values.
    largest = np.sort(np.partition(mass, -MISSING)[-MISSING:])[::-1]
    fair = (mass.sum() - np.cumsum(largest) + largest) / np.arange(MISSING, 0, -1)
    below = np.cumsum(np.minimum(mass, fair[np.argmax(largest <= fair)]))
    targets = below[-1] * (np.arange(1, MISSING) / MISSING - 1e-10)
    return values[np.unique(np.minimum(np.searchsorted(below, targets), len(values) - 2))]


def _tally(column: Vector, weights: Vector | None) -> tuple[Vector, Vector]:
    seen = ~np.isnan(column)
    if weights is None:
        return np.unique(column[seen], return_counts=True)
    values, which = np.unique(column[seen], return_inverse=True)
    return values, np.bincount(which, weights[seen])


_ROW = types.float64[::1]


@kernel(types.void(ANY_VECTOR, _ROW, types.uint8[:], _ROW, _ROW))
def _assign(column: Vector, edges: Vector, codes: Vector, lowest: Vector, highest: Vector) -> None:
    for i in range(len(column)):
        x, code = column[i], 0
        # A binary search without branches, which a processor could not predict.
        for shift in range(7, -1, -1):
            code += int(edges[np.uint64(code + (1 << shift) - 1)] < x) << shift
        if x != x:
            code = MISSING
        codes[i] = code
        lowest[code] = min(lowest[code], x)
        highest[code] = max(highest[code], x)
