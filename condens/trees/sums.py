"""Rows of sums: the sufficient statistics of a set of observations.

Column 0 is the set's weight. The columns before `n_summed` hold weighted sums, and any others hold
maxima. One observation, a bin, a side of a split and a node are all described in this way.
"""

import math

import numpy as np
from numba import types

from condens.arrays import Matrix
from condens.trees.intrinsics import add_lanes, clear_lanes, keep_loops_plain
from condens.trees.jit import row_operation
from condens.trees.objective import LANES

WEIGHT = 0  # the column of the weight
# Sums start at a multiple of this many bytes: adding to lanes that span two lines is much slower.
CACHE_LINE, FLOAT_BYTES = 64, 8

_MATRIX, _INTEGER = types.float64[:, ::1], types.int64


def empty_sums(shape: tuple[int, ...], n_summed: int) -> Matrix:
    """Sums of no observations, along the last axis of `shape`."""
    size = math.prod(shape)
    room = np.zeros(size + CACHE_LINE // FLOAT_BYTES)
    start = -room.ctypes.data % CACHE_LINE // FLOAT_BYTES
    sums = room[start : start + size].reshape(shape)
    sums[..., n_summed:] = -np.inf
    return sums


def pool_sums(sums: Matrix, n_summed: int) -> Matrix:
    """Combine the sums, or the histograms, of disjoint sets of rows along the first axis."""
    totals, maxima = sums[..., :n_summed].sum(axis=0), sums[..., n_summed:].max(axis=0)
    return np.concatenate([totals, maxima], axis=-1)


@row_operation(types.void(_MATRIX, _INTEGER, _MATRIX, _INTEGER, _MATRIX, _INTEGER, _INTEGER))
def merge_rows(out: Matrix, i: int, a: Matrix, j: int, b: Matrix, k: int, n_summed: int) -> None:
    """Row i of `out` becomes the sums of row j of `a` and row k of `b` together."""
    keep_loops_plain()
    width = out.shape[1]
    add_lanes(out, i * width, a, j * width, b, k * width)
    if width > LANES:
        for column in range(LANES, n_summed, LANES):
            add_lanes(out, i * width + column, a, j * width + column, b, k * width + column)
        for column in range(n_summed, width):
            out[i, column] = max(a[j, column], b[k, column])


@row_operation(types.void(_MATRIX, _INTEGER, _MATRIX, _INTEGER))
def copy_row(out: Matrix, i: int, source: Matrix, j: int) -> None:
    """Row i of `out` becomes row j of `source`."""
    keep_loops_plain()
    for column in range(out.shape[1]):
        out[np.uint64(i), column] = source[np.uint64(j), column]


@row_operation(types.void(_MATRIX, _INTEGER, _INTEGER))
def clear_row(out: Matrix, i: int, n_summed: int) -> None:
    """Row i of `out` becomes the sums of no observations."""
    keep_loops_plain()
    width = out.shape[1]
    clear_lanes(out, i * width)
    for column in range(LANES, width):
        out[np.uint64(i), column] = 0.0 if column < n_summed else -np.inf
