"""Predictors reduced to one byte a value."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numba import types

from condens.arrays import Matrix, Vector
from condens.trees.jit import kernel
from condens.trees.nodes import MISSING, N_BINS, binned_levels

MAX_SIZE = N_BINS - 1  # the most bins of a predictor's values; one more is for missing values
# A longer column is thinned to between this many rows and twice as many, to place its edges.
ROWS_FOR_EDGES = 100_000
# A cumulative weight that equals a quantile's must not miss it by a rounding.
ROUNDING_OF_QUANTILES = 1e-10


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

    @property
    def is_factor(self) -> Vector:
        return np.array([each is not None for each in self.level_bins], bool)


def bin_columns(
    columns: Sequence[Vector], n_levels: Sequence[int], weights: Vector, n_threads: int = 1
) -> Bins:
    """Bin each column; `n_levels` is 0 for one that is ordered."""
    codes = np.empty((len(weights), len(columns)), np.uint8)
    sizes = np.empty(len(columns), np.int64)
    lowest = np.full((len(columns), N_BINS), np.inf)
    highest = np.full((len(columns), N_BINS), -np.inf)
    unweighted = bool((weights == weights[0]).all())

    def bin_column(j: int) -> Vector | None:
        column = columns[j]
        if n_levels[j]:
            bin_of_level = _level_bins(column, n_levels[j], weights)
            values = binned_levels(column, bin_of_level)
            edges = np.arange(float(bin_of_level.max()))
        else:
            bin_of_level, values = None, column
            edges = _edges(column, None if unweighted else weights)
        sizes[j] = len(edges) + 1
        padded = np.concatenate([edges, np.full(MAX_SIZE - len(edges), np.inf)])
        assign_bins(values, padded, codes[:, j], lowest[j], highest[j])
        return bin_of_level

    with ThreadPoolExecutor(n_threads) as pool:
        level_bins = tuple((pool.map if n_threads > 1 else map)(bin_column, range(len(columns))))
    return Bins(codes, sizes, lowest, highest, level_bins)


def _level_bins(column: Vector, levels: int, weights: Vector) -> Vector:
    """A bin for each level, except that the rarest go into one if there are too many."""
    seen = ~np.isnan(column)
    counts = np.bincount(column[seen].astype(int), weights[seen], levels)
    n_alone = levels if levels <= MAX_SIZE else MAX_SIZE - 1
    commonest = np.sort(np.argsort(-counts, kind="stable")[:n_alone])
    bins = np.full(levels, n_alone)
    bins[commonest] = np.arange(n_alone)
    return bins


def _edges(column: Vector, weights: Vector | None) -> Vector:
    """The largest value of every bin but the last, for bins of about equal weight."""
    step = max(len(column) // ROWS_FOR_EDGES, 1)
    values, mass = _tally(column[::step], None if weights is None else weights[::step])
    if step > 1 and len(values) <= MAX_SIZE:
        # Each value may get a bin of its own, so none may be lost to the thinning.
        values, mass = _tally(column, weights)
    if len(values) <= MAX_SIZE:
        return values[:-1]
    cumulative = np.cumsum(np.minimum(mass, _weight_of_a_bin(mass)))
    levels = np.arange(1, MAX_SIZE) / MAX_SIZE - ROUNDING_OF_QUANTILES
    positions = np.searchsorted(cumulative, cumulative[-1] * levels)
    return values[np.unique(np.minimum(positions, len(values) - 2))]


def _weight_of_a_bin(mass: Vector) -> float:
    """The weight of the other bins, once each much repeated value has a bin to itself.

    If the k heaviest values take a bin each, the rest have ``(their weight) / (MAX_SIZE - k)`` a
    bin. It is that, for the least k at which no other value is heavier.
    """
    heaviest = np.sort(np.partition(mass, -MAX_SIZE)[-MAX_SIZE:])[::-1]
    per_bin = (mass.sum() - np.cumsum(heaviest) + heaviest) / np.arange(MAX_SIZE, 0, -1)
    return per_bin[np.argmax(heaviest <= per_bin)]


def _tally(column: Vector, weights: Vector | None) -> tuple[Vector, Vector]:
    """The distinct values in increasing order, and the weight of each."""
    seen = ~np.isnan(column)
    if weights is None:
        return np.unique(column[seen], return_counts=True)
    values, which = np.unique(column[seen], return_inverse=True)
    return values, np.bincount(which, weights[seen])


# With these types, one compilation serves columns that are strided or read-only, and those not.
_ANY_COLUMN = types.Array(types.float64, 1, "A", readonly=True)
_VECTOR = types.float64[::1]


@kernel(types.void(_ANY_COLUMN, _VECTOR, types.uint8[:], _VECTOR, _VECTOR))
def assign_bins(
    column: Vector, edges: Vector, codes: Vector, lowest: Vector, highest: Vector
) -> None:
    """Write each value's bin, the number of `edges` below it, and each bin's extreme values."""
    for i in range(len(column)):
        x, code = column[i], 0
        # A binary search that settles the 8 bits of the code from the highest down. Shifting the
        # condition avoids a branch, which a processor could not predict.
        for bit in range(7, -1, -1):
            code += int(edges[np.uint64(code + (1 << bit) - 1)] < x) << bit
        if math.isnan(x):
            code = MISSING
        codes[i] = code
        lowest[code] = min(lowest[code], x)
        highest[code] = max(highest[code], x)
